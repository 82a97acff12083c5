"""Python imports this as it starts. It loads the hooks, and then the `sitecustomize` that it displaced."""

import sys

import harness_hooks.imports  # type: ignore[import-not-found]  # noqa: F401

sys.path[:] = [folder for folder in sys.path if folder != __file__.rpartition("/")[0]]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
