"""What a program's output says of how it ended."""

import re

_ESCAPES = r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\(B)"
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


def has_traceback(text: str) -> bool:
    return bool(re.search(_TRACEBACK, plain(text), re.MULTILINE))


def final_exception(stderr: str) -> str | None:
    """The name of the exception that ended the program, not of one that its message mentions."""
    text = plain(stderr[-200_000:])
    text = re.split(r"^Exception ignored ", text, flags=re.MULTILINE)[0] + "\n"
    for pattern in _CRASHES:
        if names := re.findall(pattern, text, re.MULTILINE):
            return str(names[-1])
    return None


def plain(text: str) -> str:
    """The text without the sequences that colour it or move the cursor."""
    if "\x1b" in text:
        text = re.sub(_ESCAPES, "", text)
    return text.replace("\r\n", "\n")
