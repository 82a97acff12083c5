"""Which lines of the asked files run. Each is written down at once, as a process may end in any way."""
# ruff: noqa: PTH119

import atexit
import os
import sys
from io import FileIO  # tests may replace `open`
from os.path import basename, realpath

from .session import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any


def start() -> None:
    """In every Python of a measured run."""
    tracer = _Tracer(Report(os.environ["HARNESS_MEASURE"]))
    if tracer.texts:
        tracer.start()
        _reach_children(tracer.give_up)


def announce(report: Report) -> None:
    """A runner says which files it can measure, with the lines that run as one."""
    statements = {}
    for file, text in _texts(report).items():
        try:
            statements[file] = _statements(text)
        except (SyntaxError, ValueError):
            continue
    report.write(measurable=statements)


def free_tool(monitoring: "Any") -> "int | None":
    """Take one of the ids that Python has not set aside for debuggers, coverage and profilers."""
    for tool in (4, 3):
        if monitoring.get_tool(tool) is None:
            monitoring.use_tool_id(tool, "harness")
            return tool
    return None


class _Tracer:
    def __init__(self, report: Report) -> None:
        self._report = report
        self.texts = _texts(report)
        self._names = {basename(file) for file in self.texts}
        self._asked: dict[str, list[str]] = {}
        self._seen: set[tuple[str, int]] = set()

    def start(self) -> None:
        monitoring: Any = getattr(sys, "monitoring", None)
        tool = monitoring and free_tool(monitoring)
        if tool:

            def on_line(code: "CodeType", line: int) -> "Any":
                self._note(code.co_filename, line)
                return monitoring.DISABLE

            monitoring.register_callback(tool, monitoring.events.LINE, on_line)
            monitoring.set_events(tool, monitoring.events.LINE)
        else:
            self._trace()

    def give_up(self) -> None:
        self._report.write(unmeasured=list(self.texts))

    def _trace(self) -> None:
        import threading

        asked, seen = self._asked, self._seen

        def on_call(frame: "FrameType", event: str, arg: object) -> "Any":
            name = frame.f_code.co_filename
            if name not in asked:
                self._files(name)
            return on_line if asked[name] else None

        def on_line(frame: "FrameType", event: str, arg: object) -> "Any":
            if event == "line" and (frame.f_code.co_filename, frame.f_lineno) not in seen:
                self._note(frame.f_code.co_filename, frame.f_lineno)
            return on_line

        def confess() -> None:
            """A debugger may have taken our place, and a RecursionError ends tracing."""
            if sys.gettrace() is not on_call:
                self.give_up()
            sys.settrace(None)

        atexit.register(confess)
        threading.settrace(on_call)
        sys.settrace(on_call)

    def _note(self, name: str, line: int) -> None:
        files = self._files(name)
        if files and (name, line) not in self._seen:
            self._seen.add((name, line))
            self._report.write(ran={file: [line] for file in files})

    def _files(self, name: str) -> "list[str]":
        """The asked files that code of this name stands for. It may be a copy, as an installed one is."""
        if name not in self._asked:
            self._asked[name] = []
            if name in self.texts:
                self._asked[name] = [name]
            elif basename(name) in self._names or basename(realpath(name)) in self._names:
                text = _read(name)
                self._asked[name] = [file for file, own in self.texts.items() if own == text]
        return self._asked[name]


def _reach_children(give_up: "Callable[[], None]") -> None:
    """Tests often give a child an environment of its own."""
    import subprocess

    popen: Any = subprocess.Popen
    execute = popen._execute_child
    ours = {name: os.environ[name] for name in ("HARNESS_MEASURE", "HARNESS_HOOKS")}
    folder = ours["HARNESS_HOOKS"] + "/python"

    def execute_with_hooks(*args: "Any", **named: "Any") -> "Any":
        if len(args) > 7:
            if _shuts_us_out(args[1]):
                give_up()
            given = os.environ if args[7] is None else args[7]
            env = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
            others = [part for part in env.get("PYTHONPATH", "").split(":") if part not in ("", folder)]
            env.update(ours, PYTHONPATH=":".join([folder, *others]))
            args = (*args[:7], env, *args[8:])
        return execute(*args, **named)

    popen._execute_child = execute_with_hooks


def _shuts_us_out(argv: object) -> bool:
    """Whether it starts a Python that will not load the hooks."""
    if not isinstance(argv, (list, tuple)) or not argv or "python" not in basename(str(argv[0])):
        return False
    return not {"-I", "-E", "-S"}.isdisjoint(map(str, argv[1:4]))


def _texts(report: Report) -> "dict[str, bytes]":
    texts = {file: _read(file) for file in report.lines if file.endswith(".py")}
    return {file: text for file, text in texts.items() if text is not None}


def _read(path: str) -> "bytes | None":
    try:
        with FileIO(path) as file:
            return file.read()
    except OSError:
        return None


def _statements(text: bytes) -> "list[list[int]]":
    """The lines of each statement. One without code, such as `else:` or a docstring, joins a neighbour."""
    with_code = _lines_with_code(text)
    statements: list[list[int]] = []
    waiting: list[int] = []
    waiting_indent = 0
    for lines, indent, first_word in _logical_lines(text):
        if waiting and statements and indent < waiting_indent:  # it ended its block
            statements[-1] += waiting
            waiting = []
        jumped_over = sys.version_info[:2] < (3, 10) and first_word in ("continue", "break", "pass")
        if with_code.isdisjoint(lines) or jumped_over:
            waiting += lines
            waiting_indent = indent
        else:
            statements.append(waiting + lines)
            waiting = []
    if statements:
        statements[-1] += waiting
    return statements


def _lines_with_code(text: bytes) -> "set[int]":
    import dis
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        codes = [compile(text, "<measured>", "exec", dont_inherit=True)]
    for code in codes:
        codes += [value for value in code.co_consts if hasattr(value, "co_code")]
    return {line for code in codes for _, line in dis.findlinestarts(code) if line}


def _logical_lines(text: bytes) -> "list[tuple[list[int], int, str]]":
    """The lines, the indentation and the first word of each."""
    import io
    import tokenize

    layout = (tokenize.ENCODING, tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)
    found = []
    first = None
    for token in tokenize.tokenize(io.BytesIO(text + b"\n").readline):
        if token.type == tokenize.NEWLINE and first:
            found.append((list(range(first.start[0], token.start[0] + 1)), first.start[1], first.string))
            first = None
        elif first is None and token.type not in layout:
            first = token
    return found
