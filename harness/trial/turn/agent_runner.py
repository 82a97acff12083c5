"""One role in one lane: its clone, its home, and its turns with their retries."""

import os
import time
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from harness.agents import registry
from harness.agents.base import Launch, Meter, Turn
from harness.agents.usage import Usage
from harness.config import AgentSettings
from harness.ledger.names import LEDGER_FOLDER, review_path
from harness.problems.start import plan_files
from harness.system import processes, variables
from harness.system.files import clear_way, require_room
from harness.system.git.plumbing import identity
from harness.system.git.trees import covered
from harness.system.sandbox import SandboxDirs
from harness.system.secrets import keys_in
from harness.system.text import excerpt, printable
from harness.system.threads import Stopped
from harness.trial.context import Activity, Workplace
from harness.trial.journal.journal import Journal
from harness.trial.journal.policy import POLICY, TrialOver, is_infrastructure, wait_before
from harness.trial.journal.records import (
    ATTEMPT_MARK,
    Heartbeat,
    Resumed,
    Role,
    Steered,
    TurnEnded,
    TurnStarted,
    Waiting,
)
from harness.trial.turn.agent_workspace import AgentWorkspace, TranscriptCopier
from harness.trial.turn.budget import Cost, cost_between
from harness.trial.turn.clone import Work
from harness.trial.turn.collect import collect
from harness.trial.turn.watchdog import TurnResult, Watchdog

_HEARTBEAT_SECONDS = 5


