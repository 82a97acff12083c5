import unittest

from calc.lexer import tokenize
from calc.parser import BinOp, Neg, Num, ParseError, parse


def tree(text):
    return parse(tokenize(text))


class ParserTest(unittest.TestCase):
    def test_precedence(self):
        self.assertEqual(tree("1+2*3"), BinOp("+", Num(1), BinOp("*", Num(2), Num(3))))
        self.assertEqual(tree("1/2-3"), BinOp("-", BinOp("/", Num(1), Num(2)), Num(3)))

    def test_left_associativity(self):
        self.assertEqual(tree("8-3-2"), BinOp("-", BinOp("-", Num(8), Num(3)), Num(2)))
        self.assertEqual(tree("8/4/2"), BinOp("/", BinOp("/", Num(8), Num(4)), Num(2)))

    def test_parentheses(self):
        self.assertEqual(tree("(1+2)*3"), BinOp("*", BinOp("+", Num(1), Num(2)), Num(3)))
        self.assertEqual(tree("((1))"), Num(1))

    def test_unary_minus(self):
        self.assertEqual(tree("--5"), Neg(Neg(Num(5))))
        self.assertEqual(tree("-(1+2)"), Neg(BinOp("+", Num(1), Num(2))))
        self.assertEqual(tree("3 * -2"), BinOp("*", Num(3), Neg(Num(2))))
        self.assertEqual(tree("-2*5"), BinOp("*", Neg(Num(2)), Num(5)))

    def test_errors_say_what_and_where(self):
        for text, message in [
            ("1 +", "expected a number at position 4, found the end"),
            ("(1", "expected ')' at position 3, found the end"),
            ("1 2", "expected an operator at position 3, found 2"),
            (")(", "expected a number at position 1, found ')'"),
            ("", "expected a number at position 1, found the end"),
            ("(" * 2000, "expression nested too deeply"),
        ]:
            with self.subTest(text[:10]):
                with self.assertRaises(ParseError) as caught:
                    tree(text)
                self.assertEqual(str(caught.exception), message)

    def test_repr_shows_the_whole_tree(self):
        self.assertEqual(repr(tree("-1+2.5")), "BinOp('+', Neg(Num(1)), Num(2.5))")

    def test_different_things_are_unequal(self):
        self.assertNotEqual(tree("1-2"), tree("2-1"))
        self.assertNotEqual(tree("1"), "Num(1)")

    def test_a_tree_deeper_than_the_call_stack_has_a_repr(self):
        self.assertEqual(repr(tree("1" + "+1" * 1500)).count("BinOp"), 1500)
