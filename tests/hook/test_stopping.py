"""The installed hook, called as an agent's CLI calls it."""

import shutil

import pytest

from harness.app.hook.install import install
from harness.app.hook.note import Session
from harness.system.files import cache_root
from tests.projects import plan, running, unique_sleep

WRONG, RIGHT = {"answer": "41"}, {"answer": "42"}


def told(answer):
    """What the user is told, when the agent may stop."""
    assert set(answer) == {"systemMessage"}, answer
    return answer["systemMessage"]


def test_wrong_work_is_sent_back_and_right_work_passes_without_a_trace_in_the_tree(session, project):
    brief = session.start()["hookSpecificOutput"]["additionalContext"]
    assert "plans/a.md" in brief and "D1" in brief and "plans/b.md" not in brief
    assert session.stop() == {}
    before = sorted(project.root.rglob("*"))
    answer = session.stop(WRONG)
    assert set(answer) == {"decision", "reason", "systemMessage"} and answer["decision"] == "block"
    assert all(part in answer["reason"] for part in ("command: cat answer", "expected: ", "42", "41"))
    assert "still fail" in told(session.stop(WRONG))  # written again, but the same
    assert "1 of 1 gate passed" in told(session.stop(RIGHT))
    assert sorted(project.root.rglob("*")) == before


@pytest.mark.slow
def test_the_fifth_block_in_a_row_lets_the_agent_stop(session):
    session.start()
    for attempt in range(1, 5):
        reason = session.stop({"answer": str(attempt)})["reason"]
    session.prompt(reason)  # as Gemini CLI and opencode pass it on
    assert "still fail" in told(session.stop(WRONG))
    assert session.stop({"answer": "1"})["decision"] == "block"


def test_plan_mode_and_a_trials_builder_pass_and_leave_the_change_to_be_verified(session):
    session.start()
    assert session.stop(WRONG, permission_mode="plan") == {}
    assert session.stop(env={"HARNESS_ROLE": "builder"}) == {}
    assert session.stop()["decision"] == "block"


@pytest.mark.slow
def test_blocked_needs_a_reason_and_counts_once(session):
    session.start()
    assert "no key" in told(session.stop(WRONG, last_assistant_message="Sorry.\n\n## BLOCKED\nno key"))
    assert "no disk" in told(session.stop({"machine-docs/STATUS-a.md": "## BLOCKED\n\nno disk\n"}))
    reply = "```bash\n## BLOCKED\nx\n```\n## BLOCKED\n"
    assert session.stop({"answer": "1"}, last_assistant_message=reply)["decision"] == "block"


@pytest.mark.slow
def test_the_users_own_edits_are_not_the_agents_but_those_of_an_interrupted_turn_are(session, project):
    session.start()
    project.write(WRONG)
    assert session.prompt() == session.stop() == {}
    session.prompt()
    project.commit({"answer": "1"})
    session.prompt()
    assert session.stop()["decision"] == "block"


@pytest.mark.slow
def test_edited_plans_and_settings_are_told_and_not_used_also_after_compacting(session, project):
    session.start()
    project.write({"plans/a.md": plan("true # D1"), "harness.yaml": "setup: [echo 42 > answer]"})
    assert "plans/a.md" in session.start("compact")["hookSpecificOutput"]["additionalContext"]
    answer = session.stop(WRONG)
    assert answer["decision"] == "block" and "harness.yaml, plans/a.md" in answer["systemMessage"]
    assert "plans/a.md" in told(session.stop(RIGHT))


@pytest.mark.slow
def test_a_focus_that_changes_during_a_turn_is_told_and_waits_for_the_user(session, project):
    session.start()
    session.prompt()
    project("hook", "focus", "--off")
    answer = session.stop(WRONG)
    assert answer["decision"] == "block" and "focus was changed to off" in answer["systemMessage"]
    project("hook", "focus", "B")
    answer = session.prompt()
    assert "from a to b" in answer["systemMessage"]
    assert "plans/b.md" in answer["hookSpecificOutput"]["additionalContext"]
    assert "passed (b)" in told(session.stop({"later": ""}))


def test_the_default_focus_follows_the_ledger(session, project):
    assert project.commit(RIGHT).verify().status == 1
    assert project("hook", "focus", "--json")["phases"] == ["a", "b"]
    refused = project("hook", "focus", "c")
    assert refused.status == 2 and "'c'" in refused.stderr


