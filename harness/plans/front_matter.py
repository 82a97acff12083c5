"""The two settings that a plan's front matter may hold: `parallel` and `may_change`."""

import posixpath
import re
from typing import NamedTuple

from harness.errors import HarnessError
from harness.plans.model import Note


class FrontMatter(NamedTuple):
    body: str  # the plan with its front matter blanked, so that lines keep their numbers
    text: str = ""
    parallel: bool = False
    may_change: tuple[str, ...] = ()
    errors: tuple[Note, ...] = ()


def read(text: str) -> FrontMatter:
    found = re.match(
        r"\s*---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[\w\"'-]+[ \t]*:)((?s:.*?))\n(?:---|\.\.\.)[ \t]*(?:\n|$)",
        text,
    )
    if not found or re.search(r"^(?:##|```)", found[1], re.M):
        return FrontMatter(text)
    head = text[: found.end(1)]
    errors = []
    parallel: object = False
    paths: tuple[str, ...] | None = ()
    if entry := _entry(head, "parallel", ""):
        parallel = _value(entry[0].lower())
        if not isinstance(parallel, bool):
            errors.append(_error(head, entry, "`parallel` must be true or false"))
    if entry := _entry(head, "may[-_ ]change", r"(?:\n(?:[-‐-―−•\]# \t].*)?(?=\n|\Z))*"):
        paths = _paths(_value(entry[0]))
        if paths is None:
            advice = 'such as `may_change: [tests/test_old.py, "*.snap"]`'
            errors.append(_error(head, entry, f"`may_change` must list paths inside the workspace, {advice}"))
    body = "\n" * found[0].count("\n") + text[found.end() :]
    return FrontMatter(body, head, parallel is True, paths or (), tuple(errors))


def _entry(head: str, key: str, more_lines: str) -> re.Match[str] | None:
    """Other tools keep their own keys here, not always as valid YAML, so each of ours is read by itself."""
    return re.search(rf"^[\"']?{key}[\"']?[ \t]*:.*{more_lines}", head, re.M | re.I)


def _error(head: str, entry: re.Match[str], message: str) -> Note:
    return Note("error", head.count("\n", 0, entry.start()) + 1, message)


def _value(entry: str) -> object:
    from harness.system import yamlfile

    entry = re.sub(r"(?m)^( *)[‐-―−•](?= )", r"\1-", entry.expandtabs(1))
    try:
        (value,) = yamlfile.front_matter(f"---\n{entry}\n---\n", "")[0].values()
    except (HarnessError, ValueError):
        return None
    return value


def _paths(value: object) -> tuple[str, ...] | None:
    names = value
    if isinstance(value, str):
        names = [value]
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        return None
    paths = tuple(dict.fromkeys(posixpath.normpath(name.strip()) for name in names))
    if any(path.split("/")[0] in ("", "..", "~") for path in paths):
        return None
    return paths
