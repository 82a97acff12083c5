"""A git history: a commit's parent is the start, its tests are hidden, and its change solves it."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from harness.environment.detect.model import Files
from harness.environment.detect.recipe import detect
from harness.errors import HarnessError
from harness.problems.imported import Commits, Imported
from harness.problems.importers.draft import Draft, Rejected, one_gate
from harness.problems.importers.messages import Change, task_from
from harness.project import Project
from harness.system.sources import Repository, Source

_TRIES = 3  # a test that passes half the time gets through once in 64 imports
_TEST = re.compile(
    r"(.*/)?((tests?|specs?|__tests__|__snapshots__|testdata)/.*"
    r"|test_[^/]*\.py|tests?\.(py|[cm]?js)|conftest\.py|[^/]*[._-](test|spec)\.\w+)"
)
_NO_SOURCE = re.compile(
    r"(.*/)?\.[^/]+(/.*)?|docs?/.*|.*\.(md|rst|adoc)|(.*/)?(CHANGE|LICEN[CS]E|NEWS|README)[^/]*"
)
_TEST_MODULE = re.compile(r"(.*/)?(test_[^/]*\.py|[^/]*_test\.py|[^/]*\.test\.[cm]?js)")
_TAKES_FILES = re.compile(r"python -m pytest|node --test")
_RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|jest|vitest|mocha|(npm|pnpm|yarn|go|cargo|make|mvn) (run )?test)\b|--test\b"
)
_ENVIRONMENT = (
    "install",
    "install_from",
    "setup",
    "services",
    "memory",
    "timeout",
    "setup_timeout",
    "network",
)


class _Commit(NamedTuple):
    id: str
    parent: str
    message: str
    changed: list[str]  # a moved file under both names
    moved: list[str]  # likewise
    only_moved: list[str]  # those of them whose content is the same


@dataclass(frozen=True)
class History:
    repository: Repository
    project: Project  # the source's settings, if it has any
    suite: Path
    test: str | None  # the command that runs the tests, if the user or the source's plans name it

    @classmethod
    def at(cls, source: Path, suite: Path, test: str | None) -> "History":
        if not source.is_dir() or not (repository := Repository.find(source)):
            raise HarnessError(
                f"{source} is not a git repository. Name a local clone; nothing is downloaded."
            )
        project = Project.at(source.resolve())
        phases = project.phases() if project.document and project.plan_files() else []
        checks = (check for phase in phases for check in phase.checks if check.expect.status == 0)
        planned = sorted((check.command for check in checks if _RUNS_TESTS.search(check.command)), key=len)
        return cls(repository, project, suite.resolve(), test or next(iter(planned), None))

    def drafts(self, revision: str, last: int) -> Iterator[Draft | Rejected]:
        """Oldest first, in which order they can share their history."""
        if not (tip := self.repository.resolve(revision)):
            raise HarnessError(f"{self.repository.top} has no commit {revision}")
        for commit in reversed(self._commits(tip, last)):
            words = re.findall(r"[a-z0-9]+", commit.message.partition("\n")[0].lower())
            name = "-".join([commit.id[:7], *words[:5]])[:60]
            try:
                yield self._draft(name, commit)
            except HarnessError as error:
                yield Rejected(name, str(error))

    def _commits(self, tip: str, last: int) -> list[_Commit]:
        prefix = self.repository.prefix(self.project.workspace)
        query = (
            "log",
            "--no-merges",
            f"-{last}",
            "-z",
            "-M",
            "--name-status",
            "--format=%x01%H%x00%P%x00%B%x00",
        )
        commits = []
        for record in self.repository.git.raw(*query, f"--relative={prefix}", tip, "--").split(b"\x00\x01"):
            if not record:
                continue
            name, parent, message, *rest = record.lstrip(b"\x01").split(b"\0")
            commit = _Commit(name.decode(), parent.decode(), message.decode(errors="replace"), [], [], [])
            words = iter([os.fsdecode(word) for word in rest if word])
            for status in map(str.strip, words):
                paths = [next(words) for _ in range(2 if status[0] == "R" else 1)]
                commit.changed.extend(paths)
                commit.moved.extend(paths if status[0] == "R" else ())
                commit.only_moved.extend(paths if status == "R100" else ())
            commits.append(commit)
        return commits

    def _draft(self, name: str, commit: _Commit) -> Draft:
        tests = [path for path in commit.changed if _TEST.fullmatch(path)]
        code = [path for path in commit.changed if path not in tests and not _NO_SOURCE.fullmatch(path)]
        if not commit.parent:
            raise HarnessError("it has no parent here")
        if not tests or not code:
            raise HarnessError("it does not change both source and tests")
        if 2 * len(set(code) & set(commit.moved)) >= len(code) or set(tests) <= set(commit.only_moved):
            raise HarnessError("it moves files, which only looks like a fix")
        workspace = self.project.workspace
        start, solution = (self.repository.source(one, workspace) for one in (commit.parent, commit.id))
        settings, commands = self._environment(start, solution)
        remarks = Change(start, solution, code, tests).remarks_on(commit.message)
        places = dict.fromkeys(map(self._path, (self.repository.top, self.repository.common)))
        draft = Draft(
            name,
            task_from(commit.message, commands),
            one_gate(
                "The project's tests pass, as the change left them", [_alone(line) for line in commands]
            ),
            Imported(
                sources=tuple(places),
                plain_text=True,
                remarks=remarks,
                commits=Commits(self._path(workspace), commit.parent, commit.id, tuple(tests)),
            ),
            settings,
            tries=_TRIES,
        )
        # Tests that have nothing to do with the change may be flaky, or need what this machine lacks.
        own = [path for path in tests if path in solution.tree and _TEST_MODULE.fullmatch(path)]
        if not own or len(commands) > 1 or not _TAKES_FILES.fullmatch(commands[0]):
            return draft
        narrow = replace(
            draft, hidden_plan=one_gate("The change's tests pass", [f"{commands[0]} {shlex.join(own)}"])
        )
        return replace(draft, mended=lambda fault: narrow if fault.failures else None)

    def _environment(self, start: Source, solution: Source) -> tuple[dict[str, Any], list[str]]:
        written = self.project.document.data if self.project.document else {}
        settings = {key: written[key] for key in _ENVIRONMENT if key in written}
        if self.test and self.project.document:
            return settings, [self.test]
        recipe = detect(Files.of(start))
        recipe = recipe if recipe.tests else detect(Files.of(solution))  # it may bring the first tests
        if not (commands := [self.test] if self.test else list(recipe.tests)):
            raise HarnessError("no command that runs its tests was found; name one with --test")
        return settings if settings.keys() & {"install", "setup"} else recipe.settings() | settings, commands

    def _path(self, place: Path) -> str:
        """Relative if the suite lies in the repository, so that the two can move together."""
        inside = self.suite.is_relative_to(self.repository.top)
        return os.path.relpath(place, self.suite / "problem") if inside else str(place)


def _alone(command: str) -> str:
    """A `cd` must not last into the next check."""
    return f"({command})" if command.startswith("cd ") else command
