import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness.system.sandbox import bubblewrap_problem
from tests.projects import TOOLCHAINS, Project


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Tests keep out of the user's cache, and their checks start the same Python."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # in a background job, children would ignore it
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        path = [str(Path(sys.executable).parent), os.environ["PATH"], str(TOOLCHAINS / "bin")]
        patch.setenv("PATH", os.pathsep.join(path))
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def needs_sandbox():
    if problem := bubblewrap_problem():
        (pytest.fail if os.environ.get("HARNESS_REQUIRE_SANDBOX") else pytest.skip)(problem)


@pytest.fixture
def needs():
    """`needs("go")` skips the test without that program, except where all of them are required."""

    def require(*programs):
        if missing := [name for name in programs if not shutil.which(name)]:
            reason = f"not on PATH: {', '.join(missing)}; scripts/install-toolchains installs them"
            (pytest.fail if os.environ.get("HARNESS_REQUIRE_TOOLCHAINS") else pytest.skip)(reason)

    return require


@pytest.fixture
def tools(monkeypatch, needs):
    """`tools("newest/bun/bin")` puts folders of scripts/install-toolchains first on PATH."""

    def put_first(*names):
        folders = [TOOLCHAINS / name for name in names]
        needs(*(f"{folder}/missing" for folder in folders if not folder.is_dir()))
        monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))

    return put_first


@pytest.fixture(params=["required", "off"])
def sandbox(request):
    """Each value of the `sandbox` setting that matters."""
    if request.param == "required":
        request.getfixturevalue("needs_sandbox")
    return request.param
