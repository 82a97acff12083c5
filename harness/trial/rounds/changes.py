"""What the Adversary is shown of the work."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.checks.results import ChangedTest
from harness.ledger.names import LEDGER_FOLDER
from harness.system.git import diffs
from harness.system.git.sources import Source
from harness.system.git.trees import below


class Changes(NamedTuple):
    diff: str = ""
    tests: Sequence[str] = ()  # what has become of each changed test of the start
    test_diff: str = ""  # by itself, as a long diff of all the work may leave these lines out

    @classmethod
    def between(
        cls, start: Source, now: Source, tests: Sequence[ChangedTest], left_out: Sequence[str] = ()
    ) -> "Changes":
        paths = {path for path in diffs.changed(start, now) if not below(path, [LEDGER_FOLDER, *left_out])}
        test_files = paths & {file for test in tests for file in test.files}
        return cls(
            diffs.diff(start, now, paths),
            [test.message for test in tests],
            diffs.diff(start, now, test_files, limit=20_000),
        )
