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

from harness.bench.prepare import require_agents
from harness.bench.run import Run
from harness.bench.schedule import sandbox_of
from harness.environment.environment import Environment
from harness.errors import HarnessError
from harness.system.files import clear_way, scratch
from harness.system.threads import Stop
from harness.trial.context import Activity
from harness.trial.records import Record, TurnStarted
from harness.trial.repo import REPO_FOLDER
from harness.trial.spec import Approach
from harness.trial.trial import run_trial

CANCELLED = "cancelled"
_LEASE_SECONDS = 120  # a trial whose client has been silent for this long stops spending


def pack(folder: Path, names: Iterable[str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        for name in names:
            archive.add(folder / name, name)
    return buffer.getvalue()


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


def run(problem: bytes, name: str, so_far: bytes, channel: str) -> bytes:
    """One trial, with keys from this worker's environment."""
    dask: Any = distributed
    client, here, stop, over = dask.get_client(), dask.get_worker(), Stop(), threading.Event()

    def notify(event: Record | Activity) -> None:
        if isinstance(event, TurnStarted):
            here.log_event(channel, [name, event.role, event.phase])
        elif isinstance(event, Activity) and event.who == "harness":
            here.log_event(channel, [name, event.who, event.phase])

    threading.Thread(target=_obey, args=(client, channel, stop, over), daemon=True).start()
    try:
        with scratch() as place:
            unpack(problem, place)
            copy = Run.open(place)
            folder = copy.trial_folder(name)
            unpack(so_far, folder)
            spec = copy.spec(next(trial for trial in copy.manifest.trials if trial.name == name))
            run_trial(spec, folder, Environment(spec.problem.settings, sandbox_of(copy)), stop, notify)
            return pack_trial(folder)
    finally:
        over.set()


def _obey(client: Any, channel: str, stop: Stop, over: threading.Event) -> None:
    """Stop the trial when the client cancels, or no longer renews its flag."""
    flag, renewed = None, time.monotonic()
    while flag != CANCELLED and time.monotonic() - renewed < _LEASE_SECONDS and not over.wait(0.3):
        with suppress(Exception):  # a scheduler out of reach renews nothing
            if (now := client.get_metadata([channel], None)) != flag:
                flag, renewed = now, time.monotonic()
    stop.set()
