"""Hooks into test runners when they are imported. Every Python of a watched check executes this text.

The hooks are loaded without a file's name, so that the project's coverage does not count them.
"""
# ruff: noqa: PTH123

import os
import sys

TYPE_CHECKING = False  # every Python that a watched check starts would pay for importing `typing`
if TYPE_CHECKING:
    from typing import Any

_PACKAGE = "harness_hooks"
_FOLDER = os.environ["HARNESS_HOOKS"] + "/python/" + _PACKAGE
_HOOKS = {
    "_pytest.config": "pytest",
    "unittest": "unittest",
    "sympy.testing.runtests": "sympy",
    "sympy.utilities.runtests": "sympy",
    "coverage": "coverage",
}


class _Importer:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name.startswith(_PACKAGE + "."):
            spec_type: Any = type(os.__spec__)
            return spec_type(name, self)
        if name not in _HOOKS or not ("HARNESS_REPORT" in os.environ or "HARNESS_MEASURE" in os.environ):
            return None
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path, target)
                if spec:
                    _hook_after_loading(spec)
                    return spec
        return None

    def create_module(self, spec: "Any") -> None:
        return None

    def exec_module(self, module: "Any") -> None:
        name = module.__name__.partition(".")[2]
        with open(f"{_FOLDER}/{name}.py", "rb") as file:
            exec(compile(file.read(), f"<harness {name}>", "exec"), vars(module))


def _hook_after_loading(spec: "Any") -> None:
    if not hasattr(spec.loader, "path"):  # it is not a loader for this one file
        return
    execute = spec.loader.exec_module

    def execute_and_hook(module: "Any") -> None:
        execute(module)
        try:  # noqa: SIM105
            _load(_HOOKS[spec.name]).hook(module)
        except Exception:
            pass  # a version that we do not know, or a namesake: it runs without us

    spec.loader.exec_module = execute_and_hook


def _load(name: str) -> "Any":
    return __import__(f"{_PACKAGE}.{name}", fromlist=["*"])


if _PACKAGE not in sys.modules:
    sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = []
    sys.meta_path.insert(0, _Importer())
    if "HARNESS_MEASURE" in os.environ and os.access(os.environ["HARNESS_MEASURE"] + ".asked", os.R_OK):
        _load("lines").start()
