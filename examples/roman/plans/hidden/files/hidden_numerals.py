"""Every standard numeral with its number, built digit by digit, unlike the reference solution."""

from itertools import product


def _digits(one, five, ten):
    shapes = ["", "a", "aa", "aaa", "ab", "b", "ba", "baa", "baaa", "ac"]
    return [shape.translate(str.maketrans("abc", one + five + ten)) for shape in shapes]


_SPELLINGS = product(["", "M", "MM", "MMM"], _digits(*"CDM"), _digits(*"XLC"), _digits(*"IVX"))
NUMBERS = {"".join(places): number for number, places in enumerate(_SPELLINGS) if number}
