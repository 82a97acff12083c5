"""Routine commands (a whole test suite, a type check, a linter, a build) and the gates that they show."""

import re
from collections.abc import Sequence

from harness.plans.drafts import Draft
from harness.plans.patterns import lazy
from harness.plans.split_commands import statements

_LAUNCHER = r"(?:(?:npx|bunx|(?:uv|poetry) run|pnpm exec|python[\d.]* -m) )*"
_RUNNER = r"(?:(?:npm|pnpm|yarn|bun)(?: run)?|make|just|cargo|go|swift|dotnet|mix|mvn|\./gradlew)"
# A path or a filter would leave a part of the project out.
_ALL_OF_IT = r"(?: (?:-[vqx]+|--(?:run|all|workspace|noEmit|strict|release)|\.|\./\.\.\.|2>&1))*"
_COMMANDS = {
    "tests": rf"{_RUNNER} test|pytest(?: tests/?)?|unittest(?: discover)?|jest|vitest run",
    "types": rf"{_RUNNER} (?:type-?check|check-types)|cargo check|(?:vue-)?tsc|mypy|pyright",
    "lint": rf"{_RUNNER} (?:lint|clippy|vet)|ruff check|eslint|flake8|golangci-lint run",
    "build": rf"{_RUNNER} build",
}
_SUBJECTS = {
    "tests": r"(?:(?:existing|current|full) )?(?:tests|test suite|suite)",
    "types": r"type[ -]?check(?:s|ing)?|typescript(?: compilation)?|type",
    "lint": r"lint(?:ing|er)?",
    "build": r"(?:(?:project|app|production) )?builds?",
}
_CLAIM = (
    r"no (?:{0}) errors|(?:all |the )*(?:{0})(?: (?:still|must|should|continues? to|is|are))?"
    r" (?:pass(?:es|ing)?|succeeds?|successful(?:ly)?|green|clean|compiles)"
    r"(?: (?:with no|without) errors)?"
)
_ABOUT_FORM = lazy(r"\b(?:build|compil|type|lint|tsc|mypy|clippy|vet\b)", re.I)


def claimed(gate: str) -> str | None:
    """The routine that is all that a gate asks for, as in "All tests pass"."""
    words = " ".join(re.findall(r"[\w-]+", gate[:200].lower()))
    if not re.search("pass|succe|green|clean|compiles|errors", words):
        return None
    return next((name for name, said in _SUBJECTS.items() if re.fullmatch(_CLAIM.format(said), words)), None)


def performed(draft: Draft) -> str | None:
    """The routine that a check runs on the whole project, and expects to succeed."""
    if draft.reading.expect.status or draft.reading.expect.unclear:
        return None
    for name, command in _COMMANDS.items():
        if re.fullmatch(f"{_LAUNCHER}(?:{command}){_ALL_OF_IT}", draft.command.text):
            return name
    return None


def can_show(checks: Sequence[Draft], gate: str) -> bool:
    """Checks that only compile or lint the code say nothing of what it does."""
    static = "|".join(_COMMANDS[name] for name in ("types", "lint", "build"))
    parts = [part.strip() for draft in checks for part, _ in statements(draft.command)]
    only_form = all(
        re.match(rf"(?:cd|echo|tail|head) |{_LAUNCHER}(?:{static})(?!\S)", part) for part in parts
    )
    return not only_form or _ABOUT_FORM.search(gate) is not None