class AgentRunner:
    def __init__(self, place: Workplace, lane: str, role: Role, settings: AgentSettings) -> None:
        self._place, self._lane, self._role, self._settings = place, lane, role, settings
        if settings.script:
            settings = replace(settings, script=str(place.scripts / settings.script))
        self._agent = registry.create(settings)
        self._workspace = AgentWorkspace(place, lane, role, getattr(self._agent, "needs_environment", True))
        self._dirs, self._clone = self._workspace.dirs, self._workspace.clone
        self._transcripts = self._agent.transcripts(self._dirs.home)
        self._passed = (*place.settings.env, *settings.env)
        self._secrets = place.environment.secrets(settings.env)
        self._copier = None
        if self._transcripts:
            copies = place.folder / "transcripts" / lane / role
            self._copier = TranscriptCopier(self._transcripts, copies, self._secrets)
            if role == "builder":
                place.conversations.add(self._transcripts)
        self._has_run = False  # in this process, so its program is known to be there
        self.latest: str | None = None  # the commit of the last attempt, finished or not

    def turn(self, key: str, phase: str, number: int, prompt: str, commit: str) -> TurnEnded:
        """A turn that ended normally, after any retries that the policy allows."""
        journal, who = self._place.journal, f"{self._role} ({self._settings.label})"
        started = journal.all(TurnStarted, key)
        if len(started) > len(journal.all(TurnEnded, key)):
            self._recover(started[-1])
        while True:
            if attempts := journal.all(TurnEnded, key):
                last = attempts[-1]
                self.latest = commit = last.commit  # the next attempt goes on from this one's work
                if last.failure is None:
                    return last
                _wait_or_give_up(self._place, key, who, self._agent.key_remedy)
            self._place.stop.check()
            if reason := self._place.budget.exceeded():
                raise TrialOver("budget", reason)
            self._attempt(key, phase, number, prompt, commit)

    def _attempt(self, key: str, phase: str, number: int, prompt: str, commit: str) -> None:
        place, mark = self._place, processes.new_mark()
        with self._workspace.open(phase, commit) as (env, warnings):
            if self._role == "adversary":  # `setup` has run the Builder's code, which may have left a review
                clear_way(self._dirs.work, review_path(phase))
            usage = self._usage()
            start = TurnStarted(self._role, phase, number, prompt, commit, self._lane, mark, usage, key=key)
            turn = _turn_for(place, start, self._dirs)
            launch = self._agent.launch(turn)
            self._secrets.add(keys_in(launch.env))
            start, began = place.journal.add(start), time.monotonic()
            ending, session = self._watch(start, turn, launch, env)
            seconds = time.monotonic() - began
        self._conclude(start, ending, seconds, session, warnings)
        if ending.failure == "interrupted":
            raise Stopped

    def _watch(
        self, start: TurnStarted, turn: Turn, launch: Launch, env: dict[str, str]
    ) -> tuple[TurnResult, str | None]:
        """Run the agent's process. Returns how it ended, and its conversation."""
        place, role = self._place, self._role
        env = env | variables.network() | identity(role.title()) | variables.picked(self._passed) | launch.env
        env |= {"HARNESS_ROLE": role, "HARNESS_PHASE": turn.phase, "HARNESS_ROUND": str(turn.round)}
        readable = [*launch.expose, *map(Path, self._settings.expose)]
        argv = self._dirs.command(launch.argv, network=True, readable=readable, env=env)
        (file := place.folder / start.log_path).parent.mkdir(exist_ok=True)
        with file.open("ab") as log:
            log.write(ATTEMPT_MARK)
            watchdog = Watchdog(
                self._dirs,
                self._agent.stream(turn),
                place.budget.limits,
                self._transcripts,
                self._secrets,
                log,
                place.stop,
                on_action=lambda text: place.notify(Activity(role, turn.phase, text)),
                over_budget=lambda: self._tick(start),
                session=turn.session,
            )
            return watchdog.run(argv, env | {processes.MARKER: start.mark}, launch.stdin), watchdog.session

    def _tick(self, start: TurnStarted) -> str | None:
        journal, budget = self._place.journal, self._place.budget
        cost = budget.running[start.key] = self._cost(start, self._usage())
        self._place.notify(Activity(self._role, start.phase, tokens=cost.tokens, usd=cost.usd))
        if journal.clock.elapsed - journal.records[-1].elapsed >= _HEARTBEAT_SECONDS:
            journal.add(Heartbeat())
        return budget.exceeded()

    def _recover(self, start: TurnStarted) -> None:
        """Close a turn that a crash left open, keeping its work, its time and its tokens."""
        self._secrets.add(keys_in(os.environ))  # which key the lost turn had is not known
        processes.sweep(start.mark)
        records = self._place.journal.records
        resumed = next(r for r in records[records.index(start) :] if isinstance(r, Resumed))
        seconds = max(0.0, records[records.index(resumed) - 1].elapsed - start.elapsed)
        self._conclude(
            start, TurnResult("interrupted", "the harness was killed during this turn"), seconds, None, []
        )

    def _conclude(
        self, start: TurnStarted, ending: TurnResult, seconds: float, session: str | None, warnings: list[str]
    ) -> None:
        place = self._place
        # The cache may have been cleared since the turn was cut off.
        intact = any(self._dirs.work.iterdir()) or ending.failure != "interrupted"
        usage = self._usage() if intact else Usage()
        cost = self._cost(start, usage)
        if cost.tokens and not cost.tokens.total and ending.failure is None:
            cost = Cost()  # no model answers for nothing, so its transcript was not found
        if self._transcripts and (cost.tokens is None or ending.failure):
            warnings = [*warnings, *usage.warnings]
            if not cost.tokens and not usage.warnings:
                warnings.append(f"The {self._role}'s transcript gave no token count.")
        work, review = Work(start.commit, []), None
        if self._role == "adversary":
            review = self._clone.read(review_path(start.phase))
        elif intact:
            work = collect(self._clone, place, start.commit, self._secrets)
        worked = work.commit != start.commit or review is not None
        ending = self._blame(ending, worked=worked)
        if self._copier:
            self._copier.update()
        place.budget.running.pop(start.key, None)
        record = TurnEnded(
            role=self._role,
            phase=start.phase,
            round=start.round,
            failure=ending.failure,
            message=printable(excerpt(self._secrets.redact(ending.message), 4000)),
            seconds=round(seconds, 3),
            tokens=cost.tokens,
            usd=cost.usd if ending.usd is None else ending.usd,
            commit=work.commit,
            diff=place.repo.diff(start.commit, work.commit),
            review=None if review is None else self._secrets.redact(review),
            session=session,
            retry_after=ending.retry_after,
            warnings=tuple(printable(self._secrets.redact(text)) for text in (*warnings, *work.remarks)),
            remedy=ending.remedy,
            held_back=work.held_back,
            key=start.key,
        )
        place.journal.add(record)

    @cached_property
    def _meter(self) -> Meter | None:
        if not self._transcripts:
            return None
        return self._agent.meter(self._transcripts)

    def _usage(self) -> Usage:
        return self._meter.read() if self._meter else Usage()

    def _cost(self, start: TurnStarted, usage: Usage) -> Cost:
        return cost_between(start.usage, usage, self._place.settings.prices, self._settings.model)

    def _blame(self, ending: TurnResult, *, worked: bool) -> TurnResult:
        """The ending, put right where it only looks like the agent's failure, or the infrastructure's."""
        if worked and ending.failure == "no-start":
            ending = ending._replace(failure="error")
        self._has_run |= worked or (ending.failure in (None, "error") and not ending.like_no_start)
        if not is_infrastructure(ending.failure):
            try:
                require_room(self._place.agent_folders, ending.message if ending.failure else "")
            except OSError as full:
                return ending._replace(failure="disk", message=str(full))
        if ending.like_no_start and not self._has_run:
            return ending._replace(failure="no-start")
        return ending


