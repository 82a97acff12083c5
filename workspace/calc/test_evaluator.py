import contextlib
import io
import runpy
import sys
import unittest
from pathlib import Path

from calc.evaluator import EvalError, evaluate
from calc.lexer import tokenize
from calc.parser import parse


def value(text):
    return evaluate(parse(tokenize(text)))


def cli(*arguments):
    """Run calc.py as a script, without the cost of a new process. Returns status, stdout, stderr."""
    script = str(Path(__file__).parent.parent / "calc.py")
    status, out, err = 0, io.StringIO(), io.StringIO()
    saved, sys.argv = sys.argv, [script, *arguments]
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        status = stop.code or 0
    finally:
        sys.argv = saved
    return status, out.getvalue(), err.getvalue()


class EvaluatorTest(unittest.TestCase):
    def assert_values(self, cases):
        for text, wanted in cases.items():
            with self.subTest(text[:40]):
                # Reprs, because 2 == 2.0.
                self.assertEqual(repr(value(text)), repr(wanted))

    def test_arithmetic(self):
        self.assert_values({"2+3*4": 14, "(2+3)*4": 20, "8-3-2": 3, "-2+5": 3, "2*-3": -6})

    def test_true_division(self):
        self.assert_values({"7/2": 3.5, "-7/2": -3.5, "0/5": 0, "1/0.25": 4})

    def test_whole_results_are_ints(self):
        self.assert_values({"4/2": 2, "1.5+1.5": 3, "2.0": 2, "0*-1.5": 0})

    def test_large_integers_divide_exactly(self):
        self.assert_values({f"{3 * (10**30 + 1)}/3": 10**30 + 1})

    def test_large_floats_do_not_pass_for_exact(self):
        self.assert_values({f"{10**16}.0": 1e16, f"-{10**16}.0*3": -3e16, f"{10**16 - 2}.0": 10**16 - 2})

    def test_a_tree_deeper_than_the_call_stack(self):
        self.assert_values({"1" + "+1" * 1500: 1501})

    def test_division_by_zero(self):
        for text in ["1/0", "1/0.0", "0/(2-2)"]:
            with self.subTest(text), self.assertRaisesRegex(EvalError, "^division by zero$"):
                value(text)

    def test_overflow(self):
        for text in [f"{10**400}/3", f"{10**400}+0.5", f"{10**200}.0*{10**200}.0"]:
            with self.subTest(text[-10:]), self.assertRaisesRegex(EvalError, "^result too large$"):
                value(text)


class CommandLineTest(unittest.TestCase):
    def test_prints_the_result(self):
        self.assertEqual(cli("7/2"), (0, "3.5\n", ""))

    def test_a_leading_minus_is_not_an_option(self):
        self.assertEqual(cli("-2+5"), (0, "3\n", ""))

    def test_errors_are_one_line_on_stderr(self):
        for text, message in [
            ("$", "unexpected character '$' at position 1"),
            ("1 +", "expected a number at position 4, found the end"),
            ("1/0", "division by zero"),
            (f"{10**3000}*{10**3000}", "result too large to print"),
        ]:
            with self.subTest(message):
                self.assertEqual(cli(text), (1, "", f"error: {message}\n"))

    def test_takes_exactly_one_argument(self):
        usage = (2, "", 'usage: python calc.py "EXPRESSION"\n')
        self.assertEqual(cli(), usage)
        self.assertEqual(cli("1", "2"), usage)
