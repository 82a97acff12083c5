"""Tasks written as fields, where `**Verify**: command` is the check of `**Done when**: …`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.plans.commands import prose
from harness.plans.commands import text as commands
from harness.plans.contents import Contents, Item, Site
from harness.plans.forms import task_list
from harness.plans.gates import headings
from harness.plans.markdown import Block, Section
from harness.system.patterns import lazy

_FIELD = lazy(r"^[ \t]*(?:\*\*|__)?([A-Z][\w ]{0,24}?)(?:(?:\*\*|__) ?:|:(?:\*\*|__)?)(?!\S) *", re.M)
_PROGRAM_AND_MORE = lazy(r"[a-z.][\w./-]* (?![=<>])\S")


class _Field(NamedTuple):
    name: str
    blocks: list[Block]

    @property
    def role(self) -> headings.Role | None:
        return headings.role(self.name)

    @property
    def lines(self) -> range:
        return range(self.blocks[0].line, _last_line(self.blocks[-1]) + 1)


def add_to_criteria(found: Contents, blocks: Sequence[Block], parts: Sequence[Section]) -> None:
    """Link each task's Verify to its criteria. A task that states none beside such tasks is a gate itself."""
    by_line = {item.line: item for item in found.items}
    sites = []
    for own, is_item in _containers(blocks):
        for criteria, verify in _pairs(_fields(own, by_line)):
            # Under a heading, "Acceptance criteria" may be those of a whole plan, which no one command shows.
            if is_item or headings.words(criteria.name) == "done when":
                sites += _site(criteria, verify, by_line)
    _replace_sites(found, sites)
    tasks = [task for task in task_list.tasks(blocks, parts) if task[0].line not in by_line]
    bare = [task for task in tasks if not any(line in by_line for line in _lines(task[0]))]
    if len(bare) < len(tasks) and (others := task_list.gates_of(bare)):
        found.items += others.items
        _replace_sites(found, others.sites)


def _containers(blocks: Sequence[Block], is_item: bool = False) -> Iterator[tuple[list[Block], bool]]:
    """The blocks directly under each heading, and those directly in each item."""
    own: list[Block] = []
    for block in blocks:
        if block.kind in ("heading", "rule"):
            yield own, is_item
            own = []
        else:
            own.append(block)
        if block.kind == "item":
            yield from _containers(block.children, is_item=True)
    yield own, is_item


def _fields(blocks: Sequence[Block], gates: dict[int, Item]) -> list[_Field]:
    """A field that is no item of a list goes on until the next one."""
    fields: list[_Field] = []
    is_open = False
    for block in blocks:
        for part in _split(block):
            name = _name(part)
            is_criterion = part.line in gates and headings.role(name) != "gates"
            if name and not is_criterion and not prose.FOLLOW_UP.match(name):
                fields.append(_Field(name, [part]))
                is_open = part.kind != "item"
            elif is_open:
                fields[-1].blocks.append(part)
    return fields


def _split(block: Block) -> list[Block]:
    """Fields on lines of their own make one paragraph in Markdown."""
    if block.kind != "text":
        return [block]
    starts = sorted({0, *(field.start() for field in _FIELD.finditer(block.text))})
    parts = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        line = block.line + block.text.count("\n", 0, start)
        parts.append(Block("text", line, block.text[start:end].strip()))
    return parts


def _name(block: Block) -> str:
    if block.kind == "item" and block.children:
        block = block.children[0]
    if block.kind == "label":
        return block.text.rstrip(":")
    field = _FIELD.match(block.text)
    if field and block.kind == "text":
        return field[1]
    return ""


def _pairs(fields: Sequence[_Field]) -> Iterator[tuple[_Field, _Field]]:
    """Each Verify belongs to the criteria before it, or to those after it if Verify is what comes first."""
    fields = [field for field in fields if field.role in ("gates", "checks")]
    if fields and fields[0].role == "checks":
        fields = fields[::-1]
    criteria = None
    for field in fields:
        if field.role == "gates":
            criteria = field
        elif criteria:
            yield criteria, field


def _site(criteria: _Field, verify: _Field, by_line: dict[int, Item]) -> list[Site]:
    gates = tuple(by_line[line] for line in criteria.lines if line in by_line)
    if not gates or headings.is_manual(verify.name) or any(line in by_line for line in verify.lines):
        return []
    if any(gate.text.count("\n") and verify.name in gate.text for gate in gates):
        return []  # the gate's own text holds it
    blocks = [_as_command(verify.blocks[0]), *verify.blocks[1:]]
    return [Site(blocks, lenient=True, task="its task", task_gates=gates)]


def _as_command(block: Block) -> Block:
    """Code that is all of a Verify is a command, even if its program is not a well-known one."""
    first = block
    if block.kind == "item" and len(block.children) == 1:
        first = block.children[0]
    span = prose.SPAN.fullmatch(_FIELD.sub("", first.as_sentence(), count=1).rstrip(". "))
    if not span or "`" in span[2]:
        return block
    code = prose.code_of(span)
    if not code or commands.is_runner(code):
        return block
    if commands.starts_like_shell(code) or _PROGRAM_AND_MORE.match(code):
        return Block("fence", block.line - 1, code, info="bash")
    return block


def _replace_sites(found: Contents, sites: Sequence[Site]) -> None:
    """What these sites hold was so far read for the phase as a whole, or not at all."""
    taken = {line for site in sites for block in site.blocks for line in _lines(block)}
    for site in found.sites:
        if not site.gate:
            site.blocks = [block for block in site.blocks if block.line not in taken]
    found.sites += sites


def _lines(block: Block) -> range:
    return range(block.line, _last_line(block) + 1)


def _last_line(block: Block) -> int:
    if block.children:
        return _last_line(block.children[-1])
    if block.kind == "fence":
        return block.line + len(block.text.splitlines())
    return block.line + block.text.count("\n")
