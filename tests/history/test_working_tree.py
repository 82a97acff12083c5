"""The user's own files: what counts as uncommitted, and snapshots of them."""

import os
import shutil
import subprocess

import pytest

from harness.project.project import Project
from harness.project.state import ProjectState
from harness.system.git.edits import EXECUTABLE, File
from harness.system.git.snapshot import snapshot, stored
from tests.projects import git, plan


def warnings(project):
    return ProjectState(Project.find(project.root)).warnings()


def test_checks_see_the_same_git_with_and_without_a_commit(project, sandbox):
    checks = """git grep -l FIXME -- a b # D1 -> b
git describe --tags --abbrev=0 # D2 -> v1
git status --short # D3: no output"""
    project.commit({"plans/one.md": plan(checks), "a": "FIXME"}, sandbox=sandbox).git("tag", "v1")
    before = project.git("count-objects")
    result = project.write({"a": "", "b": "FIXME"}).verify("--worktree", "--no-write")
    assert (result.status, result["commit"], project.git("count-objects")) == (0, None, before)


def test_a_snapshot_has_the_files_as_they_are_and_can_be_opened_again(project, tmp_path):
    library = type(project)(tmp_path / "library").commit({"value": "old"})
    project.git("submodule", "add", "-q", str(library.root), "vendor")
    project.commit({"gone": "", "hidden": "old", "folder/a": "", ".gitignore": "ignored"})
    assert snapshot(project.root).revision == project.git("rev-parse", "HEAD").strip()
    project.git("update-index", "--assume-unchanged", "hidden")
    (project.root / "gone").unlink()
    shutil.rmtree(project.root / "folder")
    project.write({"hidden": "new", "vendor/value": "new", "folder": "new", "ignored": "", "nested/a": "new"})
    git(project.root / "nested", "init", "-q")
    revision = snapshot(project.root, tmp_path / "store").revision
    again = stored(project.root, tmp_path / "store", revision)
    contents = {path: again.read(path) for path in again.files if not path.startswith(".git")}
    assert contents == dict.fromkeys(["hidden", "vendor/value", "folder", "nested/a"], b"new")
    assert snapshot(project.root).revision == revision


def test_a_folder_that_its_repository_ignores_is_a_folder_outside_git(project):
    project.commit({".gitignore": "app", "app/a": "1"})
    assert list(snapshot(project.root / "app").files) == ["a"]


def test_an_edited_source_is_written_as_a_checkout_has_it(project, tmp_path):
    source = snapshot(project.commit({".gitattributes": "*.bat eol=crlf", "old": ""}).root)
    (tmp_path / "view").mkdir()
    (tmp_path / "view/bin").symlink_to(tmp_path)
    with source.edited({"old": None, "bin/a.bat": File(b"a\n", EXECUTABLE)}) as edited:
        assert list(edited.files) == [".gitattributes", "bin/a.bat"]
        edited.write(["bin/a.bat"], tmp_path / "view")
    written = tmp_path / "view/bin/a.bat"
    assert (
        written.read_bytes() == b"a\r\n" and os.access(written, os.X_OK) and not (tmp_path / "a.bat").exists()
    )


@pytest.mark.parametrize("kind", ["ignore file", "excludesFile", "fileMode", "autocrlf", "eol", "filter"])
def test_a_tree_that_git_calls_clean_earns_no_warning(task, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "git").mkdir()
    key, value, files = {
        "ignore file": ("a.b", "c", {}),
        "excludesFile": ("core.excludesFile", str(tmp_path / "list"), {}),
        "fileMode": ("core.fileMode", "false", {}),
        "autocrlf": ("core.autocrlf", "true", {}),
        "eol": ("a.b", "c", {".gitattributes": "a eol=crlf"}),
        "filter": ("filter.up.clean", "tr a-z A-Z", {".gitattributes": "a filter=up"}),
    }[kind]
    task.git("config", key, value)
    task.commit({"a": "text\r\n"} | files)
    if kind in ("ignore file", "excludesFile"):
        (tmp_path / ("git/ignore" if kind == "ignore file" else "list")).write_text("junk")
        task.write({"junk": ""})
    elif kind == "fileMode":
        (task.root / "a").chmod(0o755)
    assert task.git("status", "--porcelain") == "" and warnings(task) == []
    assert warnings(task.write({"a": "other text"})) == ["uncommitted changes in 1 file are not checked: a"]


@pytest.mark.parametrize("name", ["plans/one.md", "plans/new.md", "plans/two.md", "harness.yaml"])
def test_an_uncommitted_plan_or_setting_is_named(task, name):
    task.commit({"app/a": "", "plans/two.md": plan("false # D1")}, workspace="app")
    if name == "plans/two.md":
        (task.root / name).unlink()
    else:
        task.write({name: "workspace: app\ntimeout: 1" if name == "harness.yaml" else plan("true # D1")})
    (warning,) = warnings(task)
    assert warning.endswith(f": {name}")


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder to someone else")
@pytest.mark.parametrize("way", ["sudo", "variables", "file"])
def test_a_repository_of_another_user_that_git_accepts(task, tmp_path, monkeypatch, way):
    task.commit().write({"new": ""})
    subprocess.run(["chown", "-R", "1234", task.root], check=True)
    (tmp_path / "config").write_text("[safe]\ndirectory = *\n")
    for name, value in {
        "sudo": {"SUDO_UID": "1234"},
        "variables": {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "safe.directory",
            "GIT_CONFIG_VALUE_0": "*",
        },
        "file": {"GIT_CONFIG_GLOBAL": str(tmp_path / "config")},
    }[way].items():
        monkeypatch.setenv(name, value)
    assert "new" in snapshot(task.root).files and "new" in warnings(task)[0]


def test_a_look_at_other_files_leaves_a_fresh_verdict(task):
    task.commit({"answer": "0"}).commit({"answer": "42"}).verify()
    task.commit().write({"answer": "1"})
    for flags in (["--worktree"], ["--rev", "HEAD~2"]):
        result = task.verify(*flags)
        assert (result.status, result["done"]) == (1, False)
    assert task.git("status", "--porcelain") == " M answer\n"


@pytest.mark.slow
def test_the_projects_own_runs_count_as_content(project):
    project.commit({"plans/one.md": plan("cat runs/a # D1: 1"), "runs/a": "1"}).verify()
    assert project.commit({"runs/20250101-120000-abcd/run.json": ""})("status").status == 0
    assert project.commit({"runs/a": "2"})("status").status == 1


@pytest.mark.parametrize(("answer", "status"), [("42", 2), ("0", 1)])
def test_results_are_shown_when_the_ledger_cannot_be_written(task, answer, status):
    result = task.commit({"answer": answer, "machine-docs": "a file in its way"}).verify()
    assert (result.status, list(result.gates)) == (status, ["D1"])
    assert "the ledger was not written" in result.stderr
