"""One event in one checkout, with what all events need."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from harness.app.hook import focus, idle, words
from harness.app.hook.protocol import Answer, Call
from harness.app.hook.state import Checkout, Mark, Plans, Session, State
from harness.app.hook.trees import Trees, sweep
from harness.environment import store
from harness.ledger.names import LEDGER_FOLDER, is_status
from harness.project.acceptance import acceptance_file, acceptances


@dataclass
class Visit:
    call: Call
    checkout: Checkout
    session: Session
    answer: Answer
    _trees: dict[object, Trees] = field(default_factory=dict)
    _looked: tuple[Mark, idle.Probe, idle.Stamp] | None = None

    @cached_property
    def home(self) -> Checkout:
        """Where the session began. Its plans and its focus are there."""
        return Checkout(self.checkout.home)

    @property
    def plans(self) -> Plans:
        assert self.session.plans
        return self.session.plans

    def trees(self, state: State) -> Trees:
        assert state.layout
        return self._trees.setdefault(state.layout, Trees(self.checkout, state.layout))

    def look(self, state: State) -> tuple[Trees, Mark]:
        """The stamp is taken first, so that a change which is made meanwhile is seen next time."""
        trees, before = self.trees(state), None
        watched = [
            self.checkout.settings_file,
            self.home.focus_file,
            *focus.watched(self.home.root, self.plans),
        ]
        if trees.repository:
            watched.append(acceptance_file(trees.repository))
        probe = trees.probe([*watched, self.checkout.root / LEDGER_FOLDER])
        if probe:
            with suppress(OSError):
                before = idle.stamp(probe)
        now = trees.look((state.turn and state.turn.left) or state.last)
        if probe and before and now.head:
            self._looked = now, probe, before
        return trees, now

    def acceptances(self, state: State, before: float = float("inf")) -> dict[str, str]:
        """How each finding read, by its id."""
        return {
            each.id: each.text for each in acceptances(self.trees(state).repository) if each.time < before
        }

    def accept(self, state: State, ids: Sequence[str]) -> None:
        state.accepted, state.announced = list(ids), []
        state.open = [each for each in state.open if each.finding.id not in ids]
        if state.turn:
            state.turn.found = [each for each in state.turn.found if each.finding.id not in ids]

    def blocked_in_the_ledger(self) -> list[str]:
        reasons = []
        for file in sorted((self.checkout.root / LEDGER_FOLDER).glob("*")):
            if not (is_status(f"{LEDGER_FOLDER}/{file.name}") and file.is_file()):
                continue
            text = file.read_bytes().decode(errors="replace")
            if "blocked" in text.lower():
                from harness.ledger.files import own_words

                reasons.append(words.blocked_reason(own_words(text)))
        return list(filter(None, reasons))

    def leave(self) -> None:
        """Tidy the store, and write a ticket if there is nothing to do until something changes."""
        with self.checkout.state() as state:
            sweep(self.checkout, state)
            is_idle = self._is_idle(state)
            if is_idle:
                state.turn = None  # a session's file under `turns` stands for it
        if is_idle and self._looked:
            _, probe, before = self._looked
            notes = [self.checkout.state_file, self.home.session_file(self.call.session)]
            if state.open:  # any check takes the place of the findings that `harness accept` would take
                notes.append(store.RUNS.folder())
            said = Answer([] if self.plans.focus.off else words.reminders(state, self.plans))
            idle.write_ticket(
                self.call.agent,
                self.call.sent,
                probe,
                before,
                list(map(str, notes)),
                str(self.checkout.turns / self.call.session),
                said.spelled(self.call.agent, "stop"),
            )

    def _is_idle(self, state: State) -> bool:
        if not (self._looked and state.last and state.layout) or state.announced:
            return False
        now, plans, turn = self._looked[0], self.plans, state.turn
        if now != state.last or plans.is_due(now) or plans.focus != self.home.focus():
            return False
        if now.settings != state.layout.settings or any(each.seen != now.key for each in state.open):
            return False
        if set(self.acceptances(state)) != set(state.accepted):
            return False
        return not turn or turn == msgspec.structs.replace(state).begin_turn(turn.began)
