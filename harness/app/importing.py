"""Writing an importer's drafts into a suite, and keeping those that validate."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from harness.bench.environments import Environments
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.imported import IMPORTED_FILE, read_imported
from harness.problems.importers.draft import Draft, Rejected
from harness.problems.validate import Fault, fault_of
from harness.project.project import Project
from harness.system.files import locked, remove, scratch, write_atomic
from harness.system.threads import Stop, side_by_side

_CONFTEST = f'''"""Keeps pytest out of the problems that `harness import` wrote into this folder."""

from pathlib import Path

collect_ignore = [file.parent.name for file in Path(__file__).parent.glob("*/{IMPORTED_FILE}")]
'''


class Kept(Struct, frozen=True):
    name: str
    new: bool  # or else it was in the suite already, and has been left as it was
    vague: bool
    remarks: tuple[str, ...]
    described_by: str | None

    @classmethod
    def at(cls, folder: Path, *, new: bool) -> "Kept | Rejected":
        if not (imported := read_imported(folder)):
            return Rejected(folder.name, f"{folder} is there already, and is no imported problem")
        return cls(folder.name, new, bool(imported.remarks), imported.remarks, imported.described_by)


def write_suite(
    drafts: Iterable[Draft | Rejected],
    suite: Path,
    user: Project,
    jobs: int,
    tell: Callable[[Kept | Rejected], None],
) -> list[Kept | Rejected]:
    """A problem appears whole or not at all, so an import that was cut short can simply be run again."""
    candidates = _distinct(drafts)
    if suite.exists() and not suite.is_dir():
        raise HarnessError(f"--into {suite}: that is not a folder")
    is_new, suite = not suite.exists(), suite.resolve()
    suite.mkdir(parents=True, exist_ok=True)
    wanted = [draft for draft in candidates if isinstance(draft, Draft)]
    sources = {(suite / "problem" / path).resolve() for draft in wanted for path in draft.imported.sources}
    environments = Environments.of(user, [suite, *sources])

    def work(draft: Draft | Rejected, stop: Stop) -> Kept | Rejected:
        if isinstance(draft, Rejected):
            return draft
        if (suite / draft.name).exists():
            return Kept.at(suite / draft.name, new=False)
        fault = _write_if_valid(draft, suite, environments, place / "history", stop)
        result = Rejected(draft.name, fault.reason) if fault else Kept.at(suite / draft.name, new=True)
        tell(result)
        return result

    try:
        with locked(suite, f"another process is importing into {suite}"), scratch() as place:
            return side_by_side(work, candidates, jobs)
    finally:
        _keep_pytest_out(suite, wanted)
        if is_new:
            with suppress(OSError):  # it is not empty
                suite.rmdir()


def _distinct(drafts: Iterable[Draft | Rejected]) -> list[Draft | Rejected]:
    found: list[Draft | Rejected] = []
    taken = {""}
    for draft in drafts:
        if draft.name.lower() in taken:
            found.append(Rejected(draft.name, "its name is empty, or is that of an earlier one"))
        else:
            found.append(draft)
        taken.add(draft.name.lower())
    return found


def _write_if_valid(
    draft: Draft, suite: Path, environments: Environments, shared: Path, stop: Stop
) -> Fault | None:
    folder = suite / f".{draft.name}"
    try:
        remove(folder)
        draft.write(folder)
        problem = ProblemFolder.at(folder, environments.project)
        environment = environments.for_problem(problem.project.settings, folder)
        if not (fault := fault_of(problem, environment, shared, stop, draft.tries)):
            folder.rename(suite / draft.name)
            return None
    except HarnessError as error:
        return Fault(str(error))
    finally:
        remove(folder)
    mended = draft.mended(fault)
    if not mended:
        return fault
    return _write_if_valid(mended, suite, environments, shared, stop)


def _keep_pytest_out(suite: Path, drafts: Sequence[Draft]) -> None:
    kept = (draft for draft in drafts if (suite / draft.name).exists())
    has_python = any(path.endswith(".py") for draft in kept for path in draft.hidden_files)
    if has_python and not (suite / "conftest.py").exists():
        write_atomic(suite / "conftest.py", _CONFTEST)
