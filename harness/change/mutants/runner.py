"""Cold checkouts that are used again and again, and put back as they were each time."""

import glob
import queue
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness.change.mutants.schedule import CATCHES, Batch, Probe, Reaction, Reactions
from harness.change.mutants.watch import Overrun, WatchedShell
from harness.checks.checkout import Checkout
from harness.checks.runner import Runner
from harness.environment.environment import Alter, Environment
from harness.environment.overlays import hide
from harness.environment.snapshot import Snapshot
from harness.system.files import clear_way, scratch
from harness.system.git.edits import Edits
from harness.system.git.sources import Source
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop, cores, side_by_side

_MUTANTS_A_JOB = 8  # fewer do not pay for another checkout and its clean run

Item = TypeVar("Item")
Result = TypeVar("Result")


class MutantRunner:
    def __init__(self, environment: Environment, checkout: Checkout, store: Path) -> None:
        self._environment, self.checkout, self.view = environment, checkout, checkout.view
        self.snapshot, self._store = Snapshot(self.view.dirs.root), store
        self._start = self.snapshot.keep(store)

    def keep_bytecode(self) -> None:
        """Let later runs start with the bytecode that the last one wrote, and the folders that hold it."""
        now = self.snapshot.keep(Path(tempfile.mkdtemp(dir=self._store)))
        added = {name for name in now if name not in self._start and "__pycache__" in name.split("/")[-2:]}
        added |= {str(folder) for name in added for folder in Path(name).parents}
        self._start |= {
            name: origin for name, origin in now.items() if name in added and name not in self._start
        }

    @contextmanager
    def shell(self, edits: Edits, stop: Stop) -> Iterator[WatchedShell]:
        """A new shell and sandbox, on the files as `setup` left them but for `edits`."""
        self.snapshot.restore(self._start)
        self.view.served = False
        _write(self.view.dirs, edits)
        with self._environment.network_turn(), WatchedShell(self.view, stop, self.checkout.writable) as shell:
            yield shell

    def run(self, edits: Edits, batches: Sequence[Batch], stop: Stop, *, full: bool) -> Reactions:
        """How each check reacts. Unless `full`, it ends with the first that does not hold."""
        reactions: Reactions = {}
        pending = [batch for batch in reversed(batches) if batch.probes]
        while pending:
            batch = pending.pop()
            with self.shell(edits, stop) as shell:
                for probe in batch.probes:
                    reactions[probe] = reaction = self._react(shell, probe)
                    if not full and probe.trusted and reaction in (*CATCHES, "slow"):
                        return reactions
                    if reaction in ("time", "memory"):  # the shell is lost; the rest needs another
                        ordered = [other for other in batch.ordered if other is not probe]
                        rest = Batch(ordered, batch.free).narrowed(set(batch.probes) - set(reactions))
                        if rest.probes:
                            pending.append(rest)
                        break
        return reactions

    def _react(self, shell: WatchedShell, probe: Probe) -> Reaction:
        call = self.checkout.call(probe.check)
        try:
            outcome = shell.within(call.command, probe.usage.allowance())
        except Overrun as overrun:
            return overrun.excess
        if outcome.ending == "timeout":
            return "slow"
        if self.checkout.examine(call, outcome).result.verdict == "FAIL":
            return "failed"
        return "held"


@dataclass(frozen=True)
class Target:
    """The code that is challenged, and its environment."""

    source: Source
    environment: Environment

    @contextmanager
    def runner(self, stop: Stop, alter: Alter | None = None) -> Iterator[MutantRunner]:
        """`alter` changes the files before `setup` runs."""
        with Runner(self.environment).open(self.source, stop, alter=alter) as checkout, scratch() as store:
            yield MutantRunner(self.environment, checkout, store)

    @contextmanager
    def pool_for(self, mutants: int, jobs: int | None, stop: Stop) -> Iterator["RunnerPool"]:
        size = min(jobs or cores(), 1 + mutants // _MUTANTS_A_JOB)
        if self.environment.takes_turns:  # a collision would pass for a catch
            size = 1
        with ExitStack() as stack:
            yield RunnerPool(
                side_by_side(lambda _, halt: stack.enter_context(self.runner(halt)), range(size), size, stop)
            )


class RunnerPool:
    """One runner for each job."""

    def __init__(self, runners: Sequence[MutantRunner]) -> None:
        self.runners = runners
        self._idle: queue.SimpleQueue[MutantRunner] = queue.SimpleQueue()
        for runner in runners:
            self._idle.put(runner)

    def map(
        self, work: Callable[[MutantRunner, Item, Stop], Result], items: Sequence[Item], stop: Stop
    ) -> list[Result]:
        def borrow(item: Item, halt: Stop) -> Result:
            runner = self._idle.get()
            try:
                return work(runner, item, halt)
            finally:
                self._idle.put(runner)

        return side_by_side(borrow, items, len(self.runners), stop)


def changing(edits: Edits) -> Alter:
    return lambda dirs: _write(dirs, edits)


def _write(dirs: SandboxDirs, edits: Edits) -> None:
    """Each file keeps the mode that it has in the checkout."""
    for path, edited in edits.items():
        name = Path("work", path)
        places = (dirs.root, *reversed(dirs.layers))
        mode = next(((top / name).stat().st_mode for top in places if (top / name).is_file()), 0o644)
        if edited:
            file = clear_way(dirs.work, path)
            file.write_bytes(edited.content)
            file.chmod(mode)
        else:
            hide(dirs, str(name))
        # Python trusts bytecode whose source has the same size and was written in the same second.
        for top in places:
            if not (cache := top / name.parent / "__pycache__").is_symlink():
                for stale in cache.glob(f"{glob.escape(name.stem)}.*"):
                    hide(dirs, str(stale.relative_to(top)))
