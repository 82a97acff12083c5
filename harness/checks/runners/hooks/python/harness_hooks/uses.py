"""Which of the project's files each test file uses, and in which of them it calls functions.

Imports are read from the text afterwards, as Python announces only the first import of a module. Python's
audit events give the rest. Calls are noted from Python 3.12 on, where that costs next to nothing.
"""
# ruff: noqa: PTH100, PTH113, PTH119, PTH120, PTH123

import os
import re
import sys
from collections import defaultdict
from os.path import abspath

from .lines import free_tool
from .session import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

ANY = "*"
ALL_TESTS = ""
_STARTS_A_CHILD = ("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn")
_FORKS = ("os.fork", "os.forkpty")
_FOREIGN = re.compile(r"/(site-packages|node_modules|__pycache__|\.git|\.pytest_cache)/")
_IMPORT = re.compile(r"import (.*)")
_IMPORT_FROM = re.compile(r"from +([\w.]+) +import\b *(\([^)]*\)|.*)")
_NAME_IN_A_STRING = re.compile(r"""["']([A-Za-z_][\w.]*)(?=[:"'])""")
_IMPORTS_ANYTHING = ("import_module(", "__import__(", "lazy_loader")
_REMEMBERS = re.compile(r"@.*(cache\b|cached\b|memoi)")
_STARTS_WORKERS = re.compile(r"multiprocessing|ProcessPool")
_IS_A_FUNCTION = 1  # among a code object's flags


