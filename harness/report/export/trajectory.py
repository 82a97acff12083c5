"""One trial in the Agent Trajectory Interchange Format.

Both roles and the harness's verdicts are steps of one flat list, as Harbor's viewer shows no others.
"""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from harness.agents import registry
from harness.agents.conversation import Conversation, Recalls, Recording, Reply
from harness.agents.events import JsonObject
from harness.agents.usage import Tokens
from harness.config import AgentSettings
from harness.errors import HarnessError
from harness.trial.journal.records import ATTEMPT_MARK, Record, TrialEnded, TurnEnded, TurnStarted, Verified
from harness.trial.journal.summary import TrialSummary
from harness.trial.spec import Approach
from harness.verify.results import PhaseResult

_LOG_LINES = 200
_NOTES = (
    "The metrics of a turn, sub-agents included, stand on its last step. Steps whose source is `system` "
    "are the harness's own verdicts."
)


def token_counts(tokens: Tokens | None) -> tuple[int, int, int] | tuple[None, None, None]:
    """Prompt, cached and completion tokens. Harbor's prompt count includes all that was cached."""
    if tokens is None:
        return None, None, None
    return tokens.total - tokens.output, tokens.cache_read, tokens.output


def trajectory(
    folder: Path, records: Sequence[Record], summary: TrialSummary, approach: Approach, agent: JsonObject
) -> JsonObject:
    steps = list(_steps(folder, records, approach))
    if not isinstance(records[-1], TrialEnded):
        steps.append({"source": "system", "message": "The trial has not finished."})
    for number, step in enumerate(steps, 1):
        step["step_id"] = number
        _name_calls(step)
    prompt, cached, completion = token_counts(summary.tokens())
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": summary.name,
        "agent": agent,
        "notes": _NOTES + (" An agent in this trial is scripted: no model is behind it." * approach.scripted),
        "steps": steps,
        "final_metrics": {
            "total_prompt_tokens": prompt,
            "total_cached_tokens": cached,
            "total_completion_tokens": completion,
            "total_cost_usd": summary.usd(),
            "total_steps": len(steps),
            "extra": {"tokens": summary.tokens()},
        },
    }


def _steps(folder: Path, records: Sequence[Record], approach: Approach) -> Iterator[JsonObject]:
    to_come = Counter(record.key for record in records if isinstance(record, TurnStarted))
    running: dict[str, TurnStarted] = {}
    for record in records:
        if isinstance(record, TurnStarted):
            running[record.key] = record
            to_come[record.key] -= 1
        elif isinstance(record, TurnEnded) and (start := running.pop(record.key, None)):
            settings = None
            if start.role == "adversary":
                settings = approach.adversary
            yield from _turn(folder, start, record, to_come[start.key], settings or approach.builder)
        elif isinstance(record, Verified):
            yield _verdict(record, f"The checks of commit {record.commit[:12]}:", record.results)
        elif isinstance(record, TrialEnded):
            heading = f"The trial ended as {record.outcome}. {record.detail}".strip()
            yield _verdict(record, heading, record.visible, record.hidden)
    yield from (_prompt(start, start.prompt) for start in running.values())


def _prompt(start: TurnStarted, text: str) -> JsonObject:
    place = {"role": start.role, "phase": start.phase, "round": start.round, "lane": start.lane}
    return {"source": "user", "timestamp": start.at, "message": text, "extra": place}


def _turn(
    folder: Path, start: TurnStarted, end: TurnEnded, later: int, agent: AgentSettings
) -> list[JsonObject]:
    log = folder / start.log_path
    began, ended = (datetime.fromisoformat(record.at).timestamp() for record in (start, end))
    transcripts = folder / "transcripts" / start.lane / start.role
    said = _conversation(agent, Recording(_attempt(log, later), transcripts, end.session, began, ended))
    first = _prompt(start, said.prompt or start.prompt)
    replies = said.replies
    if not replies:
        printed = b"".join(deque(_attempt(log, later), _LOG_LINES))
        replies = [Reply(printed.decode(errors="replace").strip() or end.message)]
    steps = [_reply(reply, agent, first["extra"]) for reply in replies]
    prompt, cached, completion = token_counts(end.tokens)
    last = steps[-1]
    last["timestamp"] = end.at
    last["extra"] |= {"commit": end.commit, "diff": end.diff or None, "review": end.review}
    if end.tokens or end.usd is not None:
        counts = {"prompt_tokens": prompt, "cached_tokens": cached, "completion_tokens": completion}
        last["metrics"] = counts | {"cost_usd": end.usd, "extra": {"tokens": end.tokens}}
    if end.failure:
        message = f"The turn failed ({end.failure}): {end.message}"
        steps.append({"source": "system", "timestamp": end.at, "message": message})
    return [first, *steps]


def _conversation(settings: AgentSettings, recording: Recording) -> Conversation:
    """It has no replies for an agent whose output has no known form."""
    try:
        agent = registry.create(settings)
    except HarnessError:  # a plug-in that is no longer installed
        return Conversation()
    if isinstance(agent, Recalls):
        return agent.conversation(recording)
    return Conversation()


def _attempt(log: Path, later: int) -> Iterator[bytes]:
    """A log holds every attempt at a turn. Old runs have no marks, and there the last attempt gets all."""
    if not log.is_file():
        return
    with log.open("rb") as lines:
        to_come = sum(line == ATTEMPT_MARK for line in lines)
        lines.seek(0)
        for line in lines:
            if line == ATTEMPT_MARK:
                to_come -= 1
            elif to_come == later:
                yield line


def _reply(reply: Reply, agent: AgentSettings, place: JsonObject) -> JsonObject:
    return {
        "source": "agent",
        "model_name": None if reply.by_subagent else agent.model,
        "message": reply.text,
        "reasoning_content": reply.reasoning or None,
        "tool_calls": reply.calls,
        "extra": place | {"agent": agent.label, "subagent": reply.by_subagent or None},
    }


def _name_calls(step: JsonObject) -> None:
    """The CLIs' own ids repeat from turn to turn."""
    calls = {f"call-{step['step_id']}-{n}": call for n, call in enumerate(step.pop("tool_calls", ()), 1)}
    if calls:
        step["tool_calls"] = [
            {"tool_call_id": key, "function_name": call.name, "arguments": call.arguments}
            for key, call in calls.items()
        ]
    ended = {key: call.output for key, call in calls.items() if call.output is not None}
    if ended:
        step["observation"] = {"results": [{"source_call_id": key, "content": ended[key]} for key in ended]}


def _verdict(
    record: Record, heading: str, results: Sequence[PhaseResult], hidden: Sequence[PhaseResult] = ()
) -> JsonObject:
    lines = [
        f"- {kind}{result.name}/{gate.id}: {gate.verdict} {gate.reason}".rstrip()
        for kind, group in (("", results), ("hidden ", hidden))
        for result in group
        for gate in result.gates
    ]
    return {"source": "system", "timestamp": record.at, "message": "\n".join([heading, *lines])}
