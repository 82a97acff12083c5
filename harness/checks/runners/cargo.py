"""`cargo test`. Its hook is hooks/python/harness_hooks/cargo.py."""

import re
from collections.abc import Sequence

from harness.checks.results import TestStatus
from harness.checks.runners.base import TestResult, TestRunner
from harness.checks.runners.summaries import summaries

_DOCTEST = r"^test (\S+) - (.*?) ?\(line \d+\).* \.\.\. (ok|FAILED|ignored)"
_STATUSES: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class Cargo(TestRunner):
    name = "cargo"
    shims = ("cargo",)
    wrapped = True
    suffixes = (".rs",)
    sections = {  # noqa: RUF012
        "Cargo.toml": ("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test")
    }
    no_run = "--no-run|--list"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        action = next((arg for arg in args if not arg.startswith(("-", "+"))), "")
        return program == "cargo" and action in ("test", "t", "nextest")

    def results(self, reported: list[TestResult], output: str) -> list[TestResult]:
        """Doctests do not pass through the hook by name. With `-q` the output only counts them."""
        named = re.findall(_DOCTEST, output, re.MULTILINE)
        doctests = [TestResult(file, f"{item} (doctest)", _STATUSES[word]) for file, item, word in named]
        printed = summaries(output).get(self.name)
        unnamed = printed.passed - sum(test.status == "passed" for test in reported) if printed else 0
        return reported + (doctests or [TestResult("", "doctest", "passed")] * unnamed)

    def function(self, name: str) -> str:
        return re.sub(r"::case_\d+.*", "", name)
