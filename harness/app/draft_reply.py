"""Reading what an agent proposes for a plan's gates."""

import re
from collections import defaultdict
from collections.abc import Sequence

from harness.errors import HarnessError
from harness.plans import markdown
from harness.plans.commands import fences
from harness.plans.drafted import Entry
from harness.plans.markdown import Block
from harness.plans.model import Phase
from harness.plans.reader import read_checks

_FOR_A_JUDGE = re.compile(r"\W*(?:for|needs) a judge\W*(.*)", re.IGNORECASE | re.DOTALL)


def read_reply(text: str, phase: Phase, wanted: Sequence[str]) -> dict[str, Entry]:
    """By gate. A command is for the gate that the heading above it names, or else for that of its tag."""
    commands: defaultdict[str, list[str]] = defaultdict(list)
    reasons, gate, level = {}, None, 0
    for block in markdown.parse(_unwrapped(text))[0]:
        if block.kind == "heading":
            if (named := _named(block.text, phase)) or block.level <= level:  # else it is within the gate's
                gate, level = named, block.level
        elif block.kind == "fence" and not fences.not_shell(block):
            for name, command in [(gate, block.text)] if gate else _tagged(block, phase):
                commands[name].append(command)
        elif gate and (found := _FOR_A_JUDGE.match(block.text)):
            reasons[gate] = found[1] or "no command can show it"
    return {
        name: Entry(name, "\n".join(commands[name]), reasons.get(name, ""))
        for name in wanted
        if commands[name] or name in reasons
    }


def _unwrapped(text: str) -> str:
    """Chat models like to put a whole page into one fence."""
    found = re.fullmatch(r"\s*(`{3,})(?:md|markdown)\n(.*)\n\1\s*", text, re.DOTALL)
    return found[2] if found else text


def _named(heading: str, phase: Phase) -> str | None:
    found = re.match(rf"\W*(?:gate\W+)?(?:{re.escape(phase.name)}/)?(\w[\w.-]*)", heading, re.IGNORECASE)
    word = found[1].rstrip(".-").lower() if found else ""
    return next((gate.id for gate in phase.gates if gate.id.lower() == word), None)


def _tagged(block: Block, phase: Phase) -> list[tuple[str, str]]:
    """The commands of a fence in the form that plans have, `command  # D1: prints 3`."""
    text = f"## Verify\n\n``````bash\n{block.text}\n``````\n"
    try:
        checks, notes = read_checks(text, phase=phase.name, gates=[gate.id for gate in phase.gates])
    except HarnessError:
        return []
    if any(check.stateful for check in checks) or any(note.level == "error" for note in notes):
        return []  # its commands would mean something else when they are taken apart
    forms = ("{0}  # {1}", "# {1}\n{0}")
    return [
        (
            gate,
            forms["\n" in check.command].format(check.command, check.comment)
            if check.comment
            else check.command,
        )
        for check in checks
        for gate in check.gates
    ]
