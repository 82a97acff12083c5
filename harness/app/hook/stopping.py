"""What the hook does when the agent would stop."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from harness.app.hook import focus, settings, words
from harness.app.hook.state import Judgement, Mark, Open, State, Turn
from harness.app.hook.trees import Trees, read_settings
from harness.app.hook.visit import Visit
from harness.change.findings import Finding
from harness.config import SETTINGS_FILE
from harness.project.acceptance import note_as_shown
from harness.system.files import held, locked
from harness.system.text import listing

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
            turn.left = None
            state.park(trees.left_behind(turn, now))
            turn.left = now
            if visit.plans.focus.off or (call.is_cut_short and turn.seen == now.key and not turn.guards):
                state.settle_turn(now)
        if not call.is_cut_short:
            _Stop(visit, state, trees, turn, now, others).answer()


def _look(visit: Visit, state: State, began: float | None) -> tuple[Trees, Turn, Mark]:
    """With the turn that ends here, also if no prompt began it."""
    checkout, is_first = visit.checkout, not state.layout
    state.layout = state.layout or settings.layout_of(checkout, read_settings(checkout))
    trees, now = visit.look(state)
    if is_first:
        visit.accept(state, list(visit.acceptances(state, before=began or time.time())))
    turn = state.turn
    if not turn and began:  # the prompt came in another work tree, or could not be followed up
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


@dataclass
class _Stop:
    """One that is to be judged. Other sessions go on meanwhile, so `earlier` is only read."""

    visit: Visit
    earlier: State
    trees: Trees
    turn: Turn
    now: Mark
    others: list[str]  # the sessions that are working in this checkout
    news: list[str] = field(default_factory=list)  # for the user, after the verdict

    def answer(self) -> None:
        try:
            self._notice_edits()
            self._notice_acceptances()
            if self.visit.plans.focus.off:
                return
            if self.turn.given_up == self.now.key:
                self.visit.answer.to_user.append(
                    "the last changes are NOT VERIFIED; `harness check` does that"
                )
                self.visit.answer.to_user += words.reminders(self.earlier, self.visit.plans)
                return
            self._conclude(*self._judge_or_give_up())
        finally:
            self.visit.answer.to_user += self.news
            self.visit.answer.is_news |= bool(self.news)

    @cached_property
    def _is_new(self) -> bool:
        """Whether anything has changed since the agent's last answer."""
        return self.turn.seen != self.now.key

    @cached_property
    def _pulled(self) -> tuple[Mark, list[Path]]:
        return self.trees.with_pulls(self.turn.base, self.now, self.turn.began)

    def _notice_edits(self) -> None:
        """To the plans, the settings and the focus."""
        visit, root, chosen = self.visit, self.visit.home.root, self.visit.home.focus()
        if chosen != visit.plans.focus:
            self.news.append(
                f"the focus was set to {focus.named(chosen)}, which counts from your next message"
            )
        if visit.plans.focus.off:
            return
        if self._is_new:
            base, pulled = self._pulled
            visit.session.plans, news = focus.after_the_user(root, visit.plans, only=pulled)
            self.news += news
            if base.settings != self.now.settings:
                self.news.append(f"{SETTINGS_FILE} was edited, which does not count for this turn")
        self.news += focus.after_the_agent(root, visit.plans)

    def _notice_acceptances(self) -> None:
        known = {*self.earlier.accepted, *self.earlier.announced}
        new = {name: text for name, text in self.visit.acceptances(self.earlier).items() if name not in known}
        if not new:
            return
        texts = "; ".join(new.values())
        self.news.append(
            f"`harness accept` was run during this turn, and counts from your next message: {texts}"
        )
        with self.visit.checkout.state() as state:
            state.announced += new

    def _judge_or_give_up(self) -> tuple[Judgement | None, list[Open]]:
        """A turn that gets no answer keeps its base."""
        started = time.monotonic()
        try:
            return self._judge()
        except BaseException:
            self.visit.answer.to_user += words.reminders(self.earlier, replace(self.visit.plans, failing=[]))
            with self.visit.checkout.state() as state:
                if state.turn and time.monotonic() - started > _RETRIED_SECONDS:
                    state.turn.given_up = self.now.key
            raise

    def _judge(self) -> tuple[Judgement | None, list[Open]]:
        """The turn's judgement if anything is new, and those of the older findings that are still open."""
        plans, now, older = self.visit.plans, self.now, self.earlier.open
        base, judgement, has_changed = self._pulled[0], None, False
        if self._is_new:
            has_changed = bool(self.trees.changed(base, now)) or base.settings != now.settings
            judgement = Judgement(summary="the agent took its change back" if self.turn.guards else "")
        if not (has_changed or plans.is_due(now) or any(each.seen != now.key for each in older)):
            return judgement, older
        from harness.app.hook.judge import Judge

        if not has_changed:
            base = replace(now, settings=base.settings)
        judge = Judge(self.visit.checkout, self.trees, self._once_prepared(), plans, base, now)
        try:
            if has_changed:
                judgement = judge.change(self.turn.guards)
            elif plans.is_due(now):
                judge.no_change()
        finally:
            self.news += judge.gates.news
        return judgement, judge.still_open(older)

    def _once_prepared(self) -> State:
        """The run in the background is that of the base, and says whether the suite is a slow one."""
        with locked(self.visit.checkout.turns), self.visit.checkout.state() as state:
            return replace(self.earlier, full_seconds=state.full_seconds)

    def _conclude(self, judgement: Judgement | None, older: list[Open]) -> None:
        judged = {each.finding.id for each in self.earlier.open}
        with self.visit.checkout.state() as state:
            state.open = [*older, *(each for each in state.open if each.finding.id not in judged)]
            state.turn = self.turn
            if judgement:
                self._take(state, judgement)
            reason = self._reason_to_give_up(state)
            if judgement and self._is_to_go_back(judgement) and not (reason or self.others):
                self._send_back(judgement)
            else:
                self._let_stop(state, judgement, reason)
            if state.all_open or self.earlier.all_open:
                note_as_shown(self.trees.repository, state.findings_here)

    def _take(self, state: State, judgement: Judgement) -> None:
        turn = self.turn
        was_failing = bool(turn.found or turn.guards)
        turn.found, turn.only_tests, turn.summary = judgement.found, judgement.only_tests, judgement.summary
        if was_failing and not turn.summary:
            turn.summary = "that is mended"
        if judgement.full_seconds is not None:
            state.full_seconds = judgement.full_seconds

    def _reason_to_give_up(self, state: State) -> str:
        """One in a STATUS file counts once."""
        session = self.visit.session
        reply, session.reply = self.visit.call.reply or session.reply, ""
        known, state.blocked = state.blocked, self.visit.blocked_in_the_ledger()
        reasons = [reason for reason in state.blocked if reason not in known]
        return reasons[0] if reasons else words.blocked_reason(reply)

    def _is_to_go_back(self, judgement: Judgement) -> bool:
        has_work = bool(judgement.failures or self._for_the_agent())
        return has_work and self.visit.session.blocks + 1 < BLOCKS_IN_A_ROW

    def _for_the_agent(self) -> list[Finding]:
        return [each.finding for each in self.turn.found if _is_for_the_agent(each.finding, self.turn)]

    def _send_back(self, judgement: Judgement) -> None:
        visit, turn, findings = self.visit, self.turn, self._for_the_agent()
        turn.seen, turn.left, turn.waits_for, turn.guards = self.now.key, None, [], judgement.guards
        turn.asked += [_place(finding) for finding in findings if finding.level == "review"]
        visit.checkout.note_working(visit.call.session, visit.call.transcript)
        visit.answer.block = visit.answer.block or words.refusal(judgement.failures, findings)
        visit.answer.to_user.insert(0, words.sent_back(judgement.failures, findings))

    def _let_stop(self, state: State, judgement: Judgement | None, reason: str) -> None:
        turn, plans, answer = self.turn, self.visit.plans, self.visit.answer
        findings, lines = [each.finding for each in turn.found], []
        is_faulty = bool(findings or (judgement and judgement.failures))
        if reason and (judgement or findings or plans.failing):
            lines.append(f"the agent says that it is BLOCKED: {reason}")
        if findings:
            lines.append(words.outcome(findings, only_tests=turn.only_tests))
        if self.others and is_faulty:
            lines.append("nobody was sent back, as another session is working in this folder")
        still_fails = any(finding.level == "fail" for finding in state.findings_here)
        if turn.summary and not (lines or plans.failing or still_fails):
            lines.append(turn.summary)
        answer.to_user[:0] = [*lines, *words.reminders(state, plans)]
        answer.is_news |= is_faulty
        if judgement:
            self._tell_notes(state, judgement.notes)
        if self.others and is_faulty:
            turn.waits_for = self.others
        else:
            state.settle_turn(self.now)

    def _tell_notes(self, state: State, notes: list[Finding]) -> None:
        """Each is told once. That no test shows the change is in the summary."""
        answer, session = self.visit.answer, self.visit.session
        for note in notes:
            if note.kind == "no-checks" and (note.check or not session.knows_of_no_checks):
                answer.to_user.insert(0, words.unchecked(note))
                answer.is_news = session.knows_of_no_checks = True
        are_open = {finding.test for finding in state.findings_here if finding.test}
        new = [note for note in notes if note.id not in state.told and note.test not in are_open]
        new = [note for note in new if note.kind not in ("no-checks", "unproven")]
        if new and answer.has_room(reserved=len(self.news)):
            answer.to_user.append(words.notes(new))
            state.told = [*state.told, *(note.id for note in new)][-_MOST_NOTES:]


def _is_for_the_agent(finding: Finding, turn: Turn) -> bool:
    if finding.level == "fail":
        return not turn.only_tests
    passed_before = all(test.at_start == "passed" for test in finding.changed_tests)
    if finding.kind == "changed-test" and passed_before:  # only a person can say whether that was wanted
        return False
    return _place(finding) not in turn.asked


def _place(finding: Finding) -> str:
    return f"{finding.kind} {finding.path} {finding.test}"
