"""Hooks into pytest and unittest when they are imported. It runs in the project's Python, 3.7 or later."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # every Python that a watched check starts would pay for importing `typing`
if TYPE_CHECKING:
    from typing import Any

_HOOKS = {"_pytest.config": "pytest", "unittest": "unittest"}


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _HOOKS or "HARNESS_REPORT" not in os.environ:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and hasattr(spec.loader, "path"):  # a loader for this one file
            execute = spec.loader.exec_module

            def execute_and_hook(module: Any) -> None:
                execute(module)
                __import__(f"{__package__}.{_HOOKS[name]}", fromlist=["hook"]).hook(module)

            spec.loader.exec_module = execute_and_hook
        return spec


sys.meta_path.insert(0, _Finder())
