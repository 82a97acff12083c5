"""Finding a run, and carrying out what is left of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.bench.branch import make_branch
from harness.bench.environments import Environments
from harness.bench.manifest import TrialName
from harness.bench.regrade import PENDING_FILE, finish_regrade
from harness.bench.run import MANIFEST_FILE, Run, is_writable
from harness.bench.schedule import Queue, pending, run_here, set_aside_damaged
from harness.config import FREE_AGENTS
from harness.errors import HarnessError
from harness.project.project import Project
from harness.report.console import console, hanging, text
from harness.report.gates import show_warnings
from harness.report.live import LiveView
from harness.report.trial import cast
from harness.system.files import locked
from harness.system.git.plumbing import GitError

if TYPE_CHECKING:
    from rich.console import Console

    from harness.bench.cluster import Cluster


def find_run(name: str) -> Run:
    """By its folder, by the folder of one of its trials, or by its name under runs/."""
    run = Run.open(_folder_of(name))
    if not (run.folder / PENDING_FILE).exists():
        return run
    with working_on(run):  # a `regrade` was killed while it stored its scores
        return finish_regrade(run)


def _folder_of(name: str) -> Path:
    folder = Path(name).resolve()
    if (folder / MANIFEST_FILE).exists():
        return folder
    if folder.parent.name == "trials" and (folder.parent.parent / MANIFEST_FILE).exists():
        return folder.parent.parent
    named = Project.find().runs / name
    return named if named.is_dir() else folder


@contextmanager
def working_on(run: Run) -> Iterator[None]:
    if not is_writable(run.folder):
        raise HarnessError(f"{shown(run.folder)} cannot be written. Copy it to a place that can.")
    with locked(run.folder, f"another process is working on {shown(run.folder)}"):
        yield


@contextmanager
def connection(address: str | None, *, insecure: bool) -> Iterator["Cluster | None"]:
    if not address:
        yield None
        return
    try:
        from harness.bench.cluster import Cluster
    except ImportError:
        raise HarnessError(
            "--cluster needs Dask: install the harness with its extra, `pip install '.[cluster]'`"
        ) from None
    with Cluster(address, insecure=insecure) as cluster:
        yield cluster


def carry_out(
    run: Run, out: "Console", jobs: int | None, cluster: "Cluster | None" = None, *, fresh: bool = False
) -> tuple[Run, bool]:
    """Run what is left. Returns the run as it then is, and whether Ctrl-C has ended it."""
    interrupted = False
    if left := pending(run):
        run, interrupted = _run_trials(run, left, out, jobs, cluster, time.time() if fresh else None)
    if run.manifest.kind == "run":
        _deliver(run)
    return run, interrupted


def _run_trials(
    run: Run,
    left: list[TrialName],
    out: "Console",
    jobs: int | None,
    cluster: "Cluster | None",
    fresh_since: float | None,
) -> tuple[Run, bool]:
    warn(set_aside_damaged(run, left))
    view, interrupted = LiveView(run, len(left), out), False
    queue = Queue(run, left, view)
    if cluster:
        work = partial(cluster.run, run, queue, jobs, fresh_since)
    else:
        environments = Environments.of_run(run, fresh_since)
        warn(_cautions(run, environments))
        work = partial(run_here, run, queue, min(jobs or run.manifest.jobs, len(left)), environments)
    if run.manifest.kind == "run":
        hanging(out, text(""), text(cast(run.manifest.variants[left[0].variant]), "dim"))
    try:
        with view:
            work()
    except KeyboardInterrupt:
        interrupted = True
    if queue.capped:
        run = _stopped_by_cap(run, pending(run), queue.capped)
    return run, interrupted


def warn(warnings: list[str]) -> None:
    show_warnings(warnings, console(stderr=True))


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _stopped_by_cap(run: Run, left: list[TrialName], why: str) -> Run:
    if not left:
        return run
    warn([f"stopped with {len(left)} of {len(run.manifest.trials)} trials left: {why}"])
    return run.changed(caps=replace(run.manifest.caps, reached=True))


def _deliver(run: Run) -> None:
    (trial,) = run.summaries()
    try:
        if trial.commit and not trial.infrastructure:
            make_branch(run, trial.commit)
    except GitError as error:
        warn([f"the branch could not be made ({error}); the work is in {shown(run.folder)}/repo"])


def _cautions(run: Run, environments: Environments) -> list[str]:
    approaches, cautions = run.manifest.variants.values(), []
    if not environments.sandbox.confines and any(
        a.agent not in FREE_AGENTS for v in approaches for a in v.agents
    ):
        cautions.append(
            "there is no sandbox, so the agents can read and change all that you can, the hidden checks too. "
            "`harness doctor` says how to get one; `sandbox: required` refuses to start without."
        )
    limited = [agent for a in approaches if a.limits.tokens or a.limits.usd for agent in a.agents]
    if any(agent.agent == "command" for agent in limited):
        cautions.append(
            "the `command` agent reports no usage, so the limits on tokens and money do not hold for it."
        )
    if any(a.limits.usd for a in approaches) and not run.manifest.settings.prices:
        cautions.append(
            "without `prices`, the limit on money holds only between turns, and only if the CLI gives a cost."
        )
    return cautions
