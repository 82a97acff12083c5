"""GitHub Actions reads commands from a job's output. Ours annotate lines, and no other may get through."""

import io
import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.change.findings import Finding

_COMMANDS = {"fail": "error", "review": "warning", "note": "notice"}
_MOST = 50  # that GitHub shows for a job


def is_reading() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


class HarmlessOutput(io.TextIOWrapper):
    """It breaks up both forms of a command, as any text may come from the code under review."""

    def write(self, text: str, /) -> int:
        super().write(re.sub(r"(?m)(^|\r)([^\S\n]*):(?=:)", r"\1\2: ", text).replace("##[", "## ["))
        return len(text)

    @classmethod
    def around(cls, stream: io.TextIOWrapper) -> "HarmlessOutput":
        encoding = stream.encoding
        return cls(stream.detach(), encoding, "backslashreplace", line_buffering=True)


def annotate(findings: Iterable["Finding"], prefix: str) -> None:
    """`prefix` leads from the top of the repository to the workspace."""
    if not is_reading():
        return
    shown = {finding.id: finding for finding in findings if not finding.accepted}
    lines = [_annotation(finding, prefix) for finding in list(shown.values())[:_MOST]]
    sys.stderr.flush()
    sys.stderr.buffer.write("".join(lines).encode(errors="replace"))
    sys.stderr.buffer.flush()


def _annotation(finding: "Finding", prefix: str) -> str:
    properties = {
        "file": finding.path and prefix + finding.path,
        "line": finding.line,
        "endLine": finding.last_line,
        "title": f"{finding.kind} {finding.id}",
    }
    listed = ",".join(f"{name}={_escaped(str(value), ':,')}" for name, value in properties.items() if value)
    return f"::{_COMMANDS[finding.level]} {listed}::{_escaped(finding.describe())}\n"


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda found: f"%{ord(found[0]):02X}", text)
