"""Routine commands (a whole test suite, a type check, a linter, a build) and the gates that they show."""

import re
from collections.abc import Sequence

from harness.checks.shell_text import statements
from harness.plans.commands.drafts import Draft
from harness.system.patterns import lazy

_LAUNCHER = r"(?:(?:CI|NODE_\w+)=\S+ )*(?:(?:npx|bunx|(?:uv|poetry) run|pnpm exec|python[\d.]* -m) )*"
_RUNNER = (
    r"(?:(?:npm|pnpm|yarn|bun)(?: run)?|make|just|cargo|go|swift|dotnet|mix|mvn|\./gradlew|deno|flutter)"
)
# A path or a filter would leave a part of the project out.
_ALL_OF_IT = (
    r"(?: (?:-[vqx]+|-race|-count=1|-D warnings|--|\.|\./\.\.\.|2>&1"
    r"|--(?:run|all|all-targets|all-features|workspace|noEmit|strict|release|verbose|quiet|coverage)))*"
)
_COMMANDS = {
    "tests": rf"{_RUNNER} test|pytest(?: tests/?)?|unittest(?: discover)?|jest|vitest run",
    "types": rf"{_RUNNER} (?:type-?check|check-types)|cargo check|(?:vue-)?tsc|mypy|pyright",
    "lint": rf"{_RUNNER} (?:lint|clippy|vet)|ruff check|eslint|flake8|golangci-lint run",
    "build": rf"{_RUNNER} build",
}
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


def claimed(gate: str) -> set[str]:
    """The routines that are all that a gate asks for, as in "Lint and tests pass"."""
    words = " ".join(re.findall(r"[\w-]+", gate.lower())) if len(gate) < 200 else ""
    if not re.search("pass|succe|green|clean|compiles|error", words):
        return set()
    if not re.fullmatch(f"(?:{_CLAIM})(?: (?:and )?(?:{_CLAIM}))*", words):
        return set()
    # In "TypeScript compiles", the verb is no second routine.
    words = re.sub(r"\btypescript compiles\b", "typescript", words)
    return {str(found.lastgroup) for found in re.finditer(rf"\b(?:{_SUBJECT})\b", words)}


def performed(draft: Draft) -> set[str]:
    """The routines that a check runs on the whole project, if it runs nothing else and expects success."""
    if draft.stateful or draft.reading.expect.status or draft.reading.expect.unclear:
        return set()
    names = [_routine(part.strip()) for part in draft.command.text.split("&&")]
    return set(names) if all(names) else set()


def _routine(command: str) -> str:
    known = (
        name
        for name, tool in _COMMANDS.items()
        if re.fullmatch(f"{_LAUNCHER}(?:{tool}){_ALL_OF_IT}", command)
    )
    return next(known, "")


def can_show(checks: Sequence[Draft], gate: str) -> bool:
    """Checks that only compile or lint the code say nothing of what it does."""
    static = "|".join(_COMMANDS[name] for name in ("types", "lint", "build"))
    parts = [part.strip() for draft in checks for part, _ in statements(draft.command)]
    only_form = all(
        re.match(rf"(?:cd|echo|tail|head) |{_LAUNCHER}(?:{static})(?!\S)", part) for part in parts
    )
    return not only_form or _ABOUT_FORM.search(gate) is not None
