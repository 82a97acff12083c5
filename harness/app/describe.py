"""Having an agent write the tasks of problems from a git history."""

from collections.abc import Sequence
from pathlib import Path

from harness.app.lone_agent import ready_agent
from harness.app.runs import warn
from harness.bench.approaches import Resolver
from harness.bench.environments import Environments
from harness.config import Settings
from harness.problems.folder import ProblemFolder
from harness.problems.freeze import commit_files
from harness.problems.importers.description import ANSWER_FILE, request_for, use_description
from harness.project.project import Project
from harness.report.console import console, text
from harness.report.content.cells import dollars
from harness.report.story import token_count
from harness.system.files import scratch
from harness.system.git.plumbing import Git
from harness.system.text import one_line
from harness.system.threads import Stop, side_by_side
from harness.trial.journal.policy import POLICY, TrialOver
from harness.trial.journal.records import TurnEnded
from harness.trial.journal.summary import total_tokens, total_usd
from harness.trial.turn.agent_runner import AgentRunner
from harness.trial.turn.visit import NO_SANDBOX, visit


class Describer:
    def __init__(self, user: Project, agent: str) -> None:
        """Refuses an agent that cannot start, before the import has taken any time."""
        self._user, self._resolver = user, Resolver(user)
        self._agent = ready_agent(self._resolver, agent, "builder")
        # The agent works in an empty folder, so there is nothing to install or to set up.
        own = user.settings
        settings = Settings(env=own.env, limits=own.limits, prices=own.prices)
        self._environment = Environments.of(user, []).for_problem(settings, None)
        self._turns: list[TurnEnded] = []
        self._refusal: TrialOver | None = None  # which every further request would meet too

    def describe(self, folders: Sequence[Path], jobs: int) -> bool:
        """Returns whether Ctrl-C has ended it."""
        if not self._environment.sandbox.confines:
            warn([NO_SANDBOX])
        try:
            side_by_side(self._describe, folders, jobs)
        except KeyboardInterrupt:
            return True
        finally:
            self._show_cost()
        return False

    def _describe(self, folder: Path, stop: Stop) -> None:
        problem = ProblemFolder.at(folder, self._user)
        try:
            fault = use_description(problem, self._ask(request_for(problem), stop), self._agent.label)
        except TrialOver as over:
            fault = one_line(over.detail, 300)
            if POLICY[over.failure].stops_run:
                self._refusal = over
        if fault:
            warn([f"{problem.name} keeps its commit's message as its task: {fault}"])
        else:
            console(stderr=True).print(text(f"described  {problem.name}", "dim"))

    def _ask(self, request: str, stop: Stop) -> str:
        """The file that the agent was asked for or, if it wrote none, its last words."""
        if self._refusal:
            raise self._refusal
        with scratch() as folder:
            empty = commit_files(Git.create(folder), {})
            with visit(empty, self._environment, self._resolver.scripts, lambda _: None, stop) as place:
                runner = AgentRunner(place, "main", "builder", self._agent)
                try:
                    turn = runner.turn("main/1", "task", 1, request, empty.revision)
                finally:
                    self._turns.extend(place.journal.all(TurnEnded))
                return place.repo.read(turn.commit, ANSWER_FILE) or turn.message

    def _show_cost(self) -> None:
        tokens = total_tokens(turn.tokens for turn in self._turns)
        usd = total_usd(turn.usd for turn in self._turns)
        cost = f"tokens {token_count(tokens)}, cost {'n/a' if usd is None else dollars(usd)}"
        console(stderr=True).print(text(f"Describing with {self._agent.label}: {cost}", "dim"))
