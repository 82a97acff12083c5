"""Does what a command did meet its expectation?"""

import re
from collections.abc import Callable

from harness.checks import output, wrong_failures
from harness.checks.hidden_failures import discards_stderr, take
from harness.checks.model import Bounds, Check, Expectation, describe_bounds
from harness.system.pipes import KEPT_BYTES
from harness.system.shell import FLOOD_BYTES, CommandResult
from harness.system.text import count

Show = Callable[[str], str]  # quotes output for a reason
# A warning or a count of them, but not "0 warnings", `-D warnings` or a test with the word in its name.
_WARNING = r"""^.{0,300}?(?:
      (?<![\w=/.-])(?i:warn(?:ing)?)(?:\[[\w-]+\]|\ [A-Z]+\d+)?: | \b[A-Z]\w+Warning:\s
    | \[(?i:warn(?:ing)?)\] | (?<![\w=-])WARN(?:ING)?\s | \d:\d+\ +warning\s | ^(?:npm\ warn|warning)\s | ⚠
    | (?<![\w.-])[1-9]\d*\ (?i:warnings?)\b).*"""


def fault(check: Check, outcome: CommandResult, timeout: float, show: Show) -> str | None:
    """Why the check failed, or None if all that was understood of its expectation holds."""
    outcome, failures = take(outcome)
    if outcome.status is None:
        return _no_status(outcome, timeout)
    expect = check.expect
    return (
        _status_fault(check, outcome.status, outcome.stderr)
        or _output_fault(expect, outcome, show)
        or _error_fault(expect, outcome)
        or _warning_fault(expect, outcome, show)
        or wrong_failures.fault(check, outcome, failures)
    )


def doubt(check: Check, outcome: CommandResult) -> str | None:
    """Why a check without a fault is UNCHECKED all the same."""
    if check.expect.unclear:
        return f"the expectation {check.expect.unclear!r} was not understood"
    if _misses(check.may_print, outcome.stdout):
        advice = f"write `-> {check.may_print}` if that is the output, or else `passes`"
        return f"it did not print {check.may_print!r}: {advice}"
    return None


def _misses(comment: str, stdout: str) -> bool:
    """Whether the comment reads like output, and is not the output.

    A lone word does, and so does an exclamation, or a phrase with the shape of what was printed.
    """
    said, printed = comment.casefold().split(), stdout.casefold().split()
    if not said or said == printed or (said == ["ok"] and not printed):
        return False
    if len(said) == 1 or comment.endswith("!"):
        return True
    return len(said) == len(printed) and not set(said).isdisjoint(printed)


def _no_status(outcome: CommandResult, timeout: float) -> str:
    if outcome.ending == "timeout":
        return f"timed out after {timeout:g} s"
    if outcome.ending == "flood":
        return f"ended after printing {FLOOD_BYTES // 1024**3} GB"
    return "it ended the shell"


def _status_fault(check: Check, status: int, stderr: str) -> str | None:
    wanted = check.expect.status
    if status == wanted or (wanted == "non-zero" and status != 0):
        return None
    if (wanted, status) == (0, 1) and _found_nothing(check, stderr):
        return None
    if cause := wrong_failures.describe(status):
        return f"exit {status} ({cause}), expected {wanted}"
    return f"exit {status}, expected {wanted}"


def _found_nothing(check: Check, stderr: str) -> bool:
    """A search without a match exits 1, and that may be just what the plan wants."""
    if not check.expect.finds_nothing or not wrong_failures.ends_in_a_search(check.command):
        return False
    return discards_stderr(check) or not stderr.strip()


def _output_fault(expect: Expectation, outcome: CommandResult, show: Show) -> str | None:
    if not expect.reads_stdout:
        return None
    stdout = _tidy(outcome.stdout)
    if expect.no_output and stdout:
        return f"printed {show(stdout)}, expected no output"
    if expect.stdout is not None and (outcome.truncated or not _is_exact(expect, outcome)):
        return f"printed {_shown(stdout, show)}, expected {show(expect.stdout)}"
    kept = ""
    if outcome.truncated:
        kept = f" (in its first {KEPT_BYTES // 1024**2} MB or its end)"
    for text in expect.contains:
        if text not in stdout and not (expect.transcript and text in _tidy(outcome.stderr)):
            return f"the output does not contain {show(text)}{kept}"
    for pattern in expect.matches:
        if not re.search(pattern, stdout, re.MULTILINE):
            return f"the output does not match /{pattern}/{kept}"
    return _count_fault(expect, stdout, show)


def _count_fault(expect: Expectation, stdout: str, show: Show) -> str | None:
    lines = stdout.split("\n") if stdout else []
    if expect.lines and not _within(len(lines), expect.lines):
        return f"printed {count(len(lines), 'line')}, expected {describe_bounds(expect.lines)}"
    # `grep -c` on several files prints a name before each count, and `wc` prints one after it.
    counts = [re.fullmatch(r"(?:.*:)?\s*(\d{1,18})(?: [\w./-]+)?", line) for line in lines or [""]]
    if expect.number and not all(found and _within(int(found[1]), expect.number) for found in counts):
        return f"printed {_shown(stdout, show)}, expected {describe_bounds(expect.number)}"
    return None


def _shown(stdout: str, show: Show) -> str:
    if not stdout:
        return "nothing"
    return show(stdout)


def _within(number: int, bounds: Bounds) -> bool:
    return bounds[0] <= number and (bounds[1] is None or number <= bounds[1])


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


def _warning_fault(expect: Expectation, outcome: CommandResult, show: Show) -> str | None:
    if not expect.no_warnings:
        return None
    text = output.plain(f"{outcome.stdout}\n{outcome.stderr}")
    text = "\n".join(line for line in text.split("\n") if "warn" in line.lower() or "⚠" in line)
    found = re.search(_WARNING, text, re.MULTILINE | re.VERBOSE)
    if not found:
        return None
    return f"it warned: {show(found[0].strip())}"


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
