"""One call from a CLI, from what it sends to what it is answered. Nothing that goes wrong here blocks."""

import os
import signal
from pathlib import Path

from harness.app.hook import events, focus
from harness.app.hook.clis import CLIS, MARK
from harness.app.hook.protocol import Answer, Call
from harness.app.hook.state import Checkout, Session
from harness.app.hook.stopping import stop
from harness.app.hook.visit import Visit
from harness.config import SETTINGS_FILE
from harness.errors import HarnessError
from harness.system.git.sources import Repository

PROBE = "harness doctor"  # as a session's id, it asks only for a sign of life
ALIVE = "the hook runs"
_EVENTS = {"start": events.start, "prompt": events.prompt, "reply": events.reply}
_MOST_PLACES = 10


def run(agent: str, event: str, sent: bytes, seconds: int) -> str:
    """`seconds` is the CLI's time limit, at which it would end the turn without a word."""
    answer = Answer()
    if os.environ.get("HARNESS_ROLE"):  # a trial verifies its agents itself
        return ""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, max(seconds * 0.8, seconds - 30))
    call = Call(agent, {})
    try:
        call = Call.read(agent, sent)
        if call.session_id == PROBE:
            return f"{ALIVE}\n"
        _answer(call, event, answer)
    except (Exception, KeyboardInterrupt) as error:
        answer.to_user.insert(0, f"NOT VERIFIED: {_trouble(error, agent, seconds)}")
        answer.is_news = not call.fields.get("loop_count")  # or the follow-up would meet it again
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return answer.spelled(agent, event)


def _answer(call: Call, event: str, answer: Answer) -> None:
    root = _home(call)
    if not root or _is_answered_twice(call, root):
        return
    if call.text("agent_id"):  # a sub-agent's work is judged when its parent stops
        return
    home = Checkout(root)
    here = Checkout(_in_the_work_tree(call.folder, home.root), home.root)
    if event == "prepare":
        events.prepare(Visit(call, here, Session(), answer))
        return
    with home.session(call.session) as session:
        visit = Visit(call, here, session, answer)
        others = [place for place in session.places if place != str(here.root)]
        session.places = [str(here.root), *others][:_MOST_PLACES]
        if event == "stop":
            _stop_everywhere(visit, [Checkout(Path(place), home.root) for place in others])
        else:
            _EVENTS[event](visit)
    if event != "reply":
        visit.leave()


def _stop_everywhere(visit: Visit, others: list[Checkout]) -> None:
    """The agent may have changed files in one work tree, and then gone to another."""
    call, session = visit.call, visit.session
    if not session.plans:
        session.plans, news = focus.noted(visit.home.root, visit.home.focus())
        visit.answer.to_user += news
    left = [each for each in others if call.session in each.prompts() and each.root.exists()]
    prompts = (each.prompts().get(call.session) for each in (visit.checkout, *left))
    began = min(filter(None, prompts), default=None)
    awaited = call.awaited(session.jobs)
    stop(visit, awaited, began)
    for checkout in left:
        stop(Visit(call, checkout, session, visit.answer), awaited, began)
    if visit.answer.block:
        session.blocks += 1
    elif not awaited:
        session.blocks = 0


def _home(call: Call) -> Path | None:
    """None outside any project. The agent may have left its folder, or removed the files that mark it."""
    cli, here = CLIS[call.agent], call.folder
    named = [Path(path).resolve() for path in [os.environ.get(cli.folder_variable)] if path]
    for folder in (*named, here, *here.parents):
        if Checkout(folder).session_file(call.session).exists():
            return folder
    for folder in (*named, here, *here.parents):
        is_marked = any((folder / name).exists() for name in (cli.file, SETTINGS_FILE, ".git"))
        if is_marked and folder != Path.home():
            return folder
    return here if (here / "plans").is_dir() else None


def _in_the_work_tree(folder: Path, home: Path) -> Path:
    """The project in the work tree that holds this folder, if that is of the same repository."""
    tops = [next((top for top in (p, *p.parents) if (top / ".git").exists()), None) for p in (folder, home)]
    if tops[0] == tops[1] or not all(tops):
        return home
    own, other = Repository.find(home), Repository.find(folder)
    if not (own and other and own.common == other.common):
        return home
    return other.top / home.relative_to(own.top)


def _is_answered_twice(call: Call, root: Path) -> bool:
    """Cursor and Copilot CLI also run the lines in Claude Code's settings."""
    if call.agent != "claude":
        return False
    if call.text("cursor_version"):
        file = root / CLIS["cursor"].file
    elif os.environ.get("COPILOT_CLI") and call.text("timestamp"):
        file = root / CLIS["copilot"].file
    else:
        return False
    return file.is_file() and MARK.encode() in file.read_bytes()


def _trouble(error: BaseException, agent: str, seconds: int) -> str:
    if isinstance(error, KeyboardInterrupt) and signal.getitimer(signal.ITIMER_REAL)[0]:
        return "the hook was interrupted"
    if isinstance(error, KeyboardInterrupt):
        return (
            f"the hook ran out of time. For more, run `harness hook install {agent} --timeout {2 * seconds}`"
        )
    return str(error) if isinstance(error, HarnessError | OSError) else f"the hook failed: {error!r}"
