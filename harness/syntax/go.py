"""Go, with the tests of `go test`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.syntax.base import Definition, Language, ParsedFile, TestDefinition
from harness.syntax.nodes import Splice, field_text, insertion, items, text, walk
from harness.system.patterns import lazy


class Go(Language):
    name = "Go"
    grammar = ("tree_sitter_go", "language")
    poison = b"this file was built\n"

    functions = ("function_declaration", "method_declaration", "func_literal")
    strings = ("interpreted_string_literal", "raw_string_literal")
    declarations = ("package_clause", "import_declaration", "type_declaration")

    # The comment before `import "C"` is C.
    directive = lazy(r"//(go:(?!generate)|export | \+build )|(?s:.*)#(include|cgo)\b")
    skipping = lazy(r"\w+(\.T\(\))?\.Skip(f|Now)?\(")
    giving_up = lazy(r"panic\(|log\.(Fatal|Panic)|return\b(?s:.*)\b(errors\.New|Errorf?)\(")
    not_implemented = lazy(r"return\b.*\b[eE]rr(NotImplemented|Unimplemented)$")
    idle = lazy(r"_(, _)* = |var \w+ [^=]+$|(fmt|log)\.Print")

    def name_of(self, node: Node, parent: Node) -> str:
        name = field_text(node, "name")
        receiver = node.child_by_field_name("receiver")
        if receiver is None:
            return name
        kinds = [text(part) for part in walk(receiver) if part.type == "type_identifier"]
        return ".".join([*kinds[:1], name])

    def statements(self, body: Node | None) -> list[Node]:
        parts = items(body)
        if parts and parts[0].type == "statement_list":
            return items(parts[0])
        return parts

    def tests(self, file: ParsedFile) -> Iterator[TestDefinition]:
        for function in file.functions:
            name = field_text(function.node, "name")
            if re.match(r"(Test|Fuzz)(?![a-z]|Main$)", name):
                yield function.as_test(self.skips(function.body))._replace(name=name)

    def emptying(self, function: Definition) -> Iterator[Splice]:
        statements = self.statements(function.body)
        if statements:
            yield from _naming(function.node.child_by_field_name("result"))
            yield insertion(statements[0].start_byte, "if true { return }; ")


def _naming(result: Node | None) -> Iterator[Splice]:
    """Results that have names start as zero values, whatever their types."""
    if result is None:
        return
    if result.type != "parameter_list":
        yield insertion(result.start_byte, "(_ ")
        yield insertion(result.end_byte, ")")
        return
    for part in items(result):
        if not part.child_by_field_name("name"):
            yield insertion(part.start_byte, "_ ")


GO = Go()
