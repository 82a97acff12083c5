"""Functions that only say that they are not implemented, and what shows that this is on purpose."""

import re
from typing import NamedTuple

from tree_sitter import Node

from harness.syntax.base import Definition, ParsedFile
from harness.syntax.nodes import first_line, last_line, text, walk
from harness.system.patterns import lazy

_NOT_IMPLEMENTED = lazy(
    r"(?i)\bnot[ _](yet[ _])?(been )?(implemented|written)|\bunimplemented\b|implement (me|this)"
    r"|\bto be (implemented|written)|[\"'`]\W*(todo|fixme|nyi|tbd|stub)\b"
)
_YET_TO_BE_WRITTEN = lazy(
    r"(?im)\b(todo|fixme|xxx)\b(\(\S*\))?(\W*$|.*\b(implement\w*|write|fill|finish|complete|real|actual|stub"
    r"|placeholder|logic)\b)|\bnot (yet implemented|implemented yet)|^\W*(not implemented|implement me)\W*$"
)
_PROMISE = lazy(r"(?i)\b(todo|fixme|xxx|yet|later|soon|for now)\b")
_ON_PURPOSE = lazy(
    r"(?i)sub-?class|(child|derived) class|overrid|abstract|(un|not |n't )support|deliberate|intention"
)
_REFUSAL = lazy(
    r"(?i)\b(must|should|cannot|can't|instead|only|never|no longer|deprecated|removed|requires?|read-?only"
    r"|immutable|(not|un) ?(allowed|available|applicable|possible|needed|used)|does(n't| not)|has no)\b"
    r"|implemented (for|on|in|by|with)\b"
)
_CONSTANT = lazy(
    r"(return\b)?(\s|[,;()\[\]{}]|-?\d+(\.\d+)?|\"[^\"\n]*\"|'[^'\n]*'|\.\.\.|\b(None|True|False|pass|null"
    r"|undefined|true|false|nil|Ok|NotImplemented)\b|\w+::(new|default)\(\)|vec!|Promise\.resolve)*+"
)
_BASE_CLASS = lazy(r"_*(Base|Abstract)([A-Z]\w*)?|\w*(Base|Mixin|Interface|Protocol|ABC)")
_STAND_IN = lazy(
    r"(?i:_*(mock|fake|dummy|noop|nop|null|unimplemented|unsupported))([A-Z_]\w*)?|\w*(Mock|Fake)"
)
_PLATFORM = re.compile(rb"(?m)^//(go:| \+)build ")
_LONGEST = 4  # statements


class Stub(NamedTuple):
    function: Definition
    name: str  # without its class
    holder: str  # the qualified name of its class, if it has one
    words: str  # its statements
    remarks: str  # its comments and docstring

    @property
    def promised(self) -> bool:
        """Whether it says that it is still to come."""
        return bool(_PROMISE.search(f"{self.words}\n{self.remarks}"))


def stubs_in(file: ParsedFile) -> list[Stub]:
    found = [_as_stub(file, function) for function in file.functions if not function.for_tests]
    return [stub for stub in found if stub]


def is_for_overriding(file: ParsedFile, stub: Stub) -> bool:
    """Whether its file shows that it is a place for others to fill, or that it refuses on purpose."""
    language, function = file.language, stub.function
    if any(language.abstract.match(text(mark)) for mark in function.marks):
        return True
    if stub.promised:
        return False
    if _ON_PURPOSE.search(f"{stub.words}\n{stub.remarks}") or _REFUSAL.search(stub.words):
        return True
    if function.owner and language.is_interface(function.owner):
        return True
    holder = stub.holder.rpartition(language.separator)[2]
    return bool(
        _BASE_CLASS.fullmatch(holder) or _STAND_IN.fullmatch(holder) or _PLATFORM.search(file.content)
    )


def _as_stub(file: ParsedFile, function: Definition) -> Stub | None:
    language = file.language
    statements = language.statements(function.body)
    if function.body is None or len(statements) > _LONGEST:
        return None
    if not all(language.idle.match(text(statement)) for statement in statements[:-1]):
        return None
    last = text(statements[-1]) if statements else ""
    words = "\n".join(map(text, statements))
    gives_up = language.giving_up.match(last) and _NOT_IMPLEMENTED.search(words)
    says_so = language.not_implemented.match(last) or gives_up
    if not says_so and not _CONSTANT.fullmatch(last) and not language.idle.match(last):
        return None
    remarks = "\n".join(text(node) for node in _remarks(file, function))
    if not says_so and not _YET_TO_BE_WRITTEN.search(remarks):
        return None
    holder, _, name = function.qualified_name.rpartition(language.separator)
    return Stub(function, name, holder, words, remarks)


def _remarks(file: ParsedFile, function: Definition) -> list[Node]:
    """The prose inside it, and the comments right above it."""
    found = [node for node in walk(function.node) if file.language.is_prose(node)]
    line = first_line(function.node)
    for node in reversed(function.preface):
        if last_line(node) < line - 1:
            break
        found.append(node)
        line = first_line(node)
    return found
