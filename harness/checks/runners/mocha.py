"""Mocha. Its hook is hooks/node/mocha.cjs."""

from collections.abc import Sequence

from harness.checks.runners.node import JavaScriptRunner


class Mocha(JavaScriptRunner):
    name = "mocha"
    settings = (".mocharc", ".mocharc.*", "mocha.opts")
    sections = {"package.json": ("mocha",)}  # noqa: RUF012
    no_run = "--dry-run"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program in ("mocha", "_mocha")
