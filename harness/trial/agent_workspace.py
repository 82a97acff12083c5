"""Where one role works: its clone and its home, set up for the project."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.environment.setup import run_setup
from harness.system import variables
from harness.system.sandbox import SandboxDirs
from harness.trial.clone import Clone
from harness.trial.context import Activity, Context
from harness.trial.records import Role
from harness.trial.restore import for_the_adversary


class AgentWorkspace:
    def __init__(self, context: Context, lane: str, role: Role) -> None:
        self._context, self._role = context, role
        self.dirs = SandboxDirs(context.agent_folders / lane / role, context.environment.sandbox)
        self.clone = Clone(self.dirs.work, context.repo, self.dirs)
        self._set_up: dict[str, str] | None = None

    @contextmanager
    def open(self, phase: str, commit: str) -> Iterator[tuple[dict[str, str], list[str]]]:
        yield self.prepare(phase, commit)

    def prepare(self, phase: str, commit: str) -> tuple[dict[str, str], list[str]]:
        """Put the clone at the commit and set it up. The Adversary's is cold each time."""
        context, cold = self._context, self._role == "adversary"
        commit = for_the_adversary(context.repo, commit) if cold else commit
        self.clone.reset(commit, cold=cold)
        if self._set_up and not cold:
            return dict(self._set_up), []
        env = self.dirs.environment() | variables.picked(context.problem.settings.env)
        failure = None
        if context.problem.settings.setup:
            context.notify(Activity("harness", phase, f"setting up the {self._role}'s clone"))
            before = self.clone.untracked(commit)
            env, failure = run_setup(self.dirs, env, context.problem.settings, context.stop)
            self.clone.keep_out(self.clone.untracked(commit) - before)
        # Shared caches are read-only here, so the agent fills its own.
        env = {name: value for name, value in env.items() if name not in variables.SOURCE_CACHES}
        self._set_up = None if failure else dict(env)  # it may need a file that is yet to be written
        return env, [f"In the {self._role}'s clone, {failure.reason}"] if failure else []
