"""What runs on a Dask worker, and the archives that travel to and from it."""

import io
import tarfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import distributed
import msgspec
from msgspec.structs import replace

from harness.bench.environments import Environments
from harness.bench.manifest import SCRIPTS_FOLDER, TrialName
from harness.bench.prepare import require_agents
from harness.bench.run import MANIFEST_FILE, Run
from harness.errors import HarnessError
from harness.system.files import clear_way, scratch
from harness.system.git.plumbing import Git
from harness.system.threads import Stop
from harness.trial.context import Activity
from harness.trial.journal.records import Record, TurnEnded, TurnStarted, Waiting
from harness.trial.repo import REPO_FOLDER
from harness.trial.spec import Approach
from harness.trial.trial import run_trial

News = TurnStarted | TurnEnded | Waiting | Activity
_LEASE_SECONDS = 120  # a trial whose client has been silent for this long stops spending


def pack(folder: Path, names: Iterable[str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name in names:
            archive.add(folder / name, name)
    return buffer.getvalue()


def pack_shared(run: Run) -> bytes:
    """What all of a run's problems need."""
    return pack(run.folder, [SCRIPTS_FOLDER] if (run.folder / SCRIPTS_FOLDER).exists() else [])


def pack_problem(run: Run, problem: str) -> bytes:
    """With the layers of history that its start borrows, and no others."""
    files = run.files(problem)
    layers = Git(files.start).object_folders[1:]
    return pack(
        run.folder,
        [str(path.relative_to(run.folder.resolve())) for path in (files.folder.resolve(), *layers)],
    )


def manifest_for(run: Run, trial: TrialName) -> bytes:
    """Cut down to one trial, so that its size does not grow with the suite."""
    whole = run.manifest
    problems, variants = (
        {trial.problem: whole.problems[trial.problem]},
        {trial.variant: whole.approach(trial)},
    )
    return msgspec.json.encode(
        replace(whole, problems=problems, variants=variants, adapted={}, trials=(trial,))
    )


def pack_trial(folder: Path) -> bytes:
    """Without the checked-out files, which the other side makes from the repository."""
    names = [f"{path.name}/.git" if path.name == REPO_FOLDER else path.name for path in folder.glob("*")]
    return pack(folder, names)


def unpack(data: bytes, folder: Path) -> None:
    """Nothing is written outside `folder`. Tarfile's own filter for that is missing before Python 3.11.4."""
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:
            parts = Path(member.name).parts
            if not parts or Path(member.name).is_absolute() or ".." in parts:
                raise HarnessError(f"an archive holds the path {member.name!r}, which leads out of it")
            path = clear_way(folder, member.name)  # a folder comes before its files
            if member.isdir():
                path.mkdir()
            elif member.issym():
                path.symlink_to(member.linkname)
            elif content := archive.extractfile(member):
                path.write_bytes(content.read())
                path.chmod(member.mode & 0o755)


def inspect(wanted: str, approaches: bytes) -> dict[str, str | None]:
    if (found := version("gate-harness")) != wanted:
        raise HarnessError(f"it has version {found} of the harness, not {wanted}")
    return require_agents(msgspec.json.decode(approaches, type=list[Approach]))


def run(
    manifest: bytes, shared: bytes, problem: bytes, so_far: bytes, channel: str, fresh_since: float | None
) -> bytes:
    """One trial, with keys from this worker's environment."""
    dask: Any = distributed
    client, here, stop, over = dask.get_client(), dask.get_worker(), Stop(), threading.Event()
    try:
        with scratch() as place:
            unpack(problem, place)
            unpack(shared, place)
            (place / MANIFEST_FILE).write_bytes(manifest)
            copy = Run.open(place)
            (trial,) = copy.manifest.trials
            threading.Thread(
                target=_obey, args=(client, channel, trial.name, stop, over), daemon=True
            ).start()

            def notify(event: Record | Activity) -> None:
                if news := _news(event):
                    here.log_event(channel, [trial.name, msgspec.json.encode(news)])

            folder, spec = copy.trial_folder(trial.name), copy.spec(trial)
            unpack(so_far, folder)
            environment = Environments.of_run(copy, fresh_since).for_problem(spec.problem.settings, None)
            run_trial(spec, folder, environment, stop, notify)
            return pack_trial(folder)
    finally:
        over.set()


def _news(event: Record | Activity) -> News | None:
    """What the client needs for its display and its caps, without the agents' words."""
    if isinstance(event, TurnStarted):
        return replace(event, prompt="")
    if isinstance(event, TurnEnded):
        return replace(event, message="", diff="", review=None)
    if isinstance(event, Activity) and event.who != "harness":
        if not event.tokens:
            return None
        return event._replace(action="")
    if isinstance(event, Activity | Waiting):
        return event
    return None


def _obey(client: Any, channel: str, name: str, stop: Stop, over: threading.Event) -> None:
    """Stop the trial when the client cancels it, or no longer renews its lease."""
    lease, renewed = None, time.monotonic()
    while time.monotonic() - renewed < _LEASE_SECONDS and not over.wait(0.3):
        with suppress(Exception):  # a scheduler out of reach renews nothing
            now, cancelled = client.get_metadata([channel])
            if name in cancelled:
                break
            if now != lease:
                lease, renewed = now, time.monotonic()
    stop.set()
