"""Python, with the tests of pytest, unittest and doctest."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.syntax.base import Definition, Language, ParsedFile, TestDefinition
from harness.syntax.nodes import Splice, field_text, insertion, items, raw, text
from harness.system.patterns import lazy

_SKIP_MARK = lazy(
    r"(\w+\.)*(skip\b|expectedFailure\b|(skip[iI]f|xfail)\(\s*(condition\s*=\s*)?(True|1)\s*[,)]"
    r"|skipUnless\(\s*(False|0)\s*,|xfail$|xfail\((?!.*\bcondition\s*=)\s*(\)|\w+\s*=[^=]))",
    re.DOTALL,
)
_EXAMPLE = lazy(r"^[ \t]*(?:\w?[\"']{3})?(>>>.*(?:\n[ \t]*(?![\"']{3})\S.*)*)", re.MULTILINE)
_ZEROS = {
    "bool": "False",
    "int": "0",
    "float": "0.0",
    "str": "''",
    "bytes": "b''",
    "list": "[]",
    "sequence": "[]",
    "dict": "{}",
    "mapping": "{}",
    "set": "{*()}",
    "iterable": "[]",
    "iterator": "iter(())",
}
# Python itself refuses None from these, which would look as if a test had noticed.
_SPECIAL_ZEROS = {
    **dict.fromkeys(["__len__", "__hash__", "__int__", "__index__"], "0"),
    **dict.fromkeys(["__str__", "__repr__", "__format__", "__fspath__"], "''"),
    "__bool__": "False",
    "__float__": "0.0",
    "__iter__": "iter(())",
}
_NEVER_EMPTIED = ("__new__", "__enter__", "__aenter__", "__aiter__", "__next__", "__anext__", "__await__")


class Python(Language):
    name = "Python"
    grammar = ("tree_sitter_python", "language")
    comment = b"# A comment."
    poison = b'raise RuntimeError("this file was loaded")\n'

    functions = ("function_definition",)
    holders = ("class_definition",)
    marks = ("decorator",)
    strings = ("string",)
    declarations = (
        *("import_statement", "import_from_statement", "future_import_statement"),
        *("type", "type_alias_statement", "global_statement", "nonlocal_statement", "pass_statement"),
    )

    directive = lazy(r"#!/|#! /")
    skipping = lazy(r"(pytest\.(skip|xfail)|self\.skipTest)\(|raise (\w+\.)*SkipTest\b|__test__ = False")
    abstract = lazy(r"@(\w+\.)*(abstract\w+|overload|singledispatch\w*|hookspec)\b")
    giving_up = lazy(r"raise\b|assert (False|0)\b")
    not_implemented = lazy(r"raise NotImplemented(Error)?\b")
    idle = lazy(r"pass$|\.\.\.$|del |_ = |\w+ = \(?\s*f?[\"']|(print|(logg?\w*|warnings)\.\w+)\(")

    def heritage(self, holder: Definition) -> str:
        return field_text(holder.node, "superclasses")

    def is_interface(self, holder: Definition) -> bool:
        return bool(re.search(r"\b(Protocol|ABC|ABCMeta|Interface)\b", self.heritage(holder)))

    def is_prose(self, node: Node) -> bool:
        if node.type != "expression_statement":
            return super().is_prose(node)
        string = node.children[0]
        if node.child_count > 1 or string.type != "string":
            return False
        return all(part.type != "interpolation" for part in string.children)

    def is_declaration(self, node: Node) -> bool:
        if node.type == "if_statement" and not node.child_by_field_name("alternative"):
            return field_text(node, "condition") in (
                "TYPE_CHECKING",
                "typing.TYPE_CHECKING",
                "t.TYPE_CHECKING",
            )
        if node.type == "assignment":
            return not node.child_by_field_name("right") or field_text(node, "left") == "__all__"
        if node.type == "expression_statement":
            return node.children[0].type == "ellipsis"
        return super().is_declaration(node)

    def tests(self, file: ParsedFile) -> Iterator[TestDefinition]:
        skipped: set[Definition] = set()
        for definition in file.definitions:
            if definition.owner in skipped or self._is_skipped(definition):
                skipped.add(definition)
            if _is_test(definition):
                yield definition.as_test(definition in skipped)

    def _is_skipped(self, definition: Definition) -> bool:
        marks = [mark.named_children[0] for mark in definition.marks if mark.named_children]
        for statement in self.statements(definition.body):
            marks += _assigned_marks(statement)
        return any(_SKIP_MARK.match(text(mark)) for mark in marks) or self.skips(definition.body)

    def taking_tests(self, code: ParsedFile, tests: ParsedFile) -> Iterator[Splice]:
        for key, owner in code.by_name.items():
            ours, theirs = self._docstring(owner), self._docstring(tests.by_name.get(key))
            if _examples(ours) == _examples(theirs):
                continue
            wanted = raw(theirs) if theirs else b'""'
            if ours:
                yield Splice(ours.start_byte, ours.end_byte, wanted)
            else:
                yield _first_statement(code, owner, wanted)

    def _docstring(self, owner: Definition | None) -> Node | None:
        statements = items(owner.body) if owner else []
        if statements and self.is_prose(statements[0]):
            return statements[0]
        return None

    def emptying(self, function: Definition) -> Iterator[Splice]:
        statements = self.statements(function.body)
        if not statements or function.name in _NEVER_EMPTIED:
            return
        before = _before(function, statements[0])
        ending = "; " if before.strip() else f"\n{before}"
        yield insertion(statements[0].start_byte, _early_return(function) + ending)


def _is_test(definition: Definition) -> bool:
    if not definition.is_function or not definition.name.startswith("test"):
        return False
    if any("fixture" in text(mark).partition("(")[0] for mark in definition.marks):
        return False
    owner = definition.owner
    while owner and not owner.is_function:
        owner = owner.owner
    return owner is None


def _assigned_marks(statement: Node) -> list[Node]:
    if statement.type != "expression_statement" or field_text(statement.children[0], "left") != "pytestmark":
        return []
    value = statement.children[0].child_by_field_name("right")
    if value is None or value.type in ("list", "tuple"):
        return items(value)
    return [value]


def _examples(docstring: Node | None) -> list[list[str]]:
    examples = _EXAMPLE.findall(text(docstring))
    return [[line.strip() for line in example.splitlines()] for example in examples]


def _first_statement(file: ParsedFile, owner: Definition, statement: bytes) -> Splice:
    statements = items(owner.body)
    if not statements:
        return Splice(len(file.content), len(file.content), b"\n" + statement + b"\n")
    start = statements[0].start_byte
    before = file.content[start - statements[0].start_point[1] : start].removeprefix(b"\xef\xbb\xbf")
    if before.strip():
        return Splice(start, start, statement + b"; ")
    return Splice(start, start, statement + b"\n" + before)


def _before(function: Definition, statement: Node) -> str:
    """What the statement's line has before it."""
    end = statement.start_byte - function.node.start_byte
    return raw(function.node)[:end].rpartition(b"\n")[2].decode(errors="replace")


def _early_return(function: Definition) -> str:
    if any("contextmanager" in text(mark) for mark in function.marks):
        return "yield; return"
    if _is_generator(function.node):
        return "return"
    kind = re.fullmatch(r"(?:\w+\.)*(\w+)(\[.*\])?", field_text(function.node, "return_type"), re.DOTALL)
    zero = _ZEROS.get(kind[1].lower(), "None") if kind else "None"
    return f"return {_SPECIAL_ZEROS.get(function.name, zero)}"


def _is_generator(function: Node) -> bool:
    pending = function.named_children[:]
    while pending:
        node = pending.pop()
        if node.type == "yield":
            return True
        if node.type not in ("function_definition", "lambda"):
            pending += node.named_children
    return False


PYTHON = Python()
