"""The gates of plans, and the focus."""

import pytest

from tests.hook.sessions import BROKEN, README, SUITE, told, unit
from tests.projects import plan

slow = pytest.mark.slow
WRONG, RIGHT = {"answer": "41"}, {"answer": "42"}


@slow
def test_the_agent_is_held_to_the_first_plan_that_does_not_hold(planned, project):
    project.commit({"plans/0.md": plan("test -e answer # D1"), "plans/idea.md": "Only an idea."})
    first = planned.prompt()
    assert "plans/a.md" in first["hookSpecificOutput"]["additionalContext"]
    assert "idea is left out" in first["systemMessage"]
    message = told(planned.stop())
    assert "a/D1 still fails" in message and "b is left out" in message
    assert told(planned.turn()) == told(planned.turn(README)) == "harness: a/D1 still fails"
    reason = planned.turn(WRONG)["reason"]
    assert all(part in reason for part in ("command: cat answer", "42", "41", "before this turn too"))
    assert "2 of 2 gates passed (0, a)" in told(planned.stop(RIGHT))


@slow
def test_a_gate_that_the_user_broke_is_only_told_until_the_agent_makes_it_worse(session, project):
    project.commit({"plans/a.md": plan("python -m unittest # D1")})
    session.turn()
    project.write(unit("add", 0))
    assert "a/D1 still fails" in told(session.turn({"other.py": "x = 1\n"}))
    assert "test_mul" in told(session.turn(unit("mul", 6)))
    assert "test_sub" in session.turn(BROKEN)["reason"]


@slow
def test_the_agents_edits_to_plans_are_told_and_only_the_users_count(planned, project):
    answer = planned.turn(WRONG | {"plans/a.md": plan("true # D1"), "plans/c.md": plan("false # D1")})
    assert answer["decision"] == "block"
    assert "c is new" in answer["systemMessage"] and "a was edited" in answer["systemMessage"]
    planned.stop()
    planned.start("compact")
    assert planned.turn({"answer": "40"})["decision"] == "block"
    planned.stop()
    project.write({"plans/a.md": plan("cat answer # D1: 39")})
    assert "1 of 1 gate passed (a)" in told(planned.turn({"answer": "39"}))


@slow
def test_a_focus_that_changes_during_a_turn_is_told_and_waits_for_the_user(planned, project):
    planned.prompt()
    project("hook", "focus", "--off")
    answer = planned.stop(WRONG)
    assert answer["decision"] == "block" and "focus was set to off" in answer["systemMessage"]
    assert "focus is now off" in planned.prompt()["systemMessage"]
    assert planned.stop({"answer": "1"}) == {}
    project("hook", "focus", "B")
    assert "plans/b.md" in planned.prompt()["hookSpecificOutput"]["additionalContext"]
    assert "passed (b)" in told(planned.stop({"later": ""}))


def test_the_default_focus_follows_the_ledger(planned, project):
    assert project.commit(RIGHT).verify().status == 1
    assert project("hook", "focus", "--json")["phases"] == ["a", "b"]
    refused = project("hook", "focus", "c")
    assert refused.status == 2 and "'c'" in refused.stderr


@slow
def test_a_plan_from_elsewhere_with_an_unchecked_gate(planned, project):
    project.write({"docs/idea.md": plan("true # D1", ["D1", "D2"])})
    project("hook", "focus", "--plan", "docs/idea.md")
    assert "1 of 2 gates hold (idea), with idea/D2 UNCHECKED" in told(planned.turn(WRONG))


@slow
def test_a_reason_in_a_status_file_counts_once(planned):
    assert "no disk" in told(planned.turn(WRONG | {"machine-docs/STATUS-a.md": "## BLOCKED\n\nno disk\n"}))
    assert planned.turn({"answer": "1"})["decision"] == "block"


@slow
def test_a_time_limit_is_the_agents_fault_only_if_the_base_keeps_it(planned, project):
    project.commit({"plans/a.md": plan("sh wait.sh # D1"), "wait.sh": "true"}, timeout=2, phases=["a"])
    assert "timed out" in planned.turn({"wait.sh": "sleep 60"})["reason"]
    planned.stop()
    message = told(planned.turn(WRONG))
    assert "NOT VERIFIED" in message and "`timeout`" in message


@slow
def test_a_setup_that_the_agent_broke_is_sent_back(planned, project):
    project.commit({"build.sh": "true"}, setup=["sh build.sh"])
    assert "sh build.sh" in planned.turn({"build.sh": "false"})["reason"]


@slow
def test_in_quick_mode_prose_runs_no_gate(session, project, tmp_path):
    gate = plan(f"echo x >> '{tmp_path}/log'; python -m unittest # D1")
    project.commit({"plans/a.md": gate}, **SUITE, sandbox="off", quick_after=0)
    session.turn({"other.py": "x = 1\n"})
    runs = (tmp_path / "log").read_text()
    assert session.turn(README) == {} and (tmp_path / "log").read_text() == runs


@slow
def test_many_long_failures_fit_in_a_reason(planned, project):
    project.write(
        {"plans/a.md": plan("\n".join(f"seq {n} 9999 | tee /dev/stderr # D1: 0" for n in range(9)))}
    )
    reason = planned.turn(WRONG)["reason"]
    assert len(reason) < 9000 and "4 more" in reason
