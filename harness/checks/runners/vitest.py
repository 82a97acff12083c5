"""Vitest. Its hook is hooks/node/vitest.cjs."""

from harness.checks.runners.node import JavaScriptRunner


class Vitest(JavaScriptRunner):
    name = "vitest"
    settings = ("vitest.*", "vitest-setup.*", "setupTests.*")
    sections = {f"vite.config{suffix}": ("test",) for suffix in JavaScriptRunner.suffixes}  # noqa: RUF012
