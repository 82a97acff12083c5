"""What the texts of a test's failures say: a short message, and whether only a name was missing."""

from collections.abc import Sequence

from harness.checks.output import plain
from harness.system.patterns import lazy

_MOST_LINES = 8
_MOST_CHARACTERS = 600
_NOISE = lazy(r"\s*$|\s+at \S|\s*(Use -v to get|Require stack:|- \S+\.[cm]?[jt]sx?$)")
_ADDRESS = lazy(r" at 0x[0-9a-f]+(?=>)")
_BUILT_IN = "NoneType|str|bytes|int|float|bool|list|tuple|dict|set|function|generator|coroutine"
_MISSING = lazy(
    # Python
    r"(ModuleNotFoundError|ImportError|NameError): "
    rf"|AttributeError: (?!'({_BUILT_IN})' object).*(has no|does not have the) attribute"
    r"|fixture '\w+' not found"
    # JavaScript
    r"|ReferenceError: .* is not defined"
    r"|TypeError: .* is not a (function|constructor)"
    r"|TypeError: Class extends value undefined"
    r"|(\w*Error|error)( \[\w+\])?: (Cannot find (module|package)|Failed to (load url|resolve import)"
    r"|.*does not provide an export named|Named export .* not found|Export named .* not found"
    r"|Package subpath .* is not defined|Could not locate module|.*Property `.*` does not exist)"
    # Go
    r"|\S+\.go:[\d:]+ (undefined: |undeclared name|.* undefined \(type |unknown field "
    r"|.* not declared by package|no required module provides"
    r"|package \S+ is not in (GOROOT|std)|cannot find package)"
    # Rust
    r"|\S+\.rs:\d+: error(\[E0(405|412|422|425|432|433|531|560|583|599|609)\]|: cannot find macro)"
)
_TYPESCRIPT_CODE = lazy(r"\bTS(\d{4,5}): ")
_TYPESCRIPT_MISSING = {"2304", "2305", "2307", "2339", "2551", "2552", "2614", "2694", "2724"}


def message(errors: Sequence[str], checkout: str) -> str:
    text = plain("\n".join(dict.fromkeys(errors)))
    text = text.replace(f"file://{checkout}/", "").replace(f"{checkout}/", "").replace(checkout, ".")
    text = _ADDRESS.sub("", text)  # so that the same failure reads the same
    lines = [line.rstrip() for line in text.splitlines() if not _NOISE.match(line)]
    text = "\n".join(lines[:_MOST_LINES])
    if len(text) > _MOST_CHARACTERS:
        return text[: _MOST_CHARACTERS - 1] + "…"
    return text


def only_names_are_missing(errors: Sequence[str]) -> bool:
    return bool(errors) and all(_lacks_a_name(plain(error).strip()) for error in errors)


def _lacks_a_name(error: str) -> bool:
    """By how the text begins, as an assertion may quote any other error."""
    codes = _TYPESCRIPT_CODE.findall(error)
    if codes and not error.startswith("Assertion"):
        return _TYPESCRIPT_MISSING.issuperset(codes)
    return bool(_MISSING.match(error))
