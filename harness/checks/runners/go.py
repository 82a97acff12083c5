"""`go test`. Its hook is hooks/python/harness_hooks/go.py."""

from collections.abc import Sequence

from harness.checks.runners.base import TestRunner


class Go(TestRunner):
    name = "go"
    shims = ("go",)
    wrapped = True
    suffixes = ("_test.go",)
    no_run = r"(--?run=)?'?\^\$"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program == "gotestsum" or (program == "go" and "test" in args[:1])

    def function(self, name: str) -> str:
        return name.partition("/")[0]