def _turn_for(place: Workplace, start: TurnStarted, dirs: SandboxDirs) -> Turn:
    earlier = [t for t in place.journal.all(TurnEnded) if (t.role, t.phase) == (start.role, start.phase)]
    last = next((turn for turn in reversed(earlier) if turn.key.startswith(f"{start.lane}/")), None)
    # After a crash the conversation itself may be at fault, so the next try starts a new one.
    session = None
    if last and start.role == "builder" and last.failure != "error":
        session = last.session
    return Turn(
        role=start.role,
        phase=start.phase,
        round=start.round,
        prompt=start.prompt,
        clone=dirs.work,
        home=dirs.home,
        environ=os.environ,
        session=session,
        number=1 + sum(turn.failure is None for turn in earlier),
        repeat=place.repeat,
        answer_file=review_path(start.phase) if start.role == "adversary" else None,
        read_only=tuple(path for path in place.repo.tree(start.commit) if covered(path, place.protected)),
        withheld=(LEDGER_FOLDER, *plan_files(place.phases), *place.settings.copy),
    )


def _wait_or_give_up(place: Workplace, key: str, who: str, key_remedy: str) -> None:
    """Returns when the turn with this key is to be tried again."""
    journal, limits = place.journal, place.budget.limits
    failed = _failures(journal, key)
    if not failed or not (kind := failed[-1].failure):
        return
    last, rule = failed[-1], POLICY[kind]
    times = sum(attempt.failure == kind for attempt in failed)
    if times > rule.retries:
        detail = f"{who}: {last.message}"
        if kind == "auth":
            detail += f" To mend it: {last.remedy or key_remedy}"
        raise TrialOver(kind, detail)
    if rule.backs_off:
        waits = [wait_before(n, limits.backoff_seconds, last.retry_after) for n in range(1, times + 1)]
        if limits.seconds and journal.clock.elapsed + sum(waits) >= limits.seconds:
            raise TrialOver(kind, f"{last.message}; waiting it out would pass the trial's time limit")
        journal.add(Waiting(waits[-1], f"{kind}: {last.message}", key=key))
        with journal.clock.waiting():
            place.stop.sleep(waits[-1])


def _failures(journal: Journal, key: str) -> list[TurnEnded]:
    """The failed attempts that count. Resuming forgives the infrastructure's, and steering all of them."""
    failed: list[TurnEnded] = []
    for record in list(journal.records):
        if isinstance(record, Resumed | Steered):
            failed = [t for t in failed if isinstance(record, Resumed) and not is_infrastructure(t.failure)]
        elif isinstance(record, TurnEnded) and record.key == key and record.failure != "interrupted":
            failed.append(record)
    return failed
