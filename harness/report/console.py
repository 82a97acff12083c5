"""The terminal, set up so that text from plans, checks and agents is never taken for markup."""

import os
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness.system.text import printable

VERDICT_STYLES = {"PASS": "green", "FAIL": "bold red", "UNCHECKED": "yellow"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Nobody reads on, as after `| head`. That is no reason to drop work that may have been paid for."""
        self.quiet = True
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self.file.fileno())


def console(*, stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def text(content: str, style: str = "") -> Text:
    """Untrusted text, safe to print."""
    return Text(printable(content), style=style)


def verdict(word: str) -> Text:
    return Text(word, style=VERDICT_STYLES.get(word, ""))


def hanging(out: Console, label: Text, body: Text) -> None:
    """Print a label, and beside it a body that wraps within its own column."""
    lines = body.wrap(out, max(20, out.width - label.cell_len), overflow="fold", tab_size=4)
    for number, line in enumerate(lines):
        line.rstrip()
        out.print(Text.assemble(" " * label.cell_len if number else label, line), soft_wrap=True)
