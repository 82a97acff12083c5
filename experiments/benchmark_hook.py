"""Times the stop hook: with nothing changed against `harness status`, and after a change against the checks.

usage: scripts/benchmark hook PROJECT FILE BY_HAND [RUNS]

PROJECT is a scratch clone whose plans pass. FILE is a source file in it, to which a comment is added for each
run. BY_HAND is a shell line that runs the same checks in PROJECT, in an environment that is ready.
"""

import json
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

from harness.app.hook.clis import SECONDS, command_line

HARNESS = [sys.executable, "-P", "-m", "harness"]


def timed(command, project, stdin=""):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=project, input=stdin, capture_output=True, text=True, check=False)
    return time.perf_counter() - started, done


def measure(project, file, by_hand, runs=5):
    """For each case: the median seconds of the hook, and of what it is compared with."""
    sent = json.dumps({"session_id": uuid.uuid4().hex, "cwd": str(project)})

    def hook(event, expected):
        seconds, done = timed(["sh", "-c", command_line("claude", event, SECONDS)], project, sent)
        if expected not in done.stdout or (event == "stop" and not expected and done.stdout):
            sys.exit(f"the hook answered: {done.stdout or 'nothing'}")
        return seconds

    def changed():
        with file.open("a") as source:
            source.write(f"{'#' if file.suffix == '.py' else '//'} {uuid.uuid4().hex}\n")
        seconds, done = timed(["bash", "-ec", by_hand], project)
        if done.returncode:
            sys.exit(f"the checks fail by hand: {done.stdout}{done.stderr}")
        return hook("stop", " passed"), seconds

    phases = json.loads(timed([*HARNESS, "status", "--json"], project)[1].stdout)["phases"]
    timed([*HARNESS, "hook", "focus", *(phase["name"] for phase in phases)], project)
    before = file.read_bytes()
    try:
        hook("start", "in focus")
        idle = [(hook("stop", ""), timed([*HARNESS, "status"], project)[0]) for _ in range(4 * runs)]
        changed()  # the first one installs, and runs the start's tests
        busy = [changed() for _ in range(runs)]
    finally:
        file.write_bytes(before)
        timed([*HARNESS, "hook", "focus", "--default"], project)
    cases = {"nothing changed, against `harness status`": idle, "one line changed, against the checks": busy}
    return {name: tuple(map(statistics.median, zip(*pairs, strict=True))) for name, pairs in cases.items()}


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    for case, (ours, other) in measure(
        folder, folder / sys.argv[2], sys.argv[3], *map(int, sys.argv[4:])
    ).items():
        print(f"The stop hook, {case}: {ours:.3f} s against {other:.3f} s, {ours / other:.2f}x")
