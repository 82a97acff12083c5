"""One turn, in a process of its own: send the files and the prompt, and write what comes back."""

import json
import os
import sys
import threading
import time
from pathlib import Path

import msgspec

from harness.agents.base import Action, Event, Finished, Session, Trouble, TroubleKind
from harness.agents.chat import reply
from harness.agents.chat.client import complete
from harness.agents.chat.job import BadReply, Failed, Job, TooLarge
from harness.agents.chat.transcript import Transcript
from harness.agents.chat.workspace import Workspace
from harness.agents.events import JsonObject, at, items, text_of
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
    transcript.add("request", request)
    _emit(Action(f"sent {count(len(workspace.files), 'file')}, and waits for the reply"))
    response = complete(job.endpoint, os.environ.get(job.key_variable or ""), request)
    transcript.add("response", response)
    text = _text(items(response, "choices")[0], request)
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
        request["seed"] = (
            seed + _SEED_STEP * transcript.replies
        )  # or a second try would only repeat the first
    return request


def _text(choice: object, request: JsonObject) -> str:
    ending = at(choice, "finish_reason")
    if ending == "length":
        limit = request.get("max_tokens")
        where = f"`max_tokens` ({limit}) or the end of the model's context" if limit else "the server's limit"
        raise BadReply(f"The reply was cut off at {where}, so nothing was written.")
    if ending == "error":
        raise Failed.of("overload", "the server failed in the middle of the reply")
    return reply.without_reasoning(text_of(at(choice, "message", "content")))


def _show_life(folder: Path) -> None:
    """The watchdog takes a change among the transcripts for work, so a slow reply is no stall."""
    while True:
        os.utime(folder)
        time.sleep(0.2)


def _emit(event: Event) -> None:
    print(type(event).__name__, json.dumps(msgspec.to_builtins(event)), flush=True)
