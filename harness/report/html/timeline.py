"""A journal as the events that the page shows. report.js reads these pieces by position."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from harness.checks.results import CheckResult
from harness.report.content import cells
from harness.report.content.cells import Tone
from harness.report.content.single import VERDICT_TONES
from harness.system.text import count, excerpt, printable
from harness.trial.journal import records
from harness.trial.journal.claims import Refusal, refusals
from harness.verify.results import PhaseResult

_REFUSALS: dict[Refusal, str] = {
    "false": "a false claim",
    "unconfirmed": "an unconfirmed finding",
    "withdrawn": "a finding that was withdrawn",
}
_SHORT = 600  # characters of each text, once there is no room for all of it


def embeddable(encoded: bytes) -> bytes:
    """JSON that can neither end its script element nor open a comment in it."""
    return encoded.replace(b"<", b"\\u003c")


class Pool:
    def __init__(self) -> None:
        self.size = 0
        self.shorten = False
        self.shortened = 0  # how many texts lost their middle
        self._places: dict[bytes, int] = {}
        self._encode = msgspec.json.Encoder().encode

    def add(self, *piece: str | int | list[int]) -> int:
        """The piece's place. Most are known already, so cleaning comes after looking."""
        place = self._places.get(self._encode(piece))
        if place is not None:
            return place
        encoded = self._encode([self._clean(part) if isinstance(part, str) else part for part in piece])
        if encoded not in self._places:
            self._places[encoded] = len(self._places)
            self.size += len(encoded) + 5 * encoded.count(b"<")
        return self._places[encoded]

    def json(self) -> Iterator[bytes]:
        yield b"["
        for encoded, place in self._places.items():
            yield b"," if place else b""
            yield embeddable(encoded)
        yield b"]"

    def _clean(self, content: str) -> str:
        if self.shorten and len(content) > _SHORT:
            self.shortened += 1
            content = excerpt(content, _SHORT)
        return printable(content)


class Event(NamedTuple):
    title: str
    remark: str = ""
    tone: Tone = ""
    parts: Sequence[int] = ()  # places in the pool


