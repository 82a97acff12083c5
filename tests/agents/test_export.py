"""`harness export`. The real CLIs' trajectories are checked in tests/real_agents."""

import json
import shutil
from pathlib import Path

import pytest

from harness.agents.conversation import Recording
from harness.bench.manifest import Caps
from harness.bench.run import Run
from tests.agents.atif import checked_trajectory
from tests.agents.chat_server import ChatServer
from tests.agents.samples import agent
from tests.bench.suites import write_suite
from tests.projects import ROOT, plan
from tests.reports.runs import approach, journal, make_run


def read(file):
    return json.loads(file.read_text())


@pytest.mark.slow
def test_both_roles_each_attempt_and_the_verdicts_are_steps(project):
    project.write({"a": "0\n", "plans/p.md": plan("cat a  # D1: prints 1")})
    review = "test -f ~/tried || { touch ~/tried; echo first; exit 1; }; echo second; "
    review += "echo p/D1: PASS > machine-docs/REVIEW-p.md"
    with ChatServer("```\n1\n```") as server:
        run = project.trial(server.settings(), adversary=review)

    result = project("export", run.folder, "jobs/one", "--json")

    [trial] = (path for path in (project.root / "jobs/one").iterdir() if path.is_dir())
    assert set(map(Path, result["files"])) == set(project.root.glob("jobs/one/**/*.json"))
    steps = checked_trajectory(trial, None)  # the Adversary's tokens are unknown
    replies = [(step["extra"]["role"], step["message"]) for step in steps if step["source"] == "agent"]
    assert replies == [("builder", "```\n1\n```"), ("adversary", "first"), ("adversary", "second")]
    assert steps[0]["message"] == server.prompts[0]
    assert steps[1]["metrics"].items() >= {"prompt_tokens": 100, "cached_tokens": 40}.items()
    assert "p/D1: PASS" in steps[2]["message"] and "ended as complete" in steps[-1]["message"]
    assert read(trial.with_name("config.json"))["agents"] == [{"name": "v (scripted)", "model_name": "small"}]
    assert read(trial / "result.json")["agent_info"]["name"] == "v (scripted)"
    assert read(trial / "result.json")["verifier_result"] == {"rewards": {"reward": 1.0}}


def test_a_run_of_format_1_with_an_unfinished_trial(project):
    shutil.unpack_archive(ROOT / "tests/formats/run-1.tar.xz", project.root)
    job = project.root / "job"
    assert project("export", "run", "job").status == 0

    whole, halted = (read(job / name / "result.json") for name in ("whole-1", "halted-1"))
    assert whole["verifier_result"] == {"rewards": {"reward": 1.0}}
    assert "verifier_result" not in halted and halted["exception_info"]
    assert all(checked_trajectory(job / name, None) for name in ("whole-1", "halted-1"))
    assert read(job / "result.json")["stats"]["n_errored_trials"] == 1

    (project.root / "run/trials/halted-1/journal.jsonl").write_text("damaged\n\n")
    again = project("export", "run", "job")
    assert again.status == 0 and "halted-1 was left out" in again.stderr
    refused = project("export", "run", "run")
    assert refused.status == 2 and "name a new folder" in refused.stderr


def test_the_mean_is_harbors_and_the_one_without_errors_stands_beside_it(project, tmp_path):
    run = make_run(tmp_path / "run", {"v": (approach(), [journal(), journal("agent-error", failure="auth")])})
    assert "mean_without_errors" in project("export", run.folder, "job").stderr
    [evaluation] = read(project.root / "job/result.json")["stats"]["evals"].values()
    assert evaluation["metrics"] == [{"mean": 0.5}, {"mean_without_errors": 1.0}]


def test_a_trial_has_no_reward_if_a_cap_kept_the_other_variants_from_starting(project):
    run = write_suite(project, "a")("bench", "suite", "--builder", "reference,idle", "--json").folder
    shutil.rmtree(run / "trials/idle-1")
    Run.open(run).changed(caps=Caps(tokens=1, reached=True))
    project("export", run, "job")
    result = read(project.root / "job/reference-1/result.json")
    assert "verifier_result" not in result and "cap" in result["exception_info"]["exception_message"]


def test_a_subagents_calls_are_marked_and_one_that_was_killed_has_no_output(tmp_path):
    def said(role, parent, **block):
        return json.dumps(
            {"type": role, "parent_tool_use_id": parent, "message": {"content": [block]}}
        ).encode()

    log = [
        said("assistant", None, type="text", text="I will ask."),
        said("assistant", None, type="tool_use", id="1", name="Agent", input={}),
        said("assistant", "1", type="tool_use", id="2", name="Bash", input={"command": "ls"}),
        said("user", "1", type="tool_result", tool_use_id="2", content=[{"text": "a.py"}]),
        b'{"type": "torn',
    ]
    replies = agent("claude").conversation(Recording(log, tmp_path, None, 0, 0)).replies
    found = [(r.text, r.by_subagent, [(call.name, call.output) for call in r.calls]) for r in replies]
    assert found == [("I will ask.", False, [("Agent", None)]), ("", True, [("Bash", "a.py")])]
