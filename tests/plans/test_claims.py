"""A gate passes only on commands that show all that it says."""

import pytest

from tests.plans.reading import holds, valid
from tests.projects import plan


def can_pass(gate):
    phase = valid(f"## Done when\n- {gate}\n")
    assert phase.checks
    return "D1" in phase.passable_gates


@pytest.mark.parametrize(
    "gate",
    [
        "The README is updated and `make test` passes",
        "README updated, `make test` passes",
        "The README is updated; `python app.py` prints `3`",
        "The README is updated. `make test` passes.",
        "**README updated** and `make test` passes",
        "`make test` passes. The changelog has an entry.",
        "`make test` passes; docs regenerated",
        "`make test` passes (README updated)",
        "`make test` passes — also in Safari",
        "`make test` passes (Chrome and Safari)",
        "`make test` passes with no regressions in Safari",
        "`make test` passes with no accessibility issues",
        "`make test` passes with no errors from Safari",
        "`make test # passes in Safari`",
        "`make test # passes and the docs mention it`",
        "Builds: `make`. The manual covers it.",
        "The README is updated and the tests pass: `make test`",
        "The README is updated and tests pass (`make test`)",
        "The README is updated and the tests pass with `make test`",
        "Tests pass and the README is updated:\n  ```sh\n  make test\n  ```",
        "Update the README and run `make test`",
        "Export works\n  - `make test` passes\n  - The README describes it",
        "`npm run build` succeeds and all tests pass",
        "`npm test` passes and the smoke tests pass",
        "`npm test` passes and lint is clean",
        "`npm test` passes and the Docker image builds",
        "`python app.py` prints `3` and all tests pass",
        "Lint and tests pass: `npm test`",
        "`frob --all` and `make test` pass",
        "`grep LIMIT a.py` shows the new constant",
        "`grep LIMIT a.py` finds the updated limit",
        "`grep LIMIT a.py` — the new constant",
        "The limit went up to 60: `grep LIMIT a.py`",
        "`make test || true`",
        "`./app; echo done`",
        "`test -f a; test -f b`",
    ],
)
def test_a_gate_that_says_more_than_its_commands_show_cannot_pass(gate):
    assert not can_pass(gate)


@pytest.mark.parametrize(
    "gate",
    [
        "**D1 — sums.** `python calc.py 1 2` prints `3`",
        "D1: Sums. `python calc.py 1 2` prints `3`",
        "Whole numbers are added. `python add.py 1 2` prints `3`",
        "Sums are right. Verify: `make test`",
        "Sums are right. Run `make test`.",
        "Bad input is refused and logged: `pytest test_input.py`",
        "Sums are right\n  - `make test` passes\n  - _Requirements: 1.1_",
        "Sums are right and fast.\n  ```sh\n  make test\n  ```",
        "Unit and integration tests pass: `npm test`",
        "Lint and tests pass: `make check`",
        "All tests pass (`python run_all.py`)",
        "No type errors: `npm run build`",
        "`npm run lint` and `npm test` pass",
        "Tests pass and `npm test` exits 0",
        "`pnpm test` passes (Vitest)",
        "The parser tests pass: `pytest tests/parser`",
        "From a clean checkout, `make test` passes",
        "`make test` passes. No errors.",
        "`make test` passes with no regressions in the existing tests",
        "`grep 'LIMIT = 60' a.py` — the new limit",
        "The README is updated and `make test` passes\n## Verify\n```sh\ngrep -q export README  # D1\n```",
    ],
)
def test_a_command_shows_the_claim_that_it_is_offered_for(gate):
    assert can_pass(gate)


def test_such_a_gate_can_still_fail_and_takes_no_other_gate_with_it(project):
    gates = (
        "- It is documented and `make a` passes\n- It is documented and `make b` passes\n- `make a` passes"
    )
    files = {"Makefile": "a:\n\t@true\nb:\n\t@false\n", "plans/one.md": f"## Done when\n{gates}\n"}
    assert project.commit(files).verify().gates == {"D1": "UNCHECKED", "D2": "FAIL", "D3": "PASS"}


def test_a_script_that_prints_its_verdict_must_print_the_good_one():
    script = """wc -l < a | awk '{ if ($1 < 9) print "PASS"; else print "FAIL: " $1 }'"""
    (check,) = valid(f"## Done when\n- It is short: `{script}`\n").checks
    assert holds(check, 0, "PASS", "") and not holds(check, 0, "FAIL: 12", "")


def test_a_comment_that_reads_like_output_passes_only_if_it_is_the_output(project):
    checks = """
echo even  # D1: even
echo odd  # D2: even
echo 2 items  # D3: 3 items
echo Bye  # D4: Hello, Ada!
# D5: ok
echo broken
echo 7  # D6: the usual case
test -d .  # D7: folder
"""
    gates = project.commit({"plans/one.md": plan(checks)}).verify().gates
    assert [name for name, verdict in gates.items() if verdict != "UNCHECKED"] == ["D1", "D6", "D7"]
    assert "FAIL" not in gates.values()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("## Done when\n| What |\n|-|\n| It is documented and `make a` passes |", set()),
        ("- [ ] 1.1 It is documented and `make a` passes", set()),
        ("- [ ] 1.1 Write the reader and run `make a`", {"T1.1"}),
    ],
)
def test_two_claims_in_a_row_or_a_task(text, wanted):
    assert valid(text).passable_gates == wanted
