"""What a run's folder holds, and how one of format 1 is upgraded."""

import json
import shutil
import subprocess

import pytest

from tests.projects import HARNESS, ROOT, plan


@pytest.fixture
def old(project):
    shutil.unpack_archive(ROOT / "tests/formats/run-1.tar.xz", project.root)
    return project.root / "run"


def stored(run):
    return json.loads((run / "run.json").read_text())


def test_a_run_of_format_1_is_upgraded_when_it_is_opened(project, old):
    (old / "problem/hidden-files").mkdir()
    (old / "problem/hidden-files/test_x.py").write_text("unseen")
    project("report", "run")
    manifest = stored(old)
    ((name, problem),) = manifest["problems"].items()
    assert (manifest["format"], problem["settings"]["tests"], len(problem["digest"])) == (3, "off", 64)
    assert {variant["limits"]["unchanged_rounds"] for variant in manifest["variants"].values()} == {None}
    assert b"unseen" in (old / "problems" / name / "hidden.pack").read_bytes()


def test_a_run_that_cannot_be_written_is_reported_but_not_resumed(project, old):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True, check=False).returncode:
        pytest.skip("no mount namespace")

    def read_only(*words):
        line = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
        command = ["unshare", "-rm", "bash", "-c", line, old, *HARNESS, "-C", project.root, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    variants = json.loads(read_only("report", "run", "--json").stdout)["variants"]
    assert [variant["trials"][0]["outcome"] for variant in variants] == ["complete", "interrupted"]
    refused = read_only("resume", "run")
    assert refused.returncode == 2 and "cannot be written" in refused.stderr


@pytest.mark.parametrize("key", ["problem", "baseline"])
def test_a_manifest_that_lacks_a_field_is_called_damaged(project, old, key):
    (old / "run.json").write_text(json.dumps({k: v for k, v in stored(old).items() if k != key}))
    result = project("report", "run")
    assert result.status == 2 and "damaged" in result.stderr and key in result.stderr


def test_the_workspace_of_an_empty_start_is_the_reference_and_is_kept_packed(project):
    checks = plan("test -f 'a b' && test -f deep/é.py # D1")
    files = {"plans/one.md": checks, "work/a b": "", "work/deep/é.py": "x = 1\n"}
    project.commit(files, workspace="work", start="empty")
    result = project("run", "--builder", "reference", "--json")
    assert result.says_done and not list((result.folder / "problems").rglob("*.py"))
