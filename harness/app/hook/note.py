"""What the hook remembers of a project and of each session in it. It lies in the cache, outside the tree."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.system.digests import digest
from harness.system.files import cache_root, remove, write_atomic

_KEPT_SECONDS = 30 * 24 * 3600


class Focus(Struct, frozen=True):
    """What the user asked for. Without any of the three, the ledger decides."""

    phases: tuple[str, ...] = ()
    plans: tuple[str, ...] = ()  # absolute paths
    off: bool = False
    set_at: float = 0  # so that asking for the same again makes sessions read the plans again


class Look(Struct, frozen=True):
    """The working tree at one moment."""

    stamp: str | None = None  # of the files' sizes and times
    content: str = ""  # of what they hold
    blocked: tuple[str, ...] = ()  # the reasons under `## BLOCKED` in the STATUS files


class Note(Struct):
    focus: Focus
    phases: tuple[str, ...]  # the names of those in focus
    brief: str  # what the agent is told of them
    rules: msgspec.Raw  # the plans and settings, which are decoded only to verify
    watched: dict[str, str]  # a digest of each file that those came from
    workspace: str
    start: str = ""  # the working tree when the session began, as a commit in the session's store
    seen: Look = Look()  # changes are counted from here
    in_turn: bool = False  # what changes now is the agent's doing
    blocks: int = 0  # in a row
    reminder: str = ""  # what the user is told for as long as nothing changes
    secrets: tuple[str, ...] = ()  # the files of `copy`, which stay out of the session's store


def _project_folder(root: Path) -> Path:
    return cache_root() / "sessions" / digest(os.fsencode(root))


def read_focus(root: Path) -> Focus:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((_project_folder(root) / "focus.json").read_bytes(), type=Focus)
    return Focus()


def write_focus(root: Path, focus: Focus) -> None:
    write_atomic(_project_folder(root) / "focus.json", msgspec.json.encode(focus))


class Session:
    def __init__(self, root: Path, agent: str, name: str) -> None:
        self.root = root
        self.folder = _project_folder(root) / f"{agent}-{digest(name.encode(errors='replace'))}"
        self.store = self.folder / "git"  # holds the snapshots of the working tree
        self._file = self.folder / "note"

    def load(self) -> Note | None:
        """None if there is none, or if something other than the hook has written to it."""
        with suppress(OSError, msgspec.DecodeError):
            checksum, _, body = self._file.read_bytes().partition(b"\n")
            if checksum == digest(body).encode():
                return msgspec.json.decode(body, type=Note)
        return None

    def save(self, note: Note) -> None:
        body = msgspec.json.encode(note)
        write_atomic(self._file, digest(body).encode() + b"\n" + body)


def forget_old_sessions() -> None:
    for folder in (cache_root() / "sessions").glob("*/*-*"):
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                remove(folder)
