"""What the hook remembers of a checkout and of each session. It lies in a private part of the cache."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.app.hook.idle import sessions_folder
from harness.change.findings import Finding
from harness.checks.results import CheckResult
from harness.config import SETTINGS_FILE
from harness.system.digests import digest, digest_of
from harness.system.files import held, locked, remove, write_atomic

Note = TypeVar("Note")
_KEPT_SECONDS = 30 * 24 * 3600
_TURN_SECONDS = 600  # after which a prompt without a stop is taken to have been broken off
_MOST_PARKED = 5
_FOCUS_FILE = "focus.json"


class Head(Struct, frozen=True):
    """Where git stood."""

    commit: str  # empty before the first
    branch: str
    reflog: int  # the length of HEAD's log, in bytes
    tips: tuple[str, ...] = ()  # of the newest branches


class Mark(Struct, frozen=True):
    """The files at one moment, as a commit in the checkout's store."""

    revision: str
    tree: str  # of the workspace
    settings: bytes  # harness.yaml, which git may ignore
    head: Head | None  # None outside git

    @property
    def key(self) -> str:
        return digest_of(self.tree, self.settings)


class Layout(Struct, frozen=True):
    """The settings that are in force, and what is needed of them without reading them again."""

    settings: bytes
    workspace: str
    secrets: tuple[str, ...]  # the files of `copy`, which stay out of the store


class Open(Struct, frozen=True):
    """A finding that is neither mended nor accepted. It is mended when `base` no longer gives it."""

    finding: Finding
    base: Mark
    branch: str
    seen: str  # the key of the files that it was last held against
    bearing: str  # a digest of those among them that could mend it
    is_elsewhere: bool = False  # it stayed behind on its branch


class Guard(Struct, frozen=True):
    """Tests that failed in these files when the agent was sent back."""

    base: Mark
    tests: dict[str, bool]  # by id: whether it is one test, and not a file that does not load


class Failure(Struct, frozen=True):
    """A gate's check that the agent has to make pass."""

    phase: str
    check: CheckResult
    failed_before: bool
    tests: dict[str, bool]  # those that fail, as a guard holds them


class Judgement(Struct):
    """Of a turn's change, at one stop."""

    found: list[Open] = []
    failures: list[Failure] = []
    guards: list[Guard] = []  # for the case that the agent is sent back
    notes: list[Finding] = []
    summary: str = ""
    only_tests: bool = False
    full_seconds: float | None = None


class Turn(Struct):
    """A change that is yet to be settled. It may outlast several messages, and sessions."""

    base: Mark
    began: float
    seen: str  # the key of the files for which the agent has had its answer
    left: Mark | None = None  # the files when it stopped. What has changed since is the user's
    given_up: str = ""  # the key of files whose check took long, and gave no answer
    found: list[Open] = []
    guards: list[Guard] = []
    asked: list[str] = []  # the findings for review that it has been sent back for
    summary: str = ""  # what the user hears of it if nothing is open
    only_tests: bool = False  # it adds failing tests, and does nothing else
    waits_for: list[str] = []  # the sessions that were working when another one's stop found fault with it


class State(Struct):
    """Of a checkout."""

    layout: Layout | None = None
    last: Mark | None = None  # the base of the next turn
    turn: Turn | None = None
    parked: dict[str, Turn] = {}  # by branch: commits that were left there before they were judged
    open: list[Open] = []  # of earlier turns
    accepted: list[str] = []  # the ids that count
    announced: list[str] = []  # those that were accepted during a turn, and count from the next message
    told: list[str] = []  # the ids of notes
    blocked: list[str] = []  # the reasons under BLOCKED in the STATUS files
    prepared: str = ""  # the key of the files that were last run in the background
    full_seconds: float = 0  # that the checks took when all tests last ran

    @property
    def all_open(self) -> list[Open]:
        return [*(self.turn.found if self.turn else ()), *self.open]

    @property
    def findings_here(self) -> list[Finding]:
        return [each.finding for each in self.all_open if not each.is_elsewhere]

    def begin_turn(self, began: float) -> Turn:
        assert self.last and self.layout
        self.turn = Turn(replace(self.last, settings=self.layout.settings), began, self.last.key)
        return self.turn

    def park(self, turn: Turn | None) -> None:
        if turn and turn.base.head:
            self.parked.setdefault(turn.base.head.branch, turn)
            self.parked = dict(list(self.parked.items())[-_MOST_PARKED:])

    def settle_turn(self, now: Mark) -> None:
        self.open = list({each.finding.id: each for each in self.all_open}.values())
        self.turn, self.last = None, now


class Focus(Struct, frozen=True):
    """What the user asked for. Without any of the three, the plans decide."""

    phases: tuple[str, ...] = ()
    plans: tuple[str, ...] = ()  # absolute paths
    off: bool = False
    set_at: float = 0  # so that asking for the same again makes sessions read the plans again


