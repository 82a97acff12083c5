import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.projects import Project, git, plan

ANSWER = {"plans/one.md": plan("cat answer # D1: 42")}


def test_only_the_commit_counts(project):
    project.commit(ANSWER | {"answer": "41"}).write({"answer": "42"})
    result = project.verify()
    assert (result.status, result["done"]) == (1, False)
    assert "uncommitted changes in 1 file are not checked: answer" in result.stderr
    copy = project.verify("--worktree")
    assert (copy.status, copy["done"], copy["commit"]) == (0, False, None)
    assert "## DONE" not in project.read("machine-docs/STATUS-one.md")


def test_an_ignored_file_is_in_no_checkout(project):
    project.commit(ANSWER | {"answer": "42", ".gitignore": "answer"})
    assert project.verify().status == project.verify("--worktree").status == 1


def test_an_old_commit_can_pass_without_making_the_project_done(project):
    project.commit(ANSWER | {"answer": "42"}).commit({"answer": "0"})
    result = project.verify("--rev", "HEAD~")
    assert (result.gates, result["done"]) == ({"D1": "PASS"}, False)
    assert "no such commit" in project.verify("--rev", "nowhere").stderr


def test_a_folder_outside_git_is_checked_but_never_done(project):
    shutil.rmtree(project.write(ANSWER | {"answer": "42"}).root / ".git")
    result = project.verify()
    assert (result.status, result["done"]) == (0, False)


def test_hooks_and_filters_stay_off(project, tmp_path):
    attributes = "answer filter=trap export-ignore\n"
    project.commit(
        {"plans/one.md": plan("wc -c <answer # D1: 3"), "answer": "42\n", ".gitattributes": attributes}
    )
    trap = f"touch '{tmp_path}/sprung'; cat"
    for key in ("filter.trap.smudge", "filter.trap.clean", "core.fsmonitor"):
        project.git("config", key, trap)
    project.write({".git/hooks/post-checkout": f"#!/bin/sh\n{trap}", "answer": "43\n"})
    (project.root / ".git/hooks/post-checkout").chmod(0o755)
    assert project.verify()["done"]
    assert not (tmp_path / "sprung").exists()


def test_checks_see_only_the_variables_named_and_secrets_stay_out_of_reports(project):
    checks = "printenv OTHER # D1: exit 1\necho $DB_PASSWORD # D2: 1"
    project.commit({"plans/one.md": plan(checks)}, env=["DB_PASSWORD"])
    result = project.verify(env={"OTHER": "1", "DB_PASSWORD": "made-up-secret"})
    assert result.gates == {"D1": "PASS", "D2": "FAIL"}
    assert "[DB_PASSWORD]" in result.stdout
    assert "made-up-secret" not in result.stdout + project.read("machine-docs/REVIEW-one.md")


def test_the_sandbox_hides_the_project_and_closes_the_network(project, needs_sandbox):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f'python -c "import socket; socket.create_connection({server.getsockname()})" # D3'
        checks = f"test -e '{project.root}/plans' # D1: exit 1\ntouch /usr/new # D2: fails\n{connect}"
        result = project.commit({"plans/one.md": plan(checks)}).verify()
        assert (result["sandbox"], result.gates) == ("bubblewrap", {"D1": "PASS", "D2": "PASS", "D3": "FAIL"})
        assert "`network: true`" in result["phases"][0]["warnings"][0]
        assert project.commit(network=True).verify()["done"]


def test_without_bubblewrap_or_python_on_path(project, tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("git", "bash"):
        (tools / name).symlink_to(shutil.which(name))
    project.commit({"plans/one.md": plan("python -c 'print(1)' # D1: 1")})
    result = project.verify(env={"PATH": str(tools)})
    assert (result["sandbox"], result["done"]) == ("none", True)
    refused = project.commit(sandbox="required").verify(env={"PATH": str(tools)})
    assert refused.status == 2 and "bubblewrap" in refused.stderr


def test_setup_leaves_its_environment_and_keeps_its_caches(project, sandbox):
    setup = [
        "python -m venv --without-pip .venv && . .venv/bin/activate",
        'echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/app.pth"',
        f'mkdir -p "$npm_config_cache"; echo run >> "$npm_config_cache/{sandbox}"',
        f'export RUNS=$(wc -l < "$npm_config_cache/{sandbox}")',
    ]
    checks = "python -c 'import app' # D1\necho $RUNS # D2: 2"
    files = {"plans/one.md": plan(checks), "src/app/__init__.py": "", "pyproject.toml": ""}
    project.commit(files, setup=setup, sandbox=sandbox)
    assert project.verify().gates == {"D1": "PASS", "D2": "FAIL"}
    assert project.commit().verify()["done"]


def test_a_failed_setup_fails_even_checks_that_want_a_failure(project):
    project.commit({"plans/one.md": plan("false # D1: fails")}, setup=["echo broken >&2; false"])
    result = project("verify")
    assert result.status == 1 and "setup failed (exit 1)" in result.stdout and "broken" in result.stdout


def test_an_editable_install_lets_no_uncommitted_code_in(project, tmp_path, sandbox):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "app.pth").write_text(str(project.root / "src"))
    project.commit(
        {"plans/one.md": plan("python -c 'import app' # D1"), "pyproject.toml": ""}, sandbox=sandbox
    )
    project.write({"src/app.py": ""})
    result = project.verify(env={"PATH": f"{tmp_path}/env/bin:{os.environ['PATH']}"})
    assert result.gates == {"D1": "FAIL"}
    assert "pip install -e ." in result["phases"][0]["warnings"][0]


