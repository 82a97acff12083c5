"""One turn, in a process of its own: send the files and the prompt, and write what comes back."""

import json
import os
import re
import sys
import threading
import time
from pathlib import Path

import msgspec

from harness.agents.base import Action, Event, Finished, Session, Trouble, TroubleKind
from harness.agents.chat import reply
from harness.agents.chat.client import WantsCompletionTokens, complete
from harness.agents.chat.job import MORE_CONTEXT, BadReply, Failed, Job, TooLarge
from harness.agents.chat.transcript import Transcript, reply_tokens
from harness.agents.chat.workspace import Workspace
from harness.agents.events import JsonObject, at, items, text_of, words
from harness.errors import HarnessError
from harness.system.text import count

_SEED_STEP = 10_000  # from one reply to the next; repeats are one apart
_ONE_FILE = (
    "Reply with the whole of {} in one fenced block, and no explanation. "
    "Any other file needs its path on the line above."
)
_FILES = (
    "Reply with each file that you add or change: its path on a line of its own, and then the whole file "
    "in a fenced block. Give no explanation."
)
# How servers end a reply for reasons of their own, such as "abort" or "insufficient_system_resource".
_GAVE_UP = re.compile(r"error|abort|fail|cancel|interrupt|resource|timeout|overload|unavailable|preempt")
_FILTERED = re.compile(r"filter|safety|sensitive|recitation|guardrail|prohibited")
_CUT_OFF = re.compile(r"length|max_\w*tokens|context")
# No usual tokeniser joins two words, or more than three digits.
_AT_LEAST_A_TOKEN = re.compile(r"[A-Za-z]+|\d{1,3}")
_SMALLEST_CONTEXT = 500  # a lower count is not that of a full context


def main() -> None:
    job = msgspec.convert(json.load(sys.stdin), Job)
    transcript = Transcript(Path(job.transcripts))
    _emit(Session(transcript.file.stem))
    threading.Thread(target=_show_life, args=[transcript.file.parent], daemon=True).start()
    try:
        _emit(Finished(_turn(job, transcript)))
    except BadReply as fault:
        transcript.add("bad-reply", str(fault))
        _emit(Trouble("error", str(fault)))
    except TooLarge as fault:
        # After the first reply it is the model's own work that has outgrown the limit.
        kind: TroubleKind = "error" if transcript.replies else "no-start"
        _emit(Trouble(kind, f"The workspace is too large to send: {fault}"))
    except Failed as failure:
        _emit(failure.trouble)
    except (OSError, HarnessError) as error:
        _emit(Trouble("no-start", f"the clone cannot be read or written: {error}"))


def _turn(job: Job, transcript: Transcript) -> str:
    workspace = Workspace(Path.cwd(), job)
    request = _request(job, workspace, transcript)
    _emit(Action(f"sent {count(len(workspace.files), 'file')}, and waits for the reply"))
    response = _ask(job, request, transcript)
    choice = items(response, "choices")[0]
    try:
        _require_whole_prompt(request, response)
        _require_no_fault_of_the_server(choice)
    except Failed as failure:
        transcript.add("server-fault", str(failure))
        raise
    text = _text(choice, request)
    if job.writes_files:
        files = reply.files_in(text, workspace.files, workspace.only_file)
        workspace.write(files)
        return f"Wrote {', '.join(files)}."
    answer = reply.answer_in(text, job.answer_file)
    workspace.write({job.answer_file: answer} if job.answer_file else {})
    return answer


def _request(job: Job, workspace: Workspace, transcript: Transcript) -> JsonObject:
    """What is asked comes last, where a small model heeds it best."""
    parts = [*workspace.shown(), job.prompt.strip()]
    if transcript.last_fault:
        parts.append(f"Your last reply could not be used. {transcript.last_fault}")
    if job.writes_files:
        is_alone = workspace.only_file and len(workspace.files) == 1
        parts.append(_ONE_FILE.format(workspace.only_file) if is_alone else _FILES)
    elif job.answer_file:
        parts.append(f"You cannot run anything. Your reply is saved as {job.answer_file}.")
    system = [{"role": "system", "content": job.system}] if job.system else []
    request = {**job.fields, "messages": [*system, {"role": "user", "content": "\n\n".join(parts)}]}
    if isinstance(seed := request.get("seed"), int):
        # Otherwise a second try would only repeat the first.
        request["seed"] = seed + _SEED_STEP * transcript.replies
    return request


def _ask(job: Job, request: JsonObject, transcript: Transcript) -> JsonObject:
    transcript.add("request", request)
    try:
        response = complete(job.endpoint, os.environ.get(job.key_variable or ""), request)
    except WantsCompletionTokens:
        renamed = dict(request)
        renamed["max_completion_tokens"] = renamed.pop("max_tokens")
        return _ask(job, renamed, transcript)
    transcript.add("response", response)
    return response


def _require_whole_prompt(request: JsonObject, response: JsonObject) -> None:
    """Some servers cut a prompt to their context without a word. Only their count of its tokens shows it."""
    try:
        tokens = reply_tokens(response)
    except (ValueError, msgspec.ValidationError):
        return
    seen = tokens.total - tokens.output
    sent = "\n".join(message["content"] for message in request["messages"])
    is_too_few = _SMALLEST_CONTEXT <= seen < len(_AT_LEAST_A_TOKEN.findall(sent))
    # A small cut leaves a likely count, but one that is the size of a context.
    fills_a_context = seen > 2000 and 1 in (seen.bit_count(), (seen + 1).bit_count())
    if is_too_few or (fills_a_context and len(sent) > 4 * seen):
        counted = f"it counted {seen:,} tokens in {len(sent):,} characters"
        raise Failed.of("no-start", f"The server cut the prompt: {counted}. {MORE_CONTEXT}")


def _require_no_fault_of_the_server(choice: object) -> None:
    ending = words(choice, "finish_reason").lower()
    if _GAVE_UP.search(ending) or at(choice, "error"):
        raise Failed.of("overload", f"the server gave up in the middle of the reply ({ending or 'error'})")
    if _FILTERED.search(ending):
        raise Failed.of("no-start", f"the server withheld the reply ({ending})")


def _text(choice: object, request: JsonObject) -> str:
    if _CUT_OFF.search(words(choice, "finish_reason").lower()):
        where = "the server's limit"
        if limit := request.get("max_tokens"):
            where = f"`max_tokens` ({limit}) or the end of the model's context"
        raise BadReply(f"The reply was cut off at {where}, so nothing was written.")
    return reply.without_reasoning(text_of(at(choice, "message", "content")))


def _show_life(folder: Path) -> None:
    """The watchdog takes a change among the transcripts for work, so a slow reply is no stall."""
    while True:
        os.utime(folder)
        time.sleep(0.2)


def _emit(event: Event) -> None:
    print(type(event).__name__, json.dumps(msgspec.to_builtins(event)), flush=True)
