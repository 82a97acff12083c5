"""Measures false alarms: each real commit that touches tests is judged as if a Builder had made it.

usage: python scripts/replay_commits.py CLONE...

The clones are of python-humanize/humanize, hukkin/tomli and tkem/cachetools, in folders of those names.
They are only read. Their tests run, in the sandbox where there is one, with packages from PyPI.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.change.base import Base
from harness.config import Settings
from harness.environment.environment import Environment
from harness.plans.reader import read_plan
from harness.system.git.sources import Repository
from harness.system.sandbox import Sandbox
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier

COMMITS = 24  # of each project
SETTINGS = Settings(
    install=("python -m venv .venv", ". .venv/bin/activate", "pip install pytest freezegun coverage"),
    install_from=(),
)


class Subject(NamedTuple):
    last: str  # the newest commit to look at
    checks: str


SUBJECTS = {
    "humanize": Subject(
        "c3a124c",
        # Its build would write the version. Its benchmarks test nothing.
        "echo '__version__ = \"0\"' > src/humanize/_version.py\n"
        "PYTHONPATH=src python -m pytest -q --ignore tests/test_benchmarks.py",
    ),
    "tomli": Subject("920e20b", "PYTHONPATH=src python -m unittest"),
    "cachetools": Subject("28d4506", "PYTHONPATH=src python -m pytest -q"),
}


def replay(clone: Path) -> Counter[str]:
    repository, subject = Repository.find(clone), SUBJECTS[clone.name]
    if not repository:
        sys.exit(f"{clone} is not a git repository")
    text = (
        f"## Definition of Done\n\n- **D1** Tests pass.\n\n## Verify\n\n```bash\n{subject.checks} # D1\n```\n"
    )
    task = Task(read_plan(text, name="tests", path="tests.md"))
    environment = Environment(SETTINGS, Sandbox.choose("auto", [clone]))
    log = repository.git(
        "log", "--no-merges", f"-{COMMITS}", "--format=%H %P %s", subject.last, "--", "tests"
    )
    outcomes: Counter[str] = Counter()
    for line in log.splitlines():
        commit, parent, title = line.split(" ", 2)
        verifier = Verifier(environment, base=Base(repository.source(parent, clone)))
        (result,) = verifier.verify(repository.source(commit, clone), [task])
        outcomes[outcome(result)] += 1
        print(f"{clone.name} {commit[:7]} {outcome(result)}: {title}", flush=True)
        for remark in (*(check.reason for check in result.failures), *result.warnings):
            print("    " + remark.replace("\n", "\n    "))
    return outcomes


def outcome(result: PhaseResult) -> str:
    if result.verdict == "PASS":
        return "warned" if result.changed_tests else "passed"
    return "failed" if any(check.stopped_by_guard for check in result.checks) else "left out"


def main() -> None:
    clones = [Path(argument).resolve() for argument in sys.argv[1:]]
    if not clones or any(clone.name not in SUBJECTS for clone in clones):
        sys.exit(__doc__)
    rows = {clone.name: replay(clone) for clone in clones}
    rows["all"] = sum(rows.values(), Counter())
    print(
        "\n| Project | Passed | Warned | Failed | Left out, as their own tests fail |\n|---|--:|--:|--:|--:|"
    )
    for name, found in rows.items():
        print(f"| {name} | {found['passed']} | {found['warned']} | {found['failed']} | {found['left out']} |")


if __name__ == "__main__":
    main()
