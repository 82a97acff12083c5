"""What the environment costs: `verify` beside the same checks by hand, and the rounds of a long trial."""

import json
import os
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

from benchmark import GATE, commit, measure, project

from harness.environment.programs_folder import provide
from harness.project.project import Project
from harness.system.sandbox import Sandbox, SandboxDirs

_RUNS = 3
_COMMENTS = {".py": "#", ".ts": "//", ".js": "//"}


def projects(root: Path, *folders: str) -> None:
    """Each folder is a clone with a harness.yaml and plans that pass. It is only read."""
    print("| Project | By hand | `verify` | `--worktree` | `--jobs 1` | First `verify` |")
    print("|---|--:|--:|--:|--:|--:|")
    for folder in map(Path, folders):
        first, times = _race(folder.resolve(), root / folder.name)
        hand, *ours = (statistics.median(seconds[1:]) for seconds in times.values())
        cells = " | ".join(f"{seconds:.2f} s, {seconds / hand:.2f}x" for seconds in ours)
        print(f"| {folder.name} | {hand:.2f} s | {cells} | {first:.1f} s |", flush=True)


def _race(origin: Path, root: Path) -> tuple[float, dict[str, list[float]]]:
    """Every run follows a change of its own, so none finds its `setup` kept."""
    ours, theirs = (_clone(origin, root / name) for name in ("harness", "hand"))
    first = measure(ours, "harness", "verify").seconds
    script, changed = _by_hand(theirs, root), _source_file(ours)
    runners = {
        "hand": (theirs, ["bash", str(script)]),
        "commit": (ours, ["harness", "verify"]),
        "worktree": (ours, ["harness", "verify", "--worktree"]),
        "one job": (ours, ["harness", "verify", "--jobs", "1"]),
    }
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(1 + _RUNS):
        for name, (folder, argv) in runners.items():
            with (folder / changed).open("a") as file:
                file.write(f"{_COMMENTS[changed.suffix]} {time.time_ns()}\n")
            if name != "worktree":
                commit(folder)
            times[name].append(measure(folder, *argv).seconds)
    return first, times


def _clone(origin: Path, folder: Path) -> Path:
    subprocess.run(["git", "clone", "-q", origin, folder], check=True)
    (folder / "harness.yaml").write_bytes((origin / "harness.yaml").read_bytes())
    commit(folder)
    return folder


def _by_hand(folder: Path, root: Path) -> Path:
    """Make the environment ready in the clone itself. Returns a script that runs the checks there."""
    found = Project.find(folder)
    provide(SandboxDirs(root, Sandbox.choose("off", [], [])))
    lines = [*found.settings.install, *found.settings.setup, f"export -p > {root}/variables"]
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{root / 'bin'}"}
    subprocess.run(
        ["bash", "-ec", "\n".join(lines)], cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True
    )
    checks = [check.command for phase in found.phases() for check in phase.checks]
    (root / "checks.sh").write_text("\n".join([f". {root}/variables", "set -e", *checks]))
    return root / "checks.sh"


def _source_file(folder: Path) -> Path:
    """The largest that is no test."""
    files = map(Path, measure(folder, "git", "ls-files").stdout.decode().splitlines())
    sources = (file for file in files if file.suffix in _COMMENTS and "test" not in str(file))
    return max(sources, key=lambda file: (folder / file).stat().st_size)


def rounds(root: Path) -> None:
    """A scripted Builder in a project with 5,000 installed files."""
    print("| Trial | Early round | Late round | Ratio | Each earlier phase adds |\n|---|--:|--:|--:|--:|")
    for title, phases, tries in (("1 phase of 40 rounds", 1, 40), ("8 phases of 6 rounds", 8, 6)):
        seconds = _round_times(root / str(phases), phases, tries)
        early, late = (1000 * statistics.median(some) for some in (seconds[1:6], seconds[-5:]))
        added = f"{(late - early) / (phases - 1):.0f} ms" if phases > 1 else ""
        print(f"| {title} | {early:.0f} ms | {late:.0f} ms | {late / early:.2f}x | {added} |", flush=True)


def _round_times(folder: Path, phases: int, tries: int) -> list[float]:
    """From the start of each turn to that of the next."""
    builder = {"agent": "command", "run": "echo x >> $HARNESS_PHASE.txt", "scripted": True}
    settings = {
        "install": ["mkdir deps; cd deps; seq 5000 | xargs touch"],
        "setup": ["git rev-parse HEAD > built"],
        "limits": {"rounds": tries},
        "variants": {"one": {"builder": builder}},
    }
    project(folder, "", "".join(f"{name}: {json.dumps(value)}\n" for name, value in settings.items()))
    (folder / "plans/one.md").unlink()
    for name in range(phases):
        (folder / f"plans/p{name}.md").write_text(GATE.format(f"grep -c x p{name}.txt # D1: {tries}"))
    commit(folder)
    result = json.loads(measure(folder, "sh", "-c", "exec harness run --json 2>/dev/null").stdout)
    if result["rounds"] != phases * tries:
        sys.exit(f"the trial took {result['rounds']} rounds")
    records = [json.loads(line) for line in Path(result["run"], "journal.jsonl").read_text().splitlines()]
    starts = [record["elapsed"] for record in records if record["type"] == "turn-started"]
    return [end - start for start, end in pairwise(starts)]
