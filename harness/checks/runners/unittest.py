"""Python's unittest. Its hook is hooks/python/harness_hooks/unittest.py."""

import re
from collections.abc import Sequence

from harness.checks.runners.base import TestRunner
from harness.checks.runners.pytest import PYTHON_SHADOWS


class Unittest(TestRunner):
    name = "unittest"
    shims = ("python", "python3", "coverage")
    suffixes = (".py",)
    shadows = ("unittest", *PYTHON_SHADOWS)

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program == self.name or (program in ("manage.py", "django-admin") and "test" in args[:1])

    def function(self, name: str) -> str:
        """Libraries that make a method for each case number them."""
        return re.sub(r"_\d+(_.*)?$", "", name)
