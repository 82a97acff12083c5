"""From a source to the entries that hold its `install` and its `setup`, building those that are not kept."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Protocol

import msgspec

from harness.environment import copies, packages, store
from harness.environment.errors import Stage
from harness.environment.inputs import Inputs
from harness.environment.lines import Exports, Lines, applied
from harness.environment.overlays import Overlays, overlays_work
from harness.environment.provisions import Provisions
from harness.environment.slots import Slot, take_slot
from harness.environment.snapshot import Listing
from harness.environment.view import Alter, View
from harness.system.digests import digest_of
from harness.system.files import clear_way, size_of
from harness.system.git import checkout
from harness.system.git.sources import Source
from harness.system.sandbox import SandboxDirs
from harness.system.threads import Stop

Files = Callable[[SandboxDirs], AbstractContextManager[object]]  # has a stage's files there while it runs
_Kept = tuple[dict[str, str | None], list[copies.CopiedFile]]  # the exports and the private files
_REFUSED_RENAME = re.compile(r"\bEXDEV\b|[Cc]ross-device link|CrossesDevices")


class Site(Protocol):
    """A way to open entries, each laid on the one before it."""

    @property
    def name(self) -> str:
        """Entries serve only the sites of the same name."""

    def open(self, layers: Sequence[Path]) -> AbstractContextManager[SandboxDirs]:
        """What is changed is thrown away."""

    def build(self, layers: Sequence[Path], entry: Path) -> AbstractContextManager[SandboxDirs]:
        """What is changed is kept in `entry`."""

    def listing(self, layers: Sequence[Path]) -> Listing: ...


class Preparation:
    """Grows by an entry for each stage. When a stage raises PreparationError, those before it stand.

    What it uses is held until `holds` closes. `borrower` is the root of an agent's folders.
    """

    def __init__(
        self,
        provisions: Provisions,
        source: Source,
        stop: Stop,
        holds: ExitStack,
        borrower: Path | None = None,
    ) -> None:
        self._provisions, self._source, self._stop, self._holds = provisions, source, stop, holds
        self._packages = holds.enter_context(packages.in_use(stop))
        self.inputs, sandbox = Inputs(provisions, source), provisions.sandbox
        self.site: Site = Overlays(sandbox)
        self._no_overlays = f"copies-{self.inputs.family}"  # the key of an empty entry that says so
        if not self._suits_overlays():
            self.site = holds.enter_context(take_slot(self.inputs.family, sandbox, borrower))
        self.layers: list[Path] = []
        self.exports: Exports = {}
        self.private: list[copies.CopiedFile] = []  # what the stages made that holds a secret

    def install(self) -> None:
        manifests = self.inputs.manifests

        @contextmanager
        def files(dirs: SandboxDirs) -> Iterator[None]:
            self._source.write(manifests, dirs.work)
            with self._provisions.waiting():  # all trials share the result, so the first must not pay for it
                yield
            for path in manifests:  # the commit brings them
                clear_way(dirs.work, path)

        if self._provisions.settings.install:
            self._add("install", self.inputs.install, files)

    def setup(self, alter: Alter | None = None) -> None:
        """The result is kept unless the files are altered first."""

        def files(dirs: SandboxDirs) -> AbstractContextManager[object]:
            checkout.lay_out(self._source, dirs)
            if alter:
                alter(dirs)
            return nullcontext()

        if not alter:
            self._add("setup", self.inputs.setup, files)
            return
        if isinstance(self.site, Slot):  # an agent may be the next to get it, and must not find hidden files
            self._holds.callback(self.site.put_back, self.layers)
        self._build("setup", "altered", files)

    def view(self, finish: Alter) -> View:
        """`finish` adds what must not be kept."""

        @contextmanager
        def folders() -> Iterator[SandboxDirs]:
            with self.site.open(self.layers) as dirs:
                checkout.attach(self._source, dirs)
                dirs.readable.append(packages.folder())
                copies.place(self.private, dirs.root)
                finish(dirs)
                yield dirs

        dirs, settings = self._holds.enter_context(folders()), self._provisions.settings
        env = applied(packages.for_checks(dirs, self._provisions.passed), self.exports)
        twin = folders if dirs.layers else None
        secrets = self._provisions.secrets
        return View(dirs, env, settings, secrets, twin=twin, gives_up_overlays=self.gives_up_overlays)

    def gives_up_overlays(self, output: str) -> bool:
        """An overlay refuses to rename a folder. If this output tells of that, later views are copies."""
        if not isinstance(self.site, Overlays) or not _REFUSED_RENAME.search(output):
            return False
        with store.ENVIRONMENTS.draft(self._no_overlays) as entry:
            store.publish(entry, store.Record(0))
        return True

    def _suits_overlays(self) -> bool:
        """They are for the many files of `install`. Without it, a project has real folders and no quirks."""
        return (
            self._provisions.sandbox.confines
            and bool(self._provisions.settings.install)
            and not store.ENVIRONMENTS.find(self._no_overlays, 0, self._holds)
            and overlays_work()
        )

    def _add(self, stage: Stage, secret: str, files: Files) -> None:
        key = digest_of(secret, self.site.name, self._packages, [layer.name for layer in self.layers])
        if self._find(key, secret):
            return
        with store.ENVIRONMENTS.turn_to_build(key, self._stop, self._provisions.waiting):
            if self._find(key, secret):
                return
            begun, entry = time.time(), self._build(stage, key, files)
            installed = packages.installed_since(begun)
            exports = _masked(msgspec.msgpack.encode((self.exports, self.private)), secret, entry)
            store.publish(entry, store.Record(size_of(entry), begun, exports, installed))
        store.ENVIRONMENTS.trim()

    def _find(self, key: str, secret: str) -> bool:
        found = store.ENVIRONMENTS.find(key, self._provisions.since, self._holds)
        if not found:
            return False
        entry, record = found
        self.layers = [*self.layers, entry]
        kept = _masked(record.exports, secret, entry)
        self.exports, self.private = msgspec.msgpack.decode(kept, type=_Kept)
        return True

    def _build(self, stage: Stage, key: str, files: Files) -> Path:
        entry = self._holds.enter_context(store.ENVIRONMENTS.draft(key))
        self._provisions.starting(stage)
        try:
            with self.site.build(self.layers, entry) as dirs, files(dirs):
                self._run(stage, dirs)
        finally:
            self._provisions.starting("ready")
        self.layers = [*self.layers, entry]
        return entry

    def _run(self, stage: Stage, dirs: SandboxDirs) -> None:
        """The lines have the secrets, but none stays in the folders."""
        tracked = self._source.files
        lines = Lines(stage, self._provisions, tracked.keys() - self.inputs.manifests)
        since = time.time() - packages.TICK
        copies.place(self.untracked_private, dirs.root)
        try:
            with copies.placed(copies.for_preparing(self._provisions.copies, tracked), dirs.root):
                self.exports = lines.run(dirs, self.exports, self._stop)
        finally:  # a slot outlasts a failed stage too
            self.private = copies.take_out_secrets(dirs.root, self._provisions.secrets, since)

    @property
    def untracked_private(self) -> list[copies.CopiedFile]:
        return [file for file in self.private if file.path.removeprefix("work/") not in self._source.files]


def _masked(data: bytes, secret: str, entry: Path) -> bytes:
    """Lines may export secrets, as with `. .env`. Only who has those can undo this, by doing it again."""
    mask = hashlib.shake_256(f"{secret} {entry.name}".encode()).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))
