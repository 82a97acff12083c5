"""What counts against the agent, and what is the infrastructure's."""

import json
import subprocess
import threading

import pytest

from harness.trial.journal.journal import Clock
from tests.projects import HARNESS, Result, agent, plan

RIGHT = "echo 42 > answer"


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        ("no-such-agent", "no-start"),
        ("echo working; no-such-linter", "error"),
        ("touch begun; no-such-linter", "error"),  # its second attempt leaves no trace
        ("echo 'bwrap: no namespace' >&2; exit 1", "no-start"),
        ("echo x >> begun; echo 'bwrap: no namespace' >&2; exit 1", "error"),
    ],
)
def test_what_looks_like_a_failure_to_start_is_the_agents_once_it_has_worked(task, line, failure):
    result = task.trial(line)
    assert (result["failure"], result["infrastructure"]) == (failure, failure == "no-start")


def test_a_missing_program_ends_the_trial_before_any_agent_starts(task):
    result = task.trial(RIGHT, setup=["pyhton -m venv .venv"])
    assert (result["failure"], result["infrastructure"], result["rounds"]) == ("environment", True, 0)
    assert "pyhton" in result["detail"]


@pytest.mark.parametrize("more", ["true", "echo '## BLOCKED' > machine-docs/STATUS-one.md"])
@pytest.mark.slow
def test_a_line_that_still_fails_after_one_turn_is_the_infrastructures(task, more):
    result = task.trial(f"{RIGHT}; {more}", setup=["echo the mirror is down; false"])
    assert (result["failure"], result["rounds"], result["false_claims"]) == ("environment", 1, 0)
    assert "mirror is down" in result["detail"] and "mirror is down" in result.prompts("builder")[0]


@pytest.mark.slow
def test_resume_takes_up_an_environment_that_has_come_back(task, tmp_path):
    result = task.trial(RIGHT, setup=[f"test -f '{tmp_path}/up'"], sandbox="off")
    assert task("resume", result["run"], "--json")["failure"] == "environment"
    (tmp_path / "up").touch()
    result = task("resume", result["run"], "--json")
    assert result.says_done and result["rounds"] == 1


@pytest.mark.slow
def test_each_line_that_never_worked_gets_a_turn_without_a_false_claim(task):
    setup = ["test -f mended-1", "test -f mended-2"]
    result = task.trial(f"{RIGHT}; touch mended-$HARNESS_ROUND", setup=setup, limits={"rounds": 1})
    assert result.says_done and (result["rounds"], result["false_claims"]) == (2, 0)


@pytest.mark.slow
def test_an_environment_that_the_builder_broke_goes_back_to_it(task):
    line = f"{RIGHT}; [ $HARNESS_ROUND = 1 ] && touch broken || rm broken"
    result = task.trial(line, setup=["test ! -f broken"])
    assert result.says_done and result["false_claims"] == 1
    assert "test ! -f broken" in result.prompts("builder")[1]


@pytest.mark.slow
def test_an_environment_that_stops_working_by_itself_is_the_infrastructures(task, tmp_path):
    down = tmp_path / "down"
    result = task.trial(f"{RIGHT}; touch '{down}'", setup=[f"test ! -f '{down}'"], sandbox="off")
    assert (result["failure"], result["rounds"], result["false_claims"]) == ("environment", 1, 0)
    down.unlink()
    result = task("resume", result["run"], "--json")
    assert result.says_done and (result["rounds"], result["false_claims"]) == (1, 0)


@pytest.mark.slow
def test_an_environment_that_works_on_the_reference_is_the_builders_to_reach(task):
    task.write({"solved/answer": "42", "solved/made": ""})
    options = {"start": "empty", "reference": "solved", "limits": {"rounds": 1}}
    result = task.trial(RIGHT, setup=["test -f made"], **options)
    assert (result["outcome"], result["infrastructure"]) == ("out-of-rounds", False)


