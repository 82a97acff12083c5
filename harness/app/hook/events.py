"""What the hook does when a session starts and when the user sends a message. `stopping.py` has the rest."""

import json
import os
import subprocess
import sys
from contextlib import suppress

from msgspec.structs import replace

from harness.app.hook import focus, settings, words
from harness.app.hook.clis import CLIS
from harness.app.hook.state import Mark, State, Turn, forget
from harness.app.hook.trees import Trees, read_settings
from harness.app.hook.visit import Visit
from harness.errors import HarnessError
from harness.system.files import held, locked

_SLACK = 1  # seconds between an agent's last edit and the last line of its transcript


def start(visit: Visit) -> None:
    """A session that is resumed or compacted keeps its plans, and its turn goes on."""
    checkout, is_new = visit.checkout, visit.session.plans is None
    if is_new:
        forget()
        _read_the_plans(visit)
    with checkout.state() as state:
        if visit.call.text("source") in ("clear", "fork"):
            _end_the_earlier_turn(visit)
        if not state.last or (is_new and not checkout.working()):
            _hand_over(visit, state)
        visit.answer.context = words.brief(state, visit.plans)
        is_due = state.last and state.prepared != state.last.key and not visit.plans.focus.off
    if is_due:
        _prepare_in_the_background(visit)


def prompt(visit: Visit) -> None:
    """The files as they are now are the base of the turn."""
    call, checkout = visit.call, visit.checkout
    is_from_the_user = call.is_from_the_user(was_sent_back=visit.session.blocks > 0)
    try:
        with checkout.state() as state:
            if is_from_the_user or not visit.session.plans:
                visit.session.blocks = 0
                _follow_the_user(visit, state)
            if is_from_the_user or not state.turn:
                _hand_over(visit, state)
            if state.turn:
                state.turn.left = None
            checkout.note_working(call.session, call.transcript)
    except HarnessError:
        with checkout.state() as state:  # the stop then goes by the times of the files
            state.last = state.turn.base if state.turn else None
            checkout.note_working(call.session, call.transcript)
        raise


def reply(visit: Visit) -> None:
    visit.session.reply = visit.call.reply.encode(errors="replace").decode()


def prepare(visit: Visit) -> None:
    """Install, and run the checks on the base, while the user is still typing."""
    from harness.app.hook.judge import Judge

    checkout = visit.checkout
    with locked(checkout.turns), held(checkout.store):
        with checkout.state() as state:
            assert state.last and state.layout
            base = replace(state.last, settings=state.layout.settings)
        plans, _ = focus.noted(checkout.home, visit.home.focus())
        seconds = Judge(checkout, Trees(checkout, state.layout), state, plans, base, base).prepare()
        with checkout.state() as state:
            state.prepared, state.full_seconds = base.key, seconds


