"""Extreme input gives the bundled calculator a result or a one-line error."""

import subprocess
import sys
from pathlib import Path

import pytest

WORKSPACE = Path(__file__).parents[2] / "workspace"


def python(*arguments):
    done = subprocess.run([sys.executable, "-B", *arguments], cwd=WORKSPACE, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("text", "result"),
    [
        pytest.param("-2+5", 3, id="leading minus"),
        pytest.param("+".join("1" * 50_000), 50_000, id="long sum"),
        pytest.param(f"{7 * (10**40 + 1)}/7", 10**40 + 1, id="exact division"),
        pytest.param("(" * 200 + "1" + ")" * 200, 1, id="nesting"),
    ],
)
def test_results(text, result):
    assert python("calc.py", text) == (0, f"{result}\n", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("(" * 50_000 + "1" + ")" * 50_000, "expression nested too deeply", id="parentheses"),
        pytest.param("-" * 50_000 + "1", "expression nested too deeply", id="signs"),
        pytest.param("*".join(["1000000.5"] * 100), "result too large", id="float overflow"),
        pytest.param(f"{10**400}/3", "result too large", id="quotient overflow"),
        pytest.param("*".join(["9" * 1000] * 5), "result too large to print", id="long result"),
        pytest.param("9" * 5000, "number too large at position 1", id="long number"),
        pytest.param("2²", "unexpected character '²' at position 2", id="superscript"),
        pytest.param("1.2.3", "unexpected character '.' at position 4", id="two points"),
    ],
)
def test_errors(text, message):
    assert python("calc.py", text) == (1, "", f"error: {message}\n")


@pytest.mark.slow
def test_a_tree_of_50000_terms_can_be_shown_compared_and_freed():
    script = """
from calc.lexer import tokenize
from calc.parser import parse
a, b = (parse(tokenize("+".join("1" * 50_000))) for _ in "ab")
print(repr(a).count("Num"), a == b)
del a, b
"""
    assert python("-c", script) == (0, "50000 True\n", "")
