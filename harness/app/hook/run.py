"""One call from a CLI, from what it sends to what it is answered. Nothing that goes wrong here blocks."""

import os
import signal
from pathlib import Path

import msgspec

from harness.app.hook import events
from harness.app.hook.clis import CLIS
from harness.app.hook.events import Answer, Payload
from harness.app.hook.note import Session
from harness.errors import HarnessError
from harness.system.files import locked
from harness.system.text import excerpt, printable

PROBE = "harness doctor"  # as a session's id, it asks only for a sign of life
ALIVE = "the hook runs"
_EVENTS = {"start": events.start, "prompt": events.prompt, "stop": events.stop}
_LINES_TOLD = 10


def run(agent: str, event: str, sent: bytes, seconds: int) -> dict[str, object]:
    """`seconds` is the CLI's time limit, at which it would end the turn without a word."""
    answer = Answer()
    if os.environ.get("HARNESS_ROLE"):  # a trial verifies its agents itself
        return {}
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, max(seconds * 0.8, seconds - 30))
    try:
        _answer(agent, event, msgspec.json.decode(sent, type=Payload), answer)
    except (Exception, KeyboardInterrupt) as error:
        answer = Answer([f"NOT VERIFIED, as the hook {_trouble(error, agent, seconds)}", *answer.to_user])
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return _spelled(answer, CLIS[agent].events[event])


def _answer(agent: str, event: str, payload: Payload, answer: Answer) -> None:
    if payload.session_id == PROBE:
        answer.to_user.append(ALIVE)
    elif event != "stop" or payload.permission_mode != "plan":
        session = _session(agent, payload)
        session.folder.mkdir(parents=True, exist_ok=True)
        with locked(session.folder):
            _EVENTS[event](session, payload, answer)


def _session(agent: str, payload: Payload) -> Session:
    """The agent may have gone to another folder, or removed the files that mark the project."""
    cli, here = CLIS[agent], Path(payload.cwd or ".").resolve()
    named = os.environ.get(cli.folder_variable)
    folders = [*([Path(named).resolve()] if named else []), here, *here.parents]
    sessions = [Session(folder, agent, payload.session_id) for folder in folders]
    known = (session for session in sessions if session.folder.exists())
    hooked = (
        session for session in sessions if (session.root / cli.file).exists() and session.root != Path.home()
    )
    return next(known, None) or next(hooked, sessions[0])


def _trouble(error: BaseException, agent: str, seconds: int) -> str:
    if isinstance(error, KeyboardInterrupt) and signal.getitimer(signal.ITIMER_REAL)[0]:
        return "was interrupted"
    if isinstance(error, KeyboardInterrupt):
        return f"ran out of time. For more, run `harness hook install {agent} --timeout {2 * seconds}`"
    if isinstance(error, msgspec.DecodeError):
        return f"cannot read its input: {error}"
    return f"failed: {error}" if isinstance(error, HarnessError | OSError) else f"failed: {error!r}"


def _spelled(answer: Answer, event: str) -> dict[str, object]:
    """Codex drops an answer that has any other key."""
    spelled: dict[str, object] = {}
    if answer.block:
        spelled |= {"decision": "block", "reason": printable(answer.block)}
    if answer.context:
        spelled["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": answer.context}
    lines = [f"harness: {printable(excerpt(line, 1000))}" for line in answer.to_user]
    if len(lines) > _LINES_TOLD:
        lines[_LINES_TOLD:] = ["harness: `harness verify --worktree` shows more warnings"]
    return spelled | {"systemMessage": "\n".join(lines)} if lines else spelled
