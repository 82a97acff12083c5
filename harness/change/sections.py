"""Putting back a tool's part of a file that it shares with others, such as a manifest."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

Key = tuple[str, ...]
_SECTION = r"(?m)^\[(.*?)\].*(?:\n(?!\[).*)*\n?"
_LINE = r"(?m)^[ \t]*([^\s=]+).*\n?"
_PYTHONPATHS = (("tool", "pytest", "ini_options", "pythonpath"), ("tool", "pytest", "pythonpath"))


def with_old_sections(name: str, old: str, new: str, keys: Sequence[Key]) -> str:
    """`new` itself, to the letter, if those parts are the same. `old` if either cannot be read."""
    try:
        if name.endswith(".json"):
            return _data(_read_json, json.dumps, old, new, keys)
        if name.endswith(".toml"):
            return _data(tomllib.loads, _write_toml, old, new, keys)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return old or new
    if name.startswith("vite."):
        return _vite(old, new)
    return _ini(_LINE if name == ".npmrc" else _SECTION, old, new, keys)


def _read_json(text: str) -> Any:
    return json.loads(text.lstrip("\ufeff") or "{}")


def _write_toml(data: Any) -> str:
    import tomlkit

    return tomlkit.dumps(data)


def _ini(part: str, old: str, new: str, keys: Sequence[Key]) -> str:
    """A key may be a pattern here."""

    def is_wanted(found: re.Match[str]) -> bool:
        return any(fnmatchcase(found[1], key[0]) for key in keys)

    def wanted(text: str) -> list[str]:
        return [found[0].strip() for found in re.finditer(part, text) if is_wanted(found)]

    if wanted(old) == wanted(new):
        return new
    rest = re.sub(part, lambda found: "" if is_wanted(found) else found[0], new)
    return "\n".join([rest, *wanted(old), ""])


def _data(
    load: Callable[[str], Any], dump: Callable[[Any], str], old: str, new: str, keys: Sequence[Key]
) -> str:
    before, after, result = load(old), load(new), load(new)
    for key in keys:
        _set(result, key, _get(before, key))
    # Code may move to another folder. That comes after the old ones, so it cannot hide what they hold.
    for key in _PYTHONPATHS if ("tool", "pytest") in keys else ():
        was, now = (_list(_get(data, key)) for data in (before, after))
        if set(now) - set(was):
            _set(result, key, list(dict.fromkeys([*was, *now])))
    return new if result == after else dump(result)


def _list(value: Any) -> list[str]:
    return value.split() if isinstance(value, str) else list(value or ())


def _get(data: Any, key: Key) -> Any:
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data


def _set(data: Any, key: Key, value: Any) -> None:
    if value != _get(data, key):
        for part in key[:-1]:
            data = data.setdefault(part, {})
        if value is None:
            del data[key[-1]]
        else:
            data[key[-1]] = value


def _vite(old: str, new: str) -> str:
    was, now = _test_object(old), _test_object(new)
    if not now:
        return old if was else new
    return new.replace(now, was or "test: {}")


def _test_object(text: str) -> str:
    """The `test: {...}` of a Vite configuration."""
    if found := re.search(r"""["']?\btest["']?\s*:\s*(?=\{)""", text):
        depth = 0
        for brace in re.compile(r"""'[^'\n]*'|"[^"\n]*"|//.*|[{}]""").finditer(text, found.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                return text[found.start() : brace.end()]
    return ""
