"""SWE-bench: an instance's base is the start, its test patch is hidden, and its gold patch solves it."""

import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from harness.checks.test_files import holds_tests
from harness.errors import HarnessError
from harness.problems.imported import Commits, Imported
from harness.problems.importers.clones import Clones, one_file
from harness.problems.importers.draft import Draft, Planned, Rejected, one_gate, places_of
from harness.problems.importers.swebench_locks import lock_for, settings_for
from harness.problems.instance import Instance, argument_for
from harness.problems.rows import Row, read_rows
from harness.problems.validate import Fault
from harness.project.detect.model import Files
from harness.project.detect.recipe import detect
from harness.system.files import scratch, write_atomic
from harness.system.git.edits import Edits
from harness.system.git.patches import edits_of
from harness.system.git.plumbing import GitError
from harness.system.git.sources import Repository, Source
from harness.system.text import one_line

VERIFIED = "verified"
_HOME = "SWE-bench/SWE-bench"
# The last commits there that hold the data set, and the lock files.
_VERIFIED_AT = "9fa561428aeef6406f534c8370c670f9ce51c630"
_VERIFIED_FILE = "data/SWE-bench_Verified/test.parquet"
_LOCKS_AT = "7a21e05772954cc81471ae19d56f436cecf43c54"
_COMPILED = ("astropy/astropy", "matplotlib/matplotlib", "scikit-learn/scikit-learn")
_WITH_LOCKS = (
    *("django/django", "mwaskom/seaborn", "pallets/flask", "psf/requests", "pydata/xarray"),
    *("pylint-dev/pylint", "pytest-dev/pytest", "sphinx-doc/sphinx", "sympy/sympy"),
)
_CREDIT = "SWE-bench (MIT licence); the task and the patches come from {} and its users"
_TIMEOUT = 1800  # seconds, as in the official grader
_PYTEST = "python -m pytest -rA"
_DJANGO = "tests/runtests.py"
_RUNNERS = {  # for rows without a script, by the file that tells of them
    _DJANGO: f"python {_DJANGO} --verbosity 2 --settings=test_sqlite --parallel 1",
    "bin/test": "python bin/test -C --verbose",
}
_TEST_COMMAND = re.compile(r"Start Test Output.*\n((?s:.*?))\n.*End Test Output")
_TEST_NAME = re.compile(r"test\w*( \([\w.]+\))?")


class _Row(Struct):
    repo: str
    base_commit: Annotated[str, Meta(pattern="^[0-9a-fA-F]{7,64}$")]
    problem_statement: str
    patch: str
    test_patch: str
    FAIL_TO_PASS: str | tuple[str, ...]  # a text holds JSON
    PASS_TO_PASS: str | tuple[str, ...] = ()
    eval_script: str | None = None


@dataclasses.dataclass(frozen=True)
class DataSet:
    source: str  # VERIFIED, or a file
    suite: Path
    clones: Clones
    warn: Callable[[list[str]], None]

    def drafts(self) -> Iterator[Planned | Rejected]:
        for number, row in enumerate(self._rows(), 1):
            if row.fault:
                yield Rejected(row.id or f"row-{number}", f"its row is malformed: {row.where}: {row.fault}")
            elif not re.fullmatch(r"\w[\w.+-]{0,200}", row.id):
                yield Rejected(row.id, f"its id cannot be the name of a folder: {row.where}")
            else:
                yield Planned(row.id, partial(self._draft, row))

    def _rows(self) -> list[Row]:
        if self.source.lower() != VERIFIED:
            return read_rows(Path(self.source))
        data = self._at_home(_VERIFIED_AT)
        if _VERIFIED_FILE not in data.tree:
            raise HarnessError(
                f"this clone of {_HOME} lacks the commit {_VERIFIED_AT}, which has the data set"
            )
        with scratch() as place:
            (place / "verified.parquet").write_bytes(one_file(data, _VERIFIED_FILE))
            return read_rows(place / "verified.parquet")

    def _at_home(self, commit: str) -> Source:
        """A copy without that history may have the files all the same."""
        repository = self.clones.of(_HOME)
        return repository.source(repository.resolve(commit) or "HEAD", repository.top)

    @cached_property
    def _locks(self) -> Source | None:
        try:
            return self._at_home(_LOCKS_AT)
        except HarnessError as error:
            self.warn([f"without the lock files, each project's environment is detected. {error}"])
            return None

    def _draft(self, row: Row) -> Draft:
        try:
            fields = msgspec.convert(row.fields, _Row)
            fail_to_pass, pass_to_pass = _names(fields.FAIL_TO_PASS), _names(fields.PASS_TO_PASS)
        except msgspec.DecodeError as error:
            raise HarnessError(f"its row is malformed: {row.where}: {error}") from None
        if not fail_to_pass:
            raise HarnessError("its FAIL_TO_PASS is empty, so the empty patch resolves it")
        if fields.repo in _COMPILED:
            raise HarnessError("its C extensions would have to be compiled anew for every patch")
        repository = self.clones.with_commit(fields.repo, fields.base_commit)
        start = repository.source(repository.resolve(fields.base_commit) or "", repository.top)
        fix, tests = _applied(start, fields.patch, "patch"), _applied(start, fields.test_patch, "test_patch")
        instance = Instance(row.id, fields.repo, fail_to_pass, pass_to_pass, "")
        instance, command = _with_runner(instance, start, tests, fields.eval_script or "")
        folder = os.path.relpath(repository.top, self.suite.resolve() / row.id)
        commits = Commits(folder, start.revision, _stored(repository, start, fix | tests), tuple(tests))
        draft = Draft(
            row.id,
            _task(fields.problem_statement, instance),
            one_gate("The listed tests pass", [command]),
            Imported(
                _CREDIT.format(fields.repo), self._places(fields.repo), plain_text=True, commits=commits
            ),
            self._settings(instance, start) | {"timeout": _TIMEOUT},
            instance=instance,
        )
        return dataclasses.replace(draft, mended=partial(_without_noise, draft, {*start.tree, *tests}))

    def _settings(self, instance: Instance, start: Source) -> dict[str, Any]:
        may_have_a_lock = instance.repository in _WITH_LOCKS or self.clones.local(_HOME)
        if may_have_a_lock and self._locks:
            lock = lock_for(self._locks, instance.repository, instance.id)
            if lock:
                return settings_for(lock, start)
        return detect(Files.of(start)).settings()

    def _places(self, repository: str) -> tuple[str, ...]:
        """Where the answers are, outside the suite."""
        paths = [self.clones.local(repository), self.clones.local(_HOME)]
        if self.source.lower() != VERIFIED:
            paths.append(Path(self.source))
        return tuple(dict.fromkeys(place for path in paths if path for place in places_of(path)))


