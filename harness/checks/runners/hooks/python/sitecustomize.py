"""Any Python imports this as it starts. It loads the hooks, and then the `sitecustomize` it displaced."""
# ruff: noqa: PTH123

import os
import sys

_folder = __file__.rpartition("/")[0]
if sys.version_info >= (3, 6) and "HARNESS_HOOKS" in os.environ:
    with open(_folder + "/harness_hooks/start.py") as _file:
        exec(compile(_file.read(), "<harness>", "exec"), {})

sys.path[:] = [folder for folder in sys.path if folder != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
