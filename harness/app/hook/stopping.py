"""What the hook does when the agent would stop."""

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.app.hook import focus, settings, words
from harness.app.hook.state import Checkout, Mark, Open, State, Turn
from harness.app.hook.trees import Trees, read_settings
from harness.app.hook.visit import Visit
from harness.change.findings import Finding
from harness.config import SETTINGS_FILE
from harness.project.acceptance import note_as_shown
from harness.system.files import held, locked
from harness.system.text import listing

if TYPE_CHECKING:
    from harness.app.hook.judge import Judgement

BLOCKS_IN_A_ROW = 5  # the last of them lets the agent stop
_RETRIED_SECONDS = 30  # a check that gave no answer in this time is tried again, though nothing has changed
_MOST_NOTES = 2000
_NO_BASE = "the files at the start of this turn are not known, so the last commit stands in for them"


def stop(visit: Visit, awaited: list[str], began: float | None) -> None:
    """`began` is when the session was set to work, which may have been in another checkout."""
    checkout, call = visit.checkout, visit.call
    checkout.create()
    with held(checkout.store):
        with checkout.state() as state:
            trees, turn, now = _look(visit, state, began)
            if awaited:
                _pause(visit, turn, now, awaited)
                return
            others = checkout.working(but=call.session)
            checkout.note_stopped(call.session)
            turn.left = now
            state.park(trees.left_behind(turn, now))
            if visit.plans.focus.off or (call.is_cut_short and turn.seen == now.key and not turn.guards):
                state.settle_turn(now)
        if call.is_cut_short:
            return
        news = _news(visit, state, trees, turn, now)
        try:
            if not visit.plans.focus.off:
                _decide(visit, state, trees, turn, now, others, news)
        finally:
            visit.answer.to_user += news
            visit.answer.is_news |= bool(news)


def _look(visit: Visit, state: State, began: float | None) -> tuple[Trees, Turn, Mark]:
    """With the turn that ends here, also if no prompt began it."""
    checkout, is_first = visit.checkout, not state.layout
    state.layout = state.layout or settings.layout_of(checkout, read_settings(checkout))
    trees, now = visit.look(state)
    if is_first:
        visit.accept(state, list(visit.acceptances(state, before=began or time.time())))
    turn = state.turn
    if not turn and began:  # the agent came here from another work tree
        state.last = trees.as_of(began, now)
        state.layout = replace(state.layout, settings=state.last.settings)
    elif not turn:
        visit.accept(state, [*state.accepted, *state.announced])
    base = turn.base if turn else state.last
    if not (base and trees.has(base)):
        visit.answer.to_user.append(_NO_BASE)
        state.last, turn = trees.last_commit(now), None
    return trees, turn or state.begin_turn(began or time.time()), now


def _pause(visit: Visit, turn: Turn, now: Mark, awaited: list[str]) -> None:
    """What the tasks write is the agent's work too, so the turn goes on."""
    visit.checkout.note_working(visit.call.session, transcript="")
    turn.left = None
    if turn.seen != now.key and not visit.plans.focus.off:
        visit.answer.to_user.append(f"not checked yet, as the agent waits for: {listing(awaited, 3)}")


def _news(visit: Visit, state: State, trees: Trees, turn: Turn, now: Mark) -> list[str]:
    """Of what was done during the turn to that which judges it."""
    home = visit.home
    news: list[str] = []
    if not visit.plans.focus.off:
        if trees.repository and turn.seen != now.key:
            _, pulled = trees.with_pulls(turn.base, now, turn.began)
            visit.session.plans, news = focus.after_the_user(home.root, visit.plans, only=pulled)
        news += focus.after_the_agent(home.root, visit.plans)
    if turn.seen != now.key and now.settings != turn.base.settings:
        news.append(f"{SETTINGS_FILE} changed during this turn")
    if home.focus() != visit.plans.focus:
        news.append(f"the focus was set to {focus.named(home.focus())}, which counts from your next message")
    known = {*state.accepted, *state.announced}
    accepted = {name: text for name, text in visit.acceptances(state).items() if name not in known}
    if accepted:
        texts = "; ".join(accepted.values())
        news.append(f"`harness accept` was run during this turn, and counts from your next message: {texts}")
        with visit.checkout.state() as stored:
            stored.announced += accepted
    return news


def _decide(
    visit: Visit, state: State, trees: Trees, turn: Turn, now: Mark, others: list[str], news: list[str]
) -> None:
    checkout, answer = visit.checkout, visit.answer
    if turn.given_up == now.key:
        answer.to_user.append("the last changes are NOT VERIFIED; `harness check` does that")
        answer.to_user += words.reminders(state, visit.plans)
        return
    judgement, older = _judge_or_give_up(visit, state, trees, turn, now, news)
    with checkout.state() as stored:
        gone = {each.finding.id for each in state.open}
        stored.open = [*older, *(each for each in stored.open if each.finding.id not in gone)]
        stored.turn = turn
        if judgement:
            _take(stored, turn, judgement)
        reason = _reason_to_give_up(visit, stored)
        if judgement and not (reason or others) and _send_back(visit, turn, judgement):
            checkout.note_working(visit.call.session, visit.call.transcript)
            turn.seen, turn.left, turn.waits_for = now.key, None, []
        else:
            _let_stop(visit, stored, turn, now, others, reason, judgement)
            if judgement:
                _tell_notes(visit, stored, judgement.notes, room=len(news))
        if stored.all_open or state.all_open:
            note_as_shown(trees.repository, [e.finding for e in stored.all_open if not e.is_elsewhere])


