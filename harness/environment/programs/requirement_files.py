"""The paths that pip's requirements files name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_KINDS = {
    "include": r"(?:-[rc]|--requirement|--constraint)[ =]*(\S+)()",
    "links": r"(?:-f|--find-links)[ =]*(\S+)()",
    "path": r"(?:(?:-e|--editable)[ =]*)?(?:file:)?(\.|[\w.][^\s\[:]*)(?:\[(.*?)\])?(?:\s*[;#].*)?",
}


class Reference(NamedTuple):
    kind: str
    path: str
    extras: list[str]


def reference(line: str) -> Reference | None:
    line = re.sub(r"(^|\s)#.*", "", line).strip()
    for kind, pattern in _KINDS.items():
        if found := re.fullmatch(pattern, line):
            a_name = kind == "path" and not re.search(r"^[-.]|/|\.(whl|gz|zip)$", line)
            return None if a_name else Reference(kind, found[1], re.findall(r"[\w.-]+", found[2] or ""))
    return None


def references(text: str) -> Iterator[Reference]:
    return filter(None, map(reference, text.splitlines()))
