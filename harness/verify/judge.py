"""Does what a command did meet its expectation?"""

import re
import signal
from collections.abc import Callable

from harness.plans.model import Check, Expectation
from harness.system.pipes import KEPT_BYTES
from harness.system.shell import FLOOD_BYTES, CommandResult
from harness.verify import output

Show = Callable[[str], str]  # quotes output for a reason


def fault(check: Check, outcome: CommandResult, timeout: float, show: Show) -> str | None:
    """Why the check failed, or None if all that was understood of its expectation holds."""
    if outcome.status is None:
        return {
            "timeout": f"timed out after {timeout:g} s",
            "flood": f"ended after printing {FLOOD_BYTES // 1024**3} GB",
        }.get(outcome.ending or "", "it ended the shell")
    expect = check.expect
    return (
        _no_test_fault(expect, outcome)
        or _status_fault(check, outcome.status, outcome.stderr)
        or _output_fault(expect, outcome, show)
        or _error_fault(expect, outcome)
    )


def _no_test_fault(expect: Expectation, outcome: CommandResult) -> str | None:
    if not output.ran_no_test(f"{outcome.stdout}\n{outcome.stderr}"):
        return None
    wanted = expect.stdout is not None and output.ran_no_test(expect.stdout)
    return None if wanted else "no test ran, or all were skipped"


def _status_fault(check: Check, status: int, stderr: str) -> str | None:
    wanted = check.expect.status
    if wanted != 0 or check.command.startswith("!"):
        if status in (126, 127) or re.search(r"bash: (eval: )?(line \d+: )?.*: command not found", stderr):
            return "command not found, which never counts as the wanted failure"
        if _signal(status):
            return f"ended by {_signal(status)}, which never counts as the wanted failure"
    if status == wanted or (wanted == "non-zero" and status != 0):
        return None
    if check.expect.no_output and (wanted, status) == (0, 1) and not stderr.strip() and _ends_in_grep(check):
        return None
    cause = "command not found" if status == 127 else _signal(status)
    return f"exit {status}{f' ({cause})' if cause else ''}, expected {wanted}"


def _signal(status: int) -> str | None:
    return (
        next((found.name for found in signal.Signals if found + 128 == status), None)
        if status > 128
        else None
    )


def _ends_in_grep(check: Check) -> bool:
    unquoted = re.sub(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", "_", check.command, flags=re.DOTALL)
    last = re.split(r"\||&&|;|\n", unquoted.strip())[-1]
    return bool(re.match(r"\s*(\w+=\S* +)*(git +)?(\S*/)?([efzp]?grep|rg|ag)\b", last))


def _output_fault(expect: Expectation, outcome: CommandResult, show: Show) -> str | None:
    if expect.stdout is None and not (expect.no_output or expect.contains or expect.matches):
        return None
    stdout = _tidy(outcome.stdout)
    if expect.no_output and stdout:
        return f"printed {show(stdout)}, expected no output"
    if expect.stdout is not None and (outcome.truncated or not _is_exact(expect, outcome)):
        return f"printed {show(stdout) if stdout else 'nothing'}, expected {show(expect.stdout)}"
    kept = f" (in its first {KEPT_BYTES // 1024**2} MB or its end)" if outcome.truncated else ""
    for text in expect.contains:
        if text not in stdout:
            return f"the output does not contain {show(text)}{kept}"
    for pattern in expect.matches:
        if not re.search(pattern, stdout, re.MULTILINE):
            return f"the output does not match /{pattern}/{kept}"
    return None


def _is_exact(expect: Expectation, outcome: CommandResult) -> bool:
    wanted, out, err = _tidy(expect.stdout or ""), outcome.stdout, outcome.stderr
    if not expect.transcript:
        return _tidy(out) == wanted
    # A transcript shows neither which stream a line came from, nor the spaces at its end.
    lines = [line.rstrip() for line in wanted.split("\n")]
    return any(
        [line.rstrip() for line in _tidy(seen).split("\n")] == lines for seen in (out, out + err, err + out)
    )


def _error_fault(expect: Expectation, outcome: CommandResult) -> str | None:
    if expect.clean_error and not outcome.stderr.strip():
        return "no message on stderr"
    if expect.clean_error and output.has_traceback(f"{outcome.stderr}\n{outcome.stdout}"):
        return "a traceback, where a plain error message was expected"
    if expect.exception:
        found = output.final_exception(outcome.stderr)
        if not found or not re.search(rf"(^|[.:$]){re.escape(expect.exception)}$", found):
            return f"ended by {found or 'no exception'}, expected {expect.exception}"
    return None


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