def test_a_link_into_the_users_tree_lets_nothing_in(project, sandbox):
    (project.root / "answer").symlink_to(project.root / "uncommitted")
    project.commit(ANSWER, sandbox=sandbox).write({"uncommitted": "42"})
    assert project.verify().gates == {"D1": "FAIL"}


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_node_package(project):
    files = {
        "plans/one.md": plan("npm test # D1"),
        "package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"dep": "file:dep"}}',
        "dep/package.json": '{"name": "dep", "version": "1.0.0"}',
        "dep/index.js": "module.exports = 42",
        "a.test.js": "require('node:test')('dep', () => require('node:assert').equal(require('dep'), 42))",
    }
    assert project.commit(files, setup=["npm install --offline --no-audit"]).verify()["done"]


def test_a_subfolder_with_links_submodules_and_git(project, tmp_path, sandbox):
    library = Project(tmp_path / "library").commit({"value": "42"})
    project.git("submodule", "add", "-q", str(library.root), "app/vendor")
    (project.root / "app/answer").symlink_to("vendor/value")
    checks = "cat answer # D1: 42\ngit status --porcelain # D2: no output\ngit ls-files | wc -l # D3: 2"
    project.commit({"plans/one.md": plan(checks)}, workspace="app", sandbox=sandbox)
    assert project.verify()["done"]
    project.git("submodule", "deinit", "-f", "app/vendor")
    result = project.verify()
    assert result.status == 2 and "git submodule update --init" in result.stderr


@pytest.mark.parametrize("kind", ["linked worktree", "shallow clone", "shared clone"])
def test_other_kinds_of_repository(project, tmp_path, kind):
    checks = (
        "cat answer # D1: 42\ngit log --format=%s # D2: contains A change\ngit describe --tags # D3 -> v1"
    )
    project.commit({"plans/one.md": plan(checks)}).commit({"answer": "42"}).git("tag", "v1")
    other = tmp_path / "other"
    if kind == "linked worktree":
        project.git("worktree", "add", "-q", str(other))
    else:
        git(
            tmp_path,
            "clone",
            "-q",
            *(["--depth=1", project.root.as_uri()] if "shallow" in kind else ["-s", project.root]),
            other,
        )
    project.root = other
    assert project.verify().gates == {"D1": "PASS", "D2": "PASS", "D3": "PASS"}


def test_git_lfs_is_named_as_unsupported(project):
    project.commit(ANSWER | {"answer": "42", ".gitattributes": "*.bin filter=lfs"})
    assert "Git LFS is not supported" in project.verify()["warnings"][0]


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_what_a_partial_clone_lacks_is_fetched_beside_it_or_named(project, tmp_path, left_out):
    project.commit(ANSWER | {"answer": "41"}).commit({"answer": "42"}).commit({"answer": "43"})
    project.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", f"--filter={left_out}", project.root.as_uri(), "clone")
    origin, project.root = project.root, tmp_path / "clone"
    before = sorted(project.root.rglob("*"))
    assert project.verify("--no-write", "--rev", "HEAD~").gates == {"D1": "PASS"}
    assert sorted(project.root.rglob("*")) == before

    origin.rename(tmp_path / "away")
    refused = project.verify("--rev", "HEAD~2")
    assert refused.status == 2 and "`git fetch --refetch --no-filter origin`" in refused.stderr


def test_a_submodule_that_git_is_told_to_skip_is_empty(project):
    modules = '[submodule "big"]\npath = docs/big\nurl = ./none\nupdate = none\n'
    project.commit({"plans/one.md": plan("ls -A docs/big # D1: no output"), ".gitmodules": modules})
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},docs/big")
    project.git("commit", "-qm", "Add a submodule")
    assert project.verify()["done"]
