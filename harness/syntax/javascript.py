"""JavaScript and TypeScript, with the tests of Jest, Vitest, Mocha and node:test."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from harness.syntax.base import Definition, Language, ParsedFile, TestDefinition
from harness.syntax.nodes import (
    Splice,
    field_text,
    first_line,
    insertion,
    items,
    last_line,
    syntax_errors,
    text,
)
from harness.system.patterns import lazy

# The field in which each kind of parent names its value.
_NAMING_FIELDS = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
}
_REQUIRE = lazy(r"""(const|let|var)\s[^=]+=\s*require\(\s*["'][^"']*["']\s*\)[\w.]*;?$""")
_EXPORTS = lazy(r"""["']use \w+["'];?$|module\.exports = \{[\w\s,]*\};?$""")
_TEST_CALL = lazy(
    r"(?:(?:t|test)\.)?([xf]?)(?:(it|test|specify)|describe|suite|context)"
    r"((?:\.(?:only|skip|todo|fixme|each|for|concurrent|sequential|serial|shuffle|failing|fails|skipIf|runIf))*)"
)
_SKIP_MODIFIER = lazy(r"\.(skip|todo|fixme|failing|fails)\b")
_SKIP_OPTION = lazy(r"""["']?(skip|todo|fails|expectFailure)["']?\s*:\s*(true$|1$|["'`][^"'`])""")
_GENERIC_SIGNATURE = re.compile(rb"([\w>\])}/]\r?\n\s*)[ \t](?=<\s*(const )?[A-Z])")
_BRANCHES = ("if_statement", "ternary_expression", "switch_statement", "catch_clause")
_ZEROS = {"number": "0", "string": '""', "boolean": "false", "Array": "[]", "Record": "{}"}


class _TestCall(NamedTuple):
    title: str
    is_suite: bool
    skipped: bool


class JavaScript(Language):
    name = "JavaScript"
    grammar = ("tree_sitter_javascript", "language")
    poison = b'throw new Error("this file was loaded");\n'

    functions = (
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function_declaration", "generator_function"),
    )
    holders = ("class_declaration", "abstract_class_declaration", "class", "object", "internal_module")
    marks = ("decorator",)
    strings = ("string", "template_string")
    declarations = (
        *(
            "import_statement",
            "import_alias",
            "hash_bang_line",
            "interface_declaration",
            "ambient_declaration",
        ),
        *("type_alias_declaration", "type_annotation", "type_parameters", "type_arguments"),
        *("function_signature", "method_signature", "abstract_method_signature", "index_signature"),
    )

    directive = lazy(r"/// *<reference|/[/*][*\s]*@jsx")
    skipping = lazy(r"""(this|t|ctx|context)\.(skip|todo)\(\s*[)"'`]""")
    giving_up = lazy(r"throw\b|(return )?Promise\.reject\(")
    not_implemented = lazy(r"throw (new )?(NotImplemented|Unimplemented)\w*")
    idle = lazy(r"void \w+;?$|super\(|console\.\w+\(")

    cast = ""  # makes a value fit any type

    def name_of(self, node: Node, parent: Node) -> str:
        if parent.type in _NAMING_FIELDS:
            name = field_text(parent, _NAMING_FIELDS[parent.type]).strip("\"'")
            name = re.sub(r"^(module\.exports|exports|this)\.|(?<=\.)prototype\.", "", name)
            if name != "module.exports":
                return name
            if node.type == "object":
                return ""
        elif parent.type != "export_statement":
            return field_text(node, "name")
        return field_text(node, "name") or "default"

    def heritage(self, holder: Definition) -> str:
        return " ".join(text(child) for child in holder.node.children if child.type == "class_heritage")

    def is_interface(self, holder: Definition) -> bool:
        return holder.node.type == "abstract_class_declaration"

    def is_declaration(self, node: Node) -> bool:
        if node.type == "export_statement":
            value = node.child_by_field_name("declaration") or node.child_by_field_name("value")
            return value is None or value.type == "identifier" or self.is_declaration(value)
        if node.type in ("lexical_declaration", "variable_declaration"):
            return bool(_REQUIRE.match(text(node)))
        if node.type == "expression_statement":
            return bool(_EXPORTS.match(text(node)))
        if node.type == "public_field_definition":
            return not node.child_by_field_name("value")
        return super().is_declaration(node)

    def code_in(self, node: Node) -> list[Node]:
        return [child for child in super().code_in(node) if child.type != ";"]

    def statements(self, body: Node | None) -> list[Node]:
        if body and body.type != "statement_block":
            return [body]  # of an arrow function
        return super().statements(body)

    def tests(self, file: ParsedFile) -> Iterator[TestDefinition]:
        pending = [(file.root, False, False)]
        while pending:
            node, skipped, conditional = pending.pop()
            call = self._test_call(node)
            if call:
                skipped = skipped or (call.skipped and not conditional)
                conditional = False
                if not call.is_suite:
                    yield TestDefinition(call.title, first_line(node), last_line(node), skipped)
            conditional = conditional or node.type in _BRANCHES
            pending += [(child, skipped, conditional) for child in reversed(node.named_children)]

    def _test_call(self, node: Node) -> _TestCall | None:
        if node.type != "call_expression":
            return None
        name, always_skips = _callee(node)
        called = _TEST_CALL.fullmatch(name)
        arguments = items(node.child_by_field_name("arguments"))
        if not called or not arguments:
            return None
        first, *rest = arguments
        bodies = [one.child_by_field_name("body") for one in rest if one.type in self.functions]
        if first.type in self.strings:
            title = text(first)[1:-1]
        elif bodies:
            title = text(first)
        else:
            return None
        options = [option for one in rest if one.type == "object" for option in items(one)]
        reasons = [
            always_skips,
            called[1] == "x",
            not rest,  # a title alone is a test that is yet to be written
            _SKIP_MODIFIER.search(called[3]),
            any(_SKIP_OPTION.match(text(option)) for option in options),
            any(self.skips(body) for body in bodies),
        ]
        return _TestCall(title, is_suite=not called[2], skipped=any(reasons))

    def emptying(self, function: Definition) -> Iterator[Splice]:
        statements = self.statements(function.body)
        if not statements:
            return
        zero = _zero(field_text(function.node, "return_type").lstrip(": ")) + self.cast
        if statements[0] == function.body:
            yield insertion(statements[0].start_byte, f"1 ? ({zero}) : ")
            return
        if function.name != "constructor":
            yield insertion(statements[0].start_byte, f"if (1) return {zero}; ")
            return
        position = statements[0].start_byte
        for statement in statements:
            if text(statement).startswith("super("):  # a constructor must not return before that
                position = statement.end_byte
        yield insertion(position, "; if (1) return; ")


class TypeScript(JavaScript):
    name = "TypeScript"
    grammar = ("tree_sitter_typescript", "language_typescript")
    cast = " as never"

    def parse(self, content: bytes) -> Node:
        """The grammar misreads a generic call signature after a line without a semicolon, so it gets one."""
        root = super().parse(content)
        if not root.has_error:
            return root
        mended = super().parse(_GENERIC_SIGNATURE.sub(rb"\1;", content))  # every byte keeps its place
        return min(root, mended, key=_unparsed_bytes)

    def without_type_checks(self, content: bytes) -> bytes:
        start = re.match(rb"(\xef\xbb\xbf)?(#!.*\n)?", content)
        cut = start.end() if start else 0
        return content[:cut] + b"// @ts-nocheck\n" + content[cut:]


class Tsx(TypeScript):
    grammar = ("tree_sitter_typescript", "language_tsx")


def _unparsed_bytes(root: Node) -> int:
    return sum(1 + error.end_byte - error.start_byte for error in syntax_errors(root))


def _callee(call: Node) -> tuple[str, bool]:
    """Such as "it.skipIf.each", without the arguments between, and whether those make it skip for certain."""
    names: list[str] = []
    always_skips = False
    node = call.child_by_field_name("function")
    while node and node.type in ("member_expression", "call_expression") and len(names) < 5:
        if node.type == "member_expression":
            names.append(field_text(node, "property"))
            node = node.child_by_field_name("object")
        else:
            always_skips |= text(node).endswith((".skipIf(true)", ".runIf(false)"))
            node = node.child_by_field_name("function")
    if not node or node.type != "identifier":
        return "", False
    return ".".join([text(node), *reversed(names)]), always_skips


def _zero(kind: str) -> str:
    if kind.startswith("Promise<") and kind.endswith(">"):
        return f"Promise.resolve({_zero(kind.removeprefix('Promise<')[:-1])})"
    if "|" in kind or "=>" in kind:
        return "undefined"
    if kind.endswith("[]"):
        return "[]"
    return _ZEROS.get(kind.partition("<")[0], "undefined")


JAVASCRIPT = JavaScript()
TYPESCRIPT = TypeScript()
TSX = Tsx()
