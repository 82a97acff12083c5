"""Answering an event when nothing has changed since the last one.

An event that leaves nothing to do writes a ticket: how the files stand, and what to say while they stand so.
Loading `pathlib`, `subprocess` or `msgspec` takes longer than all that is done here, so none of them is used.
"""
# ruff: noqa: PTH103, PTH108, PTH109, PTH110, PTH111, PTH112, PTH120, PTH123, PTH208

import json
import marshal
import os
import sys
import zlib

_GIT = ("git", "-c", "core.fsmonitor=false", "--no-optional-locks")
_USERS_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")

Probe = tuple[str, dict[str, str], list[str]]  # a folder, git's variables for its index, and further paths
Stamp = list[tuple[str, tuple[int, ...]]]


def sessions_folder() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.realpath(f"{cache}/gate-harness/sessions")


def caller(agent: str, fields: dict[str, object]) -> str:
    """The same for all events of a session in one folder."""
    session = fields.get("conversation_id") or fields.get("session_id")
    return ascii((agent, session, fields.get("cwd") or fields.get("workspace_roots") or os.getcwd()))


def write_ticket(who: str, probe: Probe, before: Stamp, notes: list[str], turn: str, said: str) -> None:
    """`notes` are the hook's own files, and `turn` is the one that says that this session is working."""
    ticket = (who, probe, before, [(path, _status(path)) for path in notes], turn, said)
    os.makedirs(os.path.dirname(_ticket_file(who)), exist_ok=True)
    with open(_ticket_file(who), "wb") as file:
        marshal.dump(ticket, file)


def answers(agent: str, event: str, sent: bytes) -> bool:
    """Whether the event has been answered here. In any doubt it has not."""
    try:
        return _answers(agent, event, json.loads(sent))
    except Exception:
        return False


def _answers(agent: str, event: str, fields: dict[str, object]) -> bool:
    if os.environ.get("HARNESS_ROLE") or fields.get("agent_id") or fields.get("background_tasks"):
        return False
    who = caller(agent, fields)
    with open(_ticket_file(who), "rb") as file:
        owner, probe, before, notes, turn, said = marshal.load(file)
    if owner != who or any(_status(path) != status for path, status in notes):
        return False
    turns, own = os.path.split(turn)
    if set(os.listdir(turns)) - {own} or stamp(probe) != before:
        return False
    if event == "prompt":
        with open(turn, "w", encoding="utf-8") as marker:
            marker.write(str(fields.get("transcript_path") or ""))
        return True
    if os.path.exists(turn):
        os.unlink(turn)
    sys.stdout.write(said)
    return True


def stamp(probe: Probe) -> Stamp:
    """The same for as long as no file is written, added or removed. Raises OSError where git cannot tell."""
    folder, index, others = probe
    modified = _start(folder, index, "diff-files", "--name-only", "--relative", "--ignore-submodules", "-z")
    untracked = _start(folder, {}, "ls-files", "--others", "--exclude-standard", "-z")
    paths = [f"{folder}/{name}" for name in (*_names(modified), *_names(untracked))]
    return _statuses([*paths, *others])


def _statuses(paths: list[str]) -> Stamp:
    """A path that ends in a slash stands for all the files of a folder, or of a repository."""
    found = []
    for path in paths:
        found.append((path, _status(path)))
        if not (path.endswith("/") and os.path.isdir(path)):
            continue
        if os.path.exists(f"{path}.git"):
            names = _names(_start(path, {}, "ls-files", "--cached", "--others", "--exclude-standard", "-z"))
            inner = [path + name.rstrip("/") for name in names]
            found += _statuses([f"{file}/" if os.path.exists(f"{file}/.git") else file for file in inner])
        else:
            found += _statuses([path + name for name in sorted(os.listdir(path))])
    return found


def _status(path: str) -> tuple[int, ...]:
    """A program can put back a file's size and its time of modification, but not its time of change."""
    try:
        found = os.lstat(path)
    except OSError:
        return ()
    return found.st_mode, found.st_size, found.st_ctime_ns, found.st_ino


def _start(folder: str, variables: dict[str, str], *args: str) -> tuple[int, int]:
    """Gives git's process, and the pipe from it."""
    env = {name: os.environ[name] for name in _USERS_VARIABLES if name in os.environ}
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    process = os.posix_spawnp("git", [*_GIT, "-C", folder, *args], env | variables, file_actions=streams)
    os.close(writing)
    return process, reading


def _names(started: tuple[int, int]) -> list[str]:
    process, reading = started
    with open(reading, "rb") as pipe:
        listing = pipe.read()
    if os.waitpid(process, 0)[1]:
        raise OSError("git cannot list the files")
    return os.fsdecode(listing).split("\0")[:-1]


def _ticket_file(who: str) -> str:
    return f"{sessions_folder()}/idle/{zlib.crc32(who.encode()):08x}"