class Uses:
    """What happens is booked to the `owner`: a test file, a fixture that several share, or all tests."""

    def __init__(self, report: Report) -> None:
        self._report, self._root = report, report.root + "/"
        self.owner = self._caller = self._test = ALL_TESTS
        self._tests: set[str] = set()
        self._edges: dict[str, set[str]] = defaultdict(set)
        self._calls: dict[str, set[str]] = defaultdict(set)
        self._fixtures: dict[str, set[str]] = defaultdict(set)
        self._loaded: set[str] = set()
        self._handlers = {"open": self._opened, "exec": self._executed, "sqlite3.connect": self._opened}
        self._handlers.update(dict.fromkeys(_STARTS_A_CHILD, self._started))
        self._handlers.update(dict.fromkeys(_FORKS, self._forked))
        self._monitoring: Any = getattr(sys, "monitoring", None)
        self._tool = self._monitoring and free_tool(self._monitoring)
        self._listen()

    def loading(self, test_file: str) -> None:
        """What runs now may be the first import of a module that others use too."""
        self._tests.add(test_file)
        self._switch(test_file, ALL_TESTS)

    def running(self, owner: str) -> None:
        self._switch(owner, owner)

    def lend(self, fixture: str) -> None:
        """To a fixture that will serve other test files too."""
        self._fixtures[self._test].add(fixture)
        self._switch(fixture, fixture)

    def needs(self, test_file: str, fixtures: "list[str]") -> None:
        self._test = test_file
        self._tests.add(test_file)
        self._fixtures[test_file].update(fixtures)

    def end(self) -> None:
        self._handlers.clear()
        if self._tool:
            self._monitoring.set_events(self._tool, 0)
            self._monitoring.free_tool_id(self._tool)
        if not self._tests:
            return
        self._read_imports()
        for file in self._tests:
            for fixture in self._fixtures[file]:
                self._calls[file].update(self._calls.get(fixture, ()))
                self._edges[file].update(self._edges.get(fixture, ()))
            self._edges[file].update(self._calls[file], self._above(file, "conftest.py"))
        edges = {file: list(used) for file, used in self._edges.items() if file[:1] in ("/", ALL_TESTS)}
        self._report.write(traced=list(self._tests), edges=edges)
        if self._tool:
            self._report.write(calls={file: list(self._calls[file]) for file in [ALL_TESTS, *self._tests]})

    def _listen(self) -> None:
        handlers = self._handlers

        def audit(event: str, args: "tuple[Any, ...]") -> None:
            if event in handlers:
                try:
                    handlers[event](args)
                except Exception:  # it would be raised in the test
                    self._edges[self.owner].add(ANY)

        sys.addaudithook(audit)
        if self._tool:
            self._monitoring.register_callback(self._tool, self._monitoring.events.PY_START, self._called)
            self._monitoring.set_events(self._tool, self._monitoring.events.PY_START)

    def _switch(self, owner: str, caller: str) -> None:
        if self._tool and caller != self._caller:
            self._monitoring.restart_events()
        self.owner, self._caller = owner, caller

    def _is_own(self, path: str) -> bool:
        return path.startswith(self._root) and not _FOREIGN.search(path, len(self._root) - 1)

    def _called(self, code: "CodeType", offset: int) -> "Any":
        if code.co_flags & _IS_A_FUNCTION and self._is_own(code.co_filename):
            self._calls[self._caller].add(code.co_filename)
        return self._monitoring.DISABLE

    def _opened(self, args: "tuple[Any, ...]") -> None:
        if not isinstance(args[0], int):
            path = abspath(os.fsdecode(args[0]))
            if path not in self._tests:  # to read a test file is not to use all that it uses
                self._use(path)

    def _executed(self, args: "tuple[Any, ...]") -> None:
        name = getattr(args[0], "co_filename", "<")
        if not name.startswith("<") and self._is_own(abspath(name)):
            self._loaded.add(abspath(name))
            self._use(abspath(name))

    def _use(self, path: str) -> None:
        """The module that asked for it may keep it for later tests, so it is booked to that module too."""
        if not self._is_own(path):
            return
        frame: FrameType | None = sys._getframe()
        while frame and not self._is_own(frame.f_code.co_filename):
            frame = frame.f_back
        if frame:
            self._edges[frame.f_code.co_filename].add(path)
        if self.owner or not path.endswith(".py"):  # else a runner loads it, or quotes from it
            self._edges[self.owner].add(path)

    def _started(self, args: object) -> None:
        if self.owner:  # else it is the runner's child
            self._edges[self.owner].add(ANY)

    def _forked(self, args: object) -> None:
        self._edges[self.owner].add(ANY)

    def _read_imports(self) -> None:
        modules = self._modules()
        names = {file: name for name, file in modules.items()}
        called = set().union(*self._calls.values())
        has_workers = any(name.startswith("multiprocessing.popen_") for name in list(sys.modules))
        for file in {*self._loaded, *self._tests, *names}:
            text, used = _text(file), self._edges[file]
            used.update(self._above(file, "__init__.py"))
            for name in _imported(text, names.get(file, ""), file):
                while name:
                    if name in modules:
                        used.add(modules[name])
                    name = name.rpartition(".")[0]
            if any(sign in text for sign in _IMPORTS_ANYTHING):
                used.update(names.keys() - self._tests)
            if has_workers and _STARTS_WORKERS.search(text):
                used.add(ANY)
            if file in called and _REMEMBERS.search(text):  # later tests get its answers without a call
                self._calls[ALL_TESTS].add(file)

    def _modules(self) -> "dict[str, str]":
        """The project's files by their modules' names. A lazy module must not be woken."""
        found = {}
        for name, module in list(sys.modules.items()):
            try:
                file = object.__getattribute__(module, "__dict__").get("__file__")
            except AttributeError:
                continue
            if isinstance(file, str) and self._is_own(abspath(file)):
                found[name] = abspath(file)
        return found

    def _above(self, file: str, name: str) -> "Iterator[str]":
        """The files of this name in its folder and in those around it."""
        while file.startswith(self._root):
            file = os.path.dirname(file)
            if os.path.isfile(f"{file}/{name}"):
                yield f"{file}/{name}"


def _text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().replace("\\\n", " ")
    except OSError:
        return ""


def _imported(text: str, module: str, file: str) -> "set[str]":
    """Dotted names that may begin with that of a module which the text needs."""
    package = module.split(".")
    if os.path.basename(file) != "__init__.py":
        package.pop()
    found = set(_NAME_IN_A_STRING.findall(text))
    found.update(re.findall(r"[\w.]+", " ".join(_IMPORT.findall(_IMPORT_FROM.sub("", text)))))
    for source, listed in _IMPORT_FROM.findall(text):
        names = re.findall(r"\w+", listed)
        rest = source.lstrip(".")
        dots = len(source) - len(rest)
        if dots:
            source = ".".join([*package[: len(package) - dots + 1], rest]).strip(".")
        found.add(source)
        found.update(f"{source}.{name}" for name in names)
    return found
