"""Lists in a variant's settings, which stand for one variant for each combination of their values."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import PurePath
from typing import Any

from msgspec import Struct, defstruct, field

from harness.config import AgentSettings, Limits, ProtocolName, Settings, Variant
from harness.errors import HarnessError
from harness.system.yamlfile import Document

MAX_VARIANTS = 1000
Values = dict[str, Any]
Named = tuple[list[str], Values]  # one combination, with the words that tell it from the others

_AGENT_LISTS = {"agent": str, "model": str | None, "script": str | None}


def parse_agent(text: str) -> AgentSettings:
    """`AGENT[:MODEL]`, in the settings or on the command line. A model's name may hold colons too."""
    agent, _, model = text.partition(":")
    return AgentSettings(agent.strip(), model.strip() or None)


def _short_form(text: str) -> Values:
    named = parse_agent(text)
    return {"agent": [named.agent], "model": [named.model]}


def _with_lists(shape: type[Struct], lists: Mapping[str, Any], *more: Any, **namespace: object) -> Any:
    """The record as it may be written: each of these keys takes one value or a list of them."""
    fields: list[Any] = []
    for key, kind in lists.items():
        if key == "agent":  # the only one that is required
            fields.append((key, tuple[kind, ...]))  # type: ignore[valid-type]
        else:
            fields.append((key, tuple[kind, ...], ()))  # type: ignore[valid-type]
    return defstruct(shape.__name__, [*fields, *more], bases=(shape,), frozen=True, namespace=namespace)


_Agent = _with_lists(AgentSettings, _AGENT_LISTS, from_text=staticmethod(_short_form))
_VARIANT_LISTS = {"builder": _Agent, "adversary": _Agent | None, "protocol": ProtocolName, "command": str}
_Variant = _with_lists(Variant, _VARIANT_LISTS, ("limits", Limits | None, None))
WrittenSettings = defstruct(
    "Settings",
    [("variants", dict[str, _Variant], field(default_factory=dict))],  # type: ignore[valid-type]
    bases=(Settings,),
    frozen=True,
)


def expand(document: Document) -> None:
    """Make data of the shape `WrittenSettings` fit `Settings`. Each list adds a word to the name."""
    variants: dict[str, Values] = {}
    for name, written in document.data.get("variants", {}).items():
        where = f"{document.where('variants', name)}: variant {name}"
        for words, values in _combinations(written, _VARIANT_LISTS, where):
            full = "-".join(words if name == "*" and words else [name, *words])
            if full in variants:
                raise HarnessError(f"{where}: there is another variant with the name {full!r}")
            variants[full] = values
            if line := document.lines.get(("variants", name)):
                document.lines.setdefault(("variants", full), line)
    if variants:
        document.data["variants"] = variants


def _combinations(written: Values, lists: Iterable[str], where: str) -> list[Named]:
    axes = {key: _choices(key, written[key], where) for key in lists if key in written}
    found: list[Named] = []
    for choice in product(*axes.values()):
        if len(found) == MAX_VARIANTS:
            raise HarnessError(f"{where}: its lists make more than {MAX_VARIANTS:,} variants")
        words = [word for some, _ in choice for word in some]
        found.append((words, written | {key: value for key, (_, value) in zip(axes, choice, strict=True)}))
    return found


def _choices(key: str, values: Sequence[Any], where: str) -> list[tuple[list[str], Any]]:
    if not values:
        raise HarnessError(f"{where}: the list under `{key}` is empty")
    choices: list[tuple[list[str], Any]] = []
    for value in values:
        if isinstance(value, dict):
            choices += _combinations(value, _AGENT_LISTS, where)
        else:
            choices.append(([], value))
    if len(values) == 1:
        return choices
    words = [_word(key, value) for _, value in choices]
    if key == "command" or len(set(words)) < len(words):
        words = [str(number) for number in range(1, len(words) + 1)]
    return [([word], value) for word, (_, value) in zip(words, choices, strict=True)]


def _word(key: str, value: Any) -> str:
    if not value:
        return "none"
    if key == "script":
        return PurePath(value).stem
    if not isinstance(value, dict):
        return str(value)
    if script := value.get("script"):
        return _word("script", script)
    return ":".join(filter(None, (value["agent"], value.get("model"))))
