"""Verifying a session's working tree, and putting the result into words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from harness.app.hook.note import Note, Session
from harness.app.hook.rules import Rules
from harness.app.hook.tree import start_of
from harness.change import rules as change_rules
from harness.change.rules import Terms
from harness.checks.results import CheckResult
from harness.checks.runner import Runner
from harness.environment.environment import Environment
from harness.environment.errors import PreparationError
from harness.errors import HarnessError
from harness.project.project import Project
from harness.project.state import sandbox_for
from harness.system.git.sources import Repository, Source
from harness.system.text import count, excerpt, one_line
from harness.system.threads import Stop, side_by_side
from harness.verify.results import PhaseResult
from harness.verify.verifier import Task, Verifier

_FAILURES_TOLD = 5
_ROOM = 7000  # characters for all failures; Codex cuts a longer reason


class Finding(NamedTuple):
    summary: str  # one sentence
    failures: str = ""  # for the agent; empty if it may stop
    remarks: Sequence[str] = ()  # for the user


def check(session: Session, note: Note, source: Source) -> Finding:
    """Raises where the fault is not the agent's."""
    rules = msgspec.json.decode(note.rules, type=Rules)
    project = Project(session.root, rules.settings)
    start = replace(start_of(session, note), branches=False)  # else each commit would make it a new start
    sandbox = sandbox_for(project, Repository.find(project.workspace))
    environment = Environment(rules.settings, sandbox, project.workspace)
    try:
        _prepare(environment, source)
    except PreparationError as error:
        if error.stage == "service":
            raise
        _prepare(environment, start)  # if that works, the changes broke it
        return Finding(f"`{error.stage}` fails since these changes", excerpt(str(error), _ROOM))
    verifier = Verifier(
        Runner(environment), Terms(start, change_rules.Rules.of(rules.settings, {"": rules.may_change}))
    )
    return _finding(verifier.verify(source, [Task(phase) for phase in rules.phases]))


def _prepare(environment: Environment, source: Source) -> None:
    side_by_side(environment.prepare, [source], 1, Stop())  # in a thread, where a signal cannot cut it short


def _finding(results: Sequence[PhaseResult]) -> Finding:
    failures = [(result.name, check) for result in results for check in result.failures]
    if not_run := [check for _, check in failures if not check.ran]:
        raise HarnessError(not_run[0].reason)
    gates = {f"{result.name}/{gate.id}": gate.verdict for result in results for gate in result.gates}
    remarks = list(dict.fromkeys(warning for result in results for warning in result.warnings))
    if unchecked := [name for name, verdict in gates.items() if verdict == "UNCHECKED"]:
        remarks.insert(0, f"UNCHECKED, as no check decides them: {one_line(', '.join(unchecked))}")
    if failed := [result for result in results if result.verdict == "FAIL"]:
        names = [name for name, verdict in gates.items() if verdict == "FAIL"] or [r.name for r in failed]
        summary = f"FAIL: {one_line(', '.join(names))}"
        return Finding(summary, _described(failures) or summary, remarks)
    phases = one_line(", ".join(result.name for result in results))
    return Finding(
        f"{len(gates) - len(unchecked)} of {count(len(gates), 'gate')} passed ({phases})", "", remarks
    )


def _described(failures: Sequence[tuple[str, CheckResult]]) -> str:
    told = failures[:_FAILURES_TOLD]
    parts = [_failure(phase, check, _ROOM // len(told)) for phase, check in told]
    if len(failures) > len(told):
        parts.append(f"... and {count(len(failures) - len(told), 'more failed check')}.")
    return "\n\n".join(parts)


def _failure(phase: str, check: CheckResult, room: int) -> str:
    gates = one_line(", ".join(f"{phase}/{gate}" for gate in check.gates) or phase, 100)
    text = (
        f"{gates} ({one_line(check.path, 100)}:{check.line})\ncommand: {excerpt(check.command, room // 6)}\n"
        f"expected: {excerpt(check.expect, room // 6)}\nactual: {excerpt(check.reason, room // 3)}"
    )
    streams = {
        name: output for name, output in (("stdout", check.stdout), ("stderr", check.stderr)) if output
    }
    left = max(room - len(text), 200)
    return text + "".join(
        f"\n{name}: {excerpt(output, left // len(streams))}" for name, output in streams.items()
    )
