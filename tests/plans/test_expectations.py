import pytest

from tests.plans.reading import Expectation, read

FAILS = "non-zero"


def commented(comment):
    plan = f"## Done when\n- It works.\n## Verify\n```bash\napp  # D1: {comment}\n```\n"
    (check,) = read(plan).checks
    assert (check.command, check.gates) == ("app", ("D1",))
    return check


def said(sentence):
    return read(f"## Done when\n- {sentence}\n")


@pytest.mark.parametrize(
    ("comment", "wanted"),
    [
        *[(words, {}) for words in ["passes", "should succeed", "style only", "2 columns", "errors", "ok"]],
        *[(value, {"stdout": value}) for value in ["41", "-6", "0.25", "1e3", "False"]],
        *[
            (f"{lead} red, green", {"stdout": "red, green"})
            for lead in ["->", "=>", "→", "prints", "must print"]
        ],
        ('"salt and pepper"', {"stdout": "salt and pepper"}),
        ("“curly”", {"stdout": "curly"}),
        ("−6", {"stdout": "-6"}),
        ("41 (the usual case)", {"stdout": "41"}),
        ("prints a and b and exits 4", {"stdout": "a and b", "status": 4}),
        ("Expected: PASS", {}),
        ("expected: FAIL", {"status": FAILS}),
        ("Expected: ok", {"stdout": "ok"}),
        ("Expected: ok and exit 2", {"stdout": "ok", "status": 2}),
        ("Expected: report.txt", {"stdout": "report.txt"}),
        ("Expected: no output", {"no_output": True}),
        ("Expected output: two words", {"stdout": "two words"}),
        ('contains "a" and "b"', {"contains": ("a", "b")}),
        ("should contain a b, exit 1", {"contains": ("a b",), "status": 1}),
        ("matches /^a, b/c$/", {"matches": ("^a, b/c$",)}),
        ("exit 3", {"status": 3}),
        ("fails with exit code 3", {"status": 3}),
        ("Non–Zero Exit", {"status": FAILS}),
        ("must fail", {"status": FAILS}),
        ("error to stderr", {"status": FAILS, "clean_error": True}),
        ("error to stderr and exit 2", {"status": 2, "clean_error": True}),
        ("KeyError", {"status": FAILS, "exception": "KeyError"}),
        ("raises json.JSONDecodeError", {"status": FAILS, "exception": "json.JSONDecodeError"}),
    ],
)
def test_comment_is_understood(comment, wanted):
    assert commented(comment).expect == Expectation(**wanted)


@pytest.mark.parametrize(
    "comment",
    [
        "at most 5",
        "must not fail",
        "should be 41",
        "fails if the file is missing",
        "when offline, exit 1",
        "exit 0 or 1",
        "passes and fails",
        "exit 1, exit 2",
        "1, 2, 3",
        "[1, 2]",
        "= 41",
        "not 41",
        "times out",
        "200 OK",
        "stderr contains oops",
        "matches /(/",
        "KeyError: 'name'",
        "Expected: a few rows",
        "x" * 3000,
    ],
)
def test_doubtful_comment_can_never_pass(comment):
    assert commented(comment).expect.unclear


def test_markers_stand_beside_the_expectation():
    check = commented("no output, holds on empty, timeout 20s")
    assert (check.expect, check.holds_on_empty, check.timeout) == (Expectation(no_output=True), True, 20)


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        ("`make a`", {}),
        ("[x] Builds: `make a`.", {}),
        ("**Builds** `make a`", {}),
        ("No lint warnings: `make a` passes", {"no_warnings": True}),
        ("The suite is green under `make a`, 0 failures", {}),
        ("`make a` passes (lint, types and 12 tests)", {}),
        ("`make a` should print `41`.", {"stdout": "41"}),
        ("`make a` prints `make b`", {"stdout": "make b"}),
        ("`make a`\n  prints `41` and exits 2", {"stdout": "41", "status": 2}),
        ("Run `make a` and check that it prints `41`", {"stdout": "41"}),
        ("Run `make a`. Expected: `41`", {"stdout": "41"}),
        ("Run: `make a`\n  - Expected: FAIL", {"status": FAILS}),
        ("`make a` prints:\n  ```\n  1\n  2\n  ```", {"stdout": "1\n2"}),
        ("`make a # 41`", {"stdout": "41"}),
        ("Must fail: `make a`", {"status": FAILS}),
        ("`make a` finds nothing", {"no_output": True}),
        ("A typo (`make a`) exits non-zero (no traceback)", {"status": FAILS, "clean_error": True}),
    ],
)
def test_sentence_is_understood(sentence, wanted):
    (check,) = said(sentence).checks
    assert (check.command, check.gates, check.expect) == ("make a", ("D1",), Expectation(**wanted))


@pytest.mark.parametrize(
    "sentence",
    [
        "`make a` does not fail",
        "`make a` no longer prints `41`",
        "It is not the case that `make a` passes",
        "If a GPU is there, `make a` passes",
        "`make a` passes unless it rains",
        "`make a` or `make b` passes",
        "`make a` passes and the manual is new",
        "`make a` passes (in under 5 s)",
        "`make a` passes. It must not write files.",
        "`make a` prints 41",
        "`make a` prints a banner",
        "`make a` prints `1` or `2`",
        "No FIXME is left: `grep -r FIXME src`",
        "A typo is rejected: `python app.py x`",
        "The total is 41: `python app.py`",
    ],
)
def test_doubtful_sentence_can_never_pass(sentence):
    checks = said(sentence).checks
    assert checks
    assert all(check.expect.unclear for check in checks)


@pytest.mark.parametrize(
    "sentence",
    ["Never run `./wipe.sh`", "The manual mentions `make a`", "`make a` was dropped", "`frob --all` passes"],
)
def test_mention_is_passed_over_with_a_reason(sentence):
    phase = said(sentence)
    assert not phase.checks
    assert [(note.level, note.line) for note in phase.notes] == [("skipped", 2)]


@pytest.mark.parametrize("code", ["src/app.py", "./conf.yaml", "go.mod", "node", "true", "python >= 3.11"])
def test_names_are_not_commands(code):
    assert not said(f"Has: `{code}`").checks


def test_unknown_runner_beside_a_check_is_reported():
    phase = said("`make a` passes. `frob` prints `3`.")
    assert [check.command for check in phase.checks] == ["make a"]
    assert "`frob`: not a well-known runner" in phase.notes[0].message


def test_each_command_of_a_sentence_gets_its_own_words():
    checks = said("`make a`, `make b` and `make c` fail; `make d` prints `1`, `make e` prints `2`").checks
    assert [(check.expect.status, check.expect.stdout) for check in checks] == [
        *[(FAILS, None)] * 3,
        (0, "1"),
        (0, "2"),
    ]
