"""The folder in which a sentence says to run a command: "`npm test` in `web/`", "Run from `web/`:"."""

import re

from harness.system.patterns import lazy

_NAME = r"(?:\./)?\w[\w./-]*?"
_KIND = r"\s+(?:dir(?:ectory)?|folder)\b"
_PLACE = (
    r"(?:in|from|inside|within)\s+(?:the\s+)?"
    rf"(?:`(?P<slashed>{_NAME})/`(?:{_KIND})?|`(?P<called>{_NAME})`{_KIND})"
)
# Anywhere else it may be what the command looks at or writes: "finds no errors in `src/`".
_AFTER = lazy(rf"(?P<verb>(?:pass(?:es)?|succeeds?)\s+)?(?P<open>\()?(?:run\s+)?{_PLACE}(?(open)\))", re.I)
_BEFORE = lazy(
    rf"\W*(?:(?:run|execute)(?:\s+(?:these|this|the\s+following)(?:\s+commands?)?)?\s+)?{_PLACE}"
    r"(?:,?\s+(?:run|execute))?\s*[:,]?",
    re.I,
)


def after(words: str) -> tuple[str, str]:
    """The folder that the words after a command name, and the words without that."""
    if not (found := _AFTER.match(words)):
        return "", words
    return _folder(found), f"{found['verb'] or ''}{words[found.end() :].lstrip()}".strip(" ,")


def before(words: str) -> str:
    """The folder, if that is all that the words before a command or a fence say."""
    found = _BEFORE.fullmatch(words.strip())
    return _folder(found) if found else ""


def within(folder: str, command: str) -> str:
    if not folder or command.startswith("cd ") or f"{folder}/" in command:
        return command
    is_simple = not re.search(r"[;\n]|\|\|", command)
    return f"cd {folder} && {command}" if is_simple else f"cd {folder} && {{\n{command}\n}}"


def _folder(found: re.Match[str]) -> str:
    return (found["slashed"] or found["called"]).removeprefix("./")
