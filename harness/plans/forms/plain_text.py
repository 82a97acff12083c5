"""Text from a field or a tag, where commands are seldom in backticks."""

import re
import textwrap

from harness.plans import markdown
from harness.plans.commands import kinds
from harness.plans.commands import text as commands
from harness.plans.markdown import Block
from harness.system.patterns import lazy

_ENGLISH = r"(?:a|an|the|and|or|to|in|on|is|are|for|with|that|it|sure|all|of|still|should|must|also)"
_TOOL = r"(?:npm|npx|pnpm|yarn|bunx?|deno|cargo|go|make|uv|poetry|python3?"
_TOOL += r"|pytest|mypy|ruff|tsc|swift|dotnet|mvn|\./\w+)"
_BARE = lazy(
    rf"(^[ \t]*(?:[-*] |\d+\. )?|: |\(|\b[Rr]un )"
    rf"((?:cd \S+ && )?{_TOOL}(?: (?!{_ENGLISH} )[\w./:=@&*+-]+){{0,12}}?)"
    r"(?= (?:still |should |must )?(?:pass(?:es)?|succeeds?|exits?|compiles|completes|runs clean\w*)\b"
    r"| (?:and|to) (?:verify|confirm|ensure|check)\b|\)?\.?$)",
    re.M,
)
_QUOTED = lazy(r"(?<=\b[Rr]un )'([^'\n]+)'|(?<=[Rr]unning )'([^'\n]+)'")


def blocks(text: str, line: int, *, one_line: bool = False) -> list[Block]:
    """The text as Markdown that starts on `line`. With `one_line`, all of it stands on that line."""
    first, end, rest = text.partition("\n")
    found, _ = markdown.parse(_with_backticks(first.strip() + end + textwrap.dedent(rest)))
    _move(found, line, one_line)
    return found


def _with_backticks(text: str) -> str:
    """Mark "npm test passes" as a command. Only tests, linters and builds are taken."""
    if "`" in text:
        return text

    def marked(before: str, code: str, otherwise: str) -> str:
        if commands.is_runner(code) and kinds.judges_itself(code):
            return f"{before}`{code}`"
        return otherwise

    text = _QUOTED.sub(lambda found: marked("", found[1] or found[2], found[0]), text)
    return _BARE.sub(lambda found: marked(found[1], found[2], found[0]), text)


def _move(found: list[Block], line: int, one_line: bool) -> None:
    for block in found:
        if one_line:
            block.line = 1
        block.line += line - 1
        if one_line and block.kind == "text":
            block.text = block.text.replace("\n", " ")
        _move(block.children, line, one_line)
