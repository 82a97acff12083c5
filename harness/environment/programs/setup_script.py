"""What a setup.py passes to `setup()`, when the code and the README that it reads are not there."""

import ast
import io
from collections.abc import Sequence
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path

from .manifest import Table

_WANTED = ("name", "install_requires", "extras_require", "tests_require", "setup_requires", None)


def arguments(folder: Path) -> Table:
    """Each statement runs on its own, and those that fail are passed over. So some keys may be missing."""
    script = (folder / "setup.py").resolve()
    try:
        statements = ast.parse(script.read_bytes()).body
    except (OSError, SyntaxError):
        return {}
    with chdir(folder), redirect_stdout(io.StringIO()):
        return _run(statements, {"__name__": "__main__", "__file__": str(script)})


def _run(statements: Sequence[ast.stmt], names: Table) -> Table:
    for statement in statements:
        call = next((node for node in ast.walk(statement) if _is_setup(node)), None)
        if not isinstance(call, ast.Call):
            with suppress(Exception, SystemExit):
                exec(compile(ast.Module([statement], []), "setup.py", "exec"), names)
        elif inner := _run(getattr(statement, "body", []), names):
            return inner
        else:
            return _evaluated(call, names)
    return {}


def _is_setup(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup"


def _evaluated(call: ast.Call, names: Table) -> Table:
    found: Table = {}
    for keyword in call.keywords:
        if keyword.arg in _WANTED:
            with suppress(Exception):
                value = eval(compile(ast.Expression(keyword.value), "setup.py", "eval"), names)
                found |= {keyword.arg: value} if keyword.arg else value
    return found
