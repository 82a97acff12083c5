"""The branch that a run leaves in the user's repository."""

import pytest

from harness.bench.branch import branch_of, make_branch
from harness.bench.run import Run
from tests.projects import plan


def log(project, branch, form):
    return project.git("log", "--reverse", "--topo-order", f"--format={form}", f"HEAD..{branch}").splitlines()


def test_it_has_the_agents_commits_and_the_users_name_and_no_bookkeeping(task):
    task.git("config", "user.name", "A User")
    task.git("config", "user.email", "user@example.org")
    builder = """echo Notes $HARNESS_ROUND > machine-docs/STATUS-one.md; git add -A; git commit -qm Notes
if [ $HARNESS_ROUND = 1 ]; then echo 41 > answer; git add -A; git commit -qm Try -m 'Refs: 7'
else echo 42 > answer; fi"""
    result = task.trial(builder)
    branch = result["branch"]
    assert log(task, branch, "%s") == ["Try", "Work on one, round 2"]
    assert set(log(task, branch, "%an, %cn <%ce>")) == {"A User, A User <user@example.org>"}
    trailer = "Co-authored-by: command (scripted) <command@harness.invalid>"
    assert log(task, branch, "%(trailers:separator=; )") == [f"Refs: 7; {trailer}", trailer]
    assert task.git("diff", "--name-only", "HEAD", branch) == "answer\n"


@pytest.mark.slow
def test_work_done_side_by_side_keeps_the_commits_of_both_sides(project):
    project.write({f"plans/{name}.md": plan(f"test -f {name} # D1") for name in "ab"})
    result = project.trial("touch $HARNESS_PHASE", variant={"command": ">>a + >>b"})
    assert sorted(log(project, result["branch"], "%s")) == ["Merge the work on b", "Work on a", "Work on b"]


@pytest.mark.slow
def test_a_later_ending_moves_the_branch_unless_the_user_has(task):
    result = task.trial("echo $((40 + HARNESS_ROUND)) > answer")
    run, branch = Run.open(result.folder), result["branch"]
    first = result.records("turn-ended")[0]["commit"]
    task.git("branch", "-D", branch)
    make_branch(run, first)
    make_branch(run, result["commit"])
    assert (branch_of(run), task.git("show", f"{branch}:answer")) == (branch, "42\n")
    task.git("checkout", "-qB", branch, f"{branch}~")
    task.commit({"answer": "mine"})
    for _ in range(2):
        make_branch(run, result["commit"])
    assert (branch_of(run), task.git("show", f"{branch}:answer")) == (f"{branch}-2", "mine")


def test_the_description_has_gates_evidence_and_cost_but_no_hidden_check(project):
    checks = "cat answer # D1: 42\necho '```' @everyone; false # D2"
    project.write({"plans/one.md": plan(checks), "plans/hidden/one.md": plan("test -f unseen # D1")})
    result = project.trial("echo 42 > answer", limits={"rounds": 1})
    text = (result.folder / "PULL_REQUEST.md").read_text()
    assert "1 of 2 gates passed" in text and "**Not done** (out-of-rounds)" in text
    assert "| one/D2 | a gate | FAIL | 1 check |" in text and "````\nFAIL one/D2: echo" in text
    assert "actual: exit 0, printed 42" in text and "| n/a | n/a |" in text and "(scripted)" in text
    assert "0 of 1 hidden check passed" in text and "unseen" not in text


def test_a_branch_named_harness_is_not_in_the_way(task):
    task.commit().git("branch", "harness")
    branch = task.trial("echo 42 > answer")["branch"]
    assert branch.startswith("harness-") and task.git("show", f"{branch}:answer") == "42\n"


@pytest.mark.slow
def test_the_branch_has_every_file_that_the_checks_passed_with(project):
    project.write({"plans/one.md": plan("sh help.sh # D1: -> usage"), "machine-docs/mine.md": ""})
    project.write({"help.sh": "cat machine-docs/mine.md machine-docs/api.md; cat plans/hidden/x || true"})
    builder = """if [ $HARNESS_ROUND = 1 ]; then mkdir plans/hidden; echo usage > plans/hidden/x
else echo usage > machine-docs/api.md; fi"""
    result = project.trial(builder)
    assert result.says_done and "undone: plans/hidden/x" in result.prompts("builder")[1]
    assert project.git("diff", "--name-only", "HEAD", result["branch"]) == "machine-docs/api.md\n"
