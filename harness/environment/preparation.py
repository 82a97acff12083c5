"""From a source to the entries that hold its `install` and its `setup`, building those that are not kept."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from harness.config import Settings
from harness.environment import store
from harness.environment.copies import CopiedFile, placed
from harness.environment.errors import Stage
from harness.environment.lines import Exports, own_programs, run_lines
from harness.environment.manifests import selects
from harness.environment.snapshot import Listing
from harness.environment.toolchain import toolchain
from harness.system import variables
from harness.system.files import clear_way, size_of
from harness.system.sandbox import Sandbox, SandboxDirs
from harness.system.secrets import Secrets
from harness.system.sources import Source
from harness.system.threads import Stop

Alter = Callable[[SandboxDirs], None]
Files = Callable[[SandboxDirs], AbstractContextManager[object]]  # has a stage's files there while it runs
_FORMAT = 1  # of entries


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


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Inputs:
    """All that `install` and `setup` rest on. Its digests come from secrets, so they are never stored."""

    def __init__(
        self, settings: Settings, sandbox: Sandbox, source: Source, copies: Sequence[CopiedFile]
    ) -> None:
        self.settings, self.source, self.copies = settings, source, copies
        files = source.files if settings.install else {}
        self.manifests = [path for path in files if selects(settings.install_from, path)]
        seen = variables.base() | variables.network() | variables.picked(settings.env)
        path = sandbox.search_path
        self.install = digest(
            (_FORMAT, sandbox.active, sorted(seen.items()), path, copies),
            (settings.install, own_programs(settings.install), toolchain(settings.install, path)),
            [(name, tuple(files[name])) for name in self.manifests],
        )
        self.setup = digest(
            (self.install, source.identity),
            (settings.setup, own_programs(settings.setup), toolchain(settings.setup, path)),
        )

    @property
    def family(self) -> str:
        """Names the slots whose files are worth keeping for this source."""
        return digest(self.install, self.settings.install or self.settings.setup)[:12]


@dataclass
class Preparation:
    """Grows by an entry for each stage. When a stage raises PreparationError, those before it stand."""

    inputs: Inputs
    site: Site
    packages: str  # the name of the package caches
    secrets: Secrets
    since: float  # older entries are not trusted
    waiting: store.Waiting
    starting: Callable[[Stage], None]
    stop: Stop
    holds: ExitStack  # keeps the entries from being removed
    layers: list[Path] = field(default_factory=list)
    exports: Exports = field(default_factory=dict)

    def install(self) -> None:
        source, manifests = self.inputs.source, self.inputs.manifests

        @contextmanager
        def files(dirs: SandboxDirs) -> Iterator[None]:
            source.write(manifests, dirs.work)
            with self.waiting():  # all trials share the result, so the first must not pay for it
                yield
            for path in manifests:  # the commit brings them
                clear_way(dirs.work, path)

        if self.inputs.settings.install:
            self._add("install", self.inputs.install, files)

    def setup(self, alter: Alter | None = None) -> None:
        """The result is kept unless the files are altered first."""

        def files(dirs: SandboxDirs) -> AbstractContextManager[object]:
            self.inputs.source.lay_out(dirs)
            if alter:
                alter(dirs)
            return nullcontext()

        if alter:
            self._build("setup", "altered", files)
        else:
            self._add("setup", self.inputs.setup, files)

    def _add(self, stage: Stage, secret: str, files: Files) -> None:
        key = digest(secret, self.site.name, self.packages, [layer.name for layer in self.layers])
        if self._find(key, secret):
            return
        with store.turn_to_build(key, self.stop, self.waiting):
            if self._find(key, secret):
                return
            begun, entry = time.time(), self._build(stage, key, files)
            exports = _masked(json.dumps(self.exports).encode(), secret, entry)
            store.publish(entry, store.Record(size_of(entry), begun, exports))
        store.trim()

    def _find(self, key: str, secret: str) -> bool:
        if found := store.find(key, self.since, self.holds):
            entry, record = found
            self.layers = [*self.layers, entry]
            self.exports = json.loads(_masked(record.exports, secret, entry))
        return bool(found)

    def _build(self, stage: Stage, key: str, files: Files) -> Path:
        self.starting(stage)
        entry = self.holds.enter_context(store.draft(key))
        with self.site.build(self.layers, entry) as dirs, files(dirs), placed(self.inputs.copies, dirs.root):
            exports = run_lines(stage, self.inputs.settings, dirs, self.exports, self.secrets, self.stop)
        self.layers, self.exports = [*self.layers, entry], exports
        return entry


def _masked(data: bytes, secret: str, entry: Path) -> bytes:
    """Lines may export secrets, as with `. .env`. Only who has those can undo this, by doing it again."""
    mask = hashlib.shake_256(f"{secret} {entry.name}".encode()).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))
