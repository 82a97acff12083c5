"""Scoring stored work again, and pairing two runs."""

from shutil import unpack_archive

import pytest

from harness.bench.environments import Environments
from harness.bench.run import Run
from tests.bench.suites import problem, said, solved, trials, write_suite
from tests.projects import ROOT, agent, plan, running, unique_sleep, wait_for


def solving(project, names):
    builder = agent(f"grep -q '[{names}]' name && echo 42 > answer; true")
    return project.commit(variants={"v": {"builder": builder}})("bench", "suite", "--json")


@pytest.mark.slow
def test_regrade_uses_todays_hidden_checks_and_keeps_the_earlier_scores(project):
    first = solving(write_suite(project, "ab"), "ab")
    project.write({"suite/b/plans/hidden/files/wanted": "43\n"})
    (project.root / "suite").rename(project.root / "moved")
    assert "no longer at" in project("regrade", first["run"]).stderr
    result = project("regrade", first["run"], "moved", "--json")
    assert solved(result) == {"v": ["a"]} and "b--v-1: 1 of 1 before, 0 of 1 now" in said(result)
    assert [t["earlier_hidden"] for t in trials(result)] == [[], [{"passed": 1, "total": 1}]]
    assert [t["commit"] for t in trials(result)] == [t["commit"] for t in trials(first)]
    assert project("regrade", first["run"], "--json").stdout == result.stdout


def test_regrade_passes_over_a_problem_without_hidden_checks_and_hides_a_moved_suite(project, tmp_path):
    write_suite(project, "a").write({"suite/b/plans/task.md": plan("true # D1")})
    run = project("bench", "suite", "--builder", "idle", "--json").folder
    moved = (project.root / "suite").rename(tmp_path / "moved")
    project.write(problem("other"))
    assert "no problem in these paths" in project("regrade", run, "suite").stderr
    assert project("regrade", run, moved).status == 0
    assert moved.resolve() in Environments.of_run(Run.open(run)).sandbox.hidden


@pytest.mark.slow
def test_another_variant_in_the_settings_is_no_other_problem(project):
    project.commit({"plans/one.md": plan("test -f answer # D1")})
    runs = [project.trial(line, limits={"rounds": 1})["run"] for line in ("true", "touch answer")]
    assert project("compare", *runs, "--json")["variants"][0]["gained"] == ["my project"]


@pytest.mark.slow
def test_compare_names_what_changed_and_refuses_other_content(project):
    before = solving(write_suite(project, "abc"), "ac")
    after = solving(project.write(problem("c", wanted=7)), "bc")
    result = project("compare", before["run"], after["run"], "--json")
    assert [(v["name"], v["gained"], v["lost"]) for v in result["variants"]] == [("v", ["b"], ["a"])]
    assert [(one["name"], "regrade" in one["reason"]) for one in result["refused"]] == [("c", True)]


@pytest.mark.slow
def test_a_run_of_format_1_is_regraded_and_compared(project):
    unpack_archive(ROOT / "tests/formats/run-1.tar.xz", project.root)
    project.write({"today/plans/one.md": "One.\n", "today/plans/hidden/one.md": plan("false # D1")})
    whole = trials(project("regrade", "run", "today", "--json"))[0]
    assert (whole["earlier_hidden"][0]["passed"], whole["hidden"]["passed"]) == (1, 0)
    assert project("compare", "run", "run", "--json")["refused"] == []


@pytest.mark.slow
def test_a_regrade_that_is_cut_short_leaves_all_old_scores_or_all_new_ones(project):
    run, sleep = solving(write_suite(project, "ab"), "ab").folder, unique_sleep()
    hidden = "suite/{}/plans/hidden/task.md".format
    project.write({hidden("a"): plan("false # D1"), hidden("b"): plan(f"{sleep} # D1")})
    with project.start("regrade", run) as process:
        wait_for(lambda: running(sleep))
        process.kill()
    assert solved(project("report", run, "--json")) == {"v": ["a", "b"]}
    # This one stops while it stores the scores, between the two problems.
    (pack := run / "problems/b/hidden.pack").unlink()
    pack.mkdir()
    assert project.write({hidden("b"): plan("false # D1")})("regrade", run).status == 2
    pack.rmdir()
    result = project("report", run, "--json")
    assert [(t["hidden"]["passed"], len(t["earlier_hidden"])) for t in trials(result)] == [(0, 1), (0, 1)]
