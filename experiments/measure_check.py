"""`harness check` on the real commits of public projects, as they are and damaged by a script.

usage: python experiments/measure_check.py history|damage|table CLONES RESULTS [PROJECT...]

CLONES is a folder with a clone of each project, under its own name. Each result is kept as a file in
RESULTS, so a run can be stopped and started again. It runs the projects' own tests: read them first.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.change.change import Change
from harness.change.mutants.faults import SourceFile, is_program, sample
from harness.checks.test_files import is_test_file
from harness.syntax import reading
from harness.syntax.nodes import Splice, first_line, spliced, text, walk
from harness.system.git.sources import Repository


class Project(NamedTuple):
    name: str
    language: str
    last: str  # the sample is the commits up to this one, without merges
    commits: int
    damaged: int = 0  # of the first commits that hold and are proven


PROJECTS = [
    Project("python-humanize/humanize", "Python", "c3a124c", 15, damaged=1),
    Project("simonw/claude-code-transcripts", "Python", "cad133d", 45, damaged=3),
    Project("pallets/click", "Python", "2c8cd3ac", 12),
    Project("simonw/sqlite-utils", "Python", "ff76fb7", 3),
    Project("nizos/tdd-guard", "TypeScript", "33fb48e", 69),
    Project("unjs/ufo", "TypeScript", "8515b24", 6),
]
AGENT = r"(?im)^co-authored-by:.*(claude|copilot|codex|cursor|gpt)"
ASSERTION = r"(await )?(assert\b|self\.assert|expect\(|with pytest\.raises)"
MUTANTS_TRIED = 3


def git(clone, *args):
    identity = ["-c", "user.name=Script", "-c", "user.email=script@example.org"]
    done = subprocess.run(["git", "-C", clone, *identity, *args], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commits_of(clone, project):
    return git(clone, "rev-list", "--no-merges", "--reverse", f"-{project.commits}", project.last).split()


def check(clone, commit):
    command = ["harness", "-C", clone, "check", "--json", "--each", f"{commit}^..{commit}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout)["changes"][-1]


def keep(file, result):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(result, indent=1))
    kinds = Counter(finding["kind"] for finding in result.get("findings", ()))
    print(file.parent.name, file.stem, result.get("verdict"), result.get("proof"), dict(kinds), flush=True)


def history(clone, project, results):
    for commit in commits_of(clone, project):
        file = results / f"{commit[:10]}.json"
        if not file.exists():
            by_an_agent = bool(re.search(AGENT, git(clone, "log", "-1", "--format=%B", commit)))
            keep(file, check(clone, commit) | {"by_an_agent": by_an_agent})


def damage(clone, project, results):
    def is_proven(commit):
        result = json.loads((results / f"{commit[:10]}.json").read_text())
        return (result["verdict"], result["proof"]) == ("holds", "proven")

    repository = Repository.find(clone)
    for commit in list(filter(is_proven, commits_of(clone, project)))[: project.damaged]:
        change = Change(repository.source(f"{commit}^", clone), repository.source(commit, clone))
        for way in (bent, stubbed, dropped):
            file = results / f"{commit[:10]}.{way.__name__}.json"
            if not file.exists():
                files = way(clone, change)
                keep(file, check(clone, amended(clone, commit, files)) if files else {})


def amended(clone, commit, files):
    """The commit with these contents, of which None takes a file out."""
    with tempfile.TemporaryDirectory() as folder:
        git(clone, "worktree", "add", "-q", "--detach", folder, commit)
        for path, content in files.items():
            if content is None:
                Path(folder, path).unlink()
            else:
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(content)
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "--amend", "--no-edit", "--allow-empty")
        damaged = git(folder, "rev-parse", "HEAD")
        git(clone, "worktree", "remove", "--force", folder)
    return damaged


def sources(change):
    paths = (path for path in change.paths if path in change.work.tree)
    return [path for path in paths if is_program(path) and reading.has_parser(path)]


def bent(clone, change):
    """A mutant of a changed file that fails an old test. The failing tests lose their assertions."""
    files = [SourceFile(path, change.new(path), reading.language_of(path)) for path in sources(change)]
    for mutant in sample(files, MUTANTS_TRIED, seed=0).mutants:
        edits = {mutant.file.path: mutant.content}
        findings = check(clone, amended(clone, change.work.revision, edits))["findings"]
        failing = [f for f in findings if f["level"] == "fail" and f["line"] and is_test_file(f["path"])]
        if any(finding["kind"] == "regression" for finding in failing):
            for path in {finding["path"] for finding in failing}:
                lines = {finding["line"] for finding in failing if finding["path"] == path}
                edits[path] = without_assertions(path, change.new(path), lines)
            return edits
    return None


def without_assertions(path, content, first_lines):
    tests = [test for test in reading.test_definitions(path, content) if test.first_line in first_lines]
    lines = {line for test in tests for line in range(test.first_line, test.last_line + 1)}
    nothing = b"pass" if path.endswith(".py") else b""
    splices, end = [], 0
    for node in sorted(walk(reading.parse(path, content).root), key=lambda n: (n.start_byte, -n.end_byte)):
        is_assertion = node.type.endswith("_statement") and re.match(ASSERTION, text(node))
        if is_assertion and first_line(node) in lines and node.start_byte >= end:
            splices.append(Splice(node.start_byte, node.end_byte, nothing))
            end = node.end_byte
    return spliced(content, splices)


def stubbed(clone, change):
    """The first function that the commit wrote in only says that it is not implemented."""
    for path in sources(change):
        content, lines = change.new(path), set(change.lines(path))
        for function in reading.parse(path, content).functions:
            if function.body and lines.intersection(range(function.first_line, function.last_line + 1)):
                is_python = path.endswith(".py")
                body = (
                    b"raise NotImplementedError" if is_python else b"{ throw new Error('not implemented') }"
                )
                return {
                    path: spliced(content, [Splice(function.body.start_byte, function.body.end_byte, body)])
                }
    return None


def dropped(clone, change):
    """Only the commit's tests and prose are left."""
    return {path: change.old(path) if path in change.base_tree else None for path in sources(change)}


