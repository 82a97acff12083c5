"""An agent outside a trial, with what an Adversary has in one: a clone, a sandbox, limits and retries."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from harness.bench.approaches import Resolver
from harness.bench.prepare import require_agent
from harness.config import AgentSettings
from harness.language.model import Workflow
from harness.plans.model import Phase
from harness.problems.model import Problem, ProblemFiles
from harness.problems.start import make_start
from harness.project.state import ProjectState
from harness.system.files import remove, scratch, write_atomic
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.trial.context import Activity, Context, Listener
from harness.trial.journal.journal import Journal
from harness.trial.journal.records import Role
from harness.trial.repo import TrialRepo
from harness.trial.spec import Approach, TrialSpec
from harness.trial.turn.agent_folders import folder_for, open_folder
from harness.trial.turn.budget import Budget

_NO_STEPS = Workflow(())


class Visit(NamedTuple):
    context: Context  # its problem starts from the code that the agent is to look at
    left_out: Sequence[str]  # paths that the agent may not see


class LoneAgent:
    """Refuses at once an agent that could not start, or a prompt that could not be filled in."""

    def __init__(self, state: ProjectState, choice: str, like: Role, notify: Listener) -> None:
        """`choice` is AGENT[:MODEL]. Its other settings are those in a variant, best in the role `like`."""
        self._state, self._notify, self._resolver = state, notify, Resolver(state.project)
        name, _, model = choice.partition(":")
        variants = state.project.settings.variants.values()
        known = [getattr(variant, role) for role in (like, "adversary", "builder") for variant in variants]
        found = next((one for one in known if one and one.agent.lower() == name.lower()), AgentSettings(name))
        self.settings = self._resolver.agent(structs.replace(found, model=model or found.model))
        require_agent(self.settings)
        self._resolver.gather_prompts(_NO_STEPS, self.settings.agent)
        self.prompts = self._resolver.prompts

    @contextmanager
    def visit(self, source: Source, phases: Sequence[Phase]) -> Iterator[Visit]:
        """Nothing that the agent changes meanwhile is kept."""
        settings = structs.replace(self._state.project.settings, start="head", protected=())
        project, agents = replace(self._state.project, settings=settings), folder_for(os.urandom(8).hex())
        approach = Approach("adversarial", self.settings, self.settings, _NO_STEPS, settings.limits)
        if not self._state.sandbox.confines:
            caution = "warning: there is no sandbox, so the agent can read and change all that you can"
            self._notify(Activity("harness", "", caution))
        with scratch() as folder:
            files = ProblemFiles(folder / "problem")
            start = make_start(project, phases, source, files.start)
            for name, script in self._resolver.scripts.items():
                write_atomic(files.folder / name, script)
            problem = Problem(settings, tuple(phases), (), start.protected, start.commit)
            spec = TrialSpec(problem, files, approach, 1, self.prompts, files.folder)
            repo, journal = TrialRepo(folder, files.start, start.commit), Journal(folder, self._notify)
            budget, environment = Budget(settings.limits, journal), self._state.environment
            open_folder(agents)
            try:
                context = Context(
                    spec, folder, agents, journal, repo, environment, budget, Stop(), self._notify
                )
                yield Visit(context, start.left_out)
            finally:
                remove(agents)
