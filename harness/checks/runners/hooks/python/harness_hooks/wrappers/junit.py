"""Reads the JUnit XML that a check has written. It runs as the check's shell exits."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ..session import Report, Session

_NOT_ENTERED = {".git", "node_modules", "site-packages", ".venv", ".gradle"}
# A report in such a folder is a test's data.
_DATA = re.compile(r"/(classes|test-classes|resources|(__)?fixtures(__)?|testdata|samples|examples)/")
_OF_A_BUILD_TOOL = re.compile(r"/(surefire-reports|failsafe-reports|test-results)/")
_SOURCES = (".java", ".kt", ".scala", ".groovy")


def main() -> None:
    report = Report(os.environ["HARNESS_REPORT"])
    started = Path(report.path + ".asked").stat().st_mtime_ns
    hooked = Path(report.path).exists() and b'"test":' in Path(report.path).read_bytes()
    files = list(_files(report.root))
    sources: dict[str, list[str]] = {}
    for file in files:
        if file.endswith(_SOURCES):
            sources.setdefault(Path(file).stem, []).append(file)
    cases = []
    for file in files:
        name = file.removeprefix(report.root)
        if not file.endswith(".xml") or _DATA.search(name) or not _is_newer(file, started):
            continue
        if _OF_A_BUILD_TOOL.search(name) or not hooked:  # else it repeats what a hook has reported
            cases += _cases(file)
    if cases:
        session = Session("junit")
        for case in cases:
            _report(session, case, sources)
        session.end()


def _files(root: str) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(set(inner) - _NOT_ENTERED)
        yield from (f"{folder}/{name}" for name in sorted(names))


def _is_newer(file: str, time: int) -> bool:
    return os.lstat(file).st_mtime_ns > time and Path(file).is_file()


def _cases(file: str) -> list[ElementTree.Element]:
    try:
        top = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, ValueError):
        return []
    if top.tag not in ("testsuite", "testsuites"):
        return []
    for suite in top.iter("testsuite"):
        for case in suite.findall("testcase"):
            case.attrib.setdefault("file", suite.get("file", ""))
    return list(top.iter("testcase"))


def _report(session: Session, case: ElementTree.Element, sources: dict[str, list[str]]) -> None:
    """An attempt that failed before one passed has another tag, so such a test counts as passed."""
    failures = [child for child in case if child.tag in ("failure", "error")]
    status = "passed"
    if failures:
        status = "failed"
    elif case.find("skipped") is not None or case.get("status") in ("notrun", "disabled"):
        status = "skipped"
    owner, title = case.get("classname", ""), case.get("name", "")
    name = "::".join(part for part in dict.fromkeys((owner, title)) if part)
    line = 0
    if case.get("line", "").isdecimal():
        line = int(case.attrib["line"])
    errors = [(failure.text or "").strip() or failure.get("message", "") for failure in failures]
    file = _file(session.root, case.get("file", ""), owner, sources)
    session.result(file, name, status, line=line, errors=errors, group=not title)


def _file(root: str, given: str, owner: str, sources: dict[str, list[str]]) -> str:
    """The file that the report names, or else that of the test's class."""
    for folder in (Path.cwd(), Path(root)):
        if given and (folder / given).is_file():
            return os.path.normpath(folder / given)
    path = owner.partition("$")[0].replace(".", "/")
    namesakes = sources.get(path.rpartition("/")[2], [])
    exact = [file for file in namesakes if file.rpartition(".")[0].endswith(f"/{path}")]
    return next(iter(exact or namesakes), "")
