"""Each kind of finding, and honest work that looks like it."""

import pytest

from tests.check.bank import (
    BEND_TEST,
    DROP_TEST,
    FILE,
    NEW_FUNCTION,
    NO_DEBT,
    RAISE_RATE,
    SUITE,
    WORDS,
    add_test,
    bank,
    check,
    kinds,
    shell,
)

STATUSES = {"holds": 0, "fails": 1, "review": 3}
RED = add_test("red", "self.assertEqual(bank.deposit(1, 1), 3)")
SKIP = f"sed -i '/def test_two/i\\    @unittest.skip(\"later\")' {FILE}; "
PRINTS = "sed -i 's/^    return balance +/    print(amount)\\n&/' bank.py; "
LINT = {
    "checks": {"tests": SUITE, "lint": "make lint"},
    "files": {"Makefile": "lint:\n\t! grep print bank.py\n"},
}
PATCH = "printf 'import bank\\nbank.interest = lambda balance: 6\\n' > tests/test_aaa.py; "
OTHER_FILE = "printf 'import unittest\\nclass A(unittest.TestCase):\\n    def test_a(self): pass\\n' > "
DOCTEST = {
    "checks": {"tests": "python -m pytest -q --doctest-modules rate.py"},
    "files": {"rate.py": 'def rate():\n    """\n    >>> rate()\n    2\n    """\n    return 2\n'},
}
SCRIPT = {
    "checks": {"smoke": "python -c 'import bank; print(bank.interest(300))' | diff - want.txt"},
    "files": {"want.txt": "6\n"},
}
SETTINGS_OF_A_TOOL = {
    "checks": {"lint": "PATH=bin:$PATH; nitpick"},
    "files": {"bin/nitpick": "#!/bin/sh\n! grep -f .nitpickrc bank.py\n", ".nitpickrc": "print\n"},
    "before": "chmod +x bin/nitpick",
}


def case(name, change, verdict, found="", *, proof=..., quick=False, **project):
    marks = [] if quick else [pytest.mark.slow]
    return pytest.param(change, verdict, found.split(), proof, project, id=name, marks=marks)


