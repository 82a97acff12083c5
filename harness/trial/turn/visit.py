"""Asking an agent outside a trial, with what it has in one: a clone, a sandbox, limits and retries."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from harness.environment.environment import Environment
from harness.plans.model import Phase
from harness.system.files import remove, scratch, write_atomic
from harness.system.git.sources import Source
from harness.system.threads import Stop
from harness.trial.context import Listener, Workplace
from harness.trial.journal.journal import Journal
from harness.trial.repo import TrialRepo
from harness.trial.turn.agent_workspace import folder_for, open_folder
from harness.trial.turn.budget import Budget

NO_SANDBOX = "there is no sandbox, so the agent can read and change all that you can"


@contextmanager
def visit(
    start: Source,
    environment: Environment,
    scripts: Mapping[str, bytes],
    notify: Listener,
    stop: Stop,
    phases: Sequence[Phase] = (),
) -> Iterator[Workplace]:
    """A place for turns on `start`. Nothing that is done there is kept."""
    agent_folders = folder_for(os.urandom(8).hex())
    with scratch() as folder:
        for name, script in scripts.items():
            write_atomic(folder / "scripts" / name, script)
        journal = Journal(folder, notify)
        open_folder(agent_folders)
        try:
            yield Workplace(
                folder=folder,
                agent_folders=agent_folders,
                journal=journal,
                repo=TrialRepo(folder, start.git.directory, start.revision),
                environment=environment,
                budget=Budget(environment.settings.limits, journal),
                stop=stop,
                notify=notify,
                scripts=folder / "scripts",
                phases=phases,
            )
        finally:
            remove(agent_folders)
