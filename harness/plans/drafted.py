"""`NAME.checks.md`: checks that a model drafted for a plan's gates, kept beside the plan.

Each entry quotes its gate. It counts for the gate that has that text now, so an entry goes stale when the
text changes, and survives when only the gate's id does.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.checks.model import Check
from harness.plans import markdown
from harness.plans.commands import actions, fences, linking
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.gates.tags import Tags
from harness.plans.markdown import Block, sections
from harness.plans.model import CHECKS_SUFFIX, Gate, Note, Phase
from harness.system.files import write_atomic
from harness.system.text import fenced, listing

_HEAD = """# Checks for {plan}

**Drafted by a model**{by}. Read them before you commit them: a weak check passes a gate that does not hold.

Each entry counts for as long as the plan's gate reads as quoted. Commands run after the plan's own, each
from the top of the workspace. You may edit them.
"""


class Entry(NamedTuple):
    """What is proposed for one gate: commands, or else the reason why it needs a judge."""

    gate: str  # its id
    commands: str = ""  # the text of a bash fence, with expectations as comments
    for_judge: str = ""


def try_entry(entry: Entry) -> tuple[tuple[Check, ...], list[str]]:
    """The entry's checks as they would be read, and all that is wrong with them."""
    found, notes = _commands([Block("fence", 0, entry.commands, info="bash")], entry.gate, "")
    faults = [note.message for note in notes if note.level != "skipped"]
    if bool(found) == bool(entry.for_judge.strip()):
        faults.append("give either commands, or the reason why it needs a judge")
    return tuple(map(linking.finish, found)), faults


def render(phase: Phase, entries: Sequence[Entry], model: str) -> str:
    """The file's text. Of the phase's earlier entries, those that are neither stale nor replaced stay."""
    gates, by_text = {gate.id: gate for gate in phase.gates}, _by_text(phase.gates)
    chosen = {}
    for written in _entries(phase.drafted):
        if gate := written.gate(by_text):
            chosen[gate.id] = written.as_entry(gate)
    chosen |= {entry.gate: entry for entry in entries}
    if unknown := chosen.keys() - gates.keys():
        raise ValueError(f"{phase.path} has no gate {min(unknown)}")
    models = [_one_line(model)]
    if earlier := re.search(r"\*\*Drafted by a model\*\* \((.*?)\)\. Read", phase.drafted):
        models = [*earlier[1].split(", "), *models]
    parts = [_HEAD.format(plan=Path(phase.path).name, by=f" ({', '.join(dict.fromkeys(models))})")]
    for name, gate in gates.items():
        if name in chosen:
            parts.append(f"## {name}\n\n> Gate: {_one_line(gate.text)}\n\n{_body(chosen[name])}\n")
    return "\n".join(parts)


def _body(entry: Entry) -> str:
    if commands := entry.commands.strip():
        return fenced(commands, "bash")
    return f"For a judge: {_one_line(entry.for_judge)}"


def write(plan: Path, phase: Phase, entries: Sequence[Entry], model: str) -> Path:
    """Write the file beside the plan, and return its path."""
    file = plan.with_name(plan.stem + CHECKS_SUFFIX)
    write_atomic(file, render(phase, entries, model))
    return file


def apply(text: str, path: str, gates: Sequence[Gate], drafts: Drafts) -> list[Gate]:
    """Add the file's checks to `drafts`, and return the gates with those for a judge marked."""
    reasons, checked = {}, []
    drafts.notes += [_placed(note, path, 1) for note in markdown.parse(text)[1]]
    by_text = _by_text(gates)
    for entry in _entries(text):
        gate = entry.gate(by_text)
        if not entry.quoted:
            drafts.notes.append(
                _placed(Note("error", entry.line, "this entry has no `> Gate:` line"), path, 1)
            )
        elif not gate:
            message = f'the draft for "{short(entry.quoted)}" is stale and not used, as no gate reads so now'
            drafts.notes.append(_placed(Note("warning", entry.line, message), path, 1))
        else:
            found, notes = _commands(entry.fences, gate.id, path)
            drafts.notes += [_placed(note, path, gate.line) for note in notes]
            if found:
                _supersede(drafts, gate)
                drafts.checks += found
                checked.append(gate)
            elif entry.for_judge:
                reasons[gate.id] = entry.for_judge
    if checked:
        names = listing([gate.id for gate in checked])
        drafts.warn(checked[0].line, f"the checks of {names} were drafted by a model, in {path}")
    return [_marked(gate, reasons.get(gate.id)) for gate in gates]


def _marked(gate: Gate, for_judge: str | None) -> Gate:
    if for_judge is None:
        return gate
    return replace(gate, manual=True, for_judge=for_judge)


class _Written(NamedTuple):
    id: str
    line: int
    quoted: str
    fences: list[Block]
    for_judge: str

    def gate(self, by_text: dict[str, list[Gate]]) -> Gate | None:
        """Several stories may have the same criterion. Then the id decides."""
        same = by_text.get(self.quoted, [])
        if len(same) == 1:
            return same[0]
        return next((gate for gate in same if gate.id == self.id), None)

    def as_entry(self, gate: Gate) -> Entry:
        return Entry(gate.id, "\n".join(fence.text for fence in self.fences), self.for_judge)


def _by_text(gates: Sequence[Gate]) -> dict[str, list[Gate]]:
    found: dict[str, list[Gate]] = {}
    for gate in gates:
        found.setdefault(_one_line(gate.text), []).append(gate)
    return found


def _entries(text: str) -> list[_Written]:
    entries = []
    for part in sections(markdown.parse(text)[0]):
        if part.heading.level != 2:
            continue
        shell = [block for block in part.blocks if block.kind == "fence" and not fences.not_shell(block)]
        quoted, for_judge = _after("gate", part.blocks), _after("for a judge", part.blocks)
        entries.append(_Written(part.heading.text.strip(), part.heading.line, quoted, shell, for_judge))
    return entries


def _after(label: str, blocks: Sequence[Block]) -> str:
    for block in blocks:
        found = re.match(rf"(?is)\W*{label}\W*?:[*_]*(?:\s|$)(.*)", block.text)
        if found and block.kind == "text":
            return _one_line(found[1])
    return ""


def _commands(blocks: Sequence[Block], gate: str, path: str) -> tuple[list[Draft], list[Note]]:
    own = Drafts(Tags("", [gate]), path, foreign=True)
    for block in blocks:
        fences.read_fence(block, (gate,), own)
    own.review()
    for draft in own.checks:
        draft.drafted_in = path
        if draft.stateful:
            own.refuse(draft.line, "this only prepares the shell: join it to its check with &&")
        elif actions.ships(draft.command) == "deploys":
            own.refuse(draft.line, "a command that deploys is never a check")
    return own.checks, own.notes


def _supersede(drafts: Drafts, gate: Gate) -> None:
    """The plan's own check for the gate gives way if it could never pass."""
    unclear = [draft for draft in drafts.checks if draft.reading.expect.unclear and gate.id in draft.gates]
    for draft in unclear:
        draft.gates = tuple(name for name in draft.gates if name != gate.id)
        if not draft.gates:
            drafts.checks.remove(draft)
            drafts.notes = [
                n for n in drafts.notes if n.line != draft.line or "not understood" not in n.message
            ]
            drafts.skip(draft.line, f"`{short(draft.command.text)}`: a drafted check takes its place")


def _placed(note: Note, path: str, line: int) -> Note:
    """Notes belong to lines of the plan, so one on this file names its place in words."""
    return Note(note.level, line, f"{path}:{note.line}: {note.message}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
