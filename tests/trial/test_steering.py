"""`harness resume` with a hint or a higher limit, and on a damaged repository."""

import json
import os
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness.checks.results import CheckResult
from harness.trial.journal.journal import read_journal
from harness.trial.journal.records import Steered, TrialEnded
from harness.trial.journal.summary import Score, summarize
from harness.verify.results import PhaseResult
from tests.projects import agent, plan
from tests.trial.metered import install, metered

RIGHT = "echo 42 > answer"
TOLD = "grep -q 'user says: Use 42'"
ASK = r"printf '## BLOCKED\nWhich number?\n' >> machine-docs/STATUS-$HARNESS_PHASE.md"
ASKS_FIRST = f"if {TOLD}; then {RIGHT}; echo Done >> machine-docs/STATUS-one.md; else touch begun; {ASK}; fi"


def carry_on(project, result, *flags, **options):
    return project("resume", result["run"], "--json", *flags, **options)


@pytest.mark.slow
def test_a_hint_answers_a_blocked_trial_and_nothing_hidden_goes_with_it(task):
    task.write({"plans/hidden/one.md": plan("test -f answer -o -f unseen # D1")})
    first = task.trial(ASKS_FIRST, limits={"rounds": 1})
    shown = task("resume", first["run"])
    assert "Which number?" in shown.stdout and "--hint" in shown.stdout and not first["steered"]
    result = carry_on(task, first, "--hint", "Use 42")
    assert result.says_done and (result["rounds"], result["false_claims"], result["steered"]) == (2, 0, True)
    prompt = result.prompts("builder")[1]
    assert "Which number?\nThe user says: Use 42" in prompt and "unseen" not in prompt
    assert result["hidden"] == {"passed": 1, "total": 1}
    assert task.git("diff", "--name-only", "HEAD", result["branch"]).split() == ["answer", "begun"]
    refused = carry_on(task, first, "--hint", "More")
    assert refused.status == 2 and "nothing to carry on" in refused.stderr


@pytest.mark.slow
def test_the_same_question_again_blocks_again_and_all_hints_stay(task):
    first = task.trial(ASKS_FIRST)
    assert carry_on(task, first, "--hint", "Think")["outcome"] == "blocked"
    result = carry_on(task, first, "--hint", "Use 42")
    assert result.says_done and result["rounds"] == 3 and "says: Think" in result.prompts("builder")[2]


@pytest.mark.slow
def test_rounds_are_raised_only_by_their_flag(task):
    first = task.trial("echo $((39 + HARNESS_ROUND)) > answer", limits={"rounds": 1})
    journal = (first.folder / "journal.jsonl").read_bytes()
    for flags in (["--hint", "Try"], ["--rounds", "1"]):
        refused = carry_on(task, first, *flags)
        assert refused.status == 2 and "give --rounds 2" in refused.stderr
    assert (first.folder / "journal.jsonl").read_bytes() == journal
    assert carry_on(task, first, "--rounds", "2")["detail"] == "one did not pass in 2 rounds"
    result = carry_on(task, first, "--rounds", "5")
    assert result.says_done and (result["rounds"], result["false_claims"]) == (3, 2)


@pytest.mark.slow
def test_a_turn_that_a_limit_cut_off_goes_on_in_its_conversation(task, tmp_path):
    env, cache = install(tmp_path), Path(os.environ["XDG_CACHE_HOME"])
    line = f"[ -f ~/usage.jsonl ] && use 1 && exec {RIGHT}; touch ~/login; use 30; sleep 600"
    first = task.trial(metered(line), env=env, limits={"tokens": 100})
    kept = cache / "gate-harness/trials" / first.records("trial-started")[0]["uid"]
    assert sorted(path.name for path in kept.rglob("*") if path.is_file()) == ["ended", "usage.jsonl"]
    assert "give --tokens 240" in carry_on(task, first, "--tokens", "110", env=env).stderr
    result = carry_on(task, first, "--tokens", "240", env=env)
    assert result.says_done and (result["rounds"], result["tokens"]["input"]) == (1, 31)
    assert not kept.exists()


