"""Finding the problems below some paths, and what must be hidden from the agents that work on them."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.config import SETTINGS_FILE
from harness.errors import HarnessError
from harness.ledger.names import RUNS_FOLDER
from harness.problems.folder import ProblemFolder
from harness.problems.imported import IMPORTED_FILE
from harness.project.project import Project, plans_in
from harness.system.git.sources import Repository
from harness.system.text import count

_DEPTH = 3  # folders between a suite and its problems
_ERRORS_SHOWN = 10


@dataclass(frozen=True)
class Suite:
    problems: tuple[ProblemFolder, ...]
    paths: tuple[Path, ...] = ()  # that the user has named
    private: tuple[Path, ...] = ()  # where their hidden checks and solutions can be read
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, paths: Sequence[Path], user: Project, sample: int | None = None, seed: int = 0) -> "Suite":
        """Without paths, the user's project is the one problem. Every malformed problem is named."""
        if not paths:
            return cls((ProblemFolder.of(user),))
        folders, strays = find_problems(paths)
        problems, errors = [], []
        for folder in _sample(folders, sample, seed):
            try:
                problems.append(ProblemFolder.at(folder, user, paths))
            except HarnessError as error:
                errors.append(str(error))
        if errors:
            more = [f"… and {len(errors) - _ERRORS_SHOWN} more"] * (len(errors) > _ERRORS_SHOWN)
            raise HarnessError("\n".join([*errors[:_ERRORS_SHOWN], *more]))
        notes = stray_notes(strays)
        if sample and sample > len(folders):
            notes.append(f"--sample {sample}: there are only {count(len(folders), 'problem')}")
        named = tuple(path.resolve() for path in paths)
        return cls(tuple(problems), named, private_paths(named, problems), (*notes, *_remarks(problems)))

    def instances(self, option: str) -> list[str]:
        """The ids of its problems in SWE-bench, for an option that needs them all to have one."""
        ids = []
        for problem in self.problems:
            with problem.naming():
                if not problem.instance:
                    raise HarnessError(f"{option} is for problems that `harness import swebench` has written")
            ids.append(problem.instance.id)
        return ids

    def warnings(self) -> list[str]:
        return [*self.notes, *(warning for problem in self.problems for warning in problem.warnings())]


def find_problems(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The problems that these paths name or hold, and the folders among them that are neither."""
    found: dict[str, Path] = {}
    strays: list[Path] = []
    for path in paths:
        if not path.is_dir():
            raise HarnessError(f"{path} is not a folder. Name a problem's folder, or a folder of problems.")
        if not (folders := _problems_in(path, _DEPTH, strays)):
            raise HarnessError(f"{path} holds no problem: no folder there has a {SETTINGS_FILE} or plans/")
        for folder in map(Path.resolve, folders):
            if (other := found.setdefault(folder.name.lower(), folder)) != folder:
                raise HarnessError(f"two problems have the same name: {other} and {folder}. Rename one.")
    return list(found.values()), strays


def stray_notes(strays: Sequence[Path]) -> list[str]:
    return [f"{folder} is passed over: it has no {SETTINGS_FILE} and no plans/" for folder in strays]


def private_paths(paths: Iterable[Path], problems: Sequence[ProblemFolder]) -> tuple[Path, ...]:
    """The suites, also of a problem that was named alone, their sources, and git's other copies of both."""
    places = {path.resolve() for path in paths}
    for problem in problems:
        project, settings = problem.project, problem.project.settings
        named = [".", settings.workspace, settings.hidden, settings.reference, *problem.imported.sources]
        places |= {project.path(name).resolve() for name in named if name}
    parents = {problem.project.root.parent for problem in problems} - places
    outer = _outermost(places | set(filter(_is_suite, parents)))
    for place in list(outer):
        with suppress(HarnessError):  # a repository that git refuses to read
            if place.exists() and (repository := Repository.find(place)):
                outer.add(repository.common)
                outer.update(repository.in_each_work_tree(place))
    return tuple(sorted(_outermost(outer)))


def _outermost(places: set[Path]) -> set[Path]:
    return {place for place in places if places.isdisjoint(place.parents)}


def _subfolders(folder: Path) -> list[Path]:
    unwanted = (RUNS_FOLDER, "__pycache__", "node_modules")
    return sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name not in unwanted and p.is_dir())


def _is_problem(folder: Path) -> bool:
    return any((folder / name).exists() for name in (SETTINGS_FILE, "harness.yml", "plans"))


def _is_suite(folder: Path) -> bool:
    with suppress(OSError):
        inner = _subfolders(folder)
        imported = any((problem / IMPORTED_FILE).exists() for problem in inner)
        return imported or (len(inner) > 1 and all(map(_is_problem, inner)))
    return False


def _problems_in(folder: Path, depth: int, strays: list[Path]) -> list[Path]:
    """A folder with settings but no plans is a suite if it holds problems: those settings are its user's."""
    if plans_in(folder / "plans") or (_is_problem(folder) and _names_plans(folder)):
        return [folder]
    inner = {}
    if depth:
        inner = {sub: _problems_in(sub, depth - 1, strays) for sub in _subfolders(folder)}
    if found := [problem for problems in inner.values() for problem in problems]:
        strays += [sub for sub, problems in inner.items() if not problems]
        return found
    return [folder] if _is_problem(folder) else []


def _names_plans(folder: Path) -> bool:
    try:
        return bool(Project.at(folder).plan_files())
    except HarnessError:
        return True  # so that it is read as a problem, and its mistake is named


def shuffled(folders: Iterable[Path], seed: int) -> list[Path]:
    """By a hash of the names, so a larger sample holds a smaller one, on any machine and in any release."""
    return sorted(folders, key=lambda f: hashlib.sha256(f"{seed}:{f.name}".encode(errors="replace")).digest())


def _sample(folders: list[Path], size: int | None, seed: int) -> list[Path]:
    chosen = set(shuffled(folders, seed)[:size])
    return [folder for folder in folders if folder in chosen]


def _remarks(problems: Sequence[ProblemFolder]) -> list[str]:
    remarks = []
    if ignoring := [problem for problem in problems if problem.ignored]:
        keys = ", ".join(dict.fromkeys(f"`{key}`" for problem in ignoring for key in problem.ignored))
        remarks.append(f"these settings come from your project, and are ignored in {_some(ignoring)}: {keys}")
    if vague := [problem for problem in problems if problem.imported.remarks]:
        remarks.append(f"the task may say too little in {_some(vague)}; {IMPORTED_FILE} says why")
    if telling := [problem for problem in problems if problem.imported.gives_away]:
        remarks.append(f"the task gives the fix away in {_some(telling)}; {IMPORTED_FILE} says how")
    if described := [problem for problem in problems if problem.imported.described_by]:
        remarks.append(f"a model wrote the task in {_some(described)}")
    return remarks


def _some(problems: Sequence[ProblemFolder]) -> str:
    names = ", ".join(problem.name for problem in problems[:3])
    if len(problems) > 3:
        return f"{names} and {len(problems) - 3} more"
    return names
