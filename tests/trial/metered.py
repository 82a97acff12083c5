"""A plug-in agent for tests: a bash line that prints events and writes a transcript.

`use N` records N tokens of each kind, and `trouble KIND` reports a failure.
"""

import os

from harness.agents.base import Action, Finished, Launch, Trouble
from harness.agents.command import Command
from harness.agents.usage import Tokens, Usage

PRELUDE = """use() { echo $1 >> ~/usage.jsonl; }
trouble() { echo "!$1"; }
tries() { echo >> ~/tries; wc -l < ~/tries; }
"""


class Metered(Command):
    key_remedy = "set METERED_KEY"

    def launch(self, turn):
        return Launch(["bash", "-c", PRELUDE + self.settings.run], turn.prompt)

    def stream(self, turn):
        return self

    def feed(self, line):
        if line == "!done":
            return [Finished("done")]
        return [Trouble(line[1:], "the server said no")] if line.startswith("!") else [Action(line)]

    def close(self, status):
        return [] if status else [Finished()]

    def transcripts(self, home):
        return home / "usage.jsonl"

    def meter(self, path):
        self.path = path
        return self

    def read(self):
        total = sum(map(int, self.path.read_text().split())) if self.path.exists() else 0
        return Usage({"small": Tokens(total, total, total, total)})


def install(folder):
    """The environment in which the harness finds this agent by its entry point."""
    info = folder / "metered-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: metered\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[harness.agents]\nmetered = tests.trial.metered:Metered\n")
    return {"PYTHONPATH": os.pathsep.join([str(folder), __file__.rsplit("/tests/", 1)[0]])}


def metered(line):
    return {"agent": "metered", "run": line, "scripted": True}
