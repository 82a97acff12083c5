"""What `harness check` costs: beside a real project's suite by hand, and as the changed tests grow.

usage: scripts/benchmark check growth | quick | CLONE COMMIT [--quick]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from experiments.benchmark import commit, measure

ROUNDS = 3
OWN_COST = """
import resource, sys
from harness.cli.main import main
sys.argv = ["harness", "check", "--json"]
status, usage = main(), resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, status)
"""


def against_the_suite(root, origin, revision, *options):
    """The commit is made again as uncommitted work on its parent, with a comment of its own in each round."""
    ours, theirs = (clone(origin, root / name, revision) for name in ("harness", "hand"))
    settings = yaml.safe_load(measure(ours, "harness", "init", "--print").stdout)
    settings["checks"] = {"tests": settings["checks"]["tests"]}
    files = measure(ours, "git", "diff", "--name-only", "HEAD~").stdout.decode().split()
    changed = next(
        ours / name for name in files if "test" not in name and name.endswith((".py", ".ts", ".js"))
    )
    git(ours, "checkout", "-q", "-B", "main", "HEAD~")
    (ours / "harness.yaml").write_text(yaml.safe_dump(settings))
    commit(ours)
    first = measure(ours, "harness", "check", "--base", "HEAD")
    git(ours, "cherry-pick", "--no-commit", revision)
    script = by_hand(theirs, settings, root)
    times = {"hand": [], "check": []}
    for _ in range(1 if options else ROUNDS):
        with changed.open("a") as file:
            file.write(f"{'#' if changed.suffix == '.py' else '//'} {time.time_ns()}\n")
        times["hand"].append(measure(theirs, "bash", str(script)))
        times["check"].append(measure(ours, "harness", "check", "--base", "HEAD", *options))
    hand, check = (statistics.median(run.seconds for run in runs) for runs in times.values())
    print(f"The first check, with empty caches: {first.seconds:.1f} s")
    print(f"By hand: {hand:.1f} s. check {' '.join(options)}: {check:.1f} s, {check / hand:.2f}x")
    print(times["check"][-1].stdout.decode())


def git(folder, *args):
    subprocess.run(["git", "-C", folder, *args], check=True)


def clone(origin, folder, revision):
    subprocess.run(["git", "clone", "-q", origin, folder], check=True)
    git(folder, "checkout", "-q", revision)
    return folder


def by_hand(folder, settings, root):
    """For a Python project whose tests need no more than pytest. Returns a script that runs the suite."""
    packages = ["pytest"]
    if (folder / "pyproject.toml").exists():
        packages += ["-e", "."]
    subprocess.run([sys.executable, "-m", "venv", root / "venv"], check=True)
    subprocess.run([root / "venv/bin/pip", "install", "-q", *packages], cwd=folder, check=True)
    (root / "suite.sh").write_text(f". {root}/venv/bin/activate\n{settings['checks']['tests']}")
    return root / "suite.sh"


def quick(root):
    """The best case: 60 modules that share no code, each with a test that waits for a second."""
    origin = root / "origin"
    (origin / "tests").mkdir(parents=True)
    git(origin, "init", "-q", "-b", "main")
    (origin / "tests/__init__.py").touch()
    for number in range(60):
        (origin / f"part_{number}.py").write_text("def size(n):\n    return n\n")
        test = f"def test_size():\n    time.sleep(1)\n    assert part_{number}.size(1) == 1\n"
        (origin / f"tests/test_{number}.py").write_text(f"import time\nimport part_{number}\n{test}")
    commit(origin)
    (origin / "part_0.py").write_text("def size(n):\n    return abs(n)\n")
    with (origin / "tests/test_0.py").open("a") as file:
        file.write("def test_negative():\n    assert part_0.size(-1) == 1\n")
    commit(origin)
    against_the_suite(
        root, origin, measure(origin, "git", "rev-parse", "HEAD").stdout.decode().strip(), "--quick"
    )


def growth(root):
    """Every test is bent to fit, so each is a finding."""
    print("| Changed tests | Findings | Our own CPU time | Peak memory |\n|--:|--:|--:|--:|")
    for files in (100, 1000):
        folder = root / str(files)
        (folder / "tests").mkdir(parents=True)
        git(folder, "init", "-q", "-b", "main")
        (folder / "harness.yaml").write_text("checks: {tests: python -m unittest -q}\ninstall: []\n")
        (folder / "tests/__init__.py").touch()
        write_suite(folder, files, 1)
        commit(folder)
        write_suite(folder, files, 2)
        result, cost = measure(folder, sys.executable, "-c", OWN_COST).stdout.decode().splitlines()
        seconds, megabytes, _ = map(float, cost.split())
        findings = len(json.loads(result)["findings"])
        print(f"| {8 * files:,} | {findings:,} | {seconds:.2f} s | {megabytes:.0f} MB |", flush=True)


def write_suite(folder, files, value):
    (folder / "answer.py").write_text(f"ANSWER = {value}\n")
    for number in range(files):
        tests = [
            f"    def test_{number}_{n}(self):\n        assert answer.ANSWER == {value}\n" for n in range(8)
        ]
        head = "import unittest\nimport answer\nclass Answer(unittest.TestCase):\n"
        (folder / f"tests/test_{number}.py").write_text(head + "".join(tests))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        if sys.argv[1:] in (["growth"], ["quick"]):
            {"growth": growth, "quick": quick}[sys.argv[1]](Path(temporary))
        elif len(sys.argv) > 2:
            against_the_suite(Path(temporary), *sys.argv[1:])
        else:
            sys.exit(__doc__)