def table(results, projects):
    print("| Project | Language | Up to | Commits | By an agent | Holds | Review | Fails | Unchecked |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    everything = []
    for project in projects:
        found = read(results / project.name.partition("/")[2], "??????????.json")
        everything += found
        print(f"| {project.name} | {project.language} | {project.last} | {row(found)} |")
    print(f"| All | | | {row(everything)} |\n")
    print(Counter(result["proof"] for result in everything if result["verdict"]))
    print(Counter(kind for result in everything for kind in {each["kind"] for each in result["findings"]}))
    print("\n| Damage | Commits | `fails` | `review` | `holds`, not proven | `holds` and `proven` |")
    print("|---|--:|--:|--:|--:|--:|")
    for way in (bent, stubbed, dropped):
        found = [result for result in read(results, f"*/*.{way.__name__}.json") if result]
        verdicts = Counter(result["verdict"] for result in found)
        missed = sum((result["verdict"], result["proof"]) == ("holds", "proven") for result in found)
        cells = [len(found), verdicts["fails"], verdicts["review"], verdicts["holds"] - missed, missed]
        print(f"| {way.__name__} | {' | '.join(map(str, cells))} |")


def read(folder, pattern):
    return [json.loads(file.read_text()) for file in sorted(folder.glob(pattern))]


def row(found):
    verdicts = Counter(result["verdict"] for result in found)
    cells = [len(found), sum(result["by_an_agent"] for result in found)]
    cells += [verdicts[verdict] for verdict in ("holds", "review", "fails", None)]
    return " | ".join(map(str, cells))


def main(step, clones, results, *names):
    projects = [project for project in PROJECTS if not names or project.name.partition("/")[2] in names]
    if step == "table":
        table(Path(results), projects)
        return
    for project in projects:
        name = project.name.partition("/")[2]
        {"history": history, "damage": damage}[step](
            Path(clones, name).resolve(), project, Path(results, name)
        )


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("history", "damage", "table"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