def _judge_or_give_up(
    visit: Visit, state: State, trees: Trees, turn: Turn, now: Mark, news: list[str]
) -> tuple["Judgement | None", list[Open]]:
    """A turn that gets no answer keeps its base."""
    started = time.monotonic()
    try:
        return _judge(visit, state, trees, turn, now, news)
    except BaseException:
        visit.answer.to_user += words.reminders(state, replace(visit.plans, failing=[]))
        with visit.checkout.state() as stored:
            if stored.turn and time.monotonic() - started > _RETRIED_SECONDS:
                stored.turn.given_up = now.key
        raise


def _judge(
    visit: Visit, state: State, trees: Trees, turn: Turn, now: Mark, news: list[str]
) -> tuple["Judgement | None", list[Open]]:
    """The judgement is None if the agent has changed nothing since its last answer."""
    plans, is_new = visit.plans, turn.seen != now.key
    are_older_due = any(each.seen != now.key for each in state.open)
    if not (is_new or are_older_due or plans.is_due(now)):
        return None, state.open
    from harness.app.hook.judge import Judge, Judgement

    base, _ = trees.with_pulls(turn.base, now, turn.began)
    has_changed = is_new and bool(trees.changed(base, now) or base.settings != now.settings)
    if not has_changed:
        base = replace(now, settings=base.settings)
    judgement = Judgement() if is_new else None
    if turn.found and is_new and not has_changed:
        judgement = Judgement(summary="the agent took its change back")
    if not (has_changed or are_older_due or plans.is_due(now)):
        return judgement, state.open
    judge = Judge(visit.checkout, trees, _once_prepared(visit.checkout, state), plans, base, now)
    try:
        if has_changed:
            judgement = judge.change(turn.guards)
        elif plans.is_due(now):
            judge.no_change()
    finally:
        news += judge.gates.news
    return judgement, judge.still_open(state.open)


def _once_prepared(checkout: Checkout, state: State) -> State:
    """The run in the background is that of the base, and says whether the suite is a slow one."""
    with locked(checkout.turns), checkout.state() as stored:
        return replace(state, full_seconds=stored.full_seconds)


def _take(state: State, turn: Turn, judgement: "Judgement") -> None:
    was_failing = bool(turn.found or turn.guards)
    turn.found, turn.only_tests = judgement.found, judgement.only_tests
    turn.summary = judgement.summary or ("that is mended" if was_failing else "")
    if judgement.full_seconds is not None:
        state.full_seconds = judgement.full_seconds


def _reason_to_give_up(visit: Visit, state: State) -> str:
    reply, visit.session.reply = visit.call.reply or visit.session.reply, ""
    earlier, state.blocked = state.blocked, visit.blocked_in_the_ledger()
    reasons = [reason for reason in state.blocked if reason not in earlier]
    return reasons[0] if reasons else words.blocked_reason(reply)


def _send_back(visit: Visit, turn: Turn, judgement: "Judgement") -> bool:
    findings = [each.finding for each in judgement.found if _is_for_the_agent(each.finding, turn)]
    if not (findings or judgement.failures) or visit.session.blocks + 1 >= BLOCKS_IN_A_ROW:
        return False
    turn.guards = judgement.guards
    turn.asked += [_place(finding) for finding in findings if finding.level == "review"]
    refusals = [visit.answer.block, words.refusal(judgement.failures, findings)]
    visit.answer.block = "\n\n".join(filter(None, refusals))
    visit.answer.to_user.insert(0, words.sent_back(judgement.failures, findings))
    return True


def _is_for_the_agent(finding: Finding, turn: Turn) -> bool:
    if finding.level == "fail":
        return not turn.only_tests
    passed_before = all(test.at_start == "passed" for test in finding.changed_tests)
    if finding.kind == "changed-test" and passed_before:  # only a person can say whether that was wanted
        return False
    return _place(finding) not in turn.asked


def _place(finding: Finding) -> str:
    return f"{finding.kind} {finding.path} {finding.test}"


def _let_stop(
    visit: Visit,
    state: State,
    turn: Turn,
    now: Mark,
    others: list[str],
    reason: str,
    judgement: "Judgement | None",
) -> None:
    findings, lines = [each.finding for each in turn.found], []
    is_faulty = bool(findings or (judgement and judgement.failures))
    if reason and (judgement or findings or visit.plans.failing):
        lines.append(f"the agent says that it is BLOCKED: {reason}")
    if findings:
        lines.append(words.outcome(findings, only_tests=turn.only_tests))
    if others and is_faulty:
        lines.append("nobody was sent back, as another session is working in this folder")
    visit.answer.is_news |= bool(judgement and is_faulty) or bool(findings)
    still_fails = any(each.finding.level == "fail" and not each.is_elsewhere for each in state.open)
    if turn.summary and not (findings or visit.plans.failing or reason or still_fails):
        lines.append(turn.summary)
    visit.answer.to_user[:0] = [*lines, *words.reminders(state, visit.plans)]
    if others and is_faulty:
        turn.waits_for = others
    else:
        state.settle_turn(now)


def _tell_notes(visit: Visit, state: State, notes: list[Finding], room: int) -> None:
    """Each is told once. That no test shows the change is in the summary."""
    answer, session = visit.answer, visit.session
    for finding in notes:
        if finding.kind == "no-checks" and (finding.check or finding.id not in session.told):
            answer.to_user.insert(0, words.unchecked(finding))
            session.told = [finding.id]
    are_open = {each.finding.test for each in state.all_open if each.finding.test}
    new = [note for note in notes if note.id not in state.told and note.test not in are_open]
    new = [note for note in new if note.kind not in ("no-checks", "unproven")]
    if new and answer.has_room(room):
        answer.to_user.append(words.notes(new))
        state.told = [*state.told, *(note.id for note in new)][-_MOST_NOTES:]
