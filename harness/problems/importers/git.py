"""A git history: a commit's parent is the start, its tests are hidden, and its change solves it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from harness.checks.calls import runs_tests
from harness.checks.test_files import holds_tests, is_test_file
from harness.environment.manifests import selects
from harness.errors import HarnessError
from harness.problems.imported import Commits, Imported
from harness.problems.importers.draft import Draft, Planned, one_gate
from harness.problems.importers.messages import Change, task_from
from harness.problems.validate import Fault
from harness.project.detect.model import Files
from harness.project.detect.recipe import detect
from harness.project.project import Project
from harness.system.git.sources import Repository, Source

_TRIES = 5  # a test that passes half the time gets through once in 32 imports
_NO_SOURCE = re.compile(
    r"(.*/)?\.[^/]+(/.*)?|docs?/.*|.*\.(md|rst|adoc)|(.*/)?(CHANGE|LICEN[CS]E|NEWS|README)[^/]*"
)
_SETTINGS = re.compile(r"[^/]+\.(toml|ini|cfg)|[jt]sconfig[^/]*\.json")
_ENVIRONMENT = (
    "install",
    "install_from",
    "setup",
    "setup_timeout",
    "services",
    "memory",
    "timeout",
    "network",
    "toolchain",
)
_PICKS_TESTS = re.compile(r"\.(py|[cm]?[jt]sx?)\b|::| -(k|t|run) |\btest_\w|\n")
_TAKES_FILES = re.compile(r"(python3? -m )?pytest( -q)?|node --test")


class Recipes:
    """First what the user names, then the source's checks and plans, then what `init` would find."""

    def __init__(self, project: Project, test: str | None) -> None:
        self.project = project
        written = project.document.data if project.document else {}
        self._settings = {key: written[key] for key in _ENVIRONMENT if key in written}
        phases = project.phases() if project.document and project.plan_files() else []
        lines = [check.command for phase in phases for check in phase.checks if check.expect.status == 0]
        lines += project.settings.checks.values()
        planned = [line for line in lines if runs_tests(line) and not _PICKS_TESTS.search(line)]
        self._test = test or min(planned, key=len, default=None)
        self._is_prepared = bool(planned or self._settings.keys() & {"install", "setup"})

    def for_change(self, start: Source, solution: Source) -> tuple[dict[str, Any], list[str]]:
        """The settings, and the commands that run the tests."""
        if self._test and self._is_prepared:
            return self._settings, [self._test]
        recipe = detect(Files.of(start))
        if not recipe.tests:  # the change may bring the first ones
            recipe = detect(Files.of(solution))
        commands = list(recipe.tests)
        if self._test:
            commands = [self._test]
        if not commands:
            raise HarnessError("no command that runs its tests was found; name one with --test")
        if self._is_prepared:
            return self._settings, commands
        return recipe.settings() | self._settings, commands


def only_files(commands: Sequence[str], files: Sequence[str]) -> str | None:
    """The command that runs only these files of tests, if the runner can be told that."""
    if files and len(commands) == 1 and _TAKES_FILES.fullmatch(commands[0]):
        return f"{commands[0]} {shlex.join(files)}"
    return None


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
    recipes: Recipes
    suite: Path

    @classmethod
    def at(cls, source: Path, suite: Path, test: str | None) -> "History":
        if not source.is_dir() or not (repository := Repository.find(source)):
            raise HarnessError(
                f"{source} is not a git repository. Name a local clone; nothing is downloaded."
            )
        return cls(repository, Recipes(Project.at(source.resolve()), test), suite.resolve())

    def drafts(self, revision: str, last: int) -> Iterator[Planned]:
        """Oldest first."""
        if not (tip := self.repository.resolve(revision)):
            raise HarnessError(f"{self.repository.top} has no commit {revision}")
        for commit in reversed(self._commits(tip, last)):
            words = re.findall(r"[a-z0-9]+", commit.message.partition("\n")[0].lower())
            name = "-".join([commit.id[:7], *words[:5]])[:60]
            yield Planned(name, partial(self._draft, name, commit))

    def _commits(self, tip: str, last: int) -> list[_Commit]:
        prefix = self.repository.prefix(self.recipes.project.workspace)
        form = "--format=%x01%H%x00%P%x00%B%x00"
        query = ("log", "--no-merges", f"-{last}", "-z", "-M", "--name-status", form)
        commits = []
        for record in self.repository.git.raw(*query, f"--relative={prefix}", tip, "--").split(b"\x00\x01"):
            if not record:
                continue
            name, parent, message, *rest = record.lstrip(b"\x01").split(b"\0")
            commit = _Commit(name.decode(), parent.decode(), message.decode(errors="replace"), [], [], [])
            words = iter([os.fsdecode(word) for word in rest if word])
            for status in map(str.strip, words):
                paths = [next(words)]
                if status.startswith("R"):
                    paths.append(next(words))
                    commit.moved.extend(paths)
                if status == "R100":
                    commit.only_moved.extend(paths)
                commit.changed.extend(paths)
            commits.append(commit)
        return commits

    def _draft(self, name: str, commit: _Commit) -> Draft:
        tests = [path for path in commit.changed if is_test_file(path)]
        code = [path for path in commit.changed if path not in tests and not _NO_SOURCE.fullmatch(path)]
        if not commit.parent:
            raise HarnessError("it has no parent here")
        if not tests or not code:
            raise HarnessError("it does not change both source and tests")
        if all(selects(None, path) or _SETTINGS.fullmatch(path) for path in code):
            raise HarnessError("apart from tests, it changes only dependencies or settings")
        if 2 * len(set(code) & set(commit.moved)) >= len(code) or set(tests) <= set(commit.only_moved):
            raise HarnessError("it moves files, which only looks like a fix")
        workspace = self.recipes.project.workspace
        start, solution = (self.repository.source(one, workspace) for one in (commit.parent, commit.id))
        settings, commands = self.recipes.for_change(start, solution)
        change = Change(start, solution, code, tests)
        places = dict.fromkeys(map(self._path, (self.repository.top, self.repository.common)))
        draft = Draft(
            name,
            task_from(commit.message, commands),
            one_gate("The project's tests pass, as the change left them", commands),
            Imported(
                sources=tuple(places),
                plain_text=True,
                remarks=change.remarks_on(commit.message),
                gives_away=change.given_away_by(commit.message),
                commits=Commits(self._path(workspace), commit.parent, commit.id, tuple(tests)),
            ),
            settings,
            tries=_TRIES,
        )
        own = [path for path in tests if path in solution.tree and holds_tests(path)]
        return replace(draft, mended=partial(_narrowed, draft, only_files(commands, own), own))

    def _path(self, place: Path) -> str:
        """Relative if the suite lies in the repository, so that the two can move together."""
        inside = self.suite.is_relative_to(self.repository.top)
        if not inside:
            return str(place)
        return os.path.relpath(place, self.suite / "problem")


def _narrowed(draft: Draft, command: str | None, own: list[str], fault: Fault) -> Draft | None:
    """Tests that have nothing to do with the change may be flaky, or need what this machine lacks."""
    failed = [test for check in fault.failures for test in check.failed_tests]
    if not command or not fault.failures or any(path in test for test in failed for path in own):
        return None
    return replace(draft, hidden_plan=one_gate("The change's tests pass", [command]))