@pytest.mark.slow
def test_an_empty_start_is_tried_on_the_reference(task):
    options = {"start": "empty", "reference": "solved", "setup": ["test ! -f answer || no-such-compiler"]}
    result = task.write({"solved/answer": "42"}).trial(RIGHT, **options)
    assert (result["failure"], result["rounds"]) == ("environment", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "builder"),
    [
        ("test -f big", "head -c 9000000 /dev/urandom > big"),
        ("test -f answer && head -c 9000000 /dev/zero > big", RIGHT),
    ],
)
def test_a_full_disk_is_the_infrastructures_and_resume_takes_it_up(project, tmp_path, check, builder):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True, check=False).returncode:
        pytest.skip("no mount namespace")
    project.commit({"plans/one.md": plan(f"{check} # D1")}, variants={"v": {"builder": agent(builder)}})
    (small := tmp_path / "small").mkdir()
    line = 'export TMPDIR=$0 XDG_CACHE_HOME=$0; mount -t tmpfs -o size=4m small "$0" && exec "$@"'
    command = ["unshare", "-rm", "bash", "-c", line, small, *HARNESS, "-C", project.root, "run", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    result = Result(done.returncode, done.stdout, done.stderr)
    assert (result["failure"], result["false_claims"]) == ("disk", 0)
    assert project("resume", result["run"], "--json").says_done


def test_an_agent_cannot_talk_its_failure_into_a_full_disk(project):
    project.write({"plans/one.md": plan("sh check.sh # D1")})
    result = project.trial("echo 'echo No space left on device; false' > check.sh", limits={"rounds": 1})
    assert (result["outcome"], result["false_claims"]) == ("out-of-rounds", 1)


def test_the_clock_runs_while_any_lane_works():
    clock, pause = Clock(5), threading.Event().wait
    with clock.waiting():
        stood = clock.elapsed
        pause(0.01)
        assert clock.elapsed == stood
        with clock.working(), clock.working(), clock.waiting():
            pause(0.01)
        assert clock.elapsed >= stood + 0.01 >= 5.01


@pytest.mark.slow
def test_waiting_for_another_trials_checks_is_not_the_trials_time(project):
    project.write({"plans/one.md": plan("test -f answer && sleep 2 # D1")})
    project.commit(network=True, variants={"v": {"builder": agent(RIGHT)}})
    result = project("bench", "--repeats", "4", "--jobs", "4", "--json")
    seconds = sorted(trial["seconds"] for trial in json.loads(result.stdout)["variants"][0]["trials"])
    assert seconds[0] >= 2 and seconds[-1] - seconds[0] < 4  # in line, the last would have 6 s more


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "blame"), [("touch '{}'", ("environment", 0)), ("echo bad", ("rounds", 1))]
)
def test_a_failed_install_is_the_builders_only_if_it_still_works_on_the_start(task, tmp_path, cause, blame):
    down = tmp_path / "down"
    install = [f"test ! -f '{down}' && ! grep bad requirements.txt"]
    builder = f"{RIGHT}; (echo two; {cause.format(down)}) >> requirements.txt"
    task.write({"requirements.txt": "one\n"})
    result = task.trial(builder, install=install, sandbox="off", limits={"rounds": 1})
    assert (result["failure"], result["false_claims"]) == blame


@pytest.mark.slow
def test_an_outage_during_grading_is_no_false_done(project, tmp_path):
    down = tmp_path / "down"
    project.write({"plans/one.md": plan(f"test -f answer && touch '{down}' # D1")})
    project.write({"plans/hidden/one.md": plan("cat answer # D1: 42")})
    result = project.trial(f"{RIGHT}; touch test_mine.py", setup=[f"test ! -f '{down}'"], sandbox="off")
    assert (result["failure"], result["false_done"]) == ("environment", False)
    down.unlink()
    assert project("resume", result["run"], "--json")["hidden"] == {"passed": 1, "total": 1}


@pytest.mark.slow
@pytest.mark.parametrize("file", ["plans/one.md", "plans/hidden/one.md"])
def test_a_server_that_a_check_needs_is_tried_on_code_that_is_right(task, tmp_path, file):
    down = tmp_path / "down"
    task.write({file: plan(f"cat answer # D1: 42\ntest ! -f '{down}' # D2"), "solved/answer": "42"})
    result = task.trial(f"{RIGHT}; touch '{down}'", network=True, reference="solved", sandbox="off")
    assert (result["failure"], result["false_claims"], result["false_done"]) == ("environment", 0, False)


@pytest.mark.slow
def test_a_file_that_is_held_back_for_a_secret_costs_no_claim_and_no_round(task):
    builder = agent(f"{RIGHT}; [ $HARNESS_ROUND = 2 ] || echo $MY_KEY >> answer", env=["MY_KEY"])
    options = {"variant": {"protocol": "solo"}, "limits": {"rounds": 1}}
    result = task.trial(builder, env={"MY_KEY": "sk-made-up-0123456789ab"}, **options)
    assert result.says_done and "from the environment: answer" in result.prompts("builder")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wanted", "failure"), [("six", "environment"), ("six @ https://nowhere.invalid", "rounds")]
)
def test_an_outage_that_the_start_cannot_show_is_not_the_builders(task, wanted, failure):
    install = ["test ! -s requirements.txt || { echo 'Could not resolve host'; false; }"]
    builder = f"{RIGHT}; echo '{wanted}' > requirements.txt"
    result = task.write({"requirements.txt": ""}).trial(builder, install=install, limits={"rounds": 1})
    assert result["failure"] == failure


def test_a_task_in_plain_text_is_held_to_the_written_checks(project):
    project.write({"plans/one.md": "Write the answer.\n", "plans/hidden/one.md": plan("cat answer # D1: 42")})
    builder = f"{RIGHT}; if [ $HARNESS_ROUND = 1 ]; then touch mess; else rm mess; fi"
    result = project.trial(builder, checks={"tidy": "test ! -e mess"})
    assert (result["outcome"], result["rounds"], result["false_claims"]) == ("complete", 2, 1)
