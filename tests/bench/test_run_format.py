"""What a run's folder holds, and how one of format 1 opens."""

import json

import pytest

from harness.bench.run import Run
from harness.bench.worker import unpack
from harness.errors import HarnessError
from harness.problems.freeze import digest
from tests.projects import ROOT, agent, plan


@pytest.fixture
def old(tmp_path):
    unpack((ROOT / "tests/formats/run-1.tar.xz").read_bytes(), tmp_path)
    return tmp_path / "run"


def test_a_run_of_format_1_keeps_its_own_rules(old):
    run = Run.open(old)
    (name,) = run.manifest.problems
    assert [(t.name, t.problem, t.repeat) for t in run.manifest.trials] == [
        ("whole-1", name, 1),
        ("halted-1", name, 1),
    ]
    spec = run.spec(run.manifest.trials[1])
    assert (spec.format, spec.problem.settings.tests, spec.approach.limits.unchanged_rounds) == (
        1,
        "off",
        None,
    )
    assert spec.files.start.is_dir() and "builder.md" in spec.prompts


def test_it_is_still_of_format_1_when_it_is_stored_again(old):
    changed = Run.open(old).changed(jobs=3)
    assert Run.open(old) == changed and json.loads((old / "run.json").read_text())["format"] == 1


@pytest.mark.parametrize("key", ["problem", "trials", "origin", "baseline"])
def test_a_manifest_that_lacks_a_field_is_called_damaged(old, key):
    stored = json.loads((old / "run.json").read_text())
    del stored[key]
    (old / "run.json").write_text(json.dumps(stored))
    with pytest.raises(HarnessError, match=rf"run\.json is damaged: .*{key}"):
        Run.open(old)


def test_the_workspace_of_an_empty_start_is_the_reference(project):
    files = {"plans/one.md": plan("test -f 'a b' # D1"), "work/a b": "", "work/deep/é.py": "x = 1\n"}
    project.commit(files, workspace="work", start="empty", variants={"v": {"builder": agent("touch 'a b'")}})
    run = Run.open(project("run", "--json").folder)
    spec = run.spec(run.manifest.trials[0])
    with spec.files.open_reference(spec.problem) as first, spec.files.open_reference(spec.problem) as second:
        assert first.commit == second.commit and {"a b", "deep/é.py", "plans/one.md"} <= set(first.tree)
        assert first.git("rev-parse", f"{first.commit}^") == spec.problem.commit
    assert spec.format == 2 and not list(spec.files.folder.rglob("*.py"))


def test_a_digest_is_the_same_when_it_is_made_from_the_stored_run(project):
    run = Run.open(project.write({"plans/one.md": plan("true # D1")}).trial("true").folder)
    ((name, problem),) = run.manifest.problems.items()
    assert digest(problem, run.files(name)) == problem.digest
