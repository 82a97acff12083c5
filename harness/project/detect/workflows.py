"""The lines that a project's GitHub workflows run on each change, as far as they are plain."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from harness.checks.shell_text import next_command
from harness.checks.words import simple_commands
from harness.environment.programs.manifest import Table, table

_ON_EACH_CHANGE = ("pull_request", "push", "workflow_call", "merge_group")
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
# Words and `&&`. A pipe, a loop, a variable or a redirection would mean something else away from its job.
_PLAIN = re.compile(r"(?:[\w\s./=:,+@%*\[\]~^-]|&&)+")
# These change how a tool prints or where it keeps things, or they choose a version for the job.
_OF_THE_RUNNER = re.compile(r"COLOU?R|COV|^(CI|PIP|UV|POETRY|CARGO|GITHUB)(_|$)|UNBUFFERED|VERSION|CACHE")


@dataclass(frozen=True)
class Line:
    words: tuple[str, ...]
    folder: str = "."
    variables: tuple[str, ...] = ()  # each as `NAME=value`
    job: str = ""
    has_services: bool = False  # its job starts a database or the like

    @property
    def text(self) -> str:
        return shell_line(self.words)


@lru_cache(64)
def lines_of(name: str, text: str) -> list[Line]:
    """A workflow that cannot be read has none, as the project works without it."""
    if not any(event in text for event in _ON_EACH_CHANGE) or "run" not in text:
        return []
    import yaml

    try:
        workflow = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return []
    if not isinstance(workflow, dict) or not _runs_on_each_change(workflow.get("on")):
        return []
    jobs = table(workflow, "jobs")
    return [line for job in jobs for line in _of_job(workflow, table(jobs, job), f"{name}:{job}")]


def up_to_tests(lines: Sequence[Line], runs_tests: Callable[[Line], object]) -> list[Line]:
    """The lines of the first job that runs tests, down to the one that does."""
    for index, line in enumerate(lines):
        if runs_tests(line):
            return [earlier for earlier in lines[: index + 1] if earlier.job == line.job]
    return []


def plain_commands(script: str) -> Iterator[list[str] | None]:
    """The words of each command in a script, and None for one that is more than words."""
    lines, index = script.split("\n"), 0
    while index < len(lines):
        command = next_command(lines, index)
        index = command.end
        if not command.text.strip():
            continue
        if "$" in command.text or not _PLAIN.fullmatch(command.bare):
            yield None
            continue
        for part in simple_commands(command.text):
            yield part.words


def shell_line(words: tuple[str, ...]) -> str:
    """As `shlex.join`, but a pattern such as `src/*.py` is left for the shell."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w./*-]+", word) and "**" not in word:
        return word
    return shlex.quote(word)


def _runs_on_each_change(events: Any) -> bool:
    if isinstance(events, str):
        events = [events]
    if not isinstance(events, list | dict):
        return False
    names = [name for name in _ON_EACH_CHANGE if name in events]
    if names == ["push"] and isinstance(events, dict):
        filters = table(events, "push")
        return "tags" not in filters or "branches" in filters
    return bool(names)


def _of_job(workflow: Table, job: Table, name: str) -> Iterator[Line]:
    steps = job.get("steps")
    if not isinstance(steps, list) or _is_optional(job) or _OTHER_SYSTEM.search(_text(job, "runs-on")):
        return
    defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
    for step in steps:
        if not isinstance(step, dict) or _is_optional(step):
            continue
        variables = table(workflow, "env") | table(job, "env") | table(step, "env")
        if any(_is_secret(_text(variables, key)) for key in variables):
            continue
        folder = _text(defaults | step, "working-directory") or "."
        for words in plain_commands(_text(step, "run")):
            if not words:
                continue
            if words[0] == "cd":
                folder = posixpath.join(folder, *words[1:2])
                continue
            assigned = _assignments(variables)
            while words and re.match(r"\w+=", words[0]):
                key, _, value = words.pop(0).partition("=")
                assigned += _assignments({key: value})
            if words:
                yield Line(tuple(words), posixpath.normpath(folder), assigned, name, "services" in job)


def _is_optional(part: Table) -> bool:
    condition = _text(part, "if")
    elsewhere = _OTHER_SYSTEM.search(condition) and "!" not in condition
    return bool(elsewhere) or condition == "false" or _text(part, "continue-on-error") == "true"


def _is_secret(value: str) -> bool:
    return "secrets." in value or "github.token" in value


def _assignments(variables: Table) -> tuple[str, ...]:
    found = []
    for name in variables:
        value = _text(variables, name)
        if re.fullmatch(r"\w+", name) and "$" not in value and not _OF_THE_RUNNER.search(name):
            found.append(f"{name}={shlex.quote(value)}")
    return tuple(found)


def _text(part: Table, key: str) -> str:
    value = part.get(key)
    return value if isinstance(value, str) else ""
