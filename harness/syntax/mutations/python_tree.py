"""A parsed Python file: where each node stands in the text, and which function a name means."""

import ast
import itertools
import warnings
from collections.abc import Iterator

from harness.syntax.mutations.base import Edit, Function, Operator
from harness.syntax.mutations.python_newer import in_older_syntax

_BOM = b"\xef\xbb\xbf"

Definition = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.expr | ast.stmt


def parse(source: bytes) -> ast.Module:
    """The project's Python may be newer than the harness's own."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except SyntaxError:
            return ast.parse(in_older_syntax(source))


class Tree:
    def __init__(self, source: bytes) -> None:
        self.source = source
        self.starts = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
        self.starts[0] = len(_BOM) if source.startswith(_BOM) else 0
        self.tree = parse(source)
        self.parents = {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}
        self.functions: dict[ast.AST, Function] = {}
        self.families: dict[ast.AST, list[Function]] = {}  # by the module, class or function that holds them
        for node in ast.walk(self.tree):
            if isinstance(node, Definition):
                self.functions[node] = function = self._describe(node)
                if not node.name.startswith("__") or not node.name.endswith("__"):
                    self.families.setdefault(self.scopes(node)[0], []).append(function)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scopes(self, node: ast.AST) -> list[ast.AST]:
        return [
            one for one in self.ancestors(node) if isinstance(one, Definition | ast.ClassDef | ast.Module)
        ]

    def around(self, node: ast.AST) -> Definition | None:
        return next((one for one in self.ancestors(node) if isinstance(one, Definition)), None)

    def span(self, node: Located) -> tuple[int, int]:
        end = self.starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
        return self.starts[node.lineno - 1] + node.col_offset, end

    def text(self, node: Located) -> str:
        return self.source[slice(*self.span(node))].decode()

    def put(self, node: Located, text: str, operator: Operator) -> Edit:
        return Edit(*self.span(node), text, operator)

    def family(self, node: ast.Name | ast.Attribute, name: str) -> list[Function]:
        on_self = isinstance(node, ast.Attribute) and self.text(node.value) in ("self", "cls")
        if isinstance(node, ast.Attribute):
            scopes = self.scopes(node) if on_self else list(self.families)
            scopes = [scope for scope in scopes if isinstance(scope, ast.ClassDef)]
        else:
            scopes = [scope for scope in self.scopes(node) if not isinstance(scope, ast.ClassDef)]
        families = (self.families.get(scope, []) for scope in scopes)
        return next((family for family in families if any(one.name == name for one in family)), [])

    def _describe(self, node: Definition) -> Function:
        names = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
        names = names[self.has_receiver(node) :]
        mentions = {getattr(inner, "id", "") or getattr(inner, "attr", "") for inner in ast.walk(node)}
        return Function(
            node.name, tuple(names), len(names) - len(node.args.defaults), node.lineno, frozenset(mentions)
        )

    def has_receiver(self, node: Definition) -> bool:
        static = any(self.text(decorator) == "staticmethod" for decorator in node.decorator_list)
        return isinstance(self.scopes(node)[0], ast.ClassDef) and bool(node.args.args) and not static
