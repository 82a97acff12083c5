"""Having an agent write the tasks of problems from a git history. Each is a trial of its own."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.app.runs import carry_out, warn
from harness.bench.manifest import Caps, TrialName
from harness.bench.prepare import Proposal, require_agent
from harness.bench.run import Run
from harness.bench.variants import run_variant
from harness.config import Variant
from harness.problems.folder import ProblemFolder
from harness.problems.imported import Imported
from harness.problems.importers.description import ANSWER_FILE, request_for, use_description
from harness.problems.importers.draft import Draft, one_gate
from harness.problems.suite import Suite
from harness.project.project import Project
from harness.report.console import console, text
from harness.report.content.cells import dollars
from harness.report.story import token_count
from harness.system.files import remove, scratch
from harness.system.text import one_line
from harness.trial.journal.records import TurnEnded
from harness.trial.journal.summary import total_tokens, total_usd
from harness.trial.repo import TrialRepo


class Describer:
    def __init__(self, user: Project, agent: str) -> None:
        """Refuses an agent that cannot start, before the import has taken any time."""
        (variant,) = run_variant(user, None, agent, None, None).values()
        assert variant.builder
        require_agent(variant.builder)
        self._user, self._label = user, variant.builder.label
        self._variant: Variant = replace(variant, protocol="solo")

    def describe(self, folders: Sequence[Path], jobs: int) -> bool:
        """Returns whether Ctrl-C has ended it. The run is not kept, as it holds the solutions."""
        problems = {folder.name: ProblemFolder.at(folder, self._user) for folder in folders}
        run = self._run(problems)
        try:
            run, interrupted = carry_out(run, console(stderr=True), jobs)
            for trial in run.manifest.trials:
                if fault := self._use(run, trial, problems[trial.problem]):
                    warn([f"{trial.problem} keeps its commit's message as its task: {fault}"])
            trials = run.summaries()
            tokens, usd = total_tokens(t.tokens() for t in trials), total_usd(t.usd() for t in trials)
            cost = f"tokens {token_count(tokens)}, cost {'n/a' if usd is None else dollars(usd)}"
            console(stderr=True).print(text(f"Describing with {self._label}: {cost}", "dim"))
        finally:
            remove(run.folder)
        return interrupted

    def _run(self, problems: dict[str, ProblemFolder]) -> Run:
        gate = one_gate("The task is written", [f"test -s {ANSWER_FILE}"])
        with scratch() as place:
            for name, problem in problems.items():
                request = Draft(
                    name, request_for(problem), gate, Imported(plain_text=True), {"start": "empty"}
                )
                request.write(place / name)
            suite = Suite(tuple(ProblemFolder.at(place / name, self._user) for name in problems))
            proposal = Proposal(self._user, suite, {"describe": self._variant}, 1, Caps())
            return proposal.create("bench", "harness import git --describe")

    def _use(self, run: Run, trial: TrialName, problem: ProblemFolder) -> str | None:
        """The file that the agent was asked for or, if it wrote none, its last words."""
        summary, spec = run.summary(trial), run.spec(trial)
        if summary.failure or not summary.commit:
            return one_line(summary.detail, 300)
        repo = TrialRepo(run.trial_folder(trial.name), spec.files.start, spec.problem.commit)
        words = [record.message for record in run.records(trial.name) if isinstance(record, TurnEnded)]
        return use_description(problem, repo.read(summary.commit, ANSWER_FILE) or words[-1], self._label)
