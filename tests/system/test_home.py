"""The sandbox hides the home, apart from toolchains and what the user exposes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.projects import plan

LOGINS = [
    ".pgpass",
    ".local/share/keyrings/login",
    ".cargo/credentials.toml",
    ".cloud/config.yml",
    "other/.git/config",
    "other/notes",
]


@pytest.fixture
def home(needs_sandbox):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp is hidden in any case
        yield Path(folder)


def put(path, text="made up"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def verify(project, home, *folders, **variables):
    path = os.pathsep.join([*(str(home / folder) for folder in folders), os.environ["PATH"]])
    return project.verify(env={"HOME": str(home), "PATH": path, **variables})


def test_programs_on_path_work_and_no_login_beside_them_can_be_read(project, home):
    for name in [*LOGINS, ".local/lib/library", "other/lib/library", "lib/library", ".cloud/bin/cloud"]:
        put(home / name, "made-up-login" if name in LOGINS else "")
    put(home / ".local/share/tools/linked/lib/answer", "42")
    linked = put(
        home / ".local/share/tools/linked/bin/x", 'cat "$(dirname "$(realpath "$0")")/../lib/answer"'
    )
    put(home / ".manager/versions/1/answer", "42")
    put(home / ".manager/shims/shim", f"cat {home}/.manager/versions/1/answer")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/linked").symlink_to(linked)
    checks = f"linked # D1: 42\nshim # D2: 42\n(grep -rls made-up-login {home} || true) # D3: no output"
    folders = [".", "bin", ".local/bin", ".manager/shims", ".cloud/bin", "other/bin"]
    result = verify(project.commit({"plans/one.md": plan(checks)}), home, *folders)
    assert result.gates == {"D1": "PASS", "D2": "PASS", "D3": "PASS"}


def test_a_hidden_file_is_named_and_can_be_exposed_or_named_by_a_variable(project, home):
    model = put(home / "models/small")
    project.commit({"plans/one.md": plan(f"cat {model} # D1")})
    assert f"the sandbox hides {model}" in verify(project, home)["phases"][0]["checks"][0]["stderr"]
    assert verify(project.commit(expose=["~/models"]), home)["done"]
    assert verify(project.commit(env=["MODEL"]), home, MODEL=str(model))["done"]


def test_a_virtual_environment_keeps_its_own_python(project, home):
    base = put(home / "pythons/odd/bin/python3", f'#!/bin/sh\necho odd; exec "{sys.executable}" "$@"')
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "env"], check=True)
    (home / "env/bin/python").unlink()
    (home / "env/bin/python").symlink_to(base)
    project.commit({"plans/one.md": plan("python -c pass # D1: odd")})
    assert verify(project, home, "env/bin")["done"]


def test_a_program_in_the_users_tree_is_said_to_be_hidden_and_no_other_takes_its_place(project, home):
    project.commit({"plans/one.md": plan("uname # D1\nmine # D2")})
    put(project.root / "tools/mine")
    (home / "bin").mkdir()
    (home / "bin/uname").symlink_to(put(project.root / "bin/uname"))
    checks = verify(project, home, "bin", project.root / "tools")["phases"][0]["checks"]
    assert [(check["verdict"], "sandbox hides" in check["stderr"]) for check in checks] == [
        ("FAIL", True)
    ] * 2
