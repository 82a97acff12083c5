"""Trials on Dask workers that share no file system: the problem goes out, and the folder comes back."""

import ipaddress
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import distributed
import msgspec

from harness.bench import worker
from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.bench.schedule import Queue
from harness.errors import HarnessError
from harness.system.files import remove
from harness.trial.journal.journal import Journal
from harness.trial.journal.records import TrialEnded
from harness.trial.journal.summary import ending
from harness.trial.spec import Approach
from harness.trial.trial import display, is_over

_WAIT_SECONDS = 30  # for a scheduler, for a first worker, and for cancelled trials to come back


def require_safe(address: str, *, insecure: bool) -> str:
    """The address with its scheme. Whoever can talk to a scheduler can run code on its workers."""
    address = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(address)
        host, _ = parts.hostname or "", parts.port
    except ValueError as error:
        raise HarnessError(f"--cluster {address}: {error}") from None
    loopback = host == "localhost"
    with suppress(ValueError):
        loopback = ipaddress.ip_address(host).is_loopback
    if parts.scheme not in ("tls", "wss") and not loopback and not insecure:
        raise HarnessError(
            f"--cluster {address} is not on loopback, so it needs TLS: use a tls:// address, "
            "or waive that with --insecure on a network that you trust"
        )
    return address


class Cluster:
    def __init__(self, address: str, *, insecure: bool) -> None:
        address = require_safe(address, insecure=insecure)
        dask: Any = distributed
        try:
            self._client = dask.Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise HarnessError(f"--cluster {address}: no connection to a scheduler: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def agent_versions(self, approaches: Iterable[Approach]) -> dict[str, str | None]:
        """As the workers report them, once each has this harness and can start the agents."""
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise HarnessError(f"the scheduler has had no worker for {_WAIT_SECONDS} s") from None
        arguments = (version("gate-harness"), msgspec.json.encode(list(approaches)))
        seen: dict[str, set[str]] = {}
        for name, answer in self._client.run(worker.inspect, *arguments, on_error="return").items():
            if isinstance(answer, BaseException):
                raise HarnessError(f"the worker {name}: {answer}")
            for agent, found in answer.items():
                seen.setdefault(agent, set()).update(filter(None, [found]))
        return {agent: ", ".join(sorted(found)) or None for agent, found in seen.items()}

    def run(self, run: Run, queue: Queue, jobs: int | None, fresh_since: float | None) -> None:
        _Dispatch(self._client, run, queue, fresh_since).carry_out(jobs)


class _Dispatch:
    """Dask gives a lost worker's trial to another; only the result that arrives is ever stored."""

    def __init__(self, client: Any, run: Run, queue: Queue, fresh_since: float | None) -> None:
        self._client, self._run, self._queue, self._fresh_since = client, run, queue, fresh_since
        self._channel = f"harness-{os.urandom(8).hex()}"
        self._running: dict[Any, TrialName] = {}
        self._cancelled: list[str] = []
        # A task's result, unlike scattered data, is made again when the worker that holds it dies.
        self._shared = client.submit(bytes, worker.pack_shared(run))

    def carry_out(self, jobs: int | None) -> None:
        self._client.subscribe_topic(self._channel, self._hear)
        try:
            while not self._queue.halted:
                self._renew()
                room = jobs or max(1, sum(self._client.nthreads().values()))
                while len(self._running) < room and (trial := self._queue.take()):
                    self._submit(trial)
                if not self._running:
                    break
                self._receive()
        finally:
            self._cancel()

    def _submit(self, trial: TrialName) -> None:
        run = self._run
        problem = self._client.submit(bytes, worker.pack_problem(run, trial.problem), pure=False)
        so_far = worker.pack_trial(run.trial_folder(trial.name))
        arguments = (worker.manifest_for(run, trial), self._shared, problem, so_far, self._channel)
        self._running[self._client.submit(worker.run, *arguments, self._fresh_since, pure=False)] = trial

    def _renew(self) -> None:
        """Dask does not stop a running task, so trials watch this value, and send back what they have."""
        self._client.set_metadata([self._channel], [time.time(), list(self._cancelled)])

    def _hear(self, event: tuple[float, list[Any]]) -> None:
        name, news = event[1]
        for trial in list(self._running.values()):
            if trial.name == name and not self._queue.hear(
                trial, msgspec.json.decode(news, type=worker.News)
            ):
                self._cancelled.append(name)

    def _receive(self) -> None:
        """Wait a moment, and store the trials that have come back."""
        running, deadline = self._running, time.monotonic() + 1
        while not any(future.done() for future in running) and time.monotonic() < deadline:
            time.sleep(0.02)
        for future in [future for future in running if future.done()]:
            trial, folder = running[future], self._run.trial_folder(running[future].name)
            try:
                _store(future.result(timeout=_WAIT_SECONDS), folder)
            except TimeoutError:  # its worker died with the result, so it is running again
                continue
            except Exception as error:
                folder.mkdir(parents=True, exist_ok=True)
                Journal(folder, lambda _: None).add(
                    TrialEnded("agent-error", "harness", f"on the cluster: {error!r}")
                )
            del running[future]
            end = ending(self._run.records(trial.name))
            if is_over(end):
                display(folder, end)
            self._queue.hear(trial, end)

    def _cancel(self) -> None:
        with suppress(OSError):
            self._cancelled += [trial.name for trial in self._running.values()]
            self._renew()
            deadline = time.monotonic() + _WAIT_SECONDS
            while self._running and time.monotonic() < deadline:
                self._receive()


def _store(archive: bytes, folder: Path) -> None:
    draft = folder.with_name(f".{folder.name}")
    remove(draft)
    worker.unpack(archive, draft)
    remove(folder)
    draft.rename(folder)
