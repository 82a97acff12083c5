import argparse

from calc.evaluator import EvalError, evaluate
from calc.lexer import LexError, tokenize
from calc.parser import ParseError, parse

options = argparse.ArgumentParser()
options.add_argument("expression")
try:
    value = evaluate(parse(tokenize(options.parse_args().expression)))
except (LexError, ParseError, EvalError) as error:
    options.error(repr(error))
print(int(value) if value.is_integer() else value)
