"""Luck, stuck loops, changed tests, and work that must not be lost."""

import pytest

from harness.system.secrets import Secrets
from harness.trial.turn.agent_workspace import TranscriptCopier
from tests.projects import plan

RIGHT = "echo 42 > answer"


def fails_on(runs, tmp_path):
    """A check that fails on these of its runs, counted from the first with an answer."""
    counter = f"'{tmp_path}/runs'"
    return plan(f"test -f answer && echo >> {counter} && ! wc -l < {counter} | grep -qwE '{runs}' # D1")


def test_a_pass_on_code_that_has_failed_does_not_count(project, tmp_path):
    project.write({"plans/one.md": fails_on("1", tmp_path)})
    notes = "echo Round $HARNESS_ROUND >> machine-docs/STATUS-one.md"
    result = project.trial(f"{RIGHT}; {notes}", sandbox="off")
    assert (result["outcome"], result["rounds"]) == ("out-of-rounds", 3)
    assert "is flaky" in result["warnings"][0] and "actual: flaky" in result.prompts("builder")[2]


def test_a_failure_at_the_start_counts_too(project, tmp_path):
    project.write({"plans/one.md": fails_on("1", tmp_path), "answer": ""})
    result = project.trial("true", sandbox="off", limits={"rounds": 1})
    assert not result.says_done and "is flaky" in result["warnings"][0]


@pytest.mark.slow
def test_a_phase_that_was_flaky_must_pass_three_times_on_new_code(project, tmp_path):
    project.write({"plans/one.md": fails_on("1|4", tmp_path)})
    result = project.trial("echo $((HARNESS_ROUND < 3 ? 0 : HARNESS_ROUND)) > answer", sandbox="off")
    assert result.says_done and result["rounds"] == 4 and (tmp_path / "runs").read_text() == "\n" * 7


@pytest.mark.slow
def test_a_check_of_the_builders_notes_is_not_flaky(project):
    project.write({"plans/one.md": plan("grep -q Decided machine-docs/STATUS-one.md # D1")})
    result = project.trial("echo Decided > machine-docs/STATUS-one.md")
    assert result.says_done and result["warnings"] == []


@pytest.mark.slow
@pytest.mark.parametrize("reads", ["git log -1", "ls . --hide machine-docs"])
def test_a_check_that_names_git_or_the_ledger_can_be_flaky_too(project, tmp_path, reads):
    project.write({"plans/one.md": fails_on("1", tmp_path).replace("test -f", f"{reads} && test -f")})
    result = project.trial(RIGHT, sandbox="off", limits={"rounds": 2})
    assert result["outcome"] == "out-of-rounds" and "is flaky" in result["warnings"][0]


@pytest.mark.slow
def test_a_commit_alone_can_mend_a_check_of_the_history(project):
    project.write({"plans/one.md": plan("sh last.sh # D1: prints `Release`")})
    project.write({"last.sh": "git log -1 --format=%s"})
    result = project.trial("git commit -q --allow-empty -m Release")
    assert result.says_done and result["warnings"] == []


@pytest.mark.parametrize(
    ("line", "limits", "rounds", "failure"),
    [
        ("true", {}, 3, "unchanged"),
        ("echo $((HARNESS_ROUND % 2)) > answer", {"unchanged_rounds": 2}, 3, "unchanged"),
        ("echo 1 > answer", {"unchanged_rounds": 1}, 2, "unchanged"),
        ("true", {"unchanged_rounds": None, "rounds": 4}, 4, "rounds"),
    ],
)
@pytest.mark.slow
def test_a_builder_that_gets_nowhere_is_stopped(task, line, limits, rounds, failure):
    result = task.trial(line, limits=limits)
    assert (result["outcome"], result["rounds"], result["failure"]) == ("out-of-rounds", rounds, failure)
    assert ("left the same code" in result["detail"]) == (failure == "unchanged")


@pytest.mark.slow
def test_lanes_keep_their_work_when_one_of_them_fails(project):
    project.write({f"plans/{name}.md": plan(f"test -f {name} # D1") for name in "abc"})
    line = "case $HARNESS_PHASE in a) echo a > both;; b) touch b; echo b > both;; c) touch half;; esac"
    result = project.trial(line, ">>a + >>b + >>c", limits={"rounds": 1})
    assert (result["outcome"], result["gates"]["b/D1"]) == ("out-of-rounds", "PASS")
    assert [project.git("show", f"{result['branch']}:{name}") for name in ("both", "half")] == ["b\n", ""]
    assert "only on the branch stage-1-step-1" in result["detail"]


def test_a_comment_in_a_fence_does_not_block(task):
    notes = r"printf '## Verify\n```bash\n# blocked users\ntrue\n```\n' > machine-docs/STATUS-one.md"
    assert task.trial(f"{RIGHT}; {notes}").says_done


def test_copies_of_transcripts_follow_additions_and_rewrites(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "very-secret-value")
    file, copy = tmp_path / "log.jsonl", tmp_path / "kept/log.jsonl"
    secrets = Secrets(["MY_KEY"])
    copier = TranscriptCopier(file, copy.parent, secrets)
    for text in (
        "a\nvery-secret",
        "a\nvery-secret-value\nb\n",
        "a\nvery-secret-value\nb\nc",
        "x\n" * 30,
        "y\n",
    ):
        file.write_text(text)
        copier.update()
        assert copy.read_text() == secrets.redact(text)
    copy.write_text("Y\n")
    file.write_text("y\nz\n")
    copier.update()
    assert copy.read_text() == "Y\nz\n"  # what was copied is not copied again
