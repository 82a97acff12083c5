"""Time `harness challenge` and `mutmut run` on the committed calculator, with the same test suite.

usage: scripts/benchmark challenge [ROUNDS]

Each tool starts from a new copy, mutates the package calc/, uses every core, and is timed from the start
of its command to its end. The tools take turns. mutmut is installed into .tools/mutmut.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.system.threads import cores

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".tools/mutmut"
PINS = ["mutmut==3.10.0", "pytest==9.2.0"]
# Both tools run the suite with this Python. Bytecode is on, as it is for most users.
ENV = os.environ | {"PATH": f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": ""}
MUTMUT_SETTINGS = "[mutmut]\nsource_paths=calc\ndo_not_mutate=calc/test_*.py\nalso_copy=calc.py\n"
# By default mutmut waits at least 15 s for each mutant that loops. This is nearer to our limit.
SHORT_TIMEOUTS = "timeout_multiplier=5\ntimeout_constant=0.2\n"
PLAN = "# Suite\n\n## Definition of Done\n\n- D1: the tests pass\n\n## Verify\n\n```bash\n{}  # D1\n```\n"


class Run(NamedTuple):
    seconds: float
    mutants: int
    survivors: int
    timeouts: int


def timed(folder: Path, *argv: str | Path) -> tuple[float, bytes]:
    started = time.monotonic()
    done = subprocess.run(argv, cwd=folder, env=ENV, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{argv} failed:\n{(done.stdout[-2000:] + done.stderr[-2000:]).decode(errors='replace')}")
    return time.monotonic() - started, done.stdout


def mutmut(settings: str, folder: Path) -> Run:
    (folder / "setup.cfg").write_text(MUTMUT_SETTINGS + settings)
    seconds, _ = timed(folder, "mutmut", "run", "--max-children", str(cores()))
    timed(folder, "mutmut", "export-cicd-stats")
    found = json.loads((folder / "mutants/mutmut-cicd-stats.json").read_text())
    return Run(seconds, found["total"], found["survived"], found["timeout"])


def harness(suite: str, folder: Path) -> Run:
    (folder / "plans").mkdir()
    (folder / "plans/suite.md").write_text(PLAN.format(suite))
    seconds, output = timed(folder, sys.executable, "-m", "harness", "challenge", "--only", "calc", "--json")
    found = json.loads(output)
    limited = sum(result["limit"] is not None for result in found["results"])
    return Run(seconds, found["mutants"], len(found["survivors"]), limited)


def on_a_copy(tool: Callable[[Path], Run]) -> Run:
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", "HEAD:workspace"])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return tool(Path(folder))


def main(rounds: int) -> None:
    if not (VENV / "bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    subprocess.run([VENV / "bin/python", "-m", "pip", "install", "-qq", *PINS], check=True)
    tools: dict[str, Callable[[Path], Run]] = {
        "mutmut run": partial(mutmut, ""),
        "mutmut run, short time-outs": partial(mutmut, SHORT_TIMEOUTS),
    }
    for suite in ("python -m unittest -q", "python -m pytest -qx"):
        tools[f"harness, {suite}"] = partial(harness, suite)
    print(f"{cores()} cores, load average {os.getloadavg()[0]:.2f}, {rounds} rounds", flush=True)
    runs: dict[str, list[Run]] = {name: [] for name in tools}
    for _ in range(rounds):
        for name, tool in tools.items():
            runs[name].append(on_a_copy(tool))
            print(name, runs[name][-1], f"load {os.getloadavg()[0]:.1f}", file=sys.stderr, flush=True)
    print("| Command | Mutants | Survivors | Time-outs | Seconds | ms a mutant (range) |")
    print("|---|---:|---:|---:|---:|---:|")
    for name, found in runs.items():
        each = [1000 * run.seconds / run.mutants for run in found]
        last, seconds = found[-1], statistics.median(run.seconds for run in found)
        print(
            f"| {name} | {last.mutants} | {last.survivors} | {last.timeouts} | {seconds:.1f} "
            f"| {statistics.median(each):.0f} ({min(each):.0f}–{max(each):.0f}) |"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
