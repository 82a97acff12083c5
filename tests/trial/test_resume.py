import random
import signal
import time

import pytest

from tests.projects import agent, finish, plan, running, unique_sleep, wait_for
from tests.trial.metered import install, metered

BUILDER = "echo $HARNESS_ROUND > $HARNESS_PHASE; git add -A; git commit -qm Work; true"
ADVERSARY = r"""exec > machine-docs/REVIEW-$HARNESS_PHASE.md
if [ $HARNESS_PHASE$(cat two) = two1 ]; then printf 'two/D1: FAIL\n## Verify\n```bash\ncat two # D1: 2\n```\n'
else echo $HARNESS_PHASE/D1: PASS; fi"""
KILLS = 11  # at every other record
RECORDS = 23  # in this trial's journal when nothing disturbs it


def journal_of(project):
    return wait_for(lambda: next(project.root.glob("runs/*/journal.jsonl"), None))


@pytest.mark.parametrize("seed", range(KILLS))
@pytest.mark.slow
def test_a_run_killed_anywhere_resumes_to_the_same_outcome(project, seed):
    chance = random.Random(seed)
    variant = {"builder": agent(BUILDER), "adversary": agent(ADVERSARY)}
    project.commit(
        {"plans/one.md": plan("cat one # D1: 2"), "plans/two.md": plan("test -f two # D1")},
        variants={"v": variant},
    )
    process, lines = project.start("run"), 1 + seed * (RECORDS - 3) // (KILLS - 1)
    journal = journal_of(project)
    wait_for(lambda: journal.read_bytes().count(b"\n") >= lines)
    time.sleep(chance.uniform(0, 0.03))
    process.kill()
    finish(process)
    if chance.random() < 0.5 and b"trial-ended" not in journal.read_bytes():
        with journal.open("ab") as file:
            file.write(b'{"type":"turn-ended","key":"ma')
    result = project("resume", journal.parent, "--json")
    assert result.says_done and (result["rounds"], result["false_claims"]) == (4, 2)
    assert len(result.records("turn-ended", failure=None)) == 7


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_resume_keeps_commits_time_and_tokens(task, tmp_path, sandbox, ending):
    env, sleep = install(tmp_path), unique_sleep()
    line = f"""use 5; test -f begun && exec echo 42 > answer
touch begun; git add -A; git commit -qm Begun; setsid {sleep} & {sleep}"""
    process = task.commit(variants={"v": {"builder": metered(line)}}, sandbox=sandbox).start("run", env=env)
    wait_for(lambda: len(running(sleep)) == 2)
    folder = journal_of(task).parent
    second = task("resume", folder, env=env)
    assert second.status == 2 and "another process is working on" in second.stderr
    process.send_signal(ending)
    assert finish(process).status == (130 if ending == signal.SIGINT else -9)
    wait_for(lambda: not running(sleep))
    stopped = task("report", folder.name, "--json", env=env)
    task.commit(
        {"plans/one.md": plan("false # D1"), "harness.yaml": "broken: ["}
    )  # the run has its own copies
    result = task("resume", folder, "--json", env=env)
    assert stopped["outcome"] == "interrupted" and result["seconds"] > stopped["seconds"] > 0
    assert result.says_done and (result["rounds"], result["tokens"]["input"]) == (1, 10)
    assert "Begun" in task.git("log", result["branch"])
    assert task("resume", folder, "--json", env=env).stdout == result.stdout


def test_a_damaged_or_newer_journal_is_refused_and_left_alone(task):
    journal = task.trial("echo 42 > answer").folder / "journal.jsonl"
    whole = journal.read_text()
    for text, message in (
        (whole.replace("\n", "\nnonsense\n", 1), ":2: the journal is damaged"),
        (whole.replace('"format":3', '"format":4'), "newer harness"),
    ):
        journal.write_text(text)
        result = task("resume", journal.parent)
        assert result.status == 2 and message in result.stderr and journal.read_text() == text
