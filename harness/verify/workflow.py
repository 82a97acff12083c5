"""A workflow without agents: which phases `verify` checks, in what order and how often."""

import subprocess
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from harness.checks.model import Check
from harness.errors import HarnessError, suggest
from harness.language.model import Branch, ExtraGate, Step, Workflow
from harness.language.walk import all_steps, walk, walk_step
from harness.plans.model import Gate, Phase
from harness.verify import conditions
from harness.verify.results import PhaseResult
from harness.verify.verdicts import combine


def phases_for(workflow: Workflow, phases: Sequence[Phase]) -> dict[str, Phase]:
    """The phases by step name. The command's own gates join the last phase that it is sure to reach."""
    named = {phase.name.lower(): phase for phase in phases}
    reached = [step.name for stage in workflow.stages for step in stage if step.name in named]
    last = (reached or list(named))[-1]
    return named | {last: _with_extra_gates(named[last], workflow.gates)}


def _with_extra_gates(phase: Phase, extras: Sequence[ExtraGate]) -> Phase:
    """The phase with the command's own gates after the plan's. They are never merged with those."""
    gates, checks = list(phase.gates), list(phase.checks)
    for number, extra in enumerate(extras, 1):
        name = extra.name or f"G{number}"
        while name.lower() in (gate.id.lower() for gate in gates):
            name = f"X{name}"
        gates.append(Gate(name, extra.text, 0, extra.text))
        if extra.kind == "verify":
            _require_shell(extra.text)
            checks.append(Check(extra.text, 0, gates=(name,), timeout=extra.timeout))
    return replace(phase, gates=tuple(gates), checks=tuple(checks))


def _require_shell(command: str) -> None:
    trial = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True, check=False)
    if trial.returncode or not command.strip() or command.lstrip().startswith("#"):
        raise HarnessError(f"verify:{command!r} is not a shell command. {trial.stderr.strip()}".strip())


def require_no_agent(
    workflow: Workflow,
    phases: Mapping[str, Phase],
    templates: Callable[[], Collection[str]],
    *,
    judged: bool = False,
) -> None:
    """Refuse, before anything runs, unknown names and all that only `harness run` can do."""

    def refuse(what: str, why: str) -> HarnessError:
        return HarnessError(f"`verify` runs no agent, but {what} {why}. Use `harness run`.")

    if workflow.framework:
        raise refuse(f"@{workflow.framework}", "says how agents work together")
    if workflow.style:
        raise refuse(f"#{workflow.style}", "is a style for an agent's prompt")
    for gate in workflow.gates:
        if gate.kind == "criteria" and not judged:
            raise refuse(
                f"the gate {gate.text!r}",
                'needs an Adversary to judge it (give --adversary, or write :: verify:"command")',
            )
    for step in all_steps(workflow):
        if step.name not in phases:
            if step.name in templates():
                raise refuse(f">>{step.name}", "is a prompt for a Builder")
            raise HarnessError(f"unknown phase {step.name!r}. {suggest(step.name, phases)}")
        if step.text or step.args:
            raise refuse(
                f"{step.text or next(iter(step.args))!r} after >>{step.name}", "would go to a Builder"
            )
        if step.branch and conditions.is_question(step.branch.condition):
            raise refuse(f"the condition {step.branch.condition!r}", "is a question for an Adversary")
        if step.branch:
            conditions.require_known(step.branch.condition, [phases[step.name]])


def run_workflow(
    workflow: Workflow, verify: Callable[[Sequence[str]], list[PhaseResult]], vetoed: Callable[[str], bool]
) -> list[PhaseResult]:
    """`verify` checks the named phases side by side. All runs of a phase are combined into one result."""
    steps = _Verifications(verify, vetoed)
    walk(workflow, steps)
    return [combine(results) for results in steps.runs.values()]


@dataclass
class _Verifications:
    """The `StepRunner` of `verify`. A stage's passes all run ahead, as none depends on another."""

    verify: Callable[[Sequence[str]], list[PhaseResult]]
    vetoed: Callable[[str], bool]
    runs: dict[str, list[PhaseResult]] = field(default_factory=dict)
    _ahead: Counter[str] = field(default_factory=Counter)  # passes that have run, and are yet to be walked

    def enter(self, step: Step) -> None:
        if not self._ahead[step.name]:
            self._run_ahead([step])

    def begin_pass(self, step: Step) -> None:
        self._ahead[step.name] -= 1

    def attempt(self, step: Step) -> bool:
        return True

    def holds(self, step: Step, branch: Branch) -> bool:
        results = [combine(self.runs[step.name])]
        return conditions.holds(branch.condition, results, vetoed=self.vetoed(step.name))

    def detour(self, step: Step, then: Step) -> bool:
        self._run([then])
        self._run([Step(step.name)])
        return True

    def side_by_side(self, number: int, steps: Sequence[Step]) -> None:
        self._run_ahead(steps)
        for step in steps:
            walk_step(step, self)

    @property
    def halted(self) -> bool:
        return any(result.verdict == "FAIL" for results in self.runs.values() for result in results)

    def _run_ahead(self, steps: Sequence[Step]) -> None:
        self._run(steps)
        for step in steps:
            self._ahead[step.name] += step.repeat

    def _run(self, steps: Sequence[Step]) -> None:
        for attempt in range(max(step.repeat for step in steps)):
            names = [step.name for step in steps if attempt < step.repeat]
            for name, result in zip(names, self.verify(names), strict=True):
                self.runs.setdefault(name, []).append(result)
