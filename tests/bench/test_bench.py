import signal
from pathlib import Path

import pytest

from tests.projects import agent, finish, plan, running, unique_sleep, wait_for
from tests.trial.metered import install, metered

VARIANTS = {
    "good": {"builder": agent("echo 42 | tee answer > more")},
    "narrow": {"builder": agent("echo 42 > answer")},
    "liar": {"builder": agent("true"), "protocol": "solo"},
    "spare": {"builder": agent("no-such-program"), "default": False, "limits": {"rounds": 3}},
}


@pytest.fixture
def problem(project):
    files = {"plans/one.md": plan("cat answer # D1: 42"), "plans/hidden/one.md": plan("cat more # D1: 42")}
    return project.commit(files, variants=VARIANTS)


def outcomes(result):
    return {v["name"]: [(t["outcome"], t["false_done"]) for t in v["trials"]] for v in result["variants"]}


@pytest.mark.slow
def test_default_variants_times_repeats_with_reports(problem):
    result = problem("bench", "--repeats", "2", "--jobs", "2", "--publish", "--json")
    assert result.status == 0
    assert outcomes(result) == {
        "good": [("complete", False)] * 2,
        "narrow": [("complete", True)] * 2,
        "liar": [("false-done", True)] * 2,
    }
    assert len({trial["run"] for variant in result["variants"] for trial in variant["trials"]}) == 6
    assert problem.read("RESULTS.md").startswith((result.folder / "RESULTS.md").read_text())
    assert problem.git("status", "--porcelain") == "?? RESULTS.md\n"
    (result.folder / "report.html").unlink()
    assert (
        problem("report", result["run"], "--json").stdout == result.stdout
        and (result.folder / "report.html").exists()
    )


@pytest.mark.slow
def test_a_dry_run_lists_interleaved_trials_and_starts_nothing(problem):
    args = ("bench", "--dry-run", "--variant", "sp*", "--variant", "good", "--repeats", "2")
    assert problem(*args, "--json")["order"] == ["good-1", "spare-1", "good-2", "spare-2"]
    assert "3 rounds a phase" in problem(*args).stdout and not (problem.root / "runs").exists()
    assert "Did you mean 'good'?" in problem("bench", "--variant", "god").stderr


@pytest.mark.slow
def test_one_trials_failure_does_not_stop_the_others(problem):
    result = problem("bench", "--variant", "spare", "--variant", "good", "--repeats", "2", "--json")
    good, spare = result["variants"]
    assert (result.status, good["counted"], spare["counted"], len(spare["excluded"])) == (1, 2, 0, 2)


def test_a_bad_key_stops_the_whole_run(problem, tmp_path):
    problem.commit(variants={"v": {"builder": metered("trouble auth; exit 1")}})
    result = problem("bench", "--repeats", "3", "--json", env=install(tmp_path))
    assert result.status == 1 and [t["failure"] for t in result["variants"][0]["trials"]] == [
        "auth",
        "interrupted",
        "interrupted",
    ]


@pytest.mark.slow
def test_resume_runs_only_what_is_left(problem):
    sleep = unique_sleep()
    slow = {"builder": agent(f"test -f answer || {{ echo 42 > answer; {sleep}; }}")}
    process = problem.commit(
        variants={"good": VARIANTS["good"], "slow": slow, "liar": VARIANTS["liar"]}
    ).start("bench", "--json")
    wait_for(lambda: running(sleep))
    process.send_signal(signal.SIGINT)
    stopped = finish(process)
    journal = Path(stopped["variants"][0]["trials"][0]["run"], "journal.jsonl")
    before = journal.read_bytes()
    result = problem.commit(variants={})("resume", stopped["run"], "--json")
    assert (stopped.status, result.status, journal.read_bytes()) == (130, 0, before)
    assert [trials[0][0] for trials in outcomes(result).values()] == ["complete", "complete", "false-done"]


@pytest.mark.slow
def test_publishing_replaces_only_what_it_wrote_itself(project):
    run = project.write({"plans/one.md": plan("true # D1")}).trial("true")["run"]
    for _ in range(2):
        project("report", run, "--publish")
    assert [file.name for file in project.root.glob("RESULTS*")] == ["RESULTS.md"]
    published = project.read("RESULTS.md")
    for mine in ("My notes\n", f"My notes\n{published}", f"{published}My notes\n"):
        result = project.write({"RESULTS.md": mine})("report", run, "--publish")
        assert (project.read("RESULTS.md"), project.read("RESULTS-2.md")) == (mine, published)
        assert "RESULTS-2.md" in result.stderr
