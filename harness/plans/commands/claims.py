"""What a gate claims, and whether its commands can show that."""

import re
from collections.abc import Sequence

from harness.plans.commands import kinds
from harness.plans.commands.drafts import Draft
from harness.system.patterns import lazy

_SUBJECTS = {
    "tests": r"(?:(?:existing|current|full|entire|new and existing) )?(?:tests|(?:test )?suite)",
    "types": r"type[ -]?check(?:s|ing|er)?|typescript(?: compilation| type)?|type",
    "lint": r"lint(?:ing|er| checks?)?",
    "build": r"(?:(?:project|app|application|code|production) )?(?:builds?|compiles)|compilation",
}
_SUBJECT = "|".join(f"(?P<{name}>{said})" for name, said in _SUBJECTS.items())
_LIST = r"(?:(?:all|the|and|or) )*(?:{0})(?: (?:(?:all|the|and|or) )*(?:{0})){{0,3}}".format(
    "|".join(_SUBJECTS.values())
)
_CLEANLY = r"(?:successfully|cleanly|(?:with no|with zero|without(?: any)?) (?:errors?|failures|regressions))"
_CLAIM = (
    rf"(?:no|zero) {_LIST} errors|{_LIST}(?: (?:still|all|must|should|continues? to|is|are|stays?|remains?))*"
    rf"(?: (?:pass(?:es|ing)?|succeeds?|successful|green|clean|compiles)(?: {_CLEANLY})?|(?<=s) {_CLEANLY})"
)
_ABOUT_FORM = lazy(r"\b(?:build|compil|type|lint|tsc|mypy|clippy|vet\b)", re.I)


def routines(gate: str) -> set[str]:
    """The routines that are all that a gate asks for, as in "Lint and tests pass"."""
    if len(gate) >= 200:
        return set()
    words = " ".join(re.findall(r"[\w-]+", gate.lower()))
    if not re.search("pass|succe|green|clean|compiles|error", words):
        return set()
    if not re.fullmatch(f"(?:{_CLAIM})(?: (?:and )?(?:{_CLAIM}))*", words):
        return set()
    # In "TypeScript compiles", the verb is no second routine.
    words = re.sub(r"\btypescript compiles\b", "typescript", words)
    return {str(found.lastgroup) for found in re.finditer(rf"\b(?:{_SUBJECT})\b", words)}


def can_show(checks: Sequence[Draft], gate: str) -> bool:
    """Checks that only compile or lint the code show only a gate that speaks of that."""
    if _ABOUT_FORM.search(gate):
        return True
    return not all(kinds.only_reads_the_code(draft.command.text) for draft in checks)
