"""What a language's module provides, with the defaults that most languages share."""

import importlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from harness.syntax.nodes import Splice, field_text, first_line, is_comment, items, last_line, text, walk
from harness.system.patterns import lazy

NOTHING = lazy(r"(?!)")


class TestDefinition(NamedTuple):
    name: str  # the function's name, or the title as it is written
    first_line: int  # with decorators and attributes
    last_line: int
    always_skipped: bool  # skipped, or expected to fail, with no condition

    @property
    def lines(self) -> range:
        return range(self.first_line, self.last_line + 1)


@dataclass(frozen=True, eq=False)
class Definition:
    """A function, or what holds functions: a class, a module, or the file itself."""

    node: Node
    name: str
    qualified_name: str
    owner: "Definition | None"
    is_function: bool = False
    preface: Sequence[Node] = ()  # the decorators, attributes and comments before it
    for_tests: bool = False  # it is built only for the tests that lie inside a source file

    @property
    def body(self) -> Node | None:
        if self.owner is None:
            return self.node
        return self.node.child_by_field_name("body")

    @property
    def marks(self) -> list[Node]:
        """Its decorators or attributes."""
        return [node for node in self.preface if not is_comment(node)]

    @property
    def first_line(self) -> int:
        return first_line([*self.marks, self.node][0])

    @property
    def last_line(self) -> int:
        return last_line(self.node)

    def as_test(self, always_skipped: bool) -> TestDefinition:
        return TestDefinition(self.name, self.first_line, self.last_line, always_skipped)


class Language:
    name: str
    grammar: tuple[str, str]  # a module and its function, imported on first use
    separator = "."  # in a qualified name
    comment = b"// A comment."
    poison: bytes  # a file that fails as soon as it is loaded or built

    # Types of nodes.
    functions: tuple[str, ...]
    holders: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    strings: tuple[str, ...]
    declarations: tuple[str, ...]  # imports and types, in which nothing runs

    # Patterns for the text of a comment, a mark or a statement.
    directive = NOTHING  # a comment that changes what the program does
    skipping = NOTHING  # a statement that skips the test around it
    abstract = NOTHING  # a mark of a function that is not meant to have a body
    giving_up: re.Pattern[str]  # a statement that fails, and whose message may say that nothing is written
    not_implemented = NOTHING  # one that says so whatever its message is
    idle: re.Pattern[str]  # a statement that a stub may have before its last

    @cached_property
    def _grammar(self) -> tree_sitter.Language:
        module, function = self.grammar
        return tree_sitter.Language(getattr(importlib.import_module(module), function)())

    def parse(self, content: bytes) -> Node:
        return tree_sitter.Parser(self._grammar).parse(content).root_node

    def name_of(self, node: Node, parent: Node) -> str:
        """Of a function or a holder. One without a name is a part of whatever is around it."""
        return field_text(node, "name")

    def heritage(self, holder: Definition) -> str:
        """The text that names what a class extends or implements."""
        return ""

    def is_interface(self, holder: Definition) -> bool:
        return False

    def is_prose(self, node: Node) -> bool:
        """Whether it is a comment or a docstring, and no more than that."""
        return is_comment(node) and not self.directive.match(text(node))

    def is_declaration(self, node: Node) -> bool:
        return node.type in self.declarations

    def is_inner_test(self, preface: Sequence[Node]) -> bool:
        """Whether these marks keep what follows them out of the program."""
        return False

    def code_in(self, node: Node) -> list[Node]:
        """Its children, without prose and inner tests."""
        return [child for child in node.children if not self.is_prose(child)]

    def statements(self, body: Node | None) -> list[Node]:
        return [child for child in items(body) if not self.is_prose(child)]

    def skips(self, body: Node | None) -> bool:
        """Whether every run of these statements comes to one that skips the test."""
        for statement in self.statements(body):
            if self.skipping.match(text(statement)):
                return True
            if self._may_return(statement):
                return False
        return False

    def _may_return(self, statement: Node) -> bool:
        pending = [statement]
        while pending:
            node = pending.pop()
            if node.type == "return_statement":
                return True
            if node.type not in self.functions:
                pending += node.named_children
        return False

    def tests(self, file: "ParsedFile") -> Iterator[TestDefinition]:
        raise NotImplementedError

    def taking_tests(self, code: "ParsedFile", tests: "ParsedFile") -> Iterator[Splice]:
        """What gives `code` the inner tests of another version of the file."""
        return iter(())

    def emptying(self, function: Definition) -> Iterator[Splice]:
        """What makes it return nothing, or a zero value, at once.

        The old body stays behind the new `return`. So its imports are still used, its inferred type is the
        same, and a generator is still a generator.
        """
        raise NotImplementedError

    def without_type_checks(self, content: bytes) -> bytes:
        """For a file with emptied functions."""
        return content


class ParsedFile:
    def __init__(self, language: Language, content: bytes) -> None:
        self.language = language
        self.content = content
        self.root = language.parse(content)

    @cached_property
    def definitions(self) -> list[Definition]:
        """In the order of the text. The first is the file itself."""
        top = Definition(self.root, "", "", None)
        found = [top]
        pending = [(self.root, top)]
        while pending:
            parent, owner = pending.pop()
            for node, preface in self.prefaced(parent):
                definition = self._define(node, parent, preface, owner)
                if definition:
                    found.append(definition)
                if node.named_child_count:
                    pending.append((node, definition or owner))
        return sorted(found, key=lambda definition: definition.node.start_byte)

    @property
    def functions(self) -> list[Definition]:
        return [one for one in self.definitions if one.is_function]

    @cached_property
    def by_name(self) -> dict[tuple[str, int], Definition]:
        """Definitions that share a qualified name, as a getter and a setter do, are numbered."""
        found = {}
        counts: dict[str, int] = {}
        for definition in self.definitions:
            name = definition.qualified_name
            counts[name] = counts.get(name, 0) + 1
            found[name, counts[name]] = definition
        return found

    def remarks(self) -> Iterator[Node]:
        """The comments, decorators and attributes."""
        return (node for node in walk(self.root) if is_comment(node) or node.type in self.language.marks)

    def prefaced(self, parent: Node) -> Iterator[tuple[Node, list[Node]]]:
        """Each child, with the marks and comments before it."""
        preface = []
        for node in parent.named_children:
            if is_comment(node) or node.type in self.language.marks:
                preface.append(node)
            else:
                yield node, preface
                preface = []

    def _define(self, node: Node, parent: Node, preface: list[Node], owner: Definition) -> Definition | None:
        language = self.language
        is_function = node.type in language.functions
        if not is_function and node.type not in language.holders:
            return None
        name = language.name_of(node, parent)
        if not name:
            return None
        qualified_name = language.separator.join(filter(None, [owner.qualified_name, name]))
        for_tests = owner.for_tests or language.is_inner_test(preface)
        return Definition(node, name, qualified_name, owner, is_function, preface, for_tests)