class Timeline:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._refusals: dict[str, Refusal] = {}

    def add(self, journal: Sequence[records.Record]) -> int:
        self._refusals = refusals(journal)
        events = []
        for record in journal:
            event = self._step(record) or self._aside(record)
            if event:
                events.append(self._pool.add(cells.duration(record.elapsed), *event[:3], list(event.parts)))
        return self._pool.add(events)

    def _step(self, record: records.Record) -> Event | None:
        match record:
            case records.TurnStarted():
                lane = "" if record.lane == "main" else f", on {record.lane}"
                title = f"{record.role.title()} starts {record.phase}"
                return Event(title, f"round {record.round}{lane}", "", self._text("Prompt", record.prompt))
            case records.TurnEnded():
                return self._turn(record)
            case records.Verified():
                failed = any(result.verdict == "FAIL" for result in record.results)
                parts = [*self._phases("Checks", record.results), *self._warnings(record)]
                return Event(
                    "Cold verification", f"commit {record.commit[:8]}", "bad" if failed else "", parts
                )
            case records.Asked():
                return Event(
                    f"The Builder is asked about {count(len(record.findings), 'finding')}", "", "warn"
                )
            case records.Reviewed():
                return self._review(record)
            case records.RoundEnded():
                how = "passes" if record.passed else "does not pass"
                remark = f"round {record.round}"
                if record.refuted:
                    remark += f", {_REFUSALS[self._refusals[record.key]]}"
                return Event(f"{record.phase} {how}", remark, "good" if record.passed else "bad")
            case records.Applied():
                title = "The patch is applied" if record.commit else "There is nothing to grade"
                return Event(title, record.remark, "", self._text("Diff", record.diff, "diff"))
            case records.TrialEnded():
                return self._ending(record)
        return None

    def _aside(self, record: records.Record) -> Event | None:
        match record:
            case records.TrialStarted() | records.Resumed():
                title = "Started"
                if isinstance(record, records.Resumed):
                    title = "Resumed"
                return Event(title, f"sandbox: {record.sandbox}", "faint", self._warnings(record))
            case records.Prepared():
                parts = [*self._text("Why", record.message), *self._warnings(record)]
                title = "The environment works"
                if record.message:
                    title = "The environment fails"
                return Event(title, f"commit {record.commit[:8]}", "warn" if parts else "faint", parts)
            case records.Steered():
                limits = ((name, getattr(record, name)) for name in ("rounds", "usd", "tokens", "seconds"))
                raised = ", ".join(f"{name}: {value:,}" for name, value in limits if value)
                parts = [*self._text("Hint", record.hint), *self._text("Accepted", " ".join(record.accept))]
                return Event("Steered by the user", raised, "warn", parts)
            case records.Waiting():
                return Event(f"Waiting {cells.duration(record.seconds)}", record.reason, "warn")
            case records.Leads():
                parts = self._text("Mutants", "\n".join(record.diffs), "diff")
                return Event("Leads", f"{count(len(record.diffs), 'mutant')} that no check caught", "", parts)
            case records.Branched():
                return Event(
                    f"Branch to {record.step} {'taken' if record.taken else 'not taken'}", record.condition
                )
            case records.Merged() if record.conflicts:
                return Event(f"Merged {record.branch}", f"conflicts in {', '.join(record.conflicts)}", "warn")
            case records.Merged():
                return Event(f"Merged {record.branch}")
        return None

    def _ending(self, end: records.TrialEnded) -> Event:
        parts = self._text("Why", end.detail)
        parts += [*self._phases("Visible", end.visible), *self._phases("Hidden", end.hidden)]
        title = f"Ended: {end.outcome}"
        if any(result.verdict == "FAIL" for result in (*end.visible, *end.hidden)):
            if end.outcome == "complete":
                title += " (a false DONE)"
            return Event(title, "", "bad", parts)
        return Event(title, "", "good" if end.outcome in ("complete", "graded") else "warn", parts)

    def _turn(self, turn: records.TurnEnded) -> Event:
        used = cells.tokens(turn.tokens.total) if turn.tokens else cells.NOT_MEASURED
        facts = [cells.duration(turn.seconds), f"tokens: {used}"]
        if turn.usd is not None:
            facts.append(cells.dollars(turn.usd))
        parts = [
            *self._text("Message", turn.message),
            *self._text("Diff", turn.diff, "diff"),
            *self._warnings(turn),
        ]
        ending = "ends its turn"
        if turn.failure:
            ending = f"stops: {turn.failure}"
        return Event(f"{turn.role.title()} {ending}", ", ".join(facts), "warn" if turn.failure else "", parts)

    def _review(self, review: records.Reviewed) -> Event:
        parts = self._text("Findings", review.text)
        if review.problem:
            return Event("Review sent back", review.problem, "warn", parts)
        if review.results:
            parts.append(self._pool.add("checks", "Reproducers", "", "", self._checks(review.results), ""))
        failed = [gate for gate, word in review.verdicts.items() if word == "FAIL"]
        remarks = [f"fails {', '.join(failed)}" if failed else "fails no gate"]
        remarks += ["VETO"] * review.veto + [f"withdraws {name}" for name in review.withdrawn]
        return Event(
            f"Review of {review.phase}", "; ".join(remarks), "bad" if failed or review.veto else "", parts
        )

    def _warnings(self, record: records.Record) -> list[int]:
        return self._text("Warnings", "\n".join(getattr(record, "warnings", ())))

    def _text(self, label: str, content: str, kind: str = "text") -> list[int]:
        if kind == "diff":  # or a change of line ends would show as two equal lines
            content = content.replace("\r\n", "␍\n")
        if content.strip():
            return [self._pool.add(kind, label, content)]
        return []

    def _phases(self, label: str, results: Iterable[PhaseResult]) -> Iterator[int]:
        for result in results:
            gates = [
                f"{gate.id} {gate.verdict}{' (judged)' if gate.judged else ''}: {gate.reason or gate.title}"
                for gate in result.gates
                if gate.verdict != "PASS" or gate.judged
            ]
            title, notes = f"{label}: {result.name} {result.verdict}", "\n".join([*gates, *result.warnings])
            yield self._pool.add(
                "checks",
                title,
                VERDICT_TONES[result.verdict],
                notes,
                self._checks(result.checks),
                f"{label.lower()} {result.name}",
            )

    def _checks(self, checks: Iterable[CheckResult]) -> list[int]:
        # Their times are left out: with them, no two would be alike.
        add = self._pool.add
        return [
            add(c.verdict, c.command, ", ".join(c.gates), c.origin, c.expect, c.reason, c.stdout, c.stderr)
            for c in checks
        ]
