"""Scenarios, as OpenSpec writes them: `#### Scenario: Name`, then WHEN and THEN. Each is a gate."""

import re
from collections.abc import Sequence

from harness.plans.commands import kinds
from harness.plans.commands import text as commands
from harness.plans.contents import Contents, Item
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block, Section
from harness.system.patterns import lazy

_SCENARIO = lazy(r"\W*scenario(?: outline| [\d.]+)?\s*[:–—-]\s*", re.I)
_REQUIREMENT = lazy(r"\W*requirement:\s*", re.I)
_NOT_WANTED = lazy(r"\W*(?:removed|renamed|out of scope|non-?goals|future)\b", re.I)
_RUN_AND_RESULT = lazy(
    r"(?:(?!given\b)[^\n`]*\n)?when\s+(?:(?:I|we|you|(?:the|a) \w+)\s+)?"
    r"(?:(?:runs?|running|executes?|invokes?)\s+)?"
    r"`([^`\n]+)`(?:\s+(?:is (?:run|executed|invoked)|runs))?,?\s+then\s+(.*)",
    re.I | re.S,
)


def add(found: Contents, parts: Sequence[Section]) -> None:
    """Add the scenarios that are no gates yet, and each requirement that has none."""
    lines = {item.line for item in found.items}
    chosen = [part for part in parts if _is_gate(part) and not any(map(part.holds, lines))]
    found.foreign |= bool(chosen) and not lines
    for part in chosen:
        for site in found.sites:
            site.blocks = [block for block in site.blocks if not part.holds(block.line)]
        title = _REQUIREMENT.sub("", _SCENARIO.sub("", part.heading.text, count=1), count=1)
        item = found.add(Item(part.heading.line, title, scenario=True, story=part.parent_heading), [])
        for block in part.blocks:
            found.extend(item, block)


def read_commands(found: Contents) -> None:
    """ "WHEN `app 2` is run, THEN it prints `4`" is a check, if no GIVEN has to be set up first."""
    for site in found.sites:
        if not site.gate or "`" not in site.gate.text or any(part.kind == "fence" for part in site.blocks):
            continue
        said = _RUN_AND_RESULT.fullmatch(site.gate.text[:2000].replace("**", "").strip())
        if said and commands.is_runner(said[1]):
            result = re.sub(r"(?i)^the (?:system|tool|CLI|program|script)\b", "it", " ".join(said[2].split()))
            reading = expect.read(result.rstrip("."), prose=True, strict=True, kind=kinds.kind(said[1]))
            if not reading.expect.unclear:
                site.blocks = [Block("text", site.gate.line, f"`{said[1]}`: {result}")]


def _is_gate(part: Section) -> bool:
    if _SCENARIO.match(part.heading.text):
        wanted = any(re.search(r"(?i)\bthen\b", block.words() or block.text) for block in part.blocks)
        wanted |= any(_REQUIREMENT.match(outer.heading.text) for outer in part.above)
    else:
        wanted = bool(_REQUIREMENT.match(part.heading.text)) and not any(
            block.kind == "heading" and _SCENARIO.match(block.text) for block in part.blocks
        )
    return wanted and not any(_NOT_WANTED.match(outer.heading.text) for outer in part.above)
