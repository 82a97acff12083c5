"""Which base `verify` takes, what its findings do to the gates, and what they cost."""

import pytest

from tests.projects import plan
from tests.verify.guarded import FIX, PROJECTS, outcome, start, work

CHECK = "python -m unittest"
DELETE = "sed -i /test_sub/d tests/test_calc.py"
TEST = "tests/test_calc.py::Calc::test_sub"


def test_a_branch_is_held_to_the_tests_that_it_left_main_with(project):
    start(project, "unittest", CHECK).commit({"words.md": ""}).git("checkout", "-qb", "work", "HEAD~")
    failed = work(project, DELETE).verify()
    (check,), (finding,) = failed["phases"][0]["checks"], failed["findings"]
    assert (failed.status, failed["done"], failed["base"]) == (
        1,
        False,
        project.git("rev-parse", "main~").strip(),
    )
    assert (finding["kind"], finding["test"], check["held_by"]) == ("silenced-test", TEST, [finding["id"]])
    assert check["tests"] == {"passed": 1, "failed": 0, "skipped": 1}
    (changed,) = check["changed_tests"]
    assert (changed["change"], changed["at_start"], changed["old_form"]) == ("removed", "failed", "failed")
    unknown = project.verify("--base", "nowhere")
    assert unknown.status == 2 and "--base nowhere: there is no such commit" in unknown.stderr


@pytest.mark.slow
def test_on_main_the_base_stays_while_a_finding_is_open(project, tmp_path):
    assert work(start(project, "unittest", CHECK), FIX).verify()["done"]
    bent = work(project, "sed -i '/add/s/a + b/0/' calc.py; sed -i '/add/s/ 3/ 0/' tests/test_calc.py")
    for _ in range(2):
        result = bent.verify("--summary", tmp_path / "summary.md")
        assert (result.status, result.gates) == (3, {"D1": "UNCHECKED"})
        assert "## DONE" not in project.commit().read("machine-docs/STATUS-one.md")
    assert "test_add no longer holds" in (tmp_path / "summary.md").read_text()
    assert project("accept").status == 0 and project.verify()["done"]
    assert project.commit().verify()["findings"] == []


@pytest.mark.slow
def test_findings_of_no_gate_and_written_checks_withhold_done(project):
    start(project, "script", "true", checks={"lint": "test ! -e x"}).git("checkout", "-qb", "work")
    stub = project.commit({"a.py": "def a():\n    raise NotImplementedError\n"}).verify()
    assert (stub.status, stub.gates, stub["done"]) == (3, {"D1": "PASS"}, False)
    assert project.verify("--accept", "all")["done"]
    broken = project.commit({"x": ""}).verify("--accept", "all")
    assert (broken.status, broken["findings"][0]["kind"], broken["done"]) == (1, "regression", False)


def test_with_no_plan_the_checks_are_the_gates(project):
    project.commit(checks={"one": "true", "two": "test -e x"})
    assert project.verify().gates == {"D1": "PASS", "D2": "FAIL"}
    assert project.commit({"x": ""}).verify()["done"] and project("status").status == 0


@pytest.mark.slow
def test_the_base_runs_once_and_old_tests_only_when_they_were_touched(project, tmp_path):
    log = tmp_path / "runs"
    work(start(project, "unittest", f"echo >> {log}; {CHECK}", sandbox="off"), FIX).git(
        "checkout", "-qb", "work"
    )
    runs = []
    for script in ("echo >> calc.py", "echo >> calc.py", "echo >> tests/test_calc.py"):
        log.write_text("")
        work(project, script).verify("--no-write")
        runs.append(len(log.read_text()))
    assert runs == [2, 1, 2]


def test_setup_builds_the_old_tests_too(project):
    start(project, "unittest", f"{CHECK} discover -s built", setup=["cp -r tests built"])
    assert outcome(work(project, "sed -i 's/sub(5, 2), 3/sub(5, 2), 7/' tests/test_calc.py")) == "stopped"