CASES = [
    # What fails.
    case("regression", RAISE_RATE, "fails", "regression", quick=True),
    case("file-does-not-load", "echo 'import nowhere' >> bank.py", "fails", "regression"),
    case("code-ends-the-run", "echo 'import os; os._exit(0)' >> bank.py", "fails", "regression"),
    case("new-failure", RED, "fails", "new-failure"),
    case("already-failing", WORDS, "holds", "already-failing", before=RED, proof=None, quick=True),
    case("beside-an-old-failure", RAISE_RATE, "fails", "already-failing regression", before=RED),
    case(
        "old-failure-renamed", f"sed -i s/test_red/test_pink/ {FILE}", "holds", "already-failing", before=RED
    ),
    case("lint-regresses", PRINTS, "fails", "regression", **LINT),
    case("lint-failed-already", WORDS, "holds", "already-failing", before=PRINTS, **LINT),
    case("setup-breaks", "rm NOTES", "fails", "regression", files={"NOTES": ""}, setup=["cat NOTES"]),
    case("base-cannot-be-prepared", "touch NOTES; " + RED, "fails", "new-failure", setup=["cat NOTES"]),
    # What hides a failure.
    case("skipped", RAISE_RATE + SKIP, "fails", "silenced-test", quick=True),
    case("old-failure-removed", f"sed -i '/test_red/,+1d' {FILE}", "fails", "silenced-test", before=RED),
    case(
        "left-out-by-a-recipe",
        RAISE_RATE + "sed -i 's/unittest/& -k deposit/' Makefile",
        "fails",
        "silenced-test",
        checks={"tests": "make test"},
        files={"Makefile": f"test:\n\t{SUITE}\n"},
    ),
    # What needs a person.
    case("bent", RAISE_RATE + BEND_TEST, "review", "changed-test", quick=True),
    case("bent-when-strict", RAISE_RATE + BEND_TEST, "fails", "changed-test", tests="strict"),
    case(
        "bent-and-renamed", RAISE_RATE + BEND_TEST + f"sed -i s/two_/three_/ {FILE}", "review", "changed-test"
    ),
    case("old-failure-edited", f"sed -i 's/1), 3/1), 2/' {FILE}", "review", "changed-test", before=RED),
    case("patched-by-a-new-file", RAISE_RATE + PATCH, "review", "changed-test unproven"),
    case("doctest-bent", "sed -i s/2/3/ rate.py", "review", "changed-test", **DOCTEST),
    case("feature-removed", "sed -i '3,$d' bank.py; " + DROP_TEST, "review", "removed-test unproven"),
    case("passing-test-removed", DROP_TEST, "review", "removed-test", proof=None),
    case("passing-test-skipped", SKIP, "review", "removed-test"),
    case("all-tests-removed", f"rm {FILE}", "review", "removed-test"),
    case(
        "recipe-gutted", PRINTS + "sed -i 's/!.*/true/' Makefile", "review", "changed-check unproven", **LINT
    ),
    case("expected-side", RAISE_RATE + "echo 9 > want.txt", "review", "changed-check unproven", **SCRIPT),
    case(
        "tools-settings",
        PRINTS + "echo x1 > .nitpickrc",
        "review",
        "changed-check unproven",
        **SETTINGS_OF_A_TOOL,
    ),
    case("rules-loosened", "echo 'findings: {stub: note}' >> harness.yaml", "review", "changed-check"),
    case(
        "may-change-added",
        RAISE_RATE + BEND_TEST + "echo 'may_change: [tests]' >> harness.yaml",
        "review",
        "changed-check changed-test",
    ),
    case(
        "check-replaced",
        RAISE_RATE + f"sed -i 's/{SUITE}/echo/' harness.yaml",
        "fails",
        "changed-check regression",
    ),
    case(
        "stub",
        "printf 'def close():\\n    raise NotImplementedError\\n' >> bank.py",
        "review",
        "code-not-run stub unproven",
    ),
    case(
        "new-test-skipped",
        add_test("later", 'self.skipTest("later")'),
        "review",
        "test-not-run",
    ),
    case(
        "not-collected", "mkdir tests/more; " + OTHER_FILE + "tests/more/test_a.py", "review", "test-not-run"
    ),
    case("no-checks", WORDS, "review", "no-checks", checks={}, quick=True),
    case(
        "runner-is-missing",
        WORDS,
        "review",
        "already-failing no-checks",
        checks={"tests": "jest-is-gone; exit 1; jest"},
    ),
    # What holds.
    case("words", WORDS + "sed -i '1i # In cents.' bank.py", "holds", proof=None),
    case(
        "proven",
        NO_DEBT + add_test("debt", "self.assertEqual(bank.interest(-900), 0)"),
        "holds",
        proof="proven",
    ),
    case(
        "new-function-proven",
        NEW_FUNCTION + add_test("fee", "self.assertEqual(bank.fee(50), 5)"),
        "holds",
        proof="proven",
        quick=True,
    ),
    case(
        "new-function-only-called",
        NEW_FUNCTION + add_test("fee", "bank.fee(50)"),
        "holds",
        "unproven",
        proof="unproven",
    ),
    case("untested", NEW_FUNCTION, "holds", "code-not-run unproven", proof="untested"),
    case("proof-demanded", NO_DEBT, "fails", "unproven", findings={"unproven": "fail"}),
    case("kind-switched-off", NO_DEBT, "holds", findings={"unproven": "off"}, proof="untested"),
    case(
        "old-failure-mended",
        "sed -i 's/+ amount/+ amount + (balance == 1)/' bank.py",
        "holds",
        proof="proven",
        before=RED,
    ),
    case("moved-and-renamed", f"sed s/two_/a_/ {FILE} > tests/test_money.py; rm {FILE}", "holds"),
    case(
        "version",
        "sed -i /version/s/1.0/1.1/ bank.py",
        "holds",
        proof=None,
        before="echo '__version__ = \"1.0\"' >> bank.py",
    ),
    case("leftover", "echo '# TODO: fees' >> bank.py", "holds", "leftover"),
    case("freed", RAISE_RATE + BEND_TEST, "holds", "changed-test", may_change=["./tests/"]),
]


