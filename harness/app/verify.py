"""`verify` for a user's project: from its commit and plans to its ledger."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.app.judge import Judge
from harness.change.base import Base
from harness.checks.results import CheckResult
from harness.errors import HarnessError
from harness.language.model import Step, Workflow
from harness.language.walk import all_steps
from harness.ledger.ledger import UnwritableLedgerError, Verdicts
from harness.ledger.names import review_name
from harness.ledger.verification import Verification
from harness.plans.model import Phase
from harness.plans.reader import require_valid
from harness.project.detect import hint
from harness.project.state import ProjectState
from harness.system.git.sources import Source
from harness.system.threads import meanwhile
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier
from harness.verify.workflow import phases_for, require_no_agent, run_workflow

if TYPE_CHECKING:
    from harness.app.lone_agent import LoneAgent


def verify(
    state: ProjectState,
    workflow: Workflow | None = None,
    *,
    revision: str | None = None,
    base: str | None = None,
    worktree: bool = False,
    write: bool = True,
    adversary: "LoneAgent | None" = None,
    jobs: int | None = None,
    templates: Callable[[], Collection[str]] = tuple,
    starting: Callable[[Phase, int], None] = lambda phase, checks: None,
    progress: Callable[[str, CheckResult], None] = lambda phase, result: None,
    preparing: Callable[[str], None] = lambda stage: None,
) -> Verification:
    """Run the workflow, or else all phases side by side."""
    workflow = workflow or Workflow((tuple(map(Step, state.asked)),))
    phases = phases_for(workflow, state.phases)
    require_no_agent(workflow, phases, templates, judged=adversary is not None)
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
    remarks = meanwhile(lambda: _warnings(state, of_head=not (worktree or revision)))
    start = _base(state, source, base)
    verifier = Verifier(replace(state.environment, starting=preparing), None, jobs, progress, start)

    def run(names: Sequence[str]) -> list[PhaseResult]:
        for phase, claims in (tasks[name] for name in names):
            starting(phase, len(phase.checks) + sum(len(part.checks) for part in claims))
        return verifier.verify(source, [tasks[name] for name in names])

    vetoed = {veto.rpartition("/")[2].lower() for veto in vetoes}
    results = run_workflow(workflow, run, lambda name: review_name(name).lower() in vetoed)
    plans = {phase.name: phase for phase in phases.values()}
    results, judgements = Judge(state, adversary, write)(
        results, plans, source, start.source if start else None
    )
    findings = Verdicts(
        results, source.commit, {} if state.guest else verified, state.sandbox.name, judgements
    )
    standing, warnings, unwritable = None, remarks(), False
    if base is not None and state.project.settings.tests == "off":
        warnings.append(f"--base guards no test, as {state.project.where('tests')} says `tests: off`")
    if write and not state.guest:
        try:
            standing = state.ledger.write(findings)
        except UnwritableLedgerError as error:
            unwritable = True
            warnings.append(str(error))
    written, standing = standing is not None, standing or state.ledger.standing(findings)
    return Verification(
        results, plans, source.commit, state.sandbox.name, standing, written, warnings, unwritable, judgements
    )


def _base(state: ProjectState, source: Source, revision: str | None) -> Base | None:
    """The commit that was named. Or else, only to warn, where the source left the default branch."""
    repository, settings = state.repository, state.project.settings
    if revision is not None:
        commit = repository.resolve(revision) if repository else None
        if not commit:
            raise HarnessError(f"--base {revision}: there is no such commit")
    else:
        tip = source.commit or state.head
        commit = repository.fork_point(tip) if repository and tip and settings.tests != "off" else None
    if not (commit and repository) or commit == source.commit:
        return None
    start = replace(repository.source(commit, state.project.workspace), branches=False)
    try:
        start.files  # noqa: B018
    except HarnessError as error:  # the workspace is newer than that, or one of its submodules is gone
        if revision:
            raise HarnessError(f"--base {revision}: {str(error).partition(';')[0]}") from None
        return None
    return Base(
        start, [path for phase in state.phases for path in phase.may_change], warn_only=revision is None
    )


def _warnings(state: ProjectState, *, of_head: bool) -> list[str]:
    project, warnings = state.project, state.warnings() if of_head else []
    if state.guest:
        warnings.append("this plan is not one of the project's phases, so the ledger is left as it is")
    decided = project.document and "install" in project.document.data
    if not decided and (advice := hint(project.workspace, project.settings)):
        warnings.append(advice)
    return warnings
