"""One role in one lane: its clone, its home, and its turns with their retries."""

import time
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from harness.agents import registry
from harness.agents.base import Launch, Meter, Turn
from harness.agents.usage import Usage
from harness.config import AgentSettings
from harness.ledger.names import review_path
from harness.system import processes, variables
from harness.system.files import clear_way, require_room
from harness.system.git.plumbing import identity
from harness.system.text import excerpt, printable
from harness.system.threads import Stopped
from harness.trial.context import Activity, Context
from harness.trial.journal.policy import TrialOver, is_infrastructure
from harness.trial.journal.records import ATTEMPT_MARK, Heartbeat, Resumed, Role, TurnEnded, TurnStarted
from harness.trial.turn.agent_workspace import AgentWorkspace
from harness.trial.turn.budget import Cost, cost_between
from harness.trial.turn.clone import Work
from harness.trial.turn.collect import collect
from harness.trial.turn.retries import wait_or_give_up
from harness.trial.turn.transcripts import TranscriptCopier
from harness.trial.turn.turns import turn_for
from harness.trial.turn.watchdog import TurnResult, Watchdog

_HEARTBEAT_SECONDS = 5


class AgentRunner:
    def __init__(self, context: Context, lane: str, role: Role, settings: AgentSettings) -> None:
        self._context, self._lane, self._role, self._settings = context, lane, role, settings
        script = str(context.spec.scripts / settings.script) if settings.script else None
        self._agent = registry.create(replace(settings, script=script))
        self._workspace = AgentWorkspace(context, lane, role, getattr(self._agent, "needs_environment", True))
        self._dirs, self._clone = self._workspace.dirs, self._workspace.clone
        self._transcripts = self._agent.transcripts(self._dirs.home)
        self._passed = (*context.problem.settings.env, *settings.env)
        self._secrets = context.environment.secrets(settings.env)
        self._copier = None
        if self._transcripts:
            copies = context.folder / "transcripts" / lane / role
            self._copier = TranscriptCopier(self._transcripts, copies, self._secrets)
            context.conversations.update([self._transcripts] if role == "builder" else [])
        self._has_run = False  # in this process, so its program is known to be there
        self.latest: str | None = None  # the commit of the last attempt, finished or not

    def turn(self, key: str, phase: str, number: int, prompt: str, commit: str) -> TurnEnded:
        """A turn that ended normally, after any retries that the policy allows."""
        journal, who = self._context.journal, f"{self._role} ({self._settings.label})"
        started = journal.all(TurnStarted, key)
        if len(started) > len(journal.all(TurnEnded, key)):
            self._recover(started[-1])
        while True:
            if attempts := journal.all(TurnEnded, key):
                self.latest = attempts[-1].commit
                if attempts[-1].failure is None:
                    return attempts[-1]
                wait_or_give_up(self._context, key, who, self._agent.key_remedy)
            self._context.stop.check()
            if reason := self._context.budget.exceeded():
                raise TrialOver("budget", reason)
            self._attempt(key, phase, number, prompt, attempts[-1].commit if attempts else commit)

    def _attempt(self, key: str, phase: str, number: int, prompt: str, commit: str) -> None:
        context, mark = self._context, processes.new_mark()
        with self._workspace.open(phase, commit) as (env, warnings):
            if self._role == "adversary":  # `setup` has run the Builder's code, which may have left a review
                clear_way(self._dirs.work, review_path(phase))
            usage = self._usage()
            start = TurnStarted(self._role, phase, number, prompt, commit, self._lane, mark, usage, key=key)
            turn = turn_for(context, start, self._dirs)
            launch = self._agent.launch(turn)
            start, began = context.journal.add(start), time.monotonic()
            ending, session = self._watch(start, turn, launch, env)
            seconds = time.monotonic() - began
        self._conclude(start, ending, seconds, session, warnings)
        if ending.failure == "interrupted":
            raise Stopped

    def _watch(
        self, start: TurnStarted, turn: Turn, launch: Launch, env: dict[str, str]
    ) -> tuple[TurnResult, str | None]:
        """Run the agent's process. Returns how it ended, and its conversation."""
        context, role = self._context, self._role
        env = env | variables.network() | identity(role.title()) | variables.picked(self._passed) | launch.env
        env |= {"HARNESS_ROLE": role, "HARNESS_PHASE": turn.phase, "HARNESS_ROUND": str(turn.round)}
        readable = [*launch.expose, *map(Path, self._settings.expose)]
        argv = self._dirs.command(launch.argv, network=True, readable=readable)
        (file := context.folder / start.log_path).parent.mkdir(exist_ok=True)
        with file.open("ab") as log:
            log.write(ATTEMPT_MARK)
            watchdog = Watchdog(
                self._dirs,
                self._agent.stream(turn),
                context.approach.limits,
                self._transcripts,
                self._secrets,
                log,
                context.stop,
                on_action=lambda text: context.notify(Activity(role, turn.phase, text)),
                over_budget=lambda: self._tick(start),
                session=turn.session,
            )
            return watchdog.run(argv, env | {processes.MARKER: start.mark}, launch.stdin), watchdog.session

    def _tick(self, start: TurnStarted) -> str | None:
        journal, budget = self._context.journal, self._context.budget
        cost = budget.running[start.key] = self._cost(start, self._usage())
        self._context.notify(Activity(self._role, start.phase, tokens=cost.tokens, usd=cost.usd))
        if journal.clock.elapsed - journal.records[-1].elapsed >= _HEARTBEAT_SECONDS:
            journal.add(Heartbeat())
        return budget.exceeded()

    def _recover(self, start: TurnStarted) -> None:
        """Close a turn that a crash left open, keeping its work, its time and its tokens."""
        processes.sweep(start.mark)
        records = self._context.journal.records
        resumed = next(r for r in records[records.index(start) :] if isinstance(r, Resumed))
        seconds = max(0.0, records[records.index(resumed) - 1].elapsed - start.elapsed)
        self._conclude(
            start, TurnResult("interrupted", "the harness was killed during this turn"), seconds, None, []
        )

    def _conclude(
        self, start: TurnStarted, ending: TurnResult, seconds: float, session: str | None, warnings: list[str]
    ) -> None:
        context = self._context
        # The cache may have been cleared since the turn was cut off.
        intact = any(self._dirs.work.iterdir()) or ending.failure != "interrupted"
        usage = self._usage() if intact else Usage()
        cost = self._cost(start, usage)
        if cost.tokens and not cost.tokens.total and ending.failure is None:
            cost = Cost()  # no model answers for nothing, so its transcript was not found
        if self._transcripts and (cost.tokens is None or ending.failure):
            unexplained = [] if cost.tokens else [f"The {self._role}'s transcript gave no token count."]
            warnings = [*warnings, *(usage.warnings or unexplained)]
        work, review = Work(start.commit, []), None
        if self._role == "adversary":
            review = self._clone.read(review_path(start.phase))
        elif intact:
            work = collect(self._clone, context.problem, start.commit, self._secrets)
        worked = work.commit != start.commit or review is not None
        ending = self._blame(ending, worked=worked)
        if self._copier:
            self._copier.update()
        context.budget.running.pop(start.key, None)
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
            diff=context.repo.diff(start.commit, work.commit),
            review=None if review is None else self._secrets.redact(review),
            session=session,
            retry_after=ending.retry_after,
            warnings=tuple(printable(self._secrets.redact(text)) for text in (*warnings, *work.remarks)),
            remedy=ending.remedy,
            key=start.key,
        )
        context.journal.add(record)

    @cached_property
    def _meter(self) -> Meter | None:
        return self._agent.meter(self._transcripts) if self._transcripts else None

    def _usage(self) -> Usage:
        return self._meter.read() if self._meter else Usage()

    def _cost(self, start: TurnStarted, usage: Usage) -> Cost:
        return cost_between(start.usage, usage, self._context.problem.settings.prices, self._settings.model)

    def _blame(self, ending: TurnResult, *, worked: bool) -> TurnResult:
        """The ending, put right where it only looks like the agent's failure, or the infrastructure's."""
        if worked and ending.failure == "no-start":
            ending = ending._replace(failure="error")
        self._has_run |= worked or (ending.failure in (None, "error") and not ending.like_no_start)
        if not is_infrastructure(ending.failure):
            try:
                require_room(self._context.agent_folders, ending.message if ending.failure else "")
            except OSError as full:
                return ending._replace(failure="disk", message=str(full))
        if ending.like_no_start and not self._has_run:
            return ending._replace(failure="no-start")
        return ending
