import pytest

from tests.plans.reading import holds, read


def check(sentence):
    (found,) = read(f"## Done when\n- {sentence}\n").checks
    return found


@pytest.mark.parametrize(
    ("sentence", "good", "bad"),
    [
        (
            "`make lint` passes with no warnings",
            (0, "0 warnings", "cc -D warnings"),
            (0, "", "a.c:1: warning: x"),
        ),
        (
            "`pytest` runs without errors or warnings",
            (0, "test_warning ok", ""),
            (0, "1 passed, 2 warnings", ""),
        ),
        ("No warnings (`cargo build`)", (0, "", ""), (0, "", "warning: unused")),
        ("`npx tsc` reports no type issues", (0, "", ""), (2, "", "")),
        ("`make test` exits 0 from a clean tree", (0, "", ""), (1, "", "")),
        ("`npm test`: all the parser tests pass, including the new one", (0, "", ""), (1, "", "")),
        ("`npm test` passes (231 existing + 4 new)", (0, "", ""), (1, "", "")),
        ("`npm test` passes, including the 4 new error-handling tests", (0, "", ""), (1, "", "")),
        ("`go test ./...` passes with no regressions in the suite", (0, "", ""), (1, "", "")),
        ("`vitest run` passes, confirming that the tabs and their ids stay", (0, "", ""), (1, "", "")),
        ("`./scripts/test.sh` passes with the new export spec", (0, "", ""), (1, "", "")),
        ("`npm run build` produces the bundle", (0, "", ""), (1, "", "")),
        ("`grep -q a f` returns 0", (0, "", ""), (1, "", "")),
        ("`wc -l app.py` is less than 500", (0, "499 app.py", ""), (0, "500 app.py", "")),
        ("`make test` returns 0", (0, "words", ""), (1, "0", "")),
        ("`grep -r old src` returns empty", (1, "", ""), (0, "a:old", "")),
        ("`git status --porcelain` is empty", (0, "", ""), (0, "M a", "")),
        ("`grep -c a f` returns 0", (1, "0", ""), (0, "1", "")),
        ("`grep -c a f g` returns at least 2 (both flags)", (0, "f:2\ng:10", ""), (0, "f:2\ng:1", "")),
        ("`grep a f | wc -l` returns no matches", (0, "0", ""), (0, "3", "")),
        ("`grep -n a f` shows 2+ lines", (0, "1\n2\n3", ""), (0, "1", "")),
        ("`find . -name a` returns a match", (0, "./a", ""), (0, "", "")),
        ("`./app -h` lists `add` and `remove` commands", (0, "add", "remove"), (0, "add", "")),
        ("`./app 1` outputs `one`", (0, "one\n", ""), (0, "none", "")),
        ("`./app x` exits with an error", (2, "", ""), (0, "", "")),
        ("Verify it: `grep -q a f && echo OK || echo BAD` prints `OK`", (0, "OK", ""), (0, "BAD", "")),
    ],
)
def test_everyday_words_hold_and_fail(sentence, good, bad):
    found = check(sentence)
    assert not found.expect.unclear
    assert holds(found, *good) and not holds(found, *bad)


@pytest.mark.parametrize("words", ["passes all 12 tests", "exits 0 with 12 tests passing", "passes 12/12"])
def test_a_number_of_tests_is_a_demand(words):
    assert check(f"`pytest` {words}").expect.min_tests == 12


@pytest.mark.parametrize(
    "sentence",
    [
        "`grep a f` returns 0",
        "`./app` returns 1",
        "`./app` outputs `dist/app.js`",
        "`./app x` shows `Error: bad input`",
        "`curl localhost` returns `200`",
        "`make lint` passes with no new warnings",
        "`npm test` passes with no console errors",
        "`npm test`: 3 failing tests",
        "`npm test` passes, confirming that it starts in under 2 s",
        "`npm run build` produces `dist/app.js`",
        "`grep a f` shows matches only on the first line",
        "`grep a f` shows it removed",
        "`git diff` shows the rename",
        "`npm test` passes (2 skipped tests)",
        "`npm test` passes with no regressions in start-up speed",
        "`npm test` has no " + "errors or " * 100 + "worse",
        "`grep -c a f` returns 1 (or 2 on Windows)",
        "`grep error log` shows no errors",
    ],
)
def test_words_with_two_meanings_cannot_pass(sentence):
    assert check(sentence).expect.unclear


def test_too_few_tests_fail(project):
    tests = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    gates = "- `python -m unittest` passes 1/1\n- `python -m unittest` passes all 2 tests\n"
    gates += "- `make test` passes 1/1"
    files = {"test_a.py": tests, "Makefile": "test:\n\t@true\n", "plans/one.md": f"## Done when\n{gates}\n"}
    assert project.commit(files).verify().gates == {"D1": "PASS", "D2": "FAIL", "D3": "UNCHECKED"}
