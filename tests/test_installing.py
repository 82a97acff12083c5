"""The harness, installed outside this checkout."""

import subprocess
import sys
import sysconfig

import pytest

from tests.projects import ROOT, Project, plan

PIP = [sys.executable, "-m", "pip", "-qq"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_init_and_verify_in_another_repository(tmp_path, source):
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, ROOT], check=True)
    elif not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    # The libraries are borrowed. Their folder's own path files, which lead to this checkout, are not read.
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    pip = [tmp_path / "env/bin/python", *PIP[1:]]
    subprocess.run([*pip, "install", "--ignore-installed", *OFFLINE, package], check=True, cwd=tmp_path)

    def harness(project, *args):
        command = [tmp_path / "env/bin/harness", *args]
        return subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True).stdout

    mine, example = Project(tmp_path / "mine"), Project(tmp_path / "example")
    harness(mine, "init")
    assert "## DONE" in harness(mine.commit({"plans/sample.md": plan("true # D1")}), "verify")
    harness(example, "init", "--example", "calculator" if source == "wheel" else "roman")
    assert "## DONE" in harness(example.commit(), "verify")
    solutions = packages / "harness/_examples"
    report = harness(mine.commit({"plans/sample.md": plan(f"ls '{solutions}' # D1")}), "verify", "--json")
    assert (solutions / "roman").is_dir() and ('"sandbox":"none"' in report or '"stdout":""' in report)
