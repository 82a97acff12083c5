"""`draft`: an agent proposes checks for the gates that have none, and the harness tries each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.app.lone_agent import LoneAgent
from harness.checks.runner import Runner
from harness.errors import HarnessError
from harness.ledger.names import review_path
from harness.plans import drafted, markdown
from harness.plans.commands import fences
from harness.plans.drafted import Entry
from harness.plans.markdown import Block
from harness.plans.model import Gate, Phase
from harness.plans.reader import read_checks, require_valid
from harness.project.state import ProjectState
from harness.system.git.sources import Source
from harness.system.text import one_line
from harness.system.threads import Stop
from harness.trial.context import Listener
from harness.trial.drafting import DraftedGate, Drafting
from harness.trial.journal.policy import POLICY, TrialOver, is_infrastructure
from harness.trial.journal.records import TurnEnded
from harness.trial.journal.summary import total_tokens, total_usd
from harness.trial.rounds.briefing import DraftBrief, Prompter
from harness.trial.turn.agent_runner import AgentRunner
from harness.trial.turn.library import Library
from harness.trial.turn.templates import require_variables
from harness.verify.challenge.vacuous import hold_on_empty
from harness.verify.verifier import Task, Verifier

_TRIES = 1 + POLICY["no-review"].retries
_TEMPLATE = f"{DraftBrief.role}.md"
_FOR_A_JUDGE = re.compile(r"\W*(?:for|needs) a judge\W*(.*)", re.IGNORECASE | re.DOTALL)


def draft(state: ProjectState, plan: Path, choice: str, notify: Listener) -> Drafting:
    """`plan` is one of the state's. What is accepted is written at once, so that a failure loses nothing."""
    (phase,) = (phase for phase in state.phases if phase.name == plan.stem)
    require_valid(phase)
    agent = LoneAgent(state, choice, "builder", notify)
    template = Library.of(state.project.root).read(_TEMPLATE)
    require_variables(_TEMPLATE, template, [*DraftBrief.__struct_fields__, "style"])
    if not (gates := _without_checks(phase)):
        return Drafting(phase.name, None, agent.settings.label, ())
    source = state.source(worktree=True)
    state.environment.prepare(source, Stop())
    work = _Draft(state, source, phase, gates)
    file, warnings = None, []
    with agent.visit(source, [phase]) as (place, commit, _):
        runner = AgentRunner(place, "main", "adversary", agent.settings)
        for number in range(1, _TRIES + 1):
            prompt = Prompter({_TEMPLATE: template}).prompt(
                work.brief(first=number == 1), agent.settings.agent
            )
            try:
                turn = runner.turn(f"main/{number}", phase.name, number, prompt, commit)
            except TrialOver as over:
                if is_infrastructure(over.failure) and not file:
                    raise HarnessError(over.detail) from None
                warnings.append(over.detail)
                break
            if work.take(turn.review or turn.message):
                file = state.project.shown(drafted.write(plan, phase, work.accepted, agent.settings.label))
            if not work.open:
                break
        turns = place.journal.all(TurnEnded)
    tokens, usd = total_tokens(turn.tokens for turn in turns), total_usd(turn.usd for turn in turns)
    return Drafting(
        phase.name, file, agent.settings.label, tuple(work.gates.values()), tokens, usd, tuple(warnings)
    )


def _without_checks(phase: Phase) -> list[Gate]:
    """A gate with sub-criteria passes by those, and a manual one is a judge's already."""
    settled = phase.passable_gates | {gate.parent for gate in phase.gates}
    return [gate for gate in phase.gates if gate.id not in settled and not gate.manual]


class _Draft:
    """What has become of each gate so far."""

    def __init__(self, state: ProjectState, source: Source, phase: Phase, gates: Sequence[Gate]) -> None:
        self._environment, self._source, self._phase = state.environment, source, phase
        self.gates = {
            g.id: DraftedGate(g.id, g.title, "not drafted", "the agent gave no answer") for g in gates
        }
        self.accepted: list[Entry] = []

    @property
    def open(self) -> list[str]:
        return [name for name, gate in self.gates.items() if gate.state == "not drafted"]

    def brief(self, *, first: bool) -> DraftBrief:
        phase, wanted = self._phase, self.open
        return DraftBrief(
            phase=phase.name,
            plan=phase.text.strip(),
            answer_file=review_path(phase.name),
            network=self._environment.settings.network,
            gates=[f"{gate.id}: {one_line(gate.text, 2000)}" for gate in phase.gates if gate.id in wanted],
            faults=[] if first else [f"{name}: {self.gates[name].reason}" for name in wanted],
        )

    def take(self, reply: str) -> bool:
        """Whether anything in the reply is accepted."""
        entries, before = read_reply(reply, self._phase, self.open), len(self.accepted)
        for name in self.open:
            gate = replace(self.gates[name], reason="the answer has no section for it that can be read")
            if entry := entries.get(name):
                gate = self._tried(gate, entry)
                if gate.state != "not drafted":
                    self.accepted.append(entry)
            self.gates[name] = gate
        return len(self.accepted) > before

    def _tried(self, gate: DraftedGate, entry: Entry) -> DraftedGate:
        checks, faults = drafted.try_entry(entry)
        if faults:
            return replace(gate, reason="; ".join(faults))
        if not checks:
            return replace(gate, state="for a judge", reason=one_line(entry.for_judge, 1000))
        held = hold_on_empty(self._source, self._environment, checks, Stop())
        if vacuous := [f"`{check.command}`" for check, holds in zip(checks, held, strict=True) if holds]:
            return replace(
                gate, reason=f"{', '.join(vacuous)} holds in an empty folder too, so it shows nothing"
            )
        # They will run after the plan's own lines, in a shell that those have prepared.
        lines = (*(replace(c, gates=()) for c in self._phase.checks if c.stateful), *checks)
        task = Task(replace(self._phase, checks=lines, notes=()))
        (result,) = Verifier(Runner(self._environment)).verify(self._source, [task])
        ran = result.checks[-len(checks) :]
        if unended := [f"`{check.command}`: {check.reason}" for check in ran if check.status is None]:
            return replace(gate, reason="; ".join(unended))
        failing = any(check.verdict != "PASS" for check in ran)
        return replace(gate, state="fails now" if failing else "holds already", reason="", checks=ran)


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
