"""Trials on Dask workers that share no file system: the problem goes out, and the folder comes back."""

import ipaddress
import os
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, Self
from urllib.parse import urlsplit

import distributed
import msgspec

from harness.bench import worker
from harness.bench.run import Run, TrialName
from harness.bench.schedule import Watcher, stops_run
from harness.errors import HarnessError
from harness.system.files import remove
from harness.trial.context import Activity
from harness.trial.journal import Journal
from harness.trial.records import TrialEnded
from harness.trial.spec import Approach
from harness.trial.summary import ending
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
        self._channel = f"harness-{os.urandom(8).hex()}"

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

    def run(self, run: Run, trials: list[TrialName], jobs: int | None, watch: Watcher) -> None:
        """Dask gives a lost worker's trial to another; only the result that arrives is ever stored."""
        client, queue = self._client, deque(trials)
        running: dict[Any, TrialName] = {}
        # A task's result, unlike scattered data, is made again when the worker that holds it dies.
        problem = client.submit(
            bytes, worker.pack(run.folder, [p.name for p in run.folder.iterdir() if p.name != "trials"])
        )

        def hear(event: tuple[float, list[str]]) -> None:
            name, who, phase = event[1]
            for trial in list(running.values()):
                if trial.name == name:
                    watch(trial, Activity(who, phase))

        client.subscribe_topic(self._channel, hear)
        try:
            while queue or running:
                client.set_metadata([self._channel], time.time())
                room = jobs or max(1, sum(client.nthreads().values()))
                while queue and len(running) < room:
                    trial = queue.popleft()
                    so_far = worker.pack_trial(run.trial_folder(trial.name))
                    running[
                        client.submit(worker.run, problem, trial.name, so_far, self._channel, pure=False)
                    ] = trial
                if any(map(stops_run, self._receive(run, running, watch))):
                    break
        finally:
            self._cancel(run, running, watch)

    def _receive(self, run: Run, running: dict[Any, TrialName], watch: Watcher) -> list[TrialEnded]:
        """Wait a moment, and store the trials that have come back."""
        deadline = time.monotonic() + 1
        while not any(future.done() for future in running) and time.monotonic() < deadline:
            time.sleep(0.02)
        ends = []
        for future in [future for future in running if future.done()]:
            trial, folder = running[future], run.trial_folder(running[future].name)
            try:
                archive = future.result(timeout=_WAIT_SECONDS)
            except TimeoutError:  # its worker died with the result, so it is running again
                continue
            except Exception as error:
                folder.mkdir(parents=True, exist_ok=True)
                Journal(folder, lambda _: None).add(
                    TrialEnded("agent-error", "harness", f"on the cluster: {error!r}")
                )
            else:
                draft = folder.with_name(f".{folder.name}")
                remove(draft)
                worker.unpack(archive, draft)
                remove(folder)
                draft.rename(folder)
            del running[future]
            ends.append(ending(run.records(trial.name)))
            if is_over(ends[-1]):
                display(folder, ends[-1])
            watch(trial, ends[-1])
        return ends

    def _cancel(self, run: Run, running: dict[Any, TrialName], watch: Watcher) -> None:
        """Dask does not stop a running task, so trials watch a flag, and send back what they have."""
        with suppress(OSError):
            self._client.set_metadata([self._channel], worker.CANCELLED)
            deadline = time.monotonic() + _WAIT_SECONDS
            while running and time.monotonic() < deadline:
                self._receive(run, running, watch)
