"""Sections that report on the criteria once the work is done, as a reviewer or BMAD's QA agent adds them."""

import re
from collections.abc import Sequence

from harness.plans.contents import Contents, Item
from harness.plans.gates import headings, tags
from harness.plans.markdown import Block, Section
from harness.system.patterns import lazy

_ABOUT_CRITERIA = lazy(
    r"\b(?:verifi\w+|validat\w+|review|status|results?|coverage|assessment|traceability|mapping|compliance"
    r"|evidence|audit|met|pass(?:ed)?|check)\b",
    re.I,
)
_REPORT = lazy(
    r"(?:(?:qa|test|verification|validation|review|implementation|completion|re) )+"
    r"(?:results?|report|summary|record|notes|review)"
    r"|(?:senior developer|code|final|peer) review|review|dev agent record"
)
_VERDICT = lazy(
    r"[✅❌✓✔⚠]|\b(?:PASS(?:ED)?|FAIL(?:ED)?|MET|VERIFIED)\b"
    r"|(?im:(?:[:|(–—]|\s-)[\s*]*(?:(?:fully |not )?met|pass(?:ed)?|verified|done|complete)[\s*.)]*(?:$|\|))"
)
_MOST_COMPARED = 300


def drop_repeats(found: Contents, parts: Sequence[Section]) -> None:
    """Take out the gates that only report on earlier ones. Whatever may be a new demand stays a gate."""
    kept: list[Item] = []
    dropped: set[Item] = set()
    reports = [part for part in parts if _REPORT.fullmatch(headings.words(part.heading.text))]
    with_verdict = {site.gate for site in found.sites if any(map(_has_verdict, site.blocks))}
    earlier: list[Item] = []  # the gates above the section at hand that are in no report
    for item in found.items:
        # Its own heading may say that it is a report, and so may one further out.
        signs = bool(_ABOUT_CRITERIA.search(item.listed_under)) + any(p.holds(item.line) for p in reports)
        is_repeat = signs and earlier and (signs > 1 or item in with_verdict or _restates(item, earlier))
        if item.parent in dropped or (is_repeat and not item.parent):
            dropped.add(item)
            continue
        kept.append(item)
        if not signs:
            earlier.append(item)
    if not dropped:
        return
    found.items = kept
    for site in found.sites:
        if site.gate and site.gate in dropped:
            found.skip(site.gate.line, "it reports on a criterion above, and is no gate of its own")
            # A command without a recorded result is still meant to be run.
            if site.gate in with_verdict or any(part.holds(site.gate.line) for part in reports):
                site.blocks = []
            site.gate = None


def _has_verdict(block: Block) -> bool:
    return _VERDICT.search(block.words()) is not None


def _restates(item: Item, earlier: Sequence[Item]) -> bool:
    """Whether it has an earlier gate's id, or all of its words."""
    name, words = tags.leading_id(item.text), _words(item.text)
    for gate in earlier[:_MOST_COMPARED]:
        other = tags.leading_id(gate.text)
        if name and other and tags.key(name) == tags.key(other):
            return True
        wanted = _words(gate.text)
        if wanted and wanted <= words and len(words) <= 2 * len(wanted):
            return True
    return False


def _words(text: str) -> set[str]:
    return set(re.findall(r"\b[^\W\d_]+\b", text[:400].lower()))
