"""Whether a failure that a check wants, or hides before a pipe, is the program's own."""

import re
import signal
from collections.abc import Sequence

from harness.checks import output, start_errors
from harness.checks.calls import calls_of
from harness.checks.hidden_failures import Failures, discards_stderr, wants_failure
from harness.checks.model import Check
from harness.checks.project_files import ProjectFiles
from harness.checks.words import last_pipeline
from harness.system.shell import CommandResult

_SEARCHES = r"[efzp]?grep|rg|ag"
# These answer "no" with status 1. A higher one means that they could not tell.
_ANSWERS = rf"{_SEARCHES}|diff|cmp|test|\[\[?"
# These only read what they are given. `cat x` or `ls x` by itself may be asking whether x is gone.
_READS = "find|sed|g?awk|mawk|jq|sort|uniq|cut|wc|head|tail"
_LISTS = "cat|ls"
_CANNOT_READ = (
    r"(?:[^*\n]*(?:No such file|Is a directory)|invalid option|unrecognized option|unknown predicate)"
)
_PAGERS = {"tail", "head", "tee", "cat", "less"}
_CUT_SHORT = "EPIPE|Broken ?[Pp]ipe"
_SENT_BY_CHECKS = {"SIGTERM", "SIGKILL", "SIGINT", "SIGHUP"}


def fault(check: Check, outcome: CommandResult, failures: Failures) -> str | None:
    """Why a check that did all that was expected of it still does not hold."""
    if failures.piped and (cause := _before_a_pipe(check, outcome, failures)):
        return f"a command before a pipe broke: {cause}"
    if not wants_failure(check) and (cause := _behind_a_pager(check, outcome, failures)):
        return cause
    if wants_failure(check) and (cause := _not_wanted(check, outcome, failures)):
        return f"this is not the wanted failure: {cause}"
    return None


def describe(status: int) -> str | None:
    """What a status says of a program that did not run to its end."""
    if status == 126:
        return "not executable"
    if status == 127:
        return "command not found"
    return next((found.name for found in signal.Signals if found + 128 == status), None)


def starts_a_runner(command: str) -> bool:
    """Such a check is judged by the runner's own report too, whatever becomes of its status."""
    return bool(calls_of(command, ProjectFiles()).runners)


def ends_in_a_search(command: str) -> bool:
    return re.fullmatch(_SEARCHES, _last_programs(command)[-1]) is not None


def _last_programs(command: str) -> list[str]:
    """The names of the programs in the command's last pipeline."""
    names = []
    for stage in last_pipeline(command):
        program, *args = stage.from_program
        if program == "git" and args:
            program = args[0]
        names.append(program)
    return names


def _before_a_pipe(check: Check, outcome: CommandResult, failures: Failures) -> str | None:
    meant = {"SIGPIPE"}
    if start_errors.names(check.command, "timeout|kill"):
        meant |= _SENT_BY_CHECKS
    for status in sorted(failures.piped):
        cause = describe(status)
        if cause and cause not in meant:
            return cause
    if cause := _never_ran(check, outcome, failures, f"{_READS}|{_LISTS}"):
        return cause
    text = outcome.stderr
    if not check.expect.reads_stdout:
        text = _messages(check, outcome)
    if check.expect.exception or not output.has_traceback(text) or re.search(_CUT_SHORT, text):
        return None
    return f"it crashed with {output.final_exception(text) or 'a traceback'}"


def _behind_a_pager(check: Check, outcome: CommandResult, failures: Failures) -> str | None:
    """In `mypy . | tail`, with nothing asked of the output, the status that counts is that of `mypy`."""
    programs = _last_programs(check.command)
    if check.expect.reads_stdout or len(programs) < 2 or len(programs) != len(failures.last):
        return None
    status = failures.last[0]
    cut_short = describe(status) == "SIGPIPE" or re.search(_CUT_SHORT, outcome.stderr)
    if status == 0 or cut_short or not _PAGERS.issuperset(programs[1:]) or starts_a_runner(check.command):
        return None
    return f"`{programs[0]}` ended with status {status}, which `| {programs[-1]}` would hide"


def _not_wanted(check: Check, outcome: CommandResult, failures: Failures) -> str | None:
    status = outcome.status or 0
    if failures.last:
        status = failures.last[-1]
    if status != check.expect.status:  # a plan that asks for exactly 130 or 124 means it
        if cause := describe(status):
            return cause
        timed = _last_programs(check.command)[-1] == "timeout"
        if timed and status == 124:
            return "it timed out"
        if timed and status == 125:
            return "`timeout` could not run it"
    return _never_ran(check, outcome, failures, _READS)


def _never_ran(check: Check, outcome: CommandResult, failures: Failures, readers: str) -> str | None:
    expect, text = check.expect, _messages(check, outcome)
    if failures.absent:
        return f"there is no {failures.absent[0]}"
    if expect.status and (expect.exception or expect.contains or expect.matches):
        return None  # the plan says which failure it wants, and that has been compared
    if line := start_errors.find(check.command, text):
        return line
    programs = _last_programs(check.command)
    asked_for = expect.status == outcome.status != 0 and outcome.status != 1 and len(programs) == 1
    if asked_for and re.fullmatch(f"{_ANSWERS}|{readers}", programs[0]):
        return None
    # An author who silences `find` or `cat` allows for a missing file. A search that broke has no answer.
    tools = _ANSWERS
    if not discards_stderr(check):
        tools += f"|{readers}"
    for found in re.finditer(rf"^(?:\S*/)?({tools}): {_CANNOT_READ}.*", text, re.M):
        if start_errors.names(check.command, re.escape(found[1])):
            return found[0]
    return _error_status(programs, failures.last)


def _error_status(programs: Sequence[str], statuses: Sequence[int]) -> str | None:
    if len(programs) != len(statuses):
        return None
    for program, status in zip(programs, statuses, strict=True):
        if re.fullmatch(_ANSWERS, program) and 1 < status <= 129:
            return f"`{program}` ended with the error status {status}"
    return None


def _messages(check: Check, outcome: CommandResult) -> str:
    """Stderr, wherever it went. What the check itself searched out of it is what the plan wants to see."""
    merged = re.search(r"2>&1|\|&", check.command) or start_errors.names(check.command, "pytest|npm|pnpm|php")
    if merged and not ends_in_a_search(check.command):
        return f"{outcome.stderr}\n{outcome.stdout}".strip("\n")
    return outcome.stderr
