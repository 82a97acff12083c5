"""`verify` for a user's project: from its commit and plans to its ledger."""

from collections.abc import Callable, Collection, Sequence

from harness.language.model import Step, Workflow
from harness.language.walk import all_steps
from harness.ledger.ledger import Findings
from harness.ledger.state import ProjectState
from harness.ledger.verification import Verification
from harness.plans.model import Phase
from harness.plans.reader import require_valid
from harness.verify.results import CheckResult, PhaseResult
from harness.verify.verifier import Task, Verifier
from harness.verify.workflow import phases_for, require_no_agent, run_workflow


def verify(
    state: ProjectState,
    workflow: Workflow | None = None,
    *,
    revision: str | None = None,
    worktree: bool = False,
    write: bool = True,
    jobs: int | None = None,
    templates: Callable[[], Collection[str]] = tuple,
    starting: Callable[[Phase, int], None] = lambda phase, checks: None,
    progress: Callable[[str, CheckResult], None] = lambda phase, result: None,
) -> Verification:
    """Run the workflow, or else all phases side by side."""
    workflow = workflow or Workflow((tuple(map(Step, state.asked)),))
    phases = phases_for(workflow, state.phases)
    require_no_agent(workflow, phases, templates)
    phases = {step.name: phases[step.name] for step in all_steps(workflow)}
    for phase in phases.values():
        require_valid(phase)
    source = state.source(revision, worktree=worktree)
    verified = state.fingerprints(source)
    tasks = {
        name: Task(phase, [] if state.guest else [state.ledger.claims(phase)])
        for name, phase in phases.items()
    }
    vetoes = state.ledger.standing().vetoes  # a damaged ledger is reported now, not after the run
    verifier = Verifier(state.environment, None, jobs, progress)

    def run(names: Sequence[str]) -> list[PhaseResult]:
        for phase, claims in (tasks[name] for name in names):
            starting(phase, len(phase.checks) + sum(len(part.checks) for part in claims))
        return verifier.verify(source, [tasks[name] for name in names])

    results = run_workflow(workflow, run, lambda name: any(v.lower().endswith(f"-{name}.md") for v in vetoes))
    findings = Findings(results, source.commit, {} if state.guest else verified, state.sandbox.name)
    write = write and not state.guest
    standing = state.ledger.write(findings) if write else state.ledger.standing(findings)
    warnings = [] if worktree or revision else state.warnings()
    if state.guest:
        warnings.append("this plan is not one of the project's phases, so the ledger is left as it is")
    plans = {phase.name: phase for phase in phases.values()}
    return Verification(results, plans, source.commit, state.sandbox.name, standing, write, warnings)
