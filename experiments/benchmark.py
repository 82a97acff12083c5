"""Whole-process times of the harness and other runners on the same checks. scripts/benchmark starts it."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

GATE = "## Definition of Done\n\n- **D1 — it holds.**\n\n## Verify\n\n```bash\n{}\n```\n"
RIVALS = str(Path(__file__).resolve().parent.parent / ".tools/rivals/bin/python")


class Measure(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process
    stdout: bytes


def measure(folder: Path, *argv: str) -> Measure:
    started = time.perf_counter()
    with subprocess.Popen(argv, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        stdout = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(argv)} failed:\n{stdout.decode()[-2000:]}")
    unit = 1024**2 if sys.platform == "darwin" else 1024
    return Measure(time.perf_counter() - started, usage.ru_maxrss / unit, stdout)


def project(folder: Path, plan: str, settings: str = "") -> Path:
    (folder / "plans").mkdir(parents=True)
    (folder / "plans/one.md").write_text(plan)
    (folder / "harness.yaml").write_text(f"sandbox: required\n{settings}")
    subprocess.run(["git", "init", "-q", folder], check=True)
    commit(folder)
    return folder


def commit(folder: Path) -> None:
    git = ["git", "-C", str(folder), "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
    for step in (["add", "-A"], ["commit", "-qm", "Change something", "--allow-empty"]):
        subprocess.run(git + step, check=True)


def race(
    folder: Path, template: str, count: int, front_matter: str = "", rounds: int = 9
) -> dict[str, float]:
    """Each runner's median. They take turns, so that a busy moment hits all alike."""
    checks = [(template.format(n), n) for n in range(count)]
    home = project(
        folder / "project", front_matter + GATE.format("\n".join(f"{c} # D1: {n}" for c, n in checks))
    )
    (folder / "checks.sh").write_text("".join(f"{command}\n" for command, _ in checks))
    (folder / "checks.t").write_text("".join(f"  $ {command}\n  {n}\n" for command, n in checks))
    runners = {
        "harness": ["harness", "-C", str(home), "verify"],
        "bash": ["bash", "checks.sh"],
        "cram": [RIVALS, "-m", "cram", "--shell=bash", "checks.t"],
        "prysk": [RIVALS, "-m", "prysk", "--shell=bash", "checks.t"],
    }
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(1 + rounds):
        shutil.rmtree(home / "machine-docs", ignore_errors=True)  # so that the ledger is written each time
        for name, argv in runners.items():
            times[name].append(measure(folder, *argv).seconds)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def checks(root: Path) -> None:
    print("| Work | harness | bash | cram | prysk | Ratio |\n|---|--:|--:|--:|--:|---|")

    def row(work: str, times: dict[str, float], against: str, base: float) -> None:
        ratio = times["harness"] / base
        cells = " | ".join(f"{seconds:.3f} s" for seconds in times.values())
        print(f"| {work} | {cells} | {ratio:.2f}x {against} |", flush=True)

    python, echo = "python -c 'print({})'", "/bin/echo {}"
    times = race(root / "python", python, 100)
    row("100 checks of `python -c`", times, "bash", times["bash"])
    times = race(root / "parallel", python, 100, "---\nparallel: true\n---\n")
    row("The same, `parallel: true`", times, "bash", times["bash"])
    thousand = race(root / "echo", echo, 1000)
    row("1,000 checks of `/bin/echo`", thousand, "bash", thousand["bash"])
    times = race(root / "one", echo, 1)
    row("One check", times, "prysk", times["prysk"])
    many = race(root / "many", echo, 10_000, rounds=3)
    row("10,000 checks of `/bin/echo`", many, "1,000", thousand["harness"])
    home = project(root / "flood", GATE.format("yes | head -c 1073741824 # D1"))
    flood = measure(home, "harness", "verify")
    print(f"\nA check that prints 1 GB: {flood.seconds:.1f} s, peak {flood.megabytes:.0f} MB")


def trials(root: Path) -> None:
    settings = "variants: {one: {builder: {agent: command, run: echo 42 > answer, scripted: true}}}\n"
    home = project(root / "trials", GATE.format("cat answer # D1: 42"), settings)
    print("| Trials | Time | Each | Peak memory | `harness report` |\n|--:|--:|--:|--:|--:|")
    each = []
    for count in (100, 1000):
        run = measure(home, "sh", "-c", f"exec harness bench --json --jobs 2 --repeats {count} 2>/dev/null")
        result = json.loads(run.stdout)
        if [trial["outcome"] for trial in result["variants"][0]["trials"]] != ["complete"] * count:
            sys.exit("not every trial was complete")
        report = measure(home, "harness", "report", result["run"])
        each.append(run.seconds / count)
        cells = f"{run.seconds:.1f} s | {each[-1] * 1000:.0f} ms | {run.megabytes:.0f} MB"
        print(f"| {count:,} | {cells} | {report.seconds:.2f} s |", flush=True)
    print(f"\nEach of 1,000 costs {each[1] / each[0]:.2f}x as much as each of 100")
    if browser := shutil.which("chromium"):
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--log-level=3",
            "--dump-dom",
        ]
        flags += [f"--user-data-dir={root}/browser", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        page = measure(home, browser, *flags, Path(result["run"], "report.html").as_uri())
        if b"one-1000" not in page.stdout:
            sys.exit("the page does not show the last trial")
        print(f"Chromium starts and opens the report in {page.seconds:.1f} s")


if __name__ == "__main__":
    from benchmark_projects import projects, rounds

    kinds: dict[str, Callable[..., None]] = {"checks": checks, "trials": trials, "rounds": rounds}
    kind, *folders = sys.argv[1:] or ["checks"]
    if not (work := {"projects": projects}.get(kind) if folders else kinds.get(kind)):
        sys.exit(
            "usage: scripts/benchmark [checks | trials | rounds | projects FOLDER... | suites | hook ...]"
        )
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        work(Path(temporary), *folders)
