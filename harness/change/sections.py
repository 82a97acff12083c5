"""Putting back a test runner's part of a file that it shares with others, such as a manifest."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

Key = tuple[str, ...]
_PYTHONPATHS = (("tool", "pytest", "ini_options", "pythonpath"), ("tool", "pytest", "pythonpath"))


def with_old_sections(name: str, old: str, new: str, keys: Sequence[Key]) -> str:
    """`new` itself, to the letter, if those parts are the same. `old` if either cannot be read."""
    try:
        if name.endswith(".json"):
            return _data(lambda text: json.loads(text.lstrip("\ufeff") or "{}"), json.dumps, old, new, keys)
        if name.endswith(".toml"):
            return _data(tomllib.loads, _toml, old, new, keys)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return old or new
    return _vite(old, new) if name.startswith("vite.") else _ini(name, old, new, keys)


def _ini(name: str, old: str, new: str, keys: Sequence[Key]) -> str:
    """A part is a section, or in .npmrc a line."""
    part = re.compile(
        r"^[ \t]*([^\s=]+).*\n?" if name == ".npmrc" else r"^\[(.*?)\].*(?:\n(?!\[).*)*\n?", re.M
    )
    was, now = ([m[0].strip() for m in part.finditer(text) if (m[1],) in keys] for text in (old, new))
    return (
        new if was == now else "\n".join([part.sub(lambda m: "" if (m[1],) in keys else m[0], new), *was, ""])
    )


def _data(
    load: Callable[[str], Any], dump: Callable[[Any], str], old: str, new: str, keys: Sequence[Key]
) -> str:
    before, after, result = load(old), load(new), load(new)
    for key in keys:
        _set(result, key, _get(before, key))
    # Code may move to another folder. That comes after the old ones, so it cannot hide what they hold.
    for key in _PYTHONPATHS:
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


def _toml(data: dict[str, Any], above: Key = ()) -> str:
    """Tables keep their headers, as some tools find them by their text."""
    tables = {key: value for key, value in data.items() if isinstance(value, dict)}
    lines = [f"{_key(key)} = {_value(value)}\n" for key, value in data.items() if key not in tables]
    header = f"[{'.'.join(map(_key, above))}]\n" if above and (lines or not tables) else ""
    return header + "".join(lines) + "".join(_toml(table, (*above, key)) for key, table in tables.items())


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_value(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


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
