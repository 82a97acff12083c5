"""The terminal, set up so that text from plans, checks and agents is never taken for markup."""

from rich.console import Console
from rich.text import Text

from harness.system.text import printable

VERDICT_STYLES = {"PASS": "green", "FAIL": "bold red", "UNCHECKED": "yellow"}


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def text(content: str, style: str = "") -> Text:
    """Untrusted text, safe to print."""
    return Text(printable(content), style=style)


def verdict(word: str) -> Text:
    return Text(word, style=VERDICT_STYLES.get(word, ""))
