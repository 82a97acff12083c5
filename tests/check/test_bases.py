"""Which two trees are compared."""

import pytest

from tests.check.bank import FILES, RAISE_RATE, WORDS, bank, check, kinds, shell
from tests.projects import Project, git

ANYTHING = {"checks": {"lint": "true"}}


def commit_of(project, revision):
    return project.git("rev-parse", revision).strip()


def clone(project, folder, *options):
    git(project.root, "clone", "-q", *options, project.root.as_uri(), folder)
    copy = Project.__new__(Project)
    copy.root = folder
    return copy


def test_a_branch_is_compared_with_where_it_left_main(project):
    start = commit_of(bank(project, **ANYTHING), "main")
    project.commit({"a.md": ""}).git("checkout", "-q", "main")
    project.commit({"b.md": ""}).git("checkout", "-q", "work")
    for args in ([], ["--base", "main"]):
        result = check(project, *args)
        assert (result["base"], result["commit"], result["files"]) == (start, commit_of(project, "work"), 1)


def test_on_main_the_base_is_the_upstream_the_last_commit_or_the_one_before(project, tmp_path):
    bank(project, **ANYTHING).git("checkout", "-q", "main")
    assert check(project)["base"] is None
    copy = clone(project.commit({"a.md": ""}), tmp_path / "copy")
    assert check(copy)["base"] == commit_of(copy, "HEAD~")
    unfinished = check(copy.write({"b.md": ""}))
    assert (unfinished["base"], unfinished["commit"]) == (commit_of(copy, "HEAD"), None)
    assert "Base: origin/main at" in copy.commit().commit({"c.md": ""})("check").stdout


def test_with_no_base_every_check_must_pass(project):
    result = check(project.write({"harness.yaml": "checks: {lint: 'false'}"}))
    assert (result.status, kinds(result)) == (1, ["new-failure"])


def test_what_cannot_be_checked_is_said(project, tmp_path):
    bank(project, setup=["false"])
    for args, cause in (
        (["--base", "nowhere"], "--base nowhere: there is no such commit"),
        (["--each", "main"], "name a range"),
        ([], "setup failed"),
    ):
        result = check(project, *args)
        assert result.status == 2 and cause in result.stderr
    assert (
        "harness.yaml:2: the check `tests` has no"
        in check(project.write({"harness.yaml": "checks:\n  tests:"})).stderr
    )
    (tmp_path / "plain").mkdir()
    project.root = tmp_path / "plain"
    assert "not in a git repository" in check(project).stderr


@pytest.mark.slow
def test_a_shallow_clone_is_told_what_to_fetch_and_a_partial_one_works(project, tmp_path):
    shell(bank(project), RAISE_RATE).commit().git("config", "uploadpack.allowFilter", "true")
    project.git("config", "uploadpack.allowAnySHA1InWant", "true")
    project.git("checkout", "-q", "main")
    for name, options in (("one", []), ("all", ["--no-single-branch"])):
        result = check(clone(project, tmp_path / name, "--depth=1", "-b", "work", *options))
        assert result.status == 2 and "git fetch --unshallow" in result.stderr
    assert kinds(check(clone(project, tmp_path / "partial", "--filter=blob:none", "-b", "work"))) == [
        "regression"
    ]


@pytest.mark.slow
def test_each_commit_of_a_range_is_judged(project):
    bank(project)
    for change in (RAISE_RATE, WORDS, "git checkout main bank.py"):
        shell(project, change).commit()
    result = check(project, "--each", "main..")
    assert (result.status, [(one["verdict"], one["proof"]) for one in result["changes"]]) == (
        1,
        [("fails", "untested"), ("holds", None), ("holds", "proven")],
    )
    assert project("check", "--each", "main..").stdout.endswith("3 commits: 2 holding, 1 failing.\n")


@pytest.mark.slow
def test_findings_cover_only_the_workspace(project):
    inside = {f"app/{name}": text for name, text in FILES.items()}
    project.commit(inside, workspace="app", install=[], checks={"tests": "python -m unittest"})
    project.write({"tool.py": "def later():\n    raise NotImplementedError\n"})
    (finding,) = check(shell(project, f"cd app; {RAISE_RATE}"))["findings"]
    assert (finding["kind"], finding["path"]) == ("regression", "tests/test_bank.py")


@pytest.mark.slow
def test_a_project_without_settings_has_its_checks_detected(project):
    project.commit(FILES | {"Makefile": "test:\n\tpython -m unittest\n"})
    assert kinds(check(shell(project, RAISE_RATE))) == ["regression"]
