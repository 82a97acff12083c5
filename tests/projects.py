"""Real projects in real git repositories, and the real command run on them."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

ROOT = Path(__file__).parent.parent
# Where scripts/install-toolchains puts its programs. That is outside the project, which checks cannot see.
TOOLCHAINS = Path(os.environ.get("HARNESS_TOOLCHAINS") or Path.home() / ".cache/gate-harness-toolchains")
HARNESS = [sys.executable, "-m", "harness"]


def plan(checks, gates=None):
    """A plan with these lines under Verify, and a gate for each tag in them."""
    gates = gates or dict.fromkeys(re.findall(r"# (D\d+)", checks)) or ["D1"]
    listed = "".join(f"- **{gate} — a gate.** It holds.\n" for gate in gates)
    return f"## Definition of Done\n\n{listed}\n## Verify\n\n```bash\n{checks.strip()}\n```\n"


def agent(line, **more):
    return {"agent": "command", "run": line, "scripted": True, **more}


def git(folder, *args):
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "protocol.file.allow=always",
    ]
    return subprocess.run(
        ["git", "-C", folder, *identity, *args], check=True, capture_output=True, text=True
    ).stdout


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def unique_sleep():
    """A command that no other test runs, so that its processes can be counted."""
    return f"sleep 600.{int.from_bytes(os.urandom(4))}"


def running(command):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cmdline() == command.split():
                found.append(process)
    return found


class Result:
    def __init__(self, status, stdout, stderr):
        self.status, self.stdout, self.stderr = status, stdout, stderr
        assert "Traceback (most recent call last)" not in stderr, stderr

    def __getitem__(self, key):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)[key]

    @property
    def gates(self):
        return {gate["id"]: gate["verdict"] for phase in self["phases"] for gate in phase["gates"]}

    @property
    def folder(self):
        return Path(self["run"])

    def records(self, kind, **fields):
        records = map(json.loads, (self.folder / "journal.jsonl").read_text().splitlines())
        return [r for r in records if r["type"] == kind and fields.items() <= r.items()]

    def prompts(self, role):
        return [record["prompt"] for record in self.records("turn-started", role=role)]

    def read(self, path):
        return git(self.folder / "repo", "show", f"HEAD:{path}")

    @property
    def files(self):
        return git(self.folder / "repo", "ls-tree", "-r", "--name-only", "HEAD").splitlines()

    @property
    def says_done(self):
        ledger = (self.folder / "repo/machine-docs").glob("STATUS-*.md")
        marked = any("## DONE" in file.read_text().splitlines() for file in ledger)
        assert marked == (self.folder / "SEQUENCE-COMPLETE").exists() == (self["outcome"] == "complete")
        return marked


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        return git(self.root, *args)

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def read(self, name):
        return (self.root / name).read_text()

    def commit(self, files=None, **settings):
        if settings:
            self.write({"harness.yaml": yaml.safe_dump(settings, sort_keys=False)})
        self.write(files or {}).git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A change")
        return self

    def start(self, *args, env=None):
        pipe = subprocess.PIPE
        command = [*HARNESS, "-C", self.root, *args]
        return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=os.environ | (env or {}))

    def __call__(self, *args, env=None):
        return finish(self.start(*args, env=env))

    def verify(self, *args, **options):
        return self("verify", "--json", *args, **options)

    def trial(self, builder, *args, adversary=None, variant=None, env=None, **settings):
        """Commit settings with one variant of `command` agents, and run it."""
        roles = {"builder": builder, "adversary": adversary}
        roles = {role: agent(a) if isinstance(a, str) else a for role, a in roles.items() if a}
        self.commit(variants={"v": roles | (variant or {})}, **settings)
        return self("run", "--json", *args, env=env)


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=240)
    finally:
        process.kill()
    return Result(process.returncode, stdout, stderr)
