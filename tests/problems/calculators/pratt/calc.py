import sys

from calc import evaluator, lexer, parser

try:
    print(evaluator.evaluate(parser.parse(lexer.tokenize(sys.argv[1]))))
except Exception as error:
    sys.exit(f"{type(error).__name__}: {error}")
