"""Just enough of make's syntax to follow a target, and to put its recipe back."""

import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

_REFERENCE = r"(?<!\$)\$[({](\w+)[)}]"
_ASSIGNMENT = r"\s*(?:(?:export|override)\s+)*(?:define\s+(\S+)|([\w.-]+)\s*[:+?!]*=)"
_OF_MAKE_ITSELF = {"SHELL", "MAKEFLAGS", "GNUMAKEFLAGS", "PATH", "MAKE"}


class Block(NamedTuple):
    kind: Literal["rule", "variable", "other"]
    names: tuple[str, ...]
    text: str

    @property
    def prerequisites(self) -> str:
        return self._lines[0].partition(":")[2].partition(";")[0].partition("#")[0]

    @property
    def recipe(self) -> str:
        lines = [self._lines[0].partition(";")[2], *self._lines[1:]]
        return "\n".join(line.lstrip("\t @+-") for line in lines)

    @property
    def _lines(self) -> list[str]:
        return self.text.replace("\\\n", " ").split("\n")


def is_makefile(path: str) -> bool:
    return path.rpartition("/")[2] in ("GNUmakefile", "makefile", "Makefile") or path.endswith(".mk")


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    for line in re.findall(r"^define\s(?s:.*?)^endef.*\n?|(?:.*\\\n)*.*\n|.+", text, re.MULTILINE):
        if found and found[-1].kind == "rule" and re.match(r"\t|#|\s*$", line):
            found[-1] = found[-1]._replace(text=found[-1].text + line)
        elif assignment := re.match(_ASSIGNMENT, line):
            found.append(Block("variable", (assignment[1] or assignment[2],), line))
        elif rule := re.match(r" *([^\s#:=][^#:=]*):", line):
            found.append(Block("rule", tuple(rule[1].split()), line))
        else:
            found.append(Block("other", (line.strip(),), line))
    return found


def expand(text: str, among: Iterable[Block]) -> str:
    """With plain references to variables filled in, as the shell would get it."""
    values = {"MAKE": "make"}
    for block in (block for block in among if block.kind == "variable"):
        value = block.text.replace("\\\n", " ").partition("=")[2].partition("#")[0].strip()
        name = block.names[0]
        values[name] = f"{values.get(name, '')} {value}" if "+=" in block.text else value
    for _ in range(3):
        text = re.sub(_REFERENCE, lambda found: values.get(found[1], ""), text)[:100_000]
    return text.replace("$$", "$")


def with_old_recipes(old: str, new: str, targets: Collection[str]) -> list[tuple[str, str]]:
    """Pairs of a piece to use and the new piece. What decides what these targets run is used as it was."""
    from difflib import SequenceMatcher

    before, after = blocks(old), blocks(new)
    used = set(_OF_MAKE_ITSELF)

    def decides(block: Block) -> bool:
        if block.kind == "other":
            return bool(re.match(r"\s*([-s]?include|export|\$)", block.text))
        special = re.fullmatch(r"\.(?!PHONY)[A-Z_]+", block.names[0]) or block.text.startswith("export")
        return bool(special) or any(
            name in (targets if block.kind == "rule" else used) for name in block.names
        )

    for _ in range(4):
        used.update(
            [name for block in before if decides(block) for name in re.findall(_REFERENCE, block.text)]
        )
    pieces = []
    matcher = SequenceMatcher(None, [b[:2] for b in before], [b[:2] for b in after], autojunk=False)
    for action, a, b, c, d in matcher.get_opcodes():
        if action == "equal":
            pairs = zip(before[a:b], after[c:d], strict=True)
            pieces += [((was if decides(was) or decides(now) else now).text, now.text) for was, now in pairs]
        else:
            pieces += [(was.text, "") for was in before[a:b] if decides(was)]
            pieces += [("" if decides(now) else now.text, now.text) for now in after[c:d]]
    return pieces
