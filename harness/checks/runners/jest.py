"""Jest. Its hook is hooks/node/jest.cjs."""

from harness.checks.runners.node import JavaScriptRunner


class Jest(JavaScriptRunner):
    name = "jest"
    settings = ("jest.*", "jest-*.config.*", "jest-setup.*", "setupTests.*")
    sections = {"package.json": ("jest",)}  # noqa: RUF012
    no_run = "--listTests|--clearCache"
