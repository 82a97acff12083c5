"""From drafts to checks: which gates each one counts for."""

import re
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from harness.checks.model import Check
from harness.plans.commands import claims, kinds
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.gates import tags
from harness.plans.model import Gate
from harness.system.text import listing


def merge_repeats(drafts: Drafts) -> None:
    """A command that a sentence names and a fence holds, expecting the same, is one check: the fence's."""
    if not any(draft.inline for draft in drafts.checks):
        return
    # After a `cd` or an `export`, the same words are another command.
    keys = []
    shell = 0
    for draft in drafts.checks:
        shell += draft.stateful
        keys.append((shell, draft.command.text, draft.reading.expect))
    fenced: dict[object, list[Draft]] = {}
    for key, draft in zip(keys, drafts.checks, strict=True):
        if not draft.inline:
            fenced.setdefault(key, []).append(draft)
    kept = []
    for key, draft in zip(keys, drafts.checks, strict=True):
        twins = fenced.get(key, [])
        if draft.inline and len(twins) == 1 and draft.folder in ("", twins[0].folder):
            twins[0].link(draft.gates)
            drafts.skip(draft.line, f"the same check as on line {twins[0].line}, where it runs once for both")
        else:
            kept.append(draft)
    drafts.checks = kept


def leave_out(optional: Sequence[Gate], drafts: Drafts) -> None:
    """Optional items are named in a warning, and their checks are not run."""
    if not optional:
        return
    names = {gate.id for gate in optional}
    drafts.checks = [draft for draft in drafts.checks if not draft.gates or not names.issuperset(draft.gates)]
    for draft in drafts.checks:
        draft.gates = tuple(name for name in draft.gates if name not in names)
    listed = listing([f"{gate.id} ({short(gate.title, 40)})" for gate in optional], 6, "; ")
    drafts.warn(optional[0].line, f"optional, so not checked and not needed: {listed}")


def gates_for_unclear(drafts: Drafts) -> list[Gate]:
    """A gate for each check of the phase that is not understood, which a judge or a draft can decide."""
    taken = {tags.key(name) for name in drafts.tags.gates}
    names = (f"V{number}" for number in count(1) if f"V{number}" not in taken)
    gates = []
    for draft in drafts.checks:
        words = draft.reading.expect.unclear
        if words and not draft.gates and not draft.stateful:
            text = f"`{draft.command.text}`: {draft.comment or words}"
            gates.append(Gate(next(names), short(text, 100), draft.line, text))
            draft.link((gates[-1].id,))
    return gates


def lend(gates: Sequence[Gate], drafts: Drafts, *, cover: bool) -> tuple[Gate, ...]:
    """Lend checks to the gates that have none, and return the gates with `via` set."""
    own = drafts.evidence()
    unlinked = [draft for draft in drafts.checks if not draft.gates and not draft.stateful]
    bare = [gate for gate in gates if gate.id not in own and not gate.manual]
    via = _lend_by_covering(gates, own, drafts)
    if not drafts.has_tags:  # who tags commands has said which gates they are for
        via |= _lend_routines(bare, drafts)
    if cover and unlinked:
        left = tuple(gate.id for gate in bare if gate.id not in via)
        via |= dict.fromkeys(left, "phase")
        for draft in unlinked:
            draft.link(left)
    return tuple(replace(gate, via=via.get(gate.id, gate.via)) for gate in gates)


def _lend_by_covering(gates: Sequence[Gate], own: dict[str, list[Draft]], drafts: Drafts) -> dict[str, str]:
    via: dict[str, str] = {}
    needed = {gate.id for gate in gates}
    for gate in gates:
        covered = drafts.report(drafts.tags.covering(gate.text), gate.line).gates
        borrowers = tuple(name for name in covered if name not in own and name in needed)
        if borrowers and gate.id in own:
            via = dict.fromkeys(borrowers, gate.id) | via
            for draft in own[gate.id]:
                draft.link(borrowers)
            names = ", ".join(borrowers)
            drafts.warn(gate.line, f"a pass of {names} rests on the Builder's own tests, via {gate.id}")
    return via


def _lend_routines(gates: Sequence[Gate], drafts: Drafts) -> dict[str, str]:
    """ "All tests pass" is shown by the plan's `npm test`, wherever that stands."""
    claimed = {gate.id: claims.routines(gate.text) for gate in gates if gate.id not in drafts.missing}
    if not any(claimed.values()):
        return {}
    lenders = _by_routine(drafts)
    via: dict[str, str] = {}
    for name, routines in claimed.items():
        if not routines <= lenders.keys():
            continue
        for routine in sorted(routines):
            for draft, owner in lenders[routine]:
                draft.link((name,))
                via.setdefault(name, owner)
    return via


def _by_routine(drafts: Drafts) -> dict[str, list[tuple[Draft, str]]]:
    """The checks that want a routine to succeed, each with the gate whose it is."""
    lenders: dict[str, list[tuple[Draft, str]]] = {}
    for draft in drafts.checks:
        wanted = draft.reading.expect
        if draft.stateful or wanted.status or wanted.unclear:
            continue
        for routine in kinds.routines(draft.command.text):
            lenders.setdefault(routine, []).append((draft, next(iter(draft.gates), "phase")))
    return lenders


def lend_to_parents(gates: Sequence[Gate], drafts: Drafts) -> None:
    """The checks of a gate's sub-criteria count for it, provided that each of those has one."""
    subs: dict[str, list[str]] = {}
    for gate in gates:
        if gate.parent:
            subs.setdefault(gate.parent, []).append(gate.id)
    own = drafts.evidence()
    for gate in reversed(gates):
        if gate.id not in subs or not all(name in own for name in subs[gate.id]):
            continue
        for name in subs[gate.id]:
            for draft in own[name]:
                draft.link((gate.id,))
                own.setdefault(gate.id, []).append(draft)


def finish(draft: Draft) -> Check:
    reading = draft.reading
    may_print = draft.may_print
    if draft.stateful or reading.demands or (reading.understood and may_print.lower() != "ok"):
        may_print = ""
    return Check(
        _in_folder(draft.folder, draft.command.text),
        draft.line,
        reading.expect,
        draft.gates,
        stateful=draft.stateful,
        holds_on_empty=reading.holds_on_empty,
        timeout=reading.timeout,
        comment=draft.comment,
        inline=draft.inline,
        drafted_in=draft.drafted_in,
        may_print=may_print,
    )


def _in_folder(folder: str, command: str) -> str:
    if not folder or command.startswith("cd ") or f"{folder}/" in command:
        return command
    if re.search(r"[;\n]|\|\|", command):
        return f"cd {folder} && {{\n{command}\n}}"
    return f"cd {folder} && {command}"
