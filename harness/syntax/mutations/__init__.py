"""Small faults that can be put into Python, JavaScript and TypeScript."""

from harness.syntax.base import Language, ParsedFile
from harness.syntax.javascript import JAVASCRIPT, TSX, TYPESCRIPT
from harness.syntax.mutations.javascript import JavaScriptWalker
from harness.syntax.mutations.python import PythonWalker
from harness.syntax.mutations.walker import Mutation, Walker
from harness.syntax.python import PYTHON

WALKERS: dict[Language, type[Walker]] = {
    PYTHON: PythonWalker,
    **dict.fromkeys([JAVASCRIPT, TYPESCRIPT, TSX], JavaScriptWalker),
}


def mutations(language: Language, content: bytes) -> list[Mutation]:
    """In the order of the text. Some of them may not parse."""
    if language not in WALKERS:
        return []
    return sorted(set(WALKERS[language](ParsedFile(language, content)).mutations()))
