"""What pip, uv and Poetry projects have in common: choosing what their checks need to have installed."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from harness.environment.programs.manifest import Table, canonical, table
from harness.project.detect import linters, python_tests
from harness.project.detect.model import Check, Files, local_path
from harness.project.detect.workflows import Line

VENV = ".venv"
_FOR_TESTS = re.compile(r"(unit[-_]?)?test(s|ing)?")
_FOR_WORK = re.compile(r"dev(el|elop|elopment)?|local")
_FOR_LINTING = re.compile(r"lint(s|ers?|ing)?|typ(es?|ing|e[-_]?check(ing)?)|mypy|style|checks?|qa|quality")
_REQUIREMENT = re.compile(r"\w[\w.\[\],<>=!~* -]*")
# A job installs these for itself, and not for the tests.
_OF_THE_JOB = re.compile(
    r"pip(x|env|-tools)?|wheel|build|twine|uv|poetry|pdm|hatch|flit|[nt]ox(-.*)?|coveralls|codecov|pre-commit"
)


class Offer(NamedTuple):
    """An extra, a group or a requirements file: a set of dependencies that can be asked for."""

    kind: str  # "extra", "group" or "file"
    name: str
    purpose: str  # its name, or the word in a file's name that says what it is for


class Needs(NamedTuple):
    offers: list[Offer]
    packages: list[str]  # that no offer has
    tests: tuple[str, ...]
    linters: tuple[Check, ...]

    def options(self) -> list[str]:
        """For `harness-python`."""
        return [f"--with {shlex.quote(package)}" for package in self.packages]


def offers(kind: str, sets: Table) -> dict[Offer, object]:
    return {Offer(kind, name, name.lower()): content for name, content in sets.items()}


def needs(files: Files, offered: Mapping[Offer, object], present: object) -> Needs:
    """`present` holds the requirements that are installed whatever is chosen."""
    job = python_tests.job(files)
    chosen = list(dict.fromkeys([*_for_tests(offered), *_asked_by(job, offered)]))
    brought = packages_in([present, *(offered[offer] for offer in chosen)])

    candidates = linters.candidates(files, "python")
    tools = {package for candidate in candidates for package in candidate.packages}
    for offer, content in offered.items():
        if _FOR_LINTING.fullmatch(offer.purpose) and tools & (packages_in(content) - brought):
            chosen.append(offer)
            brought |= packages_in(content)

    test = python_tests.test_command(files)
    named = _installed_by(job) + [entry for entry in _installed_by(files.ci) if packages_in(entry) & tools]
    if "python -m pytest" in (test or "") and "pytest" not in str(brought):
        named += [*_deps_of_tox(files), "pytest"]
    packages = []
    for entry in named:
        if not packages_in(entry) <= brought:
            packages.append(entry)
            brought |= packages_in(entry)
    return Needs(chosen, packages, tuple(filter(None, [test])), linters.available(candidates, brought))


def _for_tests(offered: Mapping[Offer, object]) -> list[Offer]:
    """Sets for development are large, so they are taken only when the others do not do."""
    tests = [offer for offer in offered if _FOR_TESTS.fullmatch(offer.purpose)]
    work = [offer for offer in offered if _FOR_WORK.fullmatch(offer.purpose)]
    runners = [offer for offer in (*tests, *work, *offered) if "pytest" in str(offered[offer])]
    return [*(tests or work), *runners[:1]]


def _asked_by(job: Sequence[Line], offered: Iterable[Offer]) -> list[Offer]:
    text = "\n".join(" ".join(line.words) for line in job if re.search(r"\b(pip3?|uv|poetry) ", line.text))
    patterns = {
        "extra": r"(?:\.\[| (?:--extras?|-E)[ =])([\w,.-]+)",
        "group": r" --(?:group|with)[ =]([\w,.-]+)",
        "file": r" (?:-r ?|--requirement[ =])(?:\./)?(\S+)",
    }
    asked = {kind: ",".join(re.findall(pattern, text)).split(",") for kind, pattern in patterns.items()}
    found = []
    for offer in offered:
        if offer.name in asked[offer.kind] or (offer.kind == "extra" and "--all-extras" in text):
            found.append(offer)
    return found


def _installed_by(lines: Sequence[Line]) -> list[str]:
    """The packages that these lines install by name, from the usual index."""
    found = []
    for line in lines:
        words = [word for word in linters.without_launcher(line.words) if word != "uv"]
        if words[:2] not in (["pip", "install"], ["pip3", "install"]):
            continue
        text = re.sub(
            r" (-[rce]|--requirement|--group) \S+| (-U|-q|--upgrade|--user|--system)\b", "", " ".join(words)
        )
        if " -" in text:
            continue
        for entry in filter(_REQUIREMENT.fullmatch, text.split()[2:]):
            if not any(map(_OF_THE_JOB.fullmatch, packages_in(entry))) and not entry.endswith(
                (".whl", ".gz")
            ):
                found.append(entry)
    return found


def _deps_of_tox(files: Files) -> list[str]:
    entries = table(files.toml("pyproject.toml"), "tool", "tox", "env_run_base").get("deps", [])
    section = re.search(r"^\[testenv\]\n((?:(?!\[).*\n?)*)", files.text("tox.ini"), re.MULTILINE)
    if section and (deps := re.search(r"^deps *=(.*(?:\n[ \t].*)*)", section[1], re.MULTILINE)):
        entries = deps[1].splitlines()
    lines = [str(entry).split("#")[0].strip() for entry in entries]
    return list(filter(_REQUIREMENT.fullmatch, lines))


def packages_in(value: object) -> set[str]:
    """The names in requirements, however a manifest holds them: as text, as a list or as a table's keys."""
    if isinstance(value, dict):
        return packages_in([*value, *(inner for inner in value.values() if isinstance(inner, dict))])
    if isinstance(value, list | tuple):
        return {name for item in value for name in packages_in(item)}
    return set(map(canonical, re.findall(r"""(?:^|["'])\s*(\w[\w.-]*)""", str(value), re.MULTILINE)))


def helper(action: str, folders: Sequence[str], *options: str) -> str:
    """A line that calls `harness-python` for the project and these other folders."""
    places = [".", *map(shlex.quote, folders)] if folders else []
    return " ".join(["harness-python", action, *places, *options])


def split_paths(files: Files, paths: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    """Local dependencies: the folders of projects, and patterns for the rest, such as wheels."""
    folders, patterns = [], []
    for path in sorted({local_path(path) for path in paths} - {"."}):
        if f"{path}/pyproject.toml" in files or f"{path}/setup.py" in files:
            folders.append(path)
        elif files.within(path).names:
            patterns.append(f"{path}/**")
        elif path in files:
            patterns.append(path)
    return folders, tuple(patterns)


def paths_in(value: object) -> list[str]:
    """The value of every `path` key, at any depth."""
    if isinstance(value, list):
        return [path for item in value for path in paths_in(item)]
    if not isinstance(value, dict):
        return []
    if isinstance(value.get("path"), str):
        return [value["path"]]
    return paths_in(list(value.values()))
