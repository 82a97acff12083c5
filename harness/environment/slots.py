"""Opening prepared folders where there is no overlay: as copies, which are put back between uses.

A sandbox shows every slot at the same place. Without one, each slot is prepared at its own path.
"""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.environment import store
from harness.environment.snapshot import Known, Listing, Snapshot
from harness.environment.view import LOGS
from harness.system.files import held, remove, size_of, write_atomic
from harness.system.sandbox import FOLDERS, Sandbox, SandboxDirs

_LISTING = "listing.json"


class Slot:
    """An entry holds the files that changed on top of the one before it, and a listing of all."""

    def __init__(self, folder: Path, sandbox: Sandbox) -> None:
        self._folder, self._sandbox = folder, sandbox
        self._root, self._aside = folder / "live", folder / "aside"
        self._place = sandbox.runtime.place(self._root)
        self.name = f"slot at {self._place}"

    @contextmanager
    def open(self, layers: Sequence[Path]) -> Iterator[SandboxDirs]:
        with self._restored(layers) as snapshot:
            try:
                yield self._dirs()
            finally:  # neither secrets nor hidden files may stay
                snapshot.restore(self.listing(layers))
                remove(self._root / LOGS)

    @contextmanager
    def build(self, layers: Sequence[Path], entry: Path) -> Iterator[SandboxDirs]:
        with self._restored(layers) as snapshot:
            yield self._dirs()
            write_atomic(entry / _LISTING, json.dumps(snapshot.keep(entry)))
        store.publish(self._folder, store.Record(size_of(self._root)))

    def put_back(self, layers: Sequence[Path]) -> None:
        with self._restored(layers):
            pass

    def listing(self, layers: Sequence[Path]) -> Listing:
        if not layers:
            return {}
        listing: Listing = json.loads((layers[-1] / _LISTING).read_bytes())
        return listing

    def lend(self, root: Path) -> None:
        """Let this slot's path lead to an agent's folders. It is theirs for as long as they exist."""
        self.take_back()
        with suppress(FileNotFoundError):
            self._root.rename(self._aside)
        self._root.symlink_to(root)
        store.publish(self._folder, store.Record(size_of(self._aside)))

    def take_back(self) -> None:
        if self._root.is_symlink():
            self._root.unlink()
        if self._aside.exists():
            self._aside.rename(self._root)

    def _dirs(self) -> SandboxDirs:
        dirs = SandboxDirs(self._root, self._sandbox)
        dirs.place = self._place
        return dirs

    @contextmanager
    def _restored(self, layers: Sequence[Path]) -> Iterator[Snapshot]:
        """After a kill, signatures that no longer match only cost a copy."""
        self.take_back()
        self._root.mkdir(exist_ok=True)
        for other in self._root.iterdir():
            if other.name not in FOLDERS:
                remove(other)
        notes = self._folder / "signatures.json"
        known: Known = {}
        with suppress(OSError, ValueError):
            known = {
                name: (origin, tuple(seen)) for name, (origin, seen) in json.loads(notes.read_text()).items()
            }
        snapshot = Snapshot(self._root, dict(known))
        snapshot.restore(self.listing(layers))
        if not known:
            store.publish(self._folder, store.Record(size_of(self._root)))
        try:
            yield snapshot
        finally:
            if snapshot.known != known:
                write_atomic(notes, json.dumps(snapshot.known))


@contextmanager
def take_slot(family: str, sandbox: Sandbox, borrower: Path | None = None) -> Iterator[Slot]:
    """The one that is lent to `borrower`, or else the first that is free."""
    entries = store.ENVIRONMENTS.folder()
    lent = []
    if borrower:
        lent = [folder for folder in entries.glob(f"slot-{family}-*") if _borrower(folder) == borrower]
    for folder in itertools.chain(lent, (entries / f"slot-{family}-{n}" for n in itertools.count())):
        if _borrower(folder) not in (None, borrower):
            continue
        folder.mkdir(exist_ok=True)
        with held(folder, alone=True) as free:
            if free and _borrower(folder) in (None, borrower):
                folder.touch()
                yield Slot(folder, sandbox)
                return


def _borrower(folder: Path) -> Path | None:
    with suppress(OSError):
        if (folder / "live/work").exists():
            return (folder / "live").readlink()
    return None
