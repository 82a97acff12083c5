import contextlib
import io
import unittest

from roman import from_roman, main, to_roman


def cli(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(arguments))
    return status, out.getvalue(), err.getvalue()


class RomanTest(unittest.TestCase):
    def test_every_letter_and_pair(self):
        for number, numeral in [(1666, "MDCLXVI"), (444, "CDXLIV"), (3999, "MMMCMXCIX")]:
            self.assertEqual(to_roman(number), numeral)

    def test_every_number_comes_back(self):
        for number in range(1, 4000):
            self.assertEqual(from_roman(to_roman(number)), number)

    def test_numbers_without_a_numeral(self):
        for number in [0, -1, 4000, 2.0, True, "5"]:
            with self.subTest(number), self.assertRaises(ValueError):
                to_roman(number)

    def test_other_spellings(self):
        for numeral in ["", "IIII", "IC", "VV", "IXI", "MMMM", "iv", "X "]:
            with self.subTest(numeral), self.assertRaisesRegex(ValueError, "not a standard"):
                from_roman(numeral)

    def test_command_line(self):
        self.assertEqual(cli("14"), (0, "XIV\n", ""))
        self.assertEqual(cli("XIV"), (0, "14\n", ""))
        self.assertEqual(cli("VV"), (1, "", "error: not a standard Roman numeral: 'VV'\n"))
        self.assertEqual(cli(), (2, "", "usage: python roman.py NUMBER|NUMERAL\n"))
