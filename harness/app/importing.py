"""Writing an importer's drafts into a suite, and keeping those that validate."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.bench.environments import Environments
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.imported import IMPORTED_FILE
from harness.problems.importers.draft import Candidate, Draft, Kept, Planned, Rejected
from harness.problems.validate import fault_of
from harness.project.project import Project
from harness.system.digests import digest_of
from harness.system.files import locked, remove, write_atomic
from harness.system.threads import Stop, side_by_side

_CONFTEST = f'''"""Keeps pytest out of the problems that `harness import` wrote into this folder."""

from pathlib import Path

collect_ignore = [file.parent.name for file in Path(__file__).parent.glob("*/{IMPORTED_FILE}")]
'''


Told = Callable[[Kept | Rejected], None]  # hears of each candidate once it is settled


@contextmanager
def importing_into(suite: Path) -> Iterator[None]:
    """Meanwhile the folder exists, and is this process's."""
    if suite.exists() and not suite.is_dir():
        raise HarnessError(f"--into {suite}: that is not a folder")
    is_new = not suite.exists()
    suite.mkdir(parents=True, exist_ok=True)
    try:
        with locked(suite, f"another process is importing into {suite}"):
            yield
    finally:
        _keep_pytest_out(suite)
        if is_new:
            with suppress(OSError):  # it is not empty
                suite.rmdir()


def write_suite(
    candidates: Iterable[Candidate], suite: Path, user: Project, jobs: int, tell: Told
) -> list[Kept | Rejected]:
    """A problem appears whole or not at all. So the same command carries on an import that was cut short."""
    suite = suite.resolve()
    environments, refusals = Environments.of(user, [suite]), _Refusals(suite)

    def settle(candidate: Candidate, stop: Stop) -> Kept | Rejected:
        if isinstance(candidate, Rejected):
            return candidate
        if (suite / candidate.name).exists():
            return Kept.at(suite / candidate.name, new=False)
        try:
            draft = candidate.make() if isinstance(candidate, Planned) else candidate
        except HarnessError as error:
            return Rejected(candidate.name, str(error))
        reason = refusals.earlier(draft) or _write_if_valid(draft, suite, environments, stop)
        if not reason:
            return Kept.at(suite / draft.name, new=True)
        refusals.note(draft, reason)
        return Rejected(draft.name, reason)

    def work(candidate: Candidate, stop: Stop) -> Kept | Rejected:
        settled = settle(candidate, stop)
        tell(settled)
        return settled

    found = side_by_side(work, _distinct(candidates), jobs)
    refusals.forget()
    return found


class _Refusals:
    """The drafts that an unfinished import found invalid. A later import tries them again."""

    def __init__(self, suite: Path) -> None:
        self._folder = suite / ".invalid"

    def earlier(self, draft: Draft) -> str | None:
        with suppress(FileNotFoundError):
            return self._file(draft).read_text(encoding="utf-8")
        return None

    def note(self, draft: Draft, reason: str) -> None:
        write_atomic(self._file(draft), reason)

    def forget(self) -> None:
        remove(self._folder)

    def _file(self, draft: Draft) -> Path:
        content = (draft.hidden_plan, draft.settings, draft.imported, draft.instance)
        return self._folder / digest_of(draft.name, content, draft.start, draft.reference, draft.hidden_files)


def _distinct(drafts: Iterable[Candidate]) -> list[Candidate]:
    found: list[Candidate] = []
    taken = {""}
    for draft in drafts:
        if draft.name.lower() in taken:
            found.append(Rejected(draft.name, "its name is empty, or is that of an earlier one"))
        else:
            found.append(draft)
        taken.add(draft.name.lower())
    return found


def _write_if_valid(draft: Draft, suite: Path, environments: Environments, stop: Stop) -> str | None:
    """Returns why it is not valid."""
    folder = suite / f".{draft.name}"
    sources = [(folder / path).resolve() for path in draft.imported.sources]
    try:
        remove(folder)
        draft.write(folder)
        problem = ProblemFolder.at(folder, environments.project)
        environment = environments.hiding(sources).for_problem(problem.project.settings, folder)
        if not (fault := fault_of(problem, environment, stop, draft.tries)):
            folder.rename(suite / draft.name)
            return None
    except HarnessError as error:
        return str(error)
    finally:
        remove(folder)
    mended = draft.mended(fault)
    if not mended:
        return fault.reason
    return _write_if_valid(mended, suite, environments, stop)


def _keep_pytest_out(suite: Path) -> None:
    has_python = any(suite.glob("[!.]*/plans/hidden/files/**/*.py"))
    if has_python and not (suite / "conftest.py").exists():
        write_atomic(suite / "conftest.py", _CONFTEST)