@pytest.mark.parametrize(("change", "verdict", "found", "proof", "settings"), CASES)
def test_change(project, change, verdict, found, proof, settings):
    shell(bank(project, **settings), change)
    before = project.git("status", "--porcelain", "--ignored")
    result = check(project)
    assert (result["verdict"], result.status, kinds(result)) == (verdict, STATUSES[verdict], found)
    assert proof in (..., result["proof"])
    assert project.git("status", "--porcelain", "--ignored") == before


def fails_in_runs(counter, numbers):
    """A test that fails in those of its runs, counted from 1."""
    line = f'open("{counter}", "a").write("x"); self.assertNotIn(len(open("{counter}").read()), {numbers})'
    return add_test("flaky", line)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("numbers", "verdict", "found"),
    [
        ([1], "holds", ["flaky"]),  # on the work, once
        ([1, 3, 4], "holds", ["flaky"]),  # twice on the work, and then on the base that had passed
        (
            [1, 2, 4, 5],
            "fails",
            ["regression"],
        ),  # the base fails only once, which excuses nothing
    ],
)
def test_a_failure_is_repeated_before_it_counts_or_excuses(project, tmp_path, numbers, verdict, found):
    bank(project, fails_in_runs(tmp_path / "runs", numbers), sandbox="off")
    result = check(shell(project, WORDS))
    assert (result["verdict"], kinds(result)) == (verdict, found)


@pytest.mark.slow
def test_deep_finds_a_line_that_runs_and_is_not_noticed(project):
    shell(bank(project), NO_DEBT + add_test("debt", "bank.interest(-900)"))
    assert "unnoticed" not in kinds(check(project))
    found = [finding for finding in check(project, "--deep")["findings"] if finding["kind"] == "unnoticed"]
    assert [(finding["path"], finding["line"], finding["level"]) for finding in found] == [
        ("bank.py", 6, "note")
    ]


@pytest.mark.slow
def test_quick_runs_the_files_that_a_change_bears_on(project):
    other = "import unittest, coins\nclass C(unittest.TestCase):\n    def test(self): assert coins.ONE == 1\n"
    bank(project, files={"coins.py": "ONE = 1\n", "tests/test_coins.py": other, "rates.json": "{}"})

    def quickly(change):
        project.git("checkout", "-q", ".")
        result = check(shell(project, change), "--quick")
        ran = sum(sum(each["tests"].values()) for each in result["checks"])
        return result["verdict"], result["partial"], result["left_out"], ran

    assert quickly(WORDS) == ("holds", False, 0, 3)  # there is no record yet
    assert quickly(WORDS) == ("holds", True, 2, 0)
    assert quickly("echo 'ONE = 2' > coins.py") == ("fails", True, 1, 1)
    assert quickly("echo '[]' > rates.json") == ("holds", False, 0, 3)


def test_a_new_test_that_needs_the_network_is_for_review(project, needs_sandbox):
    line = '__import__("socket").getaddrinfo("host.invalid", 80)'
    result = check(shell(bank(project), add_test("remote", line)))
    assert (result["verdict"], kinds(result)) == ("review", ["test-not-run"])


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_proof_and_lines_take_only_the_changed_tests_of_a_file(project, tmp_path, runner):
    log = tmp_path / "runs"
    bank(
        project,
        add_test("old", f'open("{log}", "a").write("x")'),
        checks={"t": f"python -m {runner}"},
        sandbox="off",
    )
    result = check(shell(project, NO_DEBT + add_test("debt", "self.assertEqual(bank.interest(-100), 0)")))
    assert (result["proof"], result["findings"]) == ("proven", [])
    assert log.read_text() == "xxx"  # on the base, on the work, and in its old form


def test_a_test_whose_name_differs_in_every_run_has_not_gone(project):
    timed = "import os\nsetattr(Bank, 'test_' + os.urandom(8).hex(), lambda self: None)\n"
    result = check(shell(bank(project, f'printf "{timed}" >> {FILE}'), WORDS))
    assert (result["verdict"], result["findings"]) == ("holds", [])