def _names(field: str | tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(field, str):
        return msgspec.json.decode(field, type=tuple[str, ...])
    return field


def _applied(start: Source, patch: str, field: str) -> Edits:
    if not patch.strip():
        return {}
    try:
        return edits_of(start, patch.encode(errors="replace"))
    except GitError as error:
        raise HarnessError(f"its {field} does not apply: {one_line(str(error), 300)}") from None


def _stored(repository: Repository, start: Source, edits: Edits) -> str:
    """The solution as a commit of the suite's clone. No checkout shows the name that keeps it."""
    with start.edited(edits) as solution:
        solution.git.copy_to(repository.git, solution.revision, f"^{start.revision}")
    write_atomic(repository.own / "refs/solutions" / solution.revision, f"{solution.revision}\n")
    return solution.revision


def _task(statement: str, instance: Instance) -> str:
    named = f"modules below {instance.modules_below}/" if instance.modules_below else "files"
    return (
        f"Resolve this issue of {instance.repository}:\n\n{statement.strip()}\n\n---\n\n"
        f"The project's tests run with `{instance.runner}`, followed by the names of some {named}. "
        "Your work will be judged by tests that you cannot see.\n"
    )


def _with_runner(instance: Instance, start: Source, tests: Edits, script: str) -> tuple[Instance, str]:
    """With the command for the hidden tests. Of an official script, all the rest is for a container."""
    found = _TEST_COMMAND.search(script)
    command = found[1].strip() if found else ""
    command = re.sub(r"^tox .*? --(?= |$)", _PYTEST, command)  # tox would only start pytest
    runner = command or next((line for file, line in _RUNNERS.items() if file in start.tree), _PYTEST)
    instance = replace(instance, runner=runner, modules_below="tests" if _DJANGO in runner else "")
    if not command:
        files = [path for path, file in tests.items() if file and path.endswith(".py")]
        return instance, instance.command(files)
    arguments = {shlex.quote(argument_for(path, instance.modules_below)) for path in tests}
    words = [word for word in command.split(" ") if not _names_tests(word, arguments)]
    return replace(instance, runner=" ".join(words)), command


def _names_tests(word: str, hidden: Collection[str]) -> bool:
    """The task shows the rest of the command, so no word of that may tell of a hidden test."""
    file = word.partition("::")[0]
    return holds_tests(file.strip("'\"")) or any(f"{file}.".startswith(f"{name}.") for name in hidden)


def _without_noise(draft: Draft, files: Collection[str], fault: Fault) -> Draft | None:
    """SWE-bench's parsers also took progress marks, log lines and the tests of nested runs for tests."""
    instance, checks = draft.instance, fault.failures
    if not instance or len(checks) != 1 or not checks[0].failed_tests:
        return None
    noise = checks[0].unreported
    if noise != checks[0].failed_tests or any(_could_be_a_test(name, files) for name in noise):
        return None
    instance = replace(
        instance,
        fail_to_pass=_without(instance.fail_to_pass, noise),
        pass_to_pass=_without(instance.pass_to_pass, noise),
    )
    if not instance.fail_to_pass:
        return None
    imported = replace(draft.imported, no_tests=noise)
    return dataclasses.replace(draft, instance=instance, imported=imported)


def _could_be_a_test(name: str, files: Collection[str]) -> bool:
    return bool(_TEST_NAME.fullmatch(name)) or ("::" in name and name.partition("::")[0] in files)


def _without(names: Sequence[str], unwanted: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in unwanted)
