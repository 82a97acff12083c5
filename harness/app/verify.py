"""`verify` for a user's project: from its commit and plans to its ledger."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from harness.app.judge import Judge
from harness.app.listener import Listener
from harness.change.rules import Terms
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.language.model import Step, Workflow
from harness.language.walk import all_steps
from harness.ledger.ledger import UnwritableLedgerError, Verdicts
from harness.ledger.names import review_name
from harness.ledger.standing import Standing
from harness.ledger.verification import Verification
from harness.plans.model import Phase
from harness.plans.reader import require_valid
from harness.project.acceptance import accepted_ids, note_as_shown, unknown_ids
from harness.project.bases import Bases
from harness.project.detect import hint
from harness.project.state import ProjectState
from harness.project.terms import existing, side_of_the_files, terms_between
from harness.system.git.sources import Source
from harness.system.threads import meanwhile
from harness.verify.agent_checks import AgentChecks
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier
from harness.verify.workflow import phases_for, require_no_agent, run_workflow

if TYPE_CHECKING:
    from harness.app.lone_agent import LoneAgent


@dataclass(frozen=True)
class Request:
    workflow: Workflow | None = None  # by default, all phases side by side
    revision: str | None = None
    base: str | None = None
    worktree: bool = False
    write: bool = True
    adversary: "LoneAgent | None" = None
    jobs: int | None = None
    accept: Sequence[str] = ()
    templates: Callable[[], Collection[str]] = tuple  # the steps that only an agent can take


def verify(state: ProjectState, request: Request, listener: Listener) -> Verification:
    workflow = request.workflow or Workflow((tuple(map(Step, state.asked)),))
    phases = _phases(state, request, workflow)
    source = state.source(request.revision, worktree=request.worktree)
    standing = state.ledger.standing()  # a damaged ledger is reported now, not after the run
    warnings = meanwhile(lambda: _warnings(state, request))
    verifier = _verifier(state, request, source, standing, listener)
    results = _run(state, verifier, source, workflow, phases, standing, listener)
    plans = {phase.name: phase for phase in phases.values()}
    base = verifier.terms.base if verifier.terms else None
    results, judgements = Judge(state, request.adversary, request.write)(results, plans, source, base)
    findings = [finding for result in results for finding in result.findings]
    note_as_shown(state.repository, findings)
    fingerprints = {} if state.guest else state.fingerprints(source)
    open_since = base.commit if base and any(finding.is_open for finding in findings) else None
    verdicts = Verdicts(results, source.commit, fingerprints, state.sandbox.name, judgements, open_since)
    remarks = [*warnings(), *unknown_ids(request.accept, findings)]
    verification = Verification(
        results, plans, source.commit, state.sandbox.name, standing, False, remarks, False, judgements
    )
    return _recorded(
        state, verification._replace(base=base.commit if base else None), verdicts, write=request.write
    )


def _phases(state: ProjectState, request: Request, workflow: Workflow) -> dict[str, Phase]:
    """By the names of the workflow's steps."""
    known = phases_for(workflow, state.phases)
    require_no_agent(workflow, known, request.templates, judged=request.adversary is not None)
    phases = {step.name: known[step.name] for step in all_steps(workflow)}
    for phase in phases.values():
        require_valid(phase)
    return phases


def _verifier(
    state: ProjectState, request: Request, source: Source, standing: Standing, listener: Listener
) -> Verifier:
    environment = replace(state.environment, starting=listener.preparing)
    terms = _terms(state, request, source, _base(state, request, source, standing), environment)
    runner = Runner(environment, always_hooks=terms.rules.tests != "off")
    keeps_runs = request.write and not (state.guest or source.temporary)
    return Verifier(runner, terms, request.jobs, listener.advance, keeps_runs)


def _terms(
    state: ProjectState, request: Request, source: Source, base: Source | None, environment: Environment
) -> Terms:
    project, detect = state.project, not state.has_plans
    side = side_of_the_files(project, source, detect=detect, phases=state.phases)
    outside = {phase.path: phase.may_change for phase in state.phases if Path(phase.path).is_absolute()}
    accepted = accepted_ids(state.repository, request.accept)
    terms = terms_between(project, base, side, environment, detect=detect, accepted=accepted, trusted=outside)
    # A command that another phase has as a gate is judged when that phase is.
    of_gates = {check.command for phase in state.phases for check in phase.checks}
    return replace(terms, checks=[check for check in terms.checks if check.command not in of_gates])


def _base(state: ProjectState, request: Request, source: Source, standing: Standing) -> Source | None:
    repository, tip = state.repository, source.commit or state.head
    if not (repository and tip):
        if request.base is not None:
            raise HarnessError(f"--base {request.base}: there is no such commit")
        return None
    bases = Bases(repository, tip, is_head=request.revision is None)
    base = bases.of_a_branch() if request.base is None else bases.named(request.base)
    if base:
        return existing(repository.source(base.commit, state.project.workspace))
    recorded = None if state.guest else state.ledger.base()
    if recorded:
        commit = repository.merge_base(recorded, tip)
    else:
        base = bases.of_the_upstream()
        commit = base.commit if base else None
    if not commit and source.temporary:
        commit = tip
    start = existing(repository.source(commit, state.project.workspace)) if commit else None
    if start and not standing.done and state.fingerprints(start) == state.fingerprints(source):
        return None  # what failed when it was last verified is not excused by having failed then
    return start


def _run(
    state: ProjectState,
    verifier: Verifier,
    source: Source,
    workflow: Workflow,
    phases: Mapping[str, Phase],
    standing: Standing,
    listener: Listener,
) -> list[PhaseResult]:
    tasks = {name: Task(phase, _agent_checks(state, phase)) for name, phase in phases.items()}

    def run(names: Sequence[str]) -> list[PhaseResult]:
        for phase, claims in (tasks[name] for name in names):
            listener.starting(phase.name, len(phase.checks) + sum(len(part.checks) for part in claims))
        return verifier.verify(source, [tasks[name] for name in names])

    vetoed = {veto.rpartition("/")[2].lower() for veto in standing.vetoes}
    return run_workflow(workflow, run, lambda name: review_name(name).lower() in vetoed)


def _agent_checks(state: ProjectState, phase: Phase) -> list[AgentChecks]:
    if state.guest:
        return []
    return [state.ledger.claims(phase), *state.ledger.reproducers(phase)]


def _recorded(
    state: ProjectState, verification: Verification, verdicts: Verdicts, *, write: bool
) -> Verification:
    """With where the project stands once the ledger has these verdicts, or would."""
    if write and not state.guest:
        try:
            return verification._replace(standing=state.ledger.write(verdicts), written=True)
        except UnwritableLedgerError as error:
            verification = verification._replace(
                unwritable=True, warnings=[*verification.warnings, str(error)]
            )
    return verification._replace(standing=state.ledger.standing(verdicts))


def _warnings(state: ProjectState, request: Request) -> list[str]:
    project = state.project
    warnings = [] if request.worktree or request.revision else state.warnings()
    if state.guest:
        warnings.append("this plan is not one of the project's phases, so the ledger is left as it is")
    is_decided = project.document and "install" in project.document.data
    if state.has_plans and not is_decided and (advice := hint(project.workspace, project.settings)):
        warnings.append(advice)
    if request.base is not None and project.settings.tests == "off":
        warnings.append(f"--base guards no test, as {project.where('tests')} says `tests: off`")
    return warnings
