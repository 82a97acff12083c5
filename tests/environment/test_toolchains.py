"""`toolchain`. The slow tests download a Python from conda-forge."""

import os
import shlex
import sys

import pytest

from harness.environment.versions import follows
from tests.projects import agent, plan

VERSION = "python -c 'import sys; print(sys.version_info[1])'"


@pytest.fixture
def without_the_extra(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("import sys; sys.modules['rattler'] = None")
    return {"PYTHONPATH": str(tmp_path / "site")}


@pytest.mark.parametrize(
    ("rule", "following", "others"),
    [
        ("3.1", ["3.1", "3.1.5"], ["3.11.0"]),
        (">=3.9, <3.11", ["3.9.0", "3.10.4"], ["3.11.0"]),
        (">=18.18,18.*|>=22", ["18.20.1", "24.0.0"], ["18.1.0", "20.0.0"]),
        ("*", ["1.0"], []),
    ],
)
def test_rules(rule, following, others):
    assert [version for version in following + others if follows(version, rule)] == following


def test_without_the_extra_path_must_have_the_version(project, without_the_extra):
    mine = f"{sys.version_info.major}.{sys.version_info.minor}"
    project.commit({"plans/a.md": plan("true # D1")}, toolchain={"python": mine})
    assert project.verify(env=without_the_extra)["done"]
    result = project.commit(toolchain={"python": "3.8"})("verify", env=without_the_extra)
    assert result.status == 2
    assert f"needs python 3.8, but PATH has {mine}" in result.stderr and "[toolchain]" in result.stderr


@pytest.mark.slow
def test_a_pinned_python_serves_checks_lines_and_agents(project):
    if not os.environ.get("HARNESS_REQUIRE_TOOLCHAINS"):
        pytest.skip("it downloads from conda-forge; HARNESS_REQUIRE_TOOLCHAINS=1 runs it")
    pinned = {"toolchain": {"python": "3.8"}}
    venv = ["python -m venv --without-pip .venv", ". .venv/bin/activate"]
    compiles_nothing = "! python -v -c 'import decimal' 2>&1 | grep 'bytecode is stale' # D1"
    project.write({"plans/a.md": plan(f"{VERSION} # D1: 8\n{compiles_nothing}")})
    for more in ({"sandbox": "off"}, {}, {"install": venv}):
        result = project.commit(**pinned, **more).verify("--no-write")
        assert result["done"], result.stdout

    other = [f"{shlex.quote(sys.executable)} -m venv --without-pip .venv", venv[1]]
    result = project.commit(**pinned, install=other)("verify", "--no-write")
    assert result.status == 1 and "pins python 3.8" in result.stdout

    result = project.commit(toolchain={"python": "3.99"})("verify")
    assert result.status == 2 and "python 3.99 cannot be had" in result.stderr

    project.write({"plans/a.md": plan("cat seen # D1: 8")})
    assert project.trial(agent(f"{VERSION} > seen"), **pinned).says_done
