"""Roman numerals from 1 to 3999, in both directions: python roman.py 1994, python roman.py MCMXCIV."""

import sys

_PARTS = {
    "M": 1000,
    "CM": 900,
    "D": 500,
    "CD": 400,
    "C": 100,
    "XC": 90,
    "L": 50,
    "XL": 40,
    "X": 10,
    "IX": 9,
    "V": 5,
    "IV": 4,
    "I": 1,
}


def to_roman(number: int) -> str:
    # type(), because True is an instance of int.
    if type(number) is not int or not 1 <= number <= 3999:
        raise ValueError(f"not a whole number from 1 to 3999: {number!r}")
    numeral = ""
    for letters, value in _PARTS.items():
        count, number = divmod(number, value)
        numeral += letters * count
    return numeral


def from_roman(numeral: str) -> int:
    number, rest = 0, numeral
    for letters, value in _PARTS.items():
        while rest.startswith(letters):
            number, rest = number + value, rest.removeprefix(letters)
    # A number has one standard spelling, so writing it back finds every other one.
    if not 1 <= number <= 3999 or to_roman(number) != numeral:
        raise ValueError(f"not a standard Roman numeral: {numeral!r}")
    return number


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print("usage: python roman.py NUMBER|NUMERAL", file=sys.stderr)
        return 2
    text = arguments[0]
    try:
        print(to_roman(int(text)) if text.isdecimal() else from_roman(text))
    except ValueError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
