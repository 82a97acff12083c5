"""Rust, whose tests and documented examples lie inside its source files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from harness.syntax.base import Definition, Language, ParsedFile, TestDefinition
from harness.syntax.nodes import Splice, field_text, insertion, is_comment, items, raw, text, walk
from harness.system.patterns import lazy

_TEST = lazy(r"#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b")
_FOR_TESTS = lazy(r"#\[\s*(cfg\(\s*(all\(([^()]*,)?\s*)?(doc)?test\s*[,)]|bench\])")
_ITEM_LISTS = ("source_file", "declaration_list")

# An inherent method comes before a trait's, but only where its bounds hold. So this gives the type's
# default if it has one, and compiles if it has none.
_RETURN_DEFAULT = (
    "#[allow(warnings, unused)] {{ struct Zero<T>(Option<T>); "
    "impl<T: Default> Zero<T> {{ fn harness_zero(&self) -> Option<T> {{ Some(T::default()) }} }} "
    "trait NoZero<T> {{ fn harness_zero(&self) -> Option<T> {{ None }} }} impl<T> NoZero<T> for Zero<T> {{}} "
    "if let Some(zero) = Zero::<{kind}>(None).harness_zero() {{ return {value}; }} }}; "
)


class _TestItem(NamedTuple):
    start: int
    end: int
    content: bytes


class Rust(Language):
    name = "Rust"
    grammar = ("tree_sitter_rust", "language")
    separator = "::"
    poison = b'compile_error!("this file was built");\n'

    functions = ("function_item",)
    holders = (
        *("mod_item", "impl_item", "trait_item", "struct_item", "enum_item", "type_item"),
        *("const_item", "static_item", "macro_definition", "function_signature_item"),
    )
    marks = ("attribute_item", "inner_attribute_item")
    strings = ("string_literal", "raw_string_literal")
    declarations = (
        *("use_declaration", "extern_crate_declaration", "attribute_item", "inner_attribute_item", "shebang"),
        *(
            "struct_item",
            "enum_item",
            "union_item",
            "type_item",
            "function_signature_item",
            "associated_type",
        ),
        *("foreign_mod_item", "where_clause"),
    )

    abstract = lazy(r"#\[cfg\(not\(")  # stands in where a platform or a feature is missing
    giving_up = lazy(r"(\w+::)*(panic|bail)!|(return )?Err\(")
    not_implemented = lazy(r"(return )?(\w+::)*(todo|unimplemented)!")
    idle = lazy(r"let _\w* = [^;]*;$|e?println!")

    def name_of(self, node: Node, parent: Node) -> str:
        if node.type == "impl_item":
            return field_text(node, "type").partition("<")[0]
        return field_text(node, "name")

    def heritage(self, holder: Definition) -> str:
        return field_text(holder.node, "trait")

    def is_interface(self, holder: Definition) -> bool:
        return holder.node.type == "trait_item"

    def is_inner_test(self, preface: Sequence[Node]) -> bool:
        return any(_TEST.match(text(mark)) or _FOR_TESTS.match(text(mark)) for mark in preface)

    def code_in(self, node: Node) -> list[Node]:
        children = super().code_in(node)
        if node.type not in _ITEM_LISTS:
            return children
        code, marks = [], []
        for child in children:
            if child.type == "inner_attribute_item" and text(child) == "#![cfg(test)]":
                return []
            if child.type == "attribute_item":
                marks.append(child)
                continue
            if not self.is_inner_test(marks):
                code += [*marks, child]
            marks = []
        return code

    def statements(self, body: Node | None) -> list[Node]:
        return [child for child in items(body) if child.type != "inner_attribute_item"]

    def tests(self, file: ParsedFile) -> Iterator[TestDefinition]:
        for function in file.functions:
            marks = [text(mark) for mark in function.marks]
            if any(map(_TEST.match, marks)):
                yield function.as_test(any(re.match(r"#\[\s*ignore\b", mark) for mark in marks))

    def taking_tests(self, code: ParsedFile, tests: ParsedFile) -> Iterator[Splice]:
        for key, owner in code.by_name.items():
            if not owner.for_tests:
                other = tests.by_name.get(key)
                yield from _taking_examples(owner, other)
                yield from _taking_items(owner, self._test_items(code, owner), self._test_items(tests, other))

    def _test_items(self, file: ParsedFile, owner: Definition | None) -> dict[tuple[str, int], _TestItem]:
        """Those that lie directly in a module or an `impl`, by name."""
        if owner is None or owner.body is None or owner.body.type not in _ITEM_LISTS:
            return {}
        found = {}
        counts: Counter[str] = Counter()
        for node, preface in file.prefaced(owner.body):
            if self.is_inner_test(preface):
                start = next(mark.start_byte for mark in preface if _is_outer(mark))
                name = field_text(node, "name") or node.type
                counts[name] += 1
                found[name, counts[name]] = _TestItem(
                    start, node.end_byte, file.content[start : node.end_byte]
                )
        return found

    def emptying(self, function: Definition) -> Iterator[Splice]:
        statements = self.statements(function.body)
        if not statements or not _can_be_emptied(function):
            return
        result = function.node.child_by_field_name("return_type")
        kind, value = text(result) or "()", "zero"
        if result and kind.endswith("fmt::Result"):
            kind, value = "()", "Ok(zero)"
        elif result and re.match(r"(\w+::)*Result<", kind):
            arguments = items(result.child_by_field_name("type_arguments"))
            kind = next((text(one) for one in arguments if one.type != "lifetime"), "()")
            value = "Ok(zero)"
        yield insertion(statements[0].start_byte, _RETURN_DEFAULT.format(kind=kind, value=value))


def _can_be_emptied(function: Definition) -> bool:
    modifiers = [text(child) for child in function.node.children if child.type == "function_modifiers"]
    if "const" in " ".join(modifiers):
        return False
    result = function.node.child_by_field_name("return_type")
    if result is None:
        return True
    if any(part.type in ("abstract_type", "never_type") for part in walk(result)):
        return False
    # A type's default often calls its constructor, which must then not call the default.
    return not function.owner or text(result).partition("<")[0] not in ("Self", function.owner.name)


def _is_outer(mark: Node) -> bool:
    """Whether it belongs to the item after it."""
    return mark.type == "attribute_item" or bool(mark.child_by_field_name("outer"))


def _taking_items(
    owner: Definition, ours: dict[tuple[str, int], _TestItem], theirs: dict[tuple[str, int], _TestItem]
) -> Iterator[Splice]:
    for key, item in ours.items():
        yield Splice(item.start, item.end, theirs[key].content if key in theirs else b"")
    if owner.body is None or owner.body.type not in _ITEM_LISTS:
        return
    end = owner.body.end_byte
    if owner.owner:
        end -= len("}")
    for key, item in theirs.items():
        if key not in ours:
            yield Splice(end, end, b"\n" + item.content + b"\n")


def _taking_examples(owner: Definition, other: Definition | None) -> Iterator[Splice]:
    ours, theirs = _documentation(owner), _documentation(other)
    if _examples(ours) == _examples(theirs):
        return
    wanted = b"".join(raw(comment).rstrip() + b"\n" for comment in theirs)
    if not wanted:  # a crate may deny missing documentation
        wanted = b"/// Text.\n" if owner.owner else b"//! Text.\n"
    start = [*ours, owner.node][0].start_byte
    yield Splice(start, start, wanted)
    for comment in ours:
        yield Splice(comment.start_byte, comment.end_byte, b"")


def _documentation(owner: Definition | None) -> list[Node]:
    if owner is None:
        return []
    if owner.owner is None:
        return [
            node for node in owner.node.children if is_comment(node) and node.child_by_field_name("inner")
        ]
    return [node for node in owner.preface if is_comment(node) and _is_outer(node)]


def _examples(documentation: list[Node]) -> list[str]:
    lines = [field_text(comment, "doc").strip() for comment in documentation]
    return "\n".join(lines).split("```")[1::2]


RUST = Rust()
