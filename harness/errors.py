"""The error for anything that the user can mend."""

from collections.abc import Iterable


class HarnessError(Exception):
    """Bad usage, settings or plan. The command line prints it without a traceback and exits 2."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to follow "unknown X": the nearest choice, or else all of them."""
    import difflib

    known = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {known[near[0]]!r}?"
    return f"Choose from: {', '.join(list(known.values())[:30])}." if known else "There are none."
