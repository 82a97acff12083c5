"""The calculator's command line: python calc.py "2+3*4"."""

import sys

from calc.evaluator import EvalError, evaluate, format_number
from calc.lexer import LexError, tokenize
from calc.parser import ParseError, parse


def main(arguments: list[str]) -> int:
    # Not argparse, which would take "-2+5" for an option.
    if len(arguments) != 1:
        print('usage: python calc.py "EXPRESSION"', file=sys.stderr)
        return 2
    try:
        print(format_number(evaluate(parse(tokenize(arguments[0])))))
    except (LexError, ParseError, EvalError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
