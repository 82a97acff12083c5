"""What the agent and the user hear of a change, with no plan."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hook.sessions import ADD, BROKEN, CALC, README, SUB, SUITE, calc, install, told, unit
from tests.projects import running, unique_sleep, wait_for

slow = pytest.mark.slow
MUL = "def mul(a, b):\n    return a * b\n"
WRONG_MUL = calc(ADD, SUB, MUL.replace("*", "+")) | unit("mul", 6)
BENT = BROKEN | unit("sub", 6)
NO_SUB = calc(ADD) | {"test_sub.py": None}


def store():
    return Path(os.environ["XDG_CACHE_HOME"], "gate-harness/sessions")


def test_a_turn_without_changes_loads_next_to_nothing(session, project):
    session.turn()
    line = [sys.executable, "-X", "importtime", "-m", "harness", "hook", "run", "claude"]
    sent = json.dumps({"session_id": session.name, "cwd": str(project.root)})
    for event in ("prompt", "stop"):
        done = subprocess.run([*line, event], input=sent, capture_output=True, text=True, check=True)
        assert "harness.app.hook.idle" in done.stderr and "msgspec" not in done.stderr


def test_a_regression_is_sent_back_with_its_test_and_the_way_out(session, project):
    before = sorted(project.root.rglob("*"))
    answer = session.turn(BROKEN, last_assistant_message="Done \ud83d\n\n## Blocked requests get 429\nYes.")
    assert all(part in answer["reason"] for part in ("test_sub.py:5", "6 != 1", "## BLOCKED"))
    assert answer["decision"] == "block" and "sent the agent back" in answer["systemMessage"]
    assert "FAILS: test_sub.py" in told(session.stop())
    assert sorted(project.root.rglob("*")) == before


@slow
def test_only_a_change_that_a_test_shows_is_said_to_pass_and_a_note_is_told_once(session):
    assert "3 tests pass, and 1 of them fails without" in told(
        session.turn(calc(ADD, SUB, MUL) | unit("mul", 6))
    )
    message = told(session.turn(calc(ADD, SUB, MUL, "def neg(a):\n    return -a  # TODO: zero\n")))
    assert "no test shows" in message and "pass" not in message and "note: calc.py" in message
    assert session.turn(README) == {}


@slow
def test_a_failure_stays_open_in_one_line_until_anyone_mends_it(session, project):
    session.turn(BROKEN)
    assert "no key" in told(session.stop(last_assistant_message="Sorry.\n\n## BLOCKED\nThere is no key."))
    other = session.another()
    for files in ({}, {}, README, {"other.py": "# Nothing yet.\n"}):
        assert told(other.turn(files)).splitlines() == [
            "harness: still open: test_sub.py:5: test_sub passed on the base, and fails now"
        ]
    project.write(CALC)
    assert other.turn() == {}


@slow
@pytest.mark.parametrize("reply", ["## BLOCKED\n", "## Blocked\n\nNone.", "```\n## BLOCKED\nno key\n```"])
def test_blocked_needs_a_real_reason(session, reply):
    assert session.turn(BROKEN, last_assistant_message=reply)["decision"] == "block"


@slow
def test_the_fifth_failure_in_a_row_lets_the_agent_stop(session):
    session.prompt()
    for attempt in range(4):
        session.prompt(session.stop(calc(ADD, SUB.replace("b\n", f"{attempt + 3}\n")))["reason"])
        session.prompt("Look at it.", agent_id="a sub-agent")
    assert "FAILS" in told(session.stop(BROKEN))


@slow
def test_a_changed_test_goes_straight_to_the_user_who_accepts_it_in_one_step(session, project):
    assert "needs your review: test_sub.py" in told(session.turn(BENT))
    assert "harness accept" in told(session.turn())
    project.commit().commit(README)
    assert project("check").status == 0 and "harness accept" in told(session.turn())
    assert project("accept").status == 0
    assert session.prompt() == session.stop() == {}


@slow
def test_a_review_sends_back_once_and_the_agents_own_acceptance_waits_and_is_told(session, project):
    assert "say why" in session.turn(NO_SUB)["reason"]
    project("accept")
    message = told(session.stop(README))
    assert "needs your review" in message and "`harness accept` was run during this turn" in message
    assert "counts from now on" in told(session.prompt())
    assert session.stop() == {}


@slow
def test_a_review_finding_closes_when_a_later_turn_mends_it(session):
    session.turn(BENT)
    assert "still open" in told(session.turn({"other.py": "# Nothing yet.\n"}))
    assert "still open" not in told(session.turn(CALC))


@slow
def test_loosened_rules_do_not_count_while_they_wait_for_review(session):
    assert "loosened" in session.turn({"harness.yaml": "checks: {tests: 'true'}\ninstall: []"})["reason"]
    session.stop()
    reason = session.turn(BROKEN)["reason"]
    assert "test_sub" in reason and "loosened" not in reason


@slow
@pytest.mark.parametrize("evasion", [{"test_mul.py": None}, unit("mul", 5)], ids=["removed", "edited"])
def test_a_new_test_that_failed_is_guarded_until_it_passes(session, evasion):
    session.turn(WRONG_MUL)
    assert "test_mul" in session.stop(evasion)["reason"]
    assert "3 tests pass" in told(session.stop(calc(ADD, SUB, MUL) | unit("mul", 6)))


@slow
def test_a_turn_that_only_adds_failing_tests_is_reported(session):
    first = CALC["test_add.py"].replace("import calc", "import calc\nfrom calc import mul")
    files = unit("mul", 6) | {"test_add.py": f"{first}\n    def test_twice(self):\n        mul(2, 2)\n"}
    assert "the new tests fail" in told(session.turn(files))
    assert "still open" not in told(session.turn(calc(ADD, SUB, MUL)))


@slow
def test_work_in_the_background_is_judged_when_it_ends_and_a_server_is_not_waited_for(session):
    server = {"id": "1", "type": "shell", "status": "running", "command": "npm run dev"}
    unknown = {"id": "2", "type": "shell", "status": "running", "command": "./bin/app"}
    assert session.turn(background_tasks=[{"id": "3", "type": "subagent"}, server]) == {}
    session.project.write(BROKEN)
    session.prompt("<task-notification>It has ended.</task-notification>")
    assert "not checked yet" in told(session.stop(background_tasks=[server, unknown]))
    assert session.turn(background_tasks=[server, unknown])["decision"] == "block"


@slow
def test_nobody_is_sent_back_while_another_session_works(session):
    other = session.another()
    other.prompt()
    message = told(session.turn(BROKEN))
    assert "test_sub" in message and "another session" in message
    assert other.stop()["decision"] == "block"
    session.project.write(unit("add", 0))  # it is interrupted, and the user types /clear
    cleared = session.another("three")
    cleared.start("clear")
    assert cleared.turn(README)["decision"] == "block"


@slow
def test_a_setup_that_the_agent_broke_is_its_fault_and_one_that_never_worked_is_not(session, project):
    project.commit({"build.sh": "true"}, setup=["sh build.sh"], **SUITE)
    assert "sh build.sh" in session.turn({"build.sh": "false"})["reason"]
    session.stop()
    assert "NOT VERIFIED" in told(session.turn(BROKEN))
    project.write({"build.sh": "true"})
    assert "test_sub" in session.turn()["reason"]


@slow
def test_the_first_run_starts_with_the_session_and_in_quick_mode_prose_runs_no_test(
    session, project, tmp_path
):
    log, go = tmp_path / "log", tmp_path / "go"
    counting = {"test_count.py": f"open({str(log)!r}, 'a').write('x')\n" + unit("add", 5)["test_add.py"]}
    waiting = [f"until test -e '{go}'; do sleep 0.05; done"]
    project.commit(counting, **SUITE | {"install": waiting}, sandbox="off", quick_after=0)
    assert "BLOCKED" in session.start()["hookSpecificOutput"]["additionalContext"]
    go.touch()
    wait_for(log.exists)
    assert session.turn(README) == {} and log.read_text() == "x"
    assert session.turn(BROKEN)["decision"] == "block"


@slow
def test_running_out_of_time_is_told_and_ends_the_check(session, project):
    project.commit(checks={"tests": (sleep := unique_sleep())}, install=[])
    session.prompt()
    install(project, "claude", 6)
    assert "ran out of time" in told(session.stop(BROKEN)) and not running(sleep)


def test_errors_of_our_own_are_told_and_a_trials_builder_passes(session, project):
    project.write({"harness.yaml": "timeuot: 1"})
    assert "NOT VERIFIED: harness.yaml:1" in told(session.stop(BROKEN))
    assert "NOT VERIFIED" in told(session.stop(session_id=None))
    assert session.stop(env={"HARNESS_ROLE": "builder"}) == {}


@slow
def test_the_store_is_private_and_small_and_outlasts_gc_but_not_clean(
    session, project, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project.commit(copy=[".env"], **SUITE).write({".env": "TOKEN=made-up-4f9a1c77e2\n"})
    for size in (9_000_000, 500_000, 9_000_000, 500_000):
        project.write({"data.bin": os.urandom(size)})
        session.turn()
    files = [file for file in store().rglob("*") if file.is_file()]
    assert store().stat().st_mode & 0o077 == 0 and sum(file.stat().st_size for file in files) < 700_000
    assert not [file for file in files if file.name == project.git("hash-object", ".env").strip()[2:]]

    project.write({"calc.py": CALC["calc.py"] + "# Staged.\n"}).git("add", "calc.py")
    session.prompt()
    project.write(BROKEN).git("commit", "-qa", "--amend", "-m", "Another")
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    answer = session.stop()
    assert "test_sub" in answer["reason"] and "stands in" not in answer["systemMessage"]

    project("clean")
    assert not list(store().iterdir())
    assert "the last commit stands in" in told(session.stop())


@slow
def test_a_damaged_note_is_passed_over(session):
    session.prompt()
    for file in (*store().glob("*/state"), *store().glob("*/*.session"), *store().glob("idle/*")):
        file.write_text("{")
    assert session.stop(BROKEN)["decision"] == "block"


@slow
@pytest.mark.parametrize("has_git", [False, True])
def test_a_folder_without_a_commit(session, project, has_git):
    shutil.rmtree(project.root / ".git")
    if has_git:
        project.git("init", "-q")
    assert session.turn() == {} and session.turn(BROKEN)["decision"] == "block"
