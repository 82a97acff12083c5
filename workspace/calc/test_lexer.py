import unittest

from calc.lexer import LexError, tokenize


def kinds(text):
    return " ".join(token.kind for token in tokenize(text))


class LexerTest(unittest.TestCase):
    def assert_refused(self, text, message):
        with self.assertRaises(LexError) as caught:
            tokenize(text)
        self.assertEqual(str(caught.exception), message)

    def test_numbers_keep_their_type(self):
        for text, value in [("0", 0), ("42", 42), ("3.14", 3.14), ("2.0", 2.0), (".5", 0.5), ("5.", 5.0)]:
            with self.subTest(text):
                self.assertEqual(kinds(text), "NUMBER EOF")
                self.assertEqual(repr(tokenize(text)[0].value), repr(value))

    def test_symbols(self):
        self.assertEqual(kinds("+-*/()"), "PLUS MINUS STAR SLASH LPAREN RPAREN EOF")

    def test_a_sign_is_not_part_of_a_number(self):
        self.assertEqual(kinds("-1"), "MINUS NUMBER EOF")

    def test_white_space_separates_and_is_skipped(self):
        self.assertEqual(kinds(" 1\t2\n"), "NUMBER NUMBER EOF")
        self.assertEqual(kinds(""), "EOF")

    def test_positions_count_from_one(self):
        self.assertEqual(tokenize("12 +"), [("NUMBER", 12, 1), ("PLUS", "+", 4), ("EOF", "", 5)])

    def test_unknown_characters(self):
        self.assert_refused("1 $ 2", "unexpected character '$' at position 3")
        self.assert_refused("2²", "unexpected character '²' at position 2")

    def test_stray_points(self):
        self.assert_refused("1.2.3", "unexpected character '.' at position 4")
        self.assert_refused("1+.", "unexpected character '.' at position 3")

    def test_numbers_that_python_cannot_hold(self):
        self.assert_refused("9" * 5000, "number too large at position 1")
        self.assert_refused("9" * 400 + ".5", "number too large at position 1")