@pytest.mark.slow
def test_what_the_user_mends_outside_the_code_is_not_flaky(project, tmp_path):
    project.write({"plans/one.md": plan(f"test -f '{tmp_path}/database' # D1")})
    first = project.trial("true", sandbox="off")
    (tmp_path / "database").touch()
    result = carry_on(project, first, "--hint", "The database is up")
    assert first["failure"] == "unchanged" and result.says_done and result["warnings"] == []


@pytest.mark.slow
def test_a_hint_carries_on_one_of_two_lanes(project):
    project.write({f"plans/{name}.md": plan(f"test -f {name} # D1") for name in "ab"})
    line = f"if [ $HARNESS_PHASE = a ] || {TOLD}; then touch $HARNESS_PHASE; else {ASK}; fi"
    result = carry_on(project, project.trial(line, ">>a + >>b"), "--hint", "Use 42")
    assert result.says_done and result["rounds"] == 3


@pytest.mark.slow
def test_a_benchmark_keeps_the_unsteered_outcome(task):
    task.commit(variants={"asks": {"builder": agent(ASKS_FIRST)}, "knows": {"builder": agent(RIGHT)}})
    first = task("bench", "--json")
    result = carry_on(task, first, "--hint", "Use 42")
    before, after = (json.loads(report.stdout)["variants"] for report in (first, result))
    trials = [variant.pop("trials") for variant in (*before, *after)][2:]
    assert [(trial["outcome"], trial["steered"]) for (trial,) in trials] == [
        ("complete", True),
        ("complete", False),
    ]
    figures = ("outcomes", "completion", "rounds", "seconds")
    assert [before[0][key] for key in figures] == [after[0][key] for key in figures]


def test_new_scores_for_the_unsteered_commit_count_in_its_figures():
    def scored(verdict):
        return (PhaseResult("one", verdict, (), (CheckResult("true", (), "", verdict, "", "", 1),)),)

    end = TrialEnded("complete", hidden=scored("PASS"))
    records = [TrialEnded("blocked", "blocked", hidden=scored("PASS")), Steered("Use 42"), end]
    assert summarize("", "", records).unsteered.hidden == Score(1, 1)
    trial = summarize("", "", [*records, replace(end, unsteered_hidden=scored("FAIL"))])
    assert (trial.hidden, trial.unsteered.hidden) == (Score(1, 1), Score(0, 1))
    assert trial.unsteered.outcome == "blocked"


@pytest.mark.slow
@pytest.mark.parametrize("part", ["repo", "repo/.git/objects"])
def test_a_trial_whose_repository_is_damaged_starts_again(task, tmp_path, part):
    env = install(tmp_path)
    line = f"touch begun; test -f '{tmp_path}/paid' || {{ trouble auth; exit 1; }}; {RIGHT}"
    first = task.trial(metered(f"use 1; {line}"), env=env, sandbox="off")
    shutil.rmtree(first.folder / part)
    (tmp_path / "paid").touch()
    result = carry_on(task, first, env=env)
    assert result.says_done and "started again" in result["warnings"][0]
    assert '"auth"' in (first.folder / "damaged-1/journal.jsonl").read_text()


@pytest.mark.slow
def test_regrade_scores_the_unsteered_commit_too(task):
    task.write({"plans/hidden/one.md": plan("test -f answer # D1")})
    result = carry_on(task, task.trial(ASKS_FIRST), "--hint", "Use 42")
    assert summarize("", "", read_journal(result.folder)).unsteered.hidden == Score(0, 1)
    task.commit({"plans/hidden/one.md": plan("test -f begun # D1")})("regrade", result["run"])
    assert summarize("", "", read_journal(result.folder)).unsteered.hidden == Score(1, 1)
