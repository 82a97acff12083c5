"""Where one role works: its clone and its home, with the project's environment."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.environment.agent_folders import AgentFolders
from harness.problems.start import copied_paths
from harness.system.git.sources import Source
from harness.trial.context import Activity, Context
from harness.trial.journal.records import Role, Verified
from harness.trial.turn.clone import Clone
from harness.trial.turn.restore import for_the_adversary


class AgentWorkspace:
    def __init__(self, context: Context, lane: str, role: Role, needs_environment: bool) -> None:
        self._context, self._role, self._cold = context, role, role == "adversary"
        self._folders = AgentFolders(
            context.environment, context.agent_folders / lane / role, cold=self._cold
        )
        self.dirs, self._needs_environment = self._folders.dirs, needs_environment
        self.clone = Clone(self.dirs.work, context.repo, self.dirs)
        self._copied = set(copied_paths(context.problem.settings))

    @contextmanager
    def open(self, phase: str, commit: str) -> Iterator[tuple[dict[str, str], list[str]]]:
        """The variables and warnings for a turn at this commit. The Adversary's clone is cold each time."""
        context = self._context
        shown = for_the_adversary(context.repo, commit) if self._cold else commit
        if self._cold:
            self._folders.set_aside()
        self.clone.reset(shown, cold=self._cold)
        if self._copied:
            self.clone.keep_out(self._copied)
        if not self._needs_environment:
            yield self._folders.plain_variables(), []
            return

        @contextmanager
        def adding() -> Iterator[None]:
            context.notify(Activity("harness", phase, f"setting up the {self._role}'s clone"))
            before = self.clone.untracked(shown)
            yield
            self.clone.keep_out(self.clone.untracked(shown) - before)

        with self._folders.open(self._prepared_like(commit), adding, context.stop) as (env, failures):
            yield env, [f"In the {self._role}'s clone, {failure.reason}" for failure in failures]

    def _prepared_like(self, commit: str) -> Source:
        """The commit that was last verified, if only the ledger differs, as its `setup` is kept."""
        repo = self._context.repo
        if self._context.environment.has_lines:
            for verified in self._context.journal.all(Verified)[-1:]:
                if repo.content(verified.commit) == repo.content(commit):
                    return repo.source(verified.commit)
        return repo.source(commit)
