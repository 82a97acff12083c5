"""Commands whose exit status does not tell how they went."""

import re

from harness.checks.model import Expectation
from harness.checks.shell_text import next_command, statements
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft, Drafts
from harness.plans.expectations import reader as expect
from harness.system.patterns import lazy

_ECHOES_VERDICT = lazy(r"""&& *echo +["']?([^"'$|&;]+?)["']? *\|\| *echo +["']?([^"'$|&;]+?)["']?$""")
_SHORTENED = lazy(r" *(?<!\|)\| *(?:tail|head)(?: +-n)?(?: +-?\d+)?$")


def read(draft: Draft, drafts: Drafts, *, lenient: bool) -> None:
    """Find the verdict elsewhere, or keep the check from passing.

    Without `lenient`, the plan's author gets a warning instead, and can change the command.
    """
    command, wanted = draft.command, draft.reading.expect
    if draft.stateful or wanted.reads_stdout or wanted.status:
        return
    if command.text == "git status" and "clean" in draft.comment:
        draft.expect(expect.Reading(Expectation(contains=("nothing to commit",))))
    if not lenient:
        return
    shortened = _SHORTENED.search(command.text)
    if shortened and commands.kind(whole := command.text[: shortened.start()]) == "judges":
        draft.command = next_command(whole.split("\n"), 0)
        drafts.skip(draft.line, f"`{shortened[0].strip()}`: it would hide the exit status")
    elif shortened or commands.hides_status(command):
        draft.expect(_echoed_verdict(command.text))
    if any(
        joint == ";" and commands.kind(part) != "other" and "$?" not in command.text
        for part, joint in statements(command)[:-1]
    ):
        draft.expect(expect.unclear("a failure before the `;` would be hidden"))


def _echoed_verdict(command: str) -> expect.Reading:
    """`x && echo OK || echo FAIL` gives its verdict in words. `x || true` gives none."""
    echoed = _ECHOES_VERDICT.search(command)
    good = [
        text for text in (echoed.groups() if echoed else ()) if re.match(r"(?i)\W*(?:ok|pass|success)", text)
    ]
    if len(good) != 1:
        return expect.unclear("it exits 0 whatever happens")
    return expect.Reading(Expectation(matches=(f"^{re.escape(good[0])}\\Z",)), understood=True)
