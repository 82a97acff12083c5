"""Answering an event when nothing has changed since the last one.

An event that leaves nothing to do writes a ticket: how the files stand, and what to say while they stand so.
Loading `pathlib`, `subprocess` or `msgspec` takes longer than all that is done here, so none of them is used.
"""
# ruff: noqa: PTH103, PTH108, PTH109, PTH110, PTH111, PTH112, PTH120, PTH123, PTH208

import marshal
import os
import sys
import zlib

_GIT = ("git", "-c", "core.fsmonitor=false", "--no-optional-locks")
_USERS_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")

Probe = tuple[str, dict[str, str], list[str]]  # a folder, git's variables for its index, and further paths
Stamp = list[tuple[str, tuple[int, ...]]]
_Started = tuple[int, int]  # git's process, and the pipe from it


def sessions_folder() -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.realpath(f"{cache}/gate-harness/sessions")


def write_ticket(
    agent: str, sent: bytes, probe: Probe, before: Stamp, notes: list[str], turn: str, said: str
) -> None:
    """`notes` are the hook's own files, and `turn` is the one that says that this session is working."""
    caller = _caller(agent, _fields(sent))
    ticket = (caller, probe, before, [(path, _status(path)) for path in notes], turn, said)
    os.makedirs(os.path.dirname(_ticket_file(agent, sent)), exist_ok=True)
    with open(_ticket_file(agent, sent), "wb") as file:
        marshal.dump(ticket, file)


def answers(agent: str, event: str, sent: bytes) -> bool:
    """Whether the event has been answered here. In any doubt it has not."""
    try:
        return not os.environ.get("HARNESS_ROLE") and _answers(agent, event, sent)
    except Exception:
        return False


def _answers(agent: str, event: str, sent: bytes) -> bool:
    with open(_ticket_file(agent, sent), "rb") as file:
        caller, probe, before, notes, turn, said = marshal.load(file)
    turns, own = os.path.split(turn)
    if any(_status(path) != status for path, status in notes) or set(os.listdir(turns)) - {own}:
        return False
    searches = _searches(probe)  # git looks through the files while `json` loads
    fields = _fields(sent)
    if _stamp(probe, searches) != before or caller != _caller(agent, fields):
        return False
    if fields.get("agent_id") or fields.get("background_tasks"):
        return False
    if event == "prompt":
        with open(turn, "w", encoding="utf-8") as marker:
            marker.write(str(fields.get("transcript_path") or ""))
        return True
    if os.path.exists(turn):
        os.unlink(turn)
    sys.stdout.write(said)
    return True


def _fields(sent: bytes) -> dict[str, object]:
    import json

    return dict(json.loads(sent.decode("utf-8-sig", errors="replace")))


def _caller(agent: str, fields: dict[str, object]) -> str:
    """The same for all events of a session in one folder."""
    session = fields.get("conversation_id") or fields.get("session_id")
    return ascii((agent, session, fields.get("cwd") or fields.get("workspace_roots") or os.getcwd()))


def _ticket_file(agent: str, sent: bytes) -> str:
    """By what looks like the session's id. A wrong guess only finds a ticket that is for another caller."""
    key = b'"conversation_id"' if agent == "cursor" else b'"session_id"'
    session = b"".join(sent.partition(key)[2].split(b'"', 2)[1:2])
    return f"{sessions_folder()}/idle/{agent}-{zlib.crc32(session):08x}"


def stamp(probe: Probe) -> Stamp:
    """The same for as long as no file is written, added or removed. Raises OSError where git cannot tell."""
    return _stamp(probe, _searches(probe))


def _searches(probe: Probe) -> list[_Started]:
    folder, index, _ = probe
    modified = _start(folder, index, "diff-files", "--name-only", "--relative", "--ignore-submodules", "-z")
    return [modified, _start(folder, {}, "ls-files", "--others", "--exclude-standard", "-z")]


def _stamp(probe: Probe, searches: list[_Started]) -> Stamp:
    folder, _, others = probe
    paths = [f"{folder}/{name}" for search in searches for name in _names(search)]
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


def _start(folder: str, variables: dict[str, str], *args: str) -> _Started:
    env = {name: os.environ[name] for name in _USERS_VARIABLES if name in os.environ}
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    process = os.posix_spawnp("git", [*_GIT, "-C", folder, *args], env | variables, file_actions=streams)
    os.close(writing)
    return process, reading


def _names(started: _Started) -> list[str]:
    process, reading = started
    with open(reading, "rb") as pipe:
        listing = pipe.read()
    if os.waitpid(process, 0)[1]:
        raise OSError("git cannot list the files")
    return os.fsdecode(listing).split("\0")[:-1]