class Plans(Struct):
    """Those that a session is held to, as the user left them."""

    focus: Focus
    folder: str = ""
    files: dict[str, str] = {}  # a digest of each, as it was last seen
    edited: list[str] = []  # those that changed during a turn, which does not count
    phases: bytes = b""  # they are decoded only to be run
    brief: str = ""  # what the agent is told of them
    has_pass: list[str] = []
    checked: list[str] | None = None  # the phases in focus. None until their gates have run at the start
    goals: list[str] = []  # those among them that have not held yet
    failing: list[str] = []  # gates
    failing_tests: list[str] = []  # of those gates
    seen: str = ""  # the key of the files on which they last ran

    def is_due(self, now: Mark) -> bool:
        """Whether even a turn without changes has to run the gates, to say how they stand."""
        return self.checked is None or (bool(self.failing) and self.seen != now.key)


class Session(Struct):
    plans: Plans | None = None
    places: list[str] = []  # the checkouts that it has worked in
    blocks: int = 0  # in a row
    jobs: list[str] = []  # the background tasks that it has had
    reply: str = ""  # for a CLI that sends it before the stop
    knows_of_no_checks: bool = False  # the user has been told that the project has none


class Checkout:
    """A project's folder in one work tree. `home` is the same project where the session began."""

    def __init__(self, root: Path, home: Path | None = None) -> None:
        self.root, self.home = root, home or root
        self.folder = Path(sessions_folder(), digest(os.fsencode(root)))
        self.store = self.folder / "git"
        self.state_file = self.folder / "state"
        self.focus_file = self.folder / _FOCUS_FILE
        self.turns = self.folder / "turns"  # a file for each session between its prompt and its stop

    @property
    def settings_file(self) -> Path:
        """A new work tree lacks the file if git does not track it."""
        own = self.root / SETTINGS_FILE
        return own if own.exists() else self.home / SETTINGS_FILE

    def create(self) -> None:
        sessions = self.folder.parent
        sessions.mkdir(mode=0o700, parents=True, exist_ok=True)
        sessions.chmod(0o700)
        for folder in (self.turns, self.store):
            folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def state(self) -> Iterator[State]:
        """Other sessions wait meanwhile, so no check may run inside."""
        self.create()
        with locked(self.folder):
            state = _read(self.state_file, State) or State()
            prompts = self.prompts()
            if prompts and state.last and not state.turn:
                state.begin_turn(min(prompts.values()))
            yield state
            _write(self.state_file, state)

    def session_file(self, name: str) -> Path:
        return self.folder / f"{name}.session"

    @contextmanager
    def session(self, name: str) -> Iterator[Session]:
        self.create()
        lock = self.folder / f"{name}.lock"
        lock.touch()
        with locked(lock):
            session = _read(self.session_file(name), Session) or Session()
            try:
                yield session
            finally:
                _write(self.session_file(name), session)

    def focus(self) -> Focus:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self.focus_file.read_bytes(), type=Focus)
        return Focus()

    def set_focus(self, focus: Focus) -> None:
        self.create()
        write_atomic(self.focus_file, msgspec.json.encode(focus))

    def prompts(self) -> dict[str, float]:
        """When each session that has not stopped since was set to work."""
        found = {}
        for file in self.turns.glob("*"):
            with suppress(FileNotFoundError):
                found[file.name] = file.stat().st_mtime
        return found

    def working(self, but: str = "") -> list[str]:
        since = time.time() - _TURN_SECONDS
        return [name for name, began in self.prompts().items() if began > since and name != but]

    def note_working(self, name: str, transcript: str) -> None:
        (self.turns / name).write_text(transcript, encoding="utf-8", errors="replace")

    def note_stopped(self, name: str) -> None:
        """Turns that were broken off long ago end with it."""
        for ended in set(self.prompts()).difference(self.working(but=name)):
            (self.turns / ended).unlink(missing_ok=True)


def forget(unused_for: float = _KEPT_SECONDS) -> None:
    """All but each checkout's focus, which the user chose."""
    since = time.time() - unused_for
    for folder in Path(sessions_folder()).glob("*"):
        with suppress(OSError), locked(folder), held(folder / "git", alone=True) as is_free:
            is_in_use = (folder / "git").exists() and not is_free
            times = {path: path.stat().st_mtime for path in folder.iterdir() if path.name != _FOCUS_FILE}
            is_abandoned = not is_in_use and all(used <= since for used in times.values())
            for path, used in times.items():
                if is_abandoned or (used <= since and path.name not in ("git", "turns", "state")):
                    remove(path)
            folder.rmdir()


def _read(file: Path, kind: type[Note]) -> Note | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(file.read_bytes(), type=kind)
    return None


def _write(file: Path, note: Struct) -> None:
    """A file that stays as it is keeps the tickets of other sessions valid."""
    data = msgspec.msgpack.encode(note)
    if not file.exists() or file.read_bytes() != data:
        write_atomic(file, data)
