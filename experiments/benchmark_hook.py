"""Times the hook in a made-up repository of 20,000 files, with a suite that counts as slow.

usage: scripts/benchmark hook [TURNS]

A turn is both of its events, the prompt and the stop, each by the line that `hook install` writes.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.app.hook.clis import SECONDS, command_line

FILES = 20_000
TEST = """\
import unittest, calc
class T(unittest.TestCase):
    def test_add(self):
        open({log!r}, "a").write("x")
        self.assertEqual(calc.add(1, 2), 3)
"""
# Without the sandbox, the test can count its runs in a file outside its checkout.
SETTINGS = "checks: {tests: python -m unittest}\ninstall: []\nsandbox: 'off'\nquick_after: 0\n"


def make(project, log):
    for number in range(FILES):
        file = project / f"data/{number // 1000}/{number // 50}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n")
    (project / "calc.py").write_text("def add(a, b):\n    return a + b\n")
    (project / "test_calc.py").write_text(TEST.format(log=str(log)))
    (project / "harness.yaml").write_text(SETTINGS)
    time.sleep(1)  # git reads the files again that are as new as its index
    git = [
        "git",
        "-C",
        project,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "gc.auto=0",
    ]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run(git + step, check=True)


def processor_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def turn(project, edit=lambda: None):
    """Its seconds on the clock and on the processors, and what the hook said."""
    sent = json.dumps({"session_id": "benchmark", "cwd": str(project)})
    started, used = time.perf_counter(), processor_seconds()
    said = subprocess.check_output(
        command_line("claude", "prompt", SECONDS), shell=True, input=sent, text=True
    )
    edit()
    said += subprocess.check_output(
        command_line("claude", "stop", SECONDS), shell=True, input=sent, text=True
    )
    return time.perf_counter() - started, processor_seconds() - used, said


def show(case, turns):
    clock, processors, said = zip(*turns, strict=True)
    if any(said):
        sys.exit(f"{case}: the hook said {said}")
    clock, processors = statistics.median(clock), statistics.median(processors)
    print(f"{case}: {clock:.3f} s, and {processors:.3f} s of processor time")


def main(turns=15):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        os.environ.pop("CLAUDE_PROJECT_DIR", None)
        project, log = Path(folder, "project"), Path(folder, "log")
        make(project, log)

        def writing(name):
            return lambda: (project / name).write_text(f"{time.time()}\n")

        turn(project, writing("README.md"))  # the first run of the suite is a full one
        runs = len(log.read_text())
        show("A turn with no change", [turn(project) for _ in range(turns)])
        show(
            "A turn that edits the README, in quick mode",
            [turn(project, writing("README.md")) for _ in range(3)],
        )
        print(f"  tests that ran: {len(log.read_text()) - runs}")
        after_the_user = []
        for _ in range(3):
            writing("README.md")()
            after_the_user.append(turn(project))
        show("A turn with no change, after an edit by the user", after_the_user)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
