"""An agent that looks at the user's project outside a trial, to review it or to draft checks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from harness.bench.approaches import Resolver
from harness.bench.prepare import require_agent
from harness.bench.variants import chosen_agent
from harness.config import AgentSettings
from harness.language.model import Workflow
from harness.plans.model import Phase
from harness.problems.start import make_start
from harness.project.state import ProjectState
from harness.system.files import scratch
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.trial.context import Activity, Listener, Workplace
from harness.trial.journal.records import Role
from harness.trial.rounds.briefing import Prompter
from harness.trial.turn.visit import NO_SANDBOX, visit


class Visit(NamedTuple):
    place: Workplace
    commit: str  # the code that the agent is to look at, as it is in that place
    left_out: Sequence[str]  # paths that the agent may not see


def ready_agent(resolver: Resolver, choice: str, like: Role) -> AgentSettings:
    """`choice` is AGENT[:MODEL]. Its other settings are those in a variant, best in the role `like`."""
    variants = resolver.project.settings.variants.values()
    known = [getattr(variant, role) for role in (like, "adversary", "builder") for variant in variants]
    settings = resolver.agent(chosen_agent(choice, known))
    require_agent(settings)
    return settings


class LoneAgent:
    """Refuses at once an agent that could not start, or a prompt that could not be filled in."""

    def __init__(self, state: ProjectState, choice: str, like: Role, notify: Listener) -> None:
        self._state, self._notify, self._resolver = state, notify, Resolver(state.project)
        self.settings = ready_agent(self._resolver, choice, like)
        self._resolver.gather_prompts(Workflow(()), self.settings.agent)
        self.prompter = Prompter(self._resolver.prompts)

    @contextmanager
    def visit(self, source: Source, phases: Sequence[Phase]) -> Iterator[Visit]:
        """As in a trial, the agent sees no hidden checks. Nothing that it changes is kept."""
        state = self._state
        settings = structs.replace(state.project.settings, start="head", protected=())
        if not state.sandbox.confines:
            self._notify(Activity("harness", "", f"warning: {NO_SANDBOX}"))
        with scratch() as folder:
            start = make_start(
                replace(state.project, settings=settings), phases, source, folder / "start.git"
            )
            shown = Source(Git(folder / "start.git"), start.commit)
            with visit(
                shown, state.environment, self._resolver.scripts, self._notify, Stop(), phases
            ) as place:
                yield Visit(place, start.commit, start.left_out)