def _prepare_in_the_background(visit: Visit) -> None:
    command = [sys.executable, "-P", "-m", "harness", "hook", "run", visit.call.agent, "prepare"]
    fields = {"session_id": visit.call.session_id, "cwd": str(visit.checkout.root)}
    process = subprocess.Popen(
        [*command, "--timeout", "3600"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(json.dumps(fields).encode())


def _read_the_plans(visit: Visit) -> None:
    visit.session.plans, news = focus.noted(visit.home.root, visit.home.focus())
    visit.answer.to_user += news


def _end_the_earlier_turn(visit: Visit) -> None:
    """The event does not say which session it replaces, so that is taken to be the last one heard of."""
    prompts = visit.checkout.prompts()
    heard = {file.stem: file.stat().st_mtime for file in visit.home.folder.glob("*.lock")}
    heard |= {name: max(began, heard.get(name, 0)) for name, began in prompts.items()}
    names = [name for name in heard if name.startswith(f"{visit.call.agent}-") and name != visit.call.session]
    last = max(names, key=heard.__getitem__, default="")
    if last in prompts:
        os.utime(visit.checkout.turns / last, (0, 0))


def _follow_the_user(visit: Visit, state: State) -> None:
    """The focus, the plans and acceptances count from here. The agent could have changed any of them."""
    earlier, chosen, answer = visit.session.plans, visit.home.focus(), visit.answer
    was_broken_off = bool(state.turn and not state.turn.left)
    if not earlier or chosen != earlier.focus:
        _read_the_plans(visit)
        if earlier:
            answer.to_user.append(f"the focus is now {focus.named(chosen)}")
    elif was_broken_off:
        answer.to_user += focus.after_the_agent(visit.home.root, earlier)
    else:
        visit.session.plans, news = focus.after_the_user(visit.home.root, earlier)
        answer.to_user += news
    if not earlier or (earlier.brief, earlier.focus.off) != (visit.plans.brief, chosen.off):
        answer.context = words.brief(state, visit.plans) or "harness no longer checks your changes."
    if not state.layout:
        return
    acceptances = visit.acceptances(state)
    doubtful = acceptances if was_broken_off else state.announced
    texts = [text for name, text in acceptances.items() if name in doubtful and name not in state.accepted]
    if texts:
        answer.to_user.append(f"accepted during the last turn, and counts from now on: {'; '.join(texts)}")
    visit.accept(state, list(acceptances))


def _hand_over(visit: Visit, state: State) -> None:
    """What has changed since the last turn is the user's. A turn that was never judged keeps its base."""
    checkout, is_first = visit.checkout, not state.layout
    visit.answer.to_user += settings.adopt(checkout, state, read_settings(checkout))
    if is_first:
        visit.accept(state, list(visit.acceptances(state)))
    trees, now = visit.look(state)
    if not (state.turn and checkout.working(but=visit.call.session)):
        _go_on_or_settle(visit, state, trees, now)
        if not state.turn and now.head and now.head.branch in state.parked:
            state.turn = state.parked.pop(now.head.branch)
            state.turn.base = replace(state.turn.base, settings=now.settings)
            _go_on_or_settle(visit, state, trees, now)
    checkout.note_stopped(visit.call.session)


def _go_on_or_settle(visit: Visit, state: State, trees: Trees, now: Mark) -> None:
    turn = state.turn
    if turn and trees.has(turn.base):
        if not turn.left:
            state.announced = [name for name in visit.acceptances(state) if name not in state.accepted]
        state.park(trees.left_behind(turn, now))
        _carry(visit, trees, turn, now)
    if not turn or _is_settled(visit, trees, turn, now):
        state.settle_turn(now)
        state.blocked = visit.blocked_in_the_ledger()


def _carry(visit: Visit, trees: Trees, turn: Turn, now: Mark) -> None:
    """Put what the user has done into the base of a turn that goes on, as far as it can be known."""
    left = turn.left
    turn.base, _ = trees.with_pulls(turn.base, left or now, turn.began)
    if left:
        turn.base = trees.with_edits(turn.base, left, now)
        if turn.given_up == left.key:
            turn.given_up = now.key
        if turn.seen == left.key:
            turn.seen = now.key
    elif ended := _last_sign_of_life(visit, turn):
        turn.base = trees.with_later_edits(turn.base, now, ended + _SLACK)
    turn.left = now


def _last_sign_of_life(visit: Visit, turn: Turn) -> float | None:
    """No event says that a turn was interrupted, but some transcripts are written up to that moment."""
    times = []
    for name in visit.checkout.prompts():
        written = 0.0
        if CLIS[name.partition("-")[0]].has_live_transcript:
            with suppress(OSError):
                written = os.stat((visit.checkout.turns / name).read_text(encoding="utf-8")).st_mtime  # noqa: PTH116
        if written <= turn.began:
            return None
        times.append(written)
    return max(times, default=None)


def _is_settled(visit: Visit, trees: Trees, turn: Turn, now: Mark) -> bool:
    if turn.waits_for and visit.call.session not in turn.waits_for:
        return True  # the user has been told, and nobody can say any more whose change it was
    if not trees.has(turn.base):
        return False
    is_answered = turn.seen == now.key and not turn.guards
    return is_answered or (not trees.changed(turn.base, now) and turn.base.settings == now.settings)
