"""pytest. Its hook is hooks/python/harness_hooks/pytest.py."""

from collections.abc import Sequence

from harness.checks.runners.base import TestRunner

PYTHON_SHADOWS = ("sitecustomize", "usercustomize", "*.pth")


class Pytest(TestRunner):
    name = "pytest"
    shims = ("python", "python3", "pytest", "coverage")
    suffixes = (".py",)
    settings = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
    sections = {  # noqa: RUF012
        "pyproject.toml": ("tool.pytest", "project.entry-points.pytest11"),
        "setup.cfg": ("tool:pytest",),
        "tox.ini": ("pytest",),
    }
    shadows = ("pytest", "_pytest", "pluggy", "iniconfig", "entry_points.txt", *PYTHON_SHADOWS)
    no_run = "--co|--collect-?only|--fixtures.*|--markers|--setup-(plan|only)|--cache-show.*"

    def starts(self, program: str, args: Sequence[str]) -> bool:
        return program in ("pytest", "py.test", "pytest-3")

    def function(self, name: str) -> str:
        return name.partition("[")[0]