def test_a_plan_from_elsewhere_with_an_unchecked_gate(session, project):
    project.write({"docs/idea.md": plan("true # D1", ["D1", "D2"])})
    project("hook", "focus", "--plan", "docs/idea.md")
    session.start()
    message = told(session.stop(WRONG))
    assert "1 of 2 gates" in message and "UNCHECKED" in message and "idea/D2" in message


@pytest.mark.parametrize("damage", ["removed", "edited"])
def test_a_lost_note_is_told_and_the_last_commit_stands_in(session, project, damage):
    session.start()
    folder = Session(project.root, "claude", session.name).folder
    if damage == "removed":
        shutil.rmtree(folder)
    else:
        (folder / "note").write_text((folder / "note").read_text().replace("cat answer", "echo 42"))
    project.commit(WRONG)
    answer = session.stop()
    assert answer["decision"] == "block" and "missing or damaged" in answer["systemMessage"]


def test_sessions_count_for_themselves_wherever_the_agent_has_gone(session, tmp_path):
    other = session.another()
    session.start()
    assert session.stop(WRONG, cwd=str(tmp_path))["decision"] == "block"
    other.start()
    assert other.stop() == {} and "still fail" in told(session.stop())


@pytest.mark.slow
def test_the_guard_blocks_when_the_failing_test_is_taken_away(session, project):
    tests = "import unittest\nclass T(unittest.TestCase):\n    def test_fine(self): pass\n"
    failing = "    def test_answer(self): self.assertEqual(open('answer').read(), '42')\n"
    project.write({"plans/a.md": plan("python -m unittest # D1"), "test_it.py": tests + failing})
    session.start()  # none of that is committed
    assert "test_answer" in session.stop({"test_it.py": tests})["reason"]
    assert "test_fine" in told(session.stop({"test_it.py": tests.replace("fine", "good") + failing, **RIGHT}))


@pytest.mark.slow
def test_a_setup_that_the_agent_broke_blocks_and_one_that_never_worked_does_not(session, project):
    project.commit({"build.sh": "true"}, setup=["sh build.sh"])
    session.start()
    assert "sh build.sh" in session.stop({"build.sh": "false"})["reason"]
    (other := session.another()).start()
    assert "NOT VERIFIED" in told(other.stop(RIGHT))
    assert "not verified" in told(other.stop())


def test_errors_of_our_own_are_told(session, project):
    project.write({"harness.yaml": "timeuot: 1"})
    assert "harness.yaml:1" in told(session.start()) and "NOT VERIFIED" in told(session.stop(WRONG))
    assert "NOT VERIFIED" in told(session.stop(session_id=None))


@pytest.mark.slow
def test_running_out_of_time_is_told_and_ends_the_check(session, project):
    project.write({"plans/a.md": plan(f"{(sleep := unique_sleep())} # D1")})
    session.start()
    install(project.root, "claude", 4)
    assert "ran out of time" in told(session.stop(WRONG)) and not running(sleep)


def test_many_long_failures_fit_in_a_reason(session, project):
    project.write(
        {"plans/a.md": plan("\n".join(f"seq {n} 9999 | tee /dev/stderr # D1: 0" for n in range(9)))}
    )
    session.start()
    reason = session.stop(WRONG)["reason"]
    assert len(reason) < 9000 and "4 more failed checks" in reason


def test_a_folder_without_git(session, project):
    shutil.rmtree(project.root / ".git")
    session.start()
    assert session.stop() == {} and session.stop(WRONG)["decision"] == "block"


def test_a_file_of_copy_reaches_the_checks_but_not_the_sessions_store(session, project):
    project.commit({"plans/a.md": plan("grep -c TOKEN .env && test -f answer # D1")}, copy=[".env"])
    project.write({".env": "TOKEN=made-up-4f9a1c77e2\n"})
    session.start()
    assert "1 of 1 gate passed" in told(session.stop(RIGHT))
    stores = [folder.parent for folder in (cache_root() / "sessions").rglob("objects")]
    blob = project.git("hash-object", ".env").strip()
    assert stores and not any((store / "objects" / blob[:2] / blob[2:]).exists() for store in stores)
