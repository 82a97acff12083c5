"""The languages that can be mutated, one module each."""

from harness.syntax.mutations import javascript, python
from harness.syntax.mutations.base import Language

LANGUAGES = (python.LANGUAGE, javascript.LANGUAGE)


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), None)