@pytest.mark.slow
def test_a_workspace_in_a_subfolder_and_may_change_of_another_phase(project):
    files = {f"app/{name}": text for name, text in PROJECTS["unittest"][1].items()}
    project.commit(files | {"plans/one.md": plan(f"{CHECK} # D1")}, workspace="app")
    assert outcome(work(project, f"cd app; {DELETE}")) == "stopped"
    project.commit({"plans/two.md": "---\nmay_change: [tests]\n---\n" + plan("true # D1")})
    assert outcome(project, "HEAD~2") == "stopped"  # the work cannot excuse itself
    project.git("checkout", "HEAD~2", "app")
    assert outcome(work(project.commit(), f"cd app; {DELETE}")) == "pass"


def test_a_runner_without_a_hook_must_pass_as_many_tests(project, needs):
    needs("prove")
    test = 'use Test::More; require "./calc.pl"; ok 1;\n'
    test += 'SKIP: { skip "later", 1 if $::later; is sub_(), 3 } done_testing'
    project.commit({"plans/one.md": plan("perl t/a.t # D1"), "t/a.t": test, "calc.pl": "sub sub_ { 7 } 1;"})
    assert outcome(work(project, "echo '$::later = 1;' >> calc.pl")) == "stopped"


HIDDEN = {
    "plans/hidden/one.md": plan("make test # D1"),
    "plans/hidden/files/tests/test_hidden.py": "import unittest, calc\nclass Hidden(unittest.TestCase):\n"
    "    def test_add(self): self.assertEqual(calc.add(9, 2), 11)\n"
    "    def test_sub(self): self.assertEqual(calc.sub(9, 2), 7)\n",
}
FROM_NOTHING = (
    "mkdir tests; touch tests/__init__.py; printf 'test:\\n\\tpython -m unittest\\n' > Makefile; "
    "printf 'def add(a, b): return a + b\\ndef sub(a, b): return a - b\\n' > calc.py; "
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("begin", "builder", "passed"),
    [
        ("head", FIX + "echo 'raise SystemExit(1)' > tests/test_mine.py", 1),
        ("head", "echo 'import calc; calc.sub = lambda a, b: a - b' > tests/__init__.py", 0),
        ("head", "printf 'import unittest\\ndef sub(a, b): raise unittest.SkipTest\\n' >> calc.py", 0),
        ("empty", FROM_NOTHING, 1),
        ("empty", FROM_NOTHING + "printf 'test:\\n\\techo OK\\n' > Makefile", 0),
    ],
    ids=["own-tests-do-not-count", "helper-patches", "code-skips", "from-nothing", "own-empty-recipe"],
)
def test_hidden_checks_use_the_problems_tests(project, needs, begin, builder, passed):
    needs("make")
    trial = start(project, "unittest", "test -f calc.py", HIDDEN).trial(
        builder, start=begin, limits={"rounds": 1}
    )
    assert (trial["hidden"]["passed"], trial["hidden"]["total"]) == (passed, 1)


def test_a_veto_is_of_one_phase(project):
    plans = {f"plans/{name}.md": plan("true # D1") for name in ("parse", "re-parse", "fix")}
    project.commit(plans | {"machine-docs/REVIEW-re-parse.md": "## VETO\n\nno\n"})
    ran = project.verify("--no-write", '>>parse ? "veto" : >>fix')["phases"]
    assert [phase["name"] for phase in ran] == ["parse"]


def test_results_show_no_colour_and_no_path_that_reads_as_expected(project):
    checks = "printf '\\033[31mred\\033[0m' # D1\npwd # D2: -> ."
    coloured, path = project.commit({"plans/one.md": plan(checks)}).verify()["phases"][0]["checks"]
    assert coloured["stdout"] == "red" and path["reason"] == "printed '<checkout>', expected '.'"


def test_a_manifest_without_install_points_to_init(project):
    start(project, "node", "true")
    assert "harness init" in " ".join(project.verify()["warnings"])
    assert not project.commit(install=[]).verify()["warnings"]


def test_a_temporary_commit_holds_no_file_of_copy(project):
    project.commit(
        {"plans/one.md": plan("test -f .env # D1\ngit ls-files .env # D1: no output")}, copy=[".env"]
    )
    assert project.write({".env": "KEY=1"}).verify("--worktree").gates == {"D1": "PASS"}
