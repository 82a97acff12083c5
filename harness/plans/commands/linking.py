"""From drafts to checks: which gates each one counts for."""

import re
from collections.abc import Sequence
from itertools import count

from msgspec.structs import replace

from harness.checks.model import Check
from harness.plans.commands import folders, routine
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.gates import tags
from harness.plans.model import Gate
from harness.system.patterns import lazy

_VARIABLE = lazy(r"\$\{?([A-Z][A-Z\d_]*(?:KEY|TOKEN|SECRET|PASSWORD|URL|_ID|HOST)|KEY|TOKEN)\b(?!:?[-=+?])")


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
        twins = fenced.get(key, []) if draft.inline else []
        if len(twins) == 1 and draft.folder in ("", twins[0].folder):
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
    listed = "; ".join(f"{gate.id} ({short(gate.title, 40)})" for gate in optional[:6])
    drafts.warn(
        optional[0].line, f"optional, so not checked and not needed: {listed}{'; …' * (len(optional) > 6)}"
    )


def gates_for_unclear(drafts: Drafts) -> list[Gate]:
    """A gate for each check of the phase that is not understood, which a judge or a draft can decide."""
    taken = {tags.key(name) for name in drafts.tags.gates}
    names = (name for number in count(1) if (name := f"V{number}") not in taken)
    gates = []
    for draft in drafts.checks:
        if (words := draft.reading.expect.unclear) and not draft.gates and not draft.stateful:
            text = f"`{draft.command.text}`: {draft.comment or words}"
            gates.append(Gate(next(names), short(text, 100), draft.line, text))
            draft.link((gates[-1].id,))
    return gates


def lend(gates: Sequence[Gate], drafts: Drafts, *, cover: bool) -> tuple[Gate, ...]:
    """Lend checks to the gates that have none, and return the gates with `via` set."""
    own = evidence(drafts.checks)
    unlinked = [draft for draft in drafts.checks if not draft.gates and not draft.stateful]
    via: dict[str, str] = {}
    needed = {gate.id for gate in gates}
    for gate in gates:
        covered = drafts.report(drafts.tags.covering(gate.text), gate.line).gates
        borrowers = tuple(name for name in covered if name not in own and name in needed)
        if borrowers and gate.id in own:
            via |= {name: via.get(name, gate.id) for name in borrowers}
            for draft in own[gate.id]:
                draft.link(borrowers)
            names = ", ".join(borrowers)
            drafts.warn(gate.line, f"a pass of {names} rests on the Builder's own tests, via {gate.id}")
    # Who tags commands has said which gates they are for.
    if not drafts.has_tags:
        via |= _lend_routines([gate for gate in gates if gate.id not in own and not gate.manual], drafts)
    left = tuple(gate.id for gate in gates if not (gate.id in own or gate.id in via or gate.manual))
    if cover and unlinked:
        via |= dict.fromkeys(left, "phase")
        for draft in unlinked:
            draft.link(left)
    return tuple(replace(gate, via=via[gate.id]) if gate.id in via else gate for gate in gates)


def _lend_routines(gates: Sequence[Gate], drafts: Drafts) -> dict[str, str]:
    """ "All tests pass" is shown by the plan's `npm test`, wherever that stands."""
    claims = {gate.id: claim for gate in gates if (claim := routine.claimed(gate.text))}
    lenders: dict[str, list[tuple[Draft, str]]] = {}
    for draft in drafts.checks if claims else ():
        for done in routine.performed(draft):
            lenders.setdefault(done, []).append((draft, draft.gates[0] if draft.gates else "phase"))
    via: dict[str, str] = {}
    for name, claim in claims.items():
        if name not in drafts.missing and claim <= lenders.keys():
            for draft, owner in (lender for done in sorted(claim) for lender in lenders[done]):
                draft.link((name,))
                via.setdefault(name, owner)
    return via


def lend_to_parents(gates: Sequence[Gate], drafts: Drafts) -> None:
    """The checks of a gate's sub-criteria count for it, provided that each of those has one."""
    subs: dict[str, list[str]] = {}
    for gate in gates:
        if gate.parent:
            subs.setdefault(gate.parent, []).append(gate.id)
    own = evidence(drafts.checks)
    for gate in reversed(gates):
        if gate.id in subs and all(name in own for name in subs[gate.id]):
            for draft in (draft for name in subs[gate.id] for draft in own[name]):
                draft.link((gate.id,))
                own.setdefault(gate.id, []).append(draft)


def evidence(checks: Sequence[Draft]) -> dict[str, list[Draft]]:
    own: dict[str, list[Draft]] = {}
    for draft in checks:
        for name in draft.gates if not draft.stateful else ():
            own.setdefault(name, []).append(draft)
    return own


def warn_of_variables(drafts: Drafts) -> None:
    """`$API_KEY` may be a blank to fill in, or come from the settings; only the author knows."""
    known: set[str] = set()
    for draft in drafts.checks:
        text = draft.command.text
        if "=" in text:
            known.update(re.findall(r"\b(\w+)=", text))
        for name in _VARIABLE.findall(text) if "$" in text else ():
            if name not in known:
                known.add(name)
                drafts.warn(
                    draft.line,
                    f"the plan does not set ${name}: it is empty unless `env` in the settings names it",
                )


def finish(draft: Draft) -> Check:
    reading = draft.reading
    return Check(
        folders.within(draft.folder, draft.command.text),
        draft.line,
        reading.expect,
        draft.gates,
        stateful=draft.stateful,
        holds_on_empty=reading.holds_on_empty,
        timeout=reading.timeout,
        comment=draft.comment,
        inline=draft.inline,
        drafted_in=draft.drafted_in,
    )
