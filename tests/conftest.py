import os
import sys
from pathlib import Path

import pytest

from harness.system.sandbox import bubblewrap_problem
from tests.projects import Project


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Tests keep out of the user's cache, and their checks start the same Python."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        yield


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def needs_sandbox():
    if problem := bubblewrap_problem():
        (pytest.fail if os.environ.get("HARNESS_REQUIRE_SANDBOX") else pytest.skip)(problem)


@pytest.fixture(params=["required", "off"])
def sandbox(request):
    """Each value of the `sandbox` setting that matters."""
    if request.param == "required":
        request.getfixturevalue("needs_sandbox")
    return request.param
