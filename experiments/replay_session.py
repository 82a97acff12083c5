"""Replays a project's commits as the turns of one session, and prints all that the hook says.

usage: python -m experiments.replay_session REPOSITORY LAST_COMMIT TURNS [REAL_TURN...]

In each turn a scripted agent applies the next commit's patch, and explains itself if it is sent back. The
user then accepts what waits for review, and commits. A REAL_TURN, counted from 1, is played by the Claude
Code in .tools with a scripted model. The project's checks run in the sandbox, as they are detected.
"""

import json
import shlex
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from harness.app.hook.clis import SECONDS, command_line
from harness.system import variables
from tests.real_agents import offline

EXPLANATION = "That is what was asked for."


class Session:
    def __init__(self, project):
        self.project, self.id = project, str(uuid.uuid4())
        self.env = offline.environment(project) | variables.network()

    def run(self, line, sent=""):
        options = {"cwd": self.project, "env": self.env, "text": True}
        return subprocess.check_output(line, shell=True, input=sent, **options)

    def install(self):
        """Claude Code runs with no network, so its hook needs the variables with which all was installed."""
        self.run("echo .claude >> .git/info/exclude; harness hook install claude")
        file = self.project / ".claude/settings.json"
        settings = json.loads(file.read_text())
        for (group,) in settings["hooks"].values():
            (entry,) = group["hooks"]
            assignments = [f"{name}={value}" for name, value in self.env.items()]
            entry["command"] = shlex.join(["env", "-i", *assignments, "sh", "-c", entry["command"]])
        file.write_text(json.dumps(settings))

    def send(self, event, **fields):
        sent = json.dumps({"session_id": self.id, "cwd": str(self.project), **fields})
        return json.loads(self.run(command_line("claude", event, SECONDS), sent) or "{}")

    def turn(self, edit):
        """What the user is told."""
        answers = [self.send("prompt", prompt="Go on.")]
        self.run(edit)
        answers.append(self.send("stop", last_assistant_message="Done."))
        if "decision" in answers[-1]:
            answers.append(self.send("stop", last_assistant_message=EXPLANATION))
        return [line for answer in answers for line in answer.get("systemMessage", "").splitlines()]

    def real_turn(self, edit):
        is_known = any(self.project.parent.glob(f"user-home/.claude/projects/*/{self.id}.jsonl"))
        settings = offline.settings("claude", args=["--resume" if is_known else "--session-id", self.id])
        steps = [{"shell": edit}, {"say": "Done."}, {"say": EXPLANATION}]
        command = ["-P", "-m", "tests.real_agents.hooked", json.dumps(settings)]
        result = offline.run(command, self.project, {"builder": steps})
        if result.status:
            sys.exit(result.stdout + result.stderr)
        events = map(json.loads, result.stdout.splitlines())
        told = [event.get("content", "") for event in events if event["type"] == "system"]
        return [
            line[line.index("harness: ") :]
            for text in told
            for line in text.splitlines()
            if "harness: " in line
        ]


def main(repository, last, turns, *real):
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        subprocess.run(["git", "clone", "-q", repository, project], check=True)
        session = Session(project)
        listing = f"git rev-list --first-parent --reverse -n {int(turns) + 1} {shlex.quote(last)}"
        start, *commits = session.run(listing).split()
        session.run(f"git checkout -q -B replay {start}")
        session.install()
        session.send("start", source="startup")
        spoke = sent_back = 0
        for number, commit in enumerate(commits, 1):
            play = session.real_turn if str(number) in real else session.turn
            started = time.monotonic()
            lines = play(f"git diff --binary HEAD {commit} | git apply --whitespace=nowarn")
            title = session.run(f"git log -1 --format='%h %s' {commit}").strip()
            print(f"{number}. {title} ({time.monotonic() - started:.1f} s)", *lines, sep="\n    ", flush=True)
            spoke += bool(lines)
            sent_back += any("sent the agent back" in line for line in lines)
            if any("harness accept" in line for line in lines):
                session.run("harness accept || true")
            session.run(f"git reset -q {commit}")
        print(f"It spoke in {spoke} of {len(commits)} turns, and sent the agent back in {sent_back}.")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
