"""harness.yaml as people save it: pasted from a chat or a word processor, or typed with tabs."""

import re

from harness.config import Settings
from harness.config.matrix import WrittenSettings, expand
from harness.errors import HarnessError
from harness.system.yamlfile import Document

_TAB_WIDTHS = (4, 2, 8)


def read_settings(text: str, shown: str) -> Document:
    """Its data fits `Settings`. Every line keeps its number."""
    lines = _without_fence(
        re.sub("[\u00a0\u2007\u202f]", " ", re.sub("[\u200b\ufeff]", "", text)).split("\n")
    )
    tabbed = [number for number, line in enumerate(lines, 1) if re.match(r" *\t\s*[^\s#]", line)]
    mixed = tabbed and any(re.match(r"\t* \s*[^\s#]", line) for line in lines)
    errors = []
    for width in _TAB_WIDTHS if mixed else _TAB_WIDTHS[:1]:
        try:
            document = Document(_tidy(lines, width), WrittenSettings, shown)
        except HarnessError as error:
            errors.append(str(error))
        else:
            expand(document)
            _require_commands(document)
            return document
    if len(set(errors)) == 1 and not (mixed and "indent" in errors[0]):
        raise HarnessError(errors[0])
    raise HarnessError(
        f"{shown}:{tabbed[0]}: this line is indented with a tab, in a file that indents with spaces too. "
        f"Use spaces alone. With a tab taken as {_TAB_WIDTHS[0]} spaces, the mistake is: {errors[0]}"
    )


def _require_commands(document: Document) -> None:
    """An empty check would always pass."""
    for name, command in document.data.get("checks", {}).items():
        if not command.strip():
            raise HarnessError(f"{document.where('checks', name)}: the check `{name}` has no command")


def _without_fence(lines: list[str]) -> list[str]:
    """Blank out a Markdown fence around the settings, and the prose outside it."""
    if not any(re.match("```|~~~", line) for line in lines):
        return lines
    kept, inside, in_setting = [], False, False
    for line in lines:
        if re.match("```|~~~", line):
            inside, in_setting, line = not inside, False, ""
        elif line[:1].strip() and not line.startswith(("#", "-")):
            in_setting = _is_setting(line)
        kept.append(line if inside or in_setting else "")
    return kept


def _is_setting(line: str) -> bool:
    return _first_word(line) in Settings.__struct_fields__ and bool(
        re.match(r"""\s*["']?[\w-]*["']?\s*:""", line)
    )


def _first_word(line: str) -> str:
    return re.split(r"[^\w-]", line.lstrip().lstrip("\"'"))[0].lower()


def _tidy(lines: list[str], tab_width: int) -> str:
    """Undo what word processors and editors do to YAML."""
    tidied = []
    for line in lines:
        line = re.sub(r"^[ \t]+", lambda indent: indent[0].expandtabs(tab_width), line.rstrip(" \t"))
        line = re.sub("^( *)[\u2010-\u2015\u2212\u2022](?=[ \t])", r"\1-", line)
        tidied.append(re.sub(r"(?<=[:,-])\t+|\t+(?=#)", " ", line))
    title = _title_length(tidied)
    return "\n" * title + "\n".join(tidied[title:])


def _title_length(lines: list[str]) -> int:
    """How many lines at the top are a title: prose or front matter, set off from the settings."""
    from difflib import get_close_matches

    length = 0
    for index, line in enumerate(lines[:20]):
        if _is_setting(line):
            return length
        if get_close_matches(_first_word(line), Settings.__struct_fields__, cutoff=0.7):
            break  # perhaps a mistyped setting, which must be reported and not passed over
        above = [text for text in lines[:index] if text and not text.startswith("#")]
        prose = bool(above) and not re.match(r"[\s{\[-]|[\w\"'-]+:(\s|$)", above[0])
        if (line == "---" and above[:1] == ["---"]) or (line in ("", "---") and prose):
            length = index + 1
    return 0
