"""Plays turns of one conversation through an adapter alone, and prints their events and tokens.

The argument is a JSON list of {"settings", and perhaps "role", "prompt" and "kill_at"}. The CLI is
killed once the file `kill_at` exists and the meter has moved.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import msgspec

from harness.agents import registry
from harness.agents.base import ReadsStderr, Session, Turn
from harness.config import AgentSettings

GIT_IDENTITY = {
    f"GIT_{who}_{what}": "test@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def kill_at(file, process, meter):
    while not (file.exists() and meter.read().models):
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)


def play(order, session):
    agent = registry.create(msgspec.convert(order["settings"], AgentSettings))
    clone, home = Path.cwd(), Path.cwd().parent / "agent-home"
    home.mkdir(exist_ok=True)
    prompt = order.get("prompt", "Do the work.")
    turn = Turn(order.get("role", "builder"), "one", 1, prompt, clone, home, os.environ, session)
    launch, stream = agent.launch(turn), agent.stream(turn)
    process = subprocess.Popen(
        launch.argv,
        env={"PATH": os.environ["PATH"], "HOME": str(home), **GIT_IDENTITY, **launch.env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    if "kill_at" in order:
        arguments = (clone / order["kill_at"], process, agent.meter(agent.transcripts(home)))
        threading.Thread(target=kill_at, args=arguments, daemon=True).start()
    lines, errors = (text.splitlines() for text in process.communicate(launch.stdin))
    for line in errors if isinstance(stream, ReadsStderr) else ():
        stream.feed_stderr(line)
    print(*lines, *errors, sep="\n", file=sys.stderr)
    events = [event for line in lines for event in stream.feed(line)]
    if process.returncode >= 0:
        events += stream.close(process.returncode)
    return events, agent.meter(agent.transcripts(home)).read()


def main():
    session, played = None, []
    for order in json.loads(sys.argv[1]):
        events, usage = play(order, session)
        session = next((event.id for event in events if isinstance(event, Session)), None)
        named = [{"event": type(event).__name__, **msgspec.to_builtins(event)} for event in events]
        played.append({"events": named, "tokens": usage.tokens, "warnings": usage.warnings})
    sys.stdout.buffer.write(msgspec.json.encode(played))


if __name__ == "__main__":
    main()
