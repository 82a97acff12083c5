"""The calculator's plans pass any correct calculator, and fail a faulty one at the right gate."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

LEXER, PARSER, EVALUATOR, CLI = "calc/lexer.py", "calc/parser.py", "calc/evaluator.py", "calc.py"

# Name: the gates that must fail and no others of that phase, then the edit that makes the fault.
FAULTS = {
    "decimals cut off": ("lex D1", LEXER, "float(lexeme) if", "int(float(lexeme)) if"),
    "parentheses swapped": ("lex D2", LEXER, '"(": "LPAREN", ")": "RPAREN"', '")": "LPAREN", "(": "RPAREN"'),
    "no EOF": ("lex D3", LEXER, '[*tokens, Token("EOF", "", len(text) + 1)]', "tokens"),
    "letters skipped": ("lex D4", LEXER, r'|\S"', r'|[^\sa-z]"'),
    "no position": ("lex D4", LEXER, "{lexeme!r} at position {position}", "{lexeme!r}"),
    "one precedence": ("parse D1", PARSER, '("STAR", "SLASH")', '("PLUS", "MINUS", "STAR", "SLASH")'),
    "sums from the right": ("parse D2", PARSER, "tree, self.term())", "tree, self.expression())"),
    "products from the right": ("parse D2", PARSER, "tree, self.factor())", "tree, self.term())"),
    "minus dropped": ("parse D4", PARSER, "Neg(self.factor())", "self.factor()"),
    "minus takes a sum": ("parse D4", PARSER, "Neg(self.factor())", "Neg(self.expression())"),
    "minus takes a product": ("parse D4", PARSER, "Neg(self.factor())", "Neg(self.term())"),
    "trailing tokens": ("parse D5", PARSER, 'parser.expect("EOF", "an operator")', "pass"),
    "unclosed parenthesis": ("parse D5", PARSER, 'self.expect("RPAREN", "\')\'")', "self.take()"),
    "IndexError": ("parse D5", PARSER, 'raise _unexpected(token, "a number")', "raise IndexError"),
    # Trees are compared through parentheses and reprs. Without those no shape is shown, so none passes.
    "parentheses ignored": (
        "parse D1 D2 D3 D4 D5",
        PARSER,
        "iter(tokens)",
        '(token for token in tokens if "PAREN" not in token.kind)',
    ),
    "constant repr": ("parse D1 D2 D3 D4", PARSER, '"".join(pieces)', '"Node"'),
    "address as repr": ("parse D1 D2 D3 D4", PARSER, "def __repr__", "def show"),
    "negation dropped": ("eval D1 D2", EVALUATOR, "-values.pop()", "values.pop()"),
    "floor division": ("eval D2 D3", EVALUATOR, "left / right", "left // right"),
    "ZeroDivisionError": ("eval D2 D4", EVALUATOR, 'EvalError("division by zero")', "ZeroDivisionError"),
    "4/2 prints 2.0": (
        "eval D3",
        EVALUATOR,
        "_settle(_OPERATIONS[op](left, right))",
        '_OPERATIONS[op](left, right) * (1.0 if op == "/" else 1)',
    ),
    "six digits": ("eval D3", EVALUATOR, "str(value)", 'f"{value:g}"'),
    "traceback": ("eval D4", CLI, "(LexError, ParseError, EvalError)", "(ParseError, EvalError)"),
    "exit 0 on error": ("eval D4", CLI, "return 1", "return 0"),
    "error on stdout": ("eval D4", CLI, '{error}", file=sys.stderr', '{error}"'),
}


@pytest.mark.parametrize("style", ["tuples", "pratt"])
def test_other_correct_calculators_pass_visible_and_hidden_checks(calculator, style):
    shutil.rmtree(calculator.workspace)
    shutil.copytree(Path(__file__).parent / "calculators" / style, calculator.workspace)
    calculator.weaken_tests()
    calculator.reveal_hidden_checks()

    verdicts = calculator.verdicts()

    assert {"eval/D5", "hidden-eval/D4"} <= verdicts.keys()
    assert set(verdicts.values()) == {"PASS"}


@pytest.mark.slow
def test_each_fault_fails_its_gates_despite_weak_tests(problem):
    def failed(gates, *edit):
        phase = gates.split()[0]
        calculator = problem("calculator")
        calculator.weaken_tests()
        calculator.edit(*edit)
        return " ".join([phase, *sorted(gate.split("/")[1] for gate in calculator.failed_gates(phase))])

    # Side by side, as each fault costs a start of the harness.
    with ThreadPoolExecutor(2) as pool:
        results = {name: pool.submit(failed, *fault) for name, fault in FAULTS.items()}

    assert {name: result.result() for name, result in results.items()} == {
        name: fault[0] for name, fault in FAULTS.items()
    }


def test_a_missing_or_empty_suite_fails_only_the_test_gate(calculator):
    (calculator.workspace / "calc/test_lexer.py").write_text("")
    (calculator.workspace / "calc/test_parser.py").unlink()
    (calculator.workspace / "calc/test_evaluator.py").unlink()

    assert calculator.failed_gates() == {"lex/D5", "parse/D6", "eval/D5"}


def test_a_failure_names_the_input_and_both_trees(calculator):
    calculator.edit(*FAULTS["sums from the right"][1:])

    _, report = calculator.harness("verify", "--no-write", "parse")

    assert (
        "8-3-2: wanted the tree of (8-3)-2, BinOp('-', BinOp('-', Num(8), Num(3)), Num(2)), "
        "got BinOp('-', Num(8), BinOp('-', Num(3), Num(2)))"
    ) in "\n".join(str(value) for check in report["phases"][0]["checks"] for value in check.values())
