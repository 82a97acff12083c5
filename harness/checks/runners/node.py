"""`node --test`. Its hook is hooks/node/node.cjs."""

from collections.abc import Sequence

from harness.checks.runners.base import TestRunner


class JavaScriptRunner(TestRunner):
    """What the runners that Node.js runs have in common."""

    shims = ("node",)
    suffixes = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")


class Node(JavaScriptRunner):
    name = "node"
    settings = ("node.config.json",)
    # These choose the shell of a script, and the options of Node.js.
    sections = {".npmrc": ("script-shell", "node-options", "ignore-scripts", "if-present")}  # noqa: RUF012

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program in ("node", "tsx") and "--test" in args
