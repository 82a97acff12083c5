"""What a program's output says of how it ended: tracebacks, and the summaries of test runners."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_TRACEBACK = (
    r"Traceback \(most recent call last\):"
    r'|^  File ".*", line \d+$'  # Python's syntax errors have no header
    r"|^[ \t]+at .*(:\d+:\d+\)?|\.(java|kt|scala):\d+\))( \{)?$"
    r"|^goroutine \d+ \["
    r"|^thread '.*' .*panicked at"
    r"|^\S+\.rb:\d+:in [`']"
)
_CRASHES = (
    r'^(?:Traceback \(most recent call last\):\n|  File ".*", line \d+\n)(?:[ \t].*\n)*([\w.<>]+)',
    r"^  \+ Exception Group Traceback.*\n(?:  \|  .*\n)*  \| ([\w.]+)",
    r'^Exception in thread "main" ([\w.$]+)',
    r"^\S+\.rb:\d+:in .*\(([\w:]+)\)$",
    r"^(\w+)(?: \[\w+\])?(?:: .*)?\n(?:(?!\w+(?: \[\w+\])?: |[ \t]+at ).*\n){0,30}    at ",
)
# One such line is enough: a runner started, and tested nothing.
_NOTHING_RAN = (
    r"^Ran 0 tests in "
    r"|^=* ?no tests ran in [\d.]+s"
    r"|^=* ?(\d+ (skipped|deselected|warnings?)(, )?)+ in [\d.]+s"
    r"|^(#|ℹ) pass 0\n(#|ℹ) fail 0$"
    r"|^ *Tests:? +(\d+ (skipped|todo)[ ,|]*)*(\d+ total|\(\d+\)|no tests)$"
    r"|^No tests?( files)? (were )?found"
    r"|^ *0 passing\b"
    r"|^0 (examples|runs|tests), 0 "
    r"|^(?P<n>\d+) (examples?|tests?), 0 failures, (?P=n) (pending|skipped)"
    r"|^No tests executed!"
    r"|^1\.\.0\b"
)


def has_traceback(text: str) -> bool:
    return bool(re.search(_TRACEBACK, _plain(text), re.MULTILINE))


def final_exception(stderr: str) -> str | None:
    """The name of the exception that ended the program, not of one that its message mentions."""
    text = _plain(stderr[-200_000:])
    text = re.split(r"^Exception ignored ", text, flags=re.MULTILINE)[0] + "\n"
    for pattern in _CRASHES:
        if names := re.findall(pattern, text, re.MULTILINE):
            return str(names[-1])
    return None


def ran_no_test(output: str) -> bool:
    """Whether a test runner reported that it ran no test, or skipped them all."""
    if not any(
        word in output for word in ("est", "pass", "skip", "select", "warning", "example", " runs", "..0")
    ):
        return False
    text = _plain(output)
    if re.search(_NOTHING_RAN, text, re.MULTILINE):
        return True
    for ran, skipped in re.findall(r"^Ran (\d+) tests? in \S+\n\nOK \(skipped=(\d+)", text, re.MULTILINE):
        if len(ran) < 10 and len(skipped) < 10 and int(skipped) >= int(ran):
            return True
    # These report on each package, and some packages rightly have no tests.
    cargo = [passed == "0" for passed in re.findall(r"^test result: ok\. (\d+) passed", text, re.MULTILINE)]
    go = ["[no test" in line for line in re.findall(r"^(?:ok  |\?   )\t.*", text, re.MULTILINE)]
    maven = [a == b for a, b in re.findall(r"Tests run: (\d+), Failures: 0, Errors: 0, Skipped: (\d+)", text)]
    return any(empty and all(empty) for empty in (cargo, go, maven))


def _plain(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")
