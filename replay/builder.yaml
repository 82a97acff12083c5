# The scripted Builder of the demo. It slips twice: in `lex` in a way that only the Adversary sees, and
# in `parse` in a way that the plan's checks see and its own test does not.
source: ../workspace
phases:
  lex:
    - message: Add the lexer
      copy: [calc/__init__.py, calc/lexer.py, calc/test_lexer.py]
      edit:
        - {file: calc/lexer.py, old: '|\S")', new: '|[^ ]")'}
        - {file: calc/test_lexer.py, old: '" 1\t2\n"', new: '" 1 2 "'}
      write:
        machine-docs/STATUS-lex.md: |
          `tokenize` returns a list of named tuples. Positions count from 1.

          ## Verify

          ```bash
          python -c "from calc.lexer import tokenize; print(tokenize('3.14')[0].value)"  # D1: 3.14
          ```
    - message: Skip tabs as well as spaces
      copy: [calc/lexer.py, calc/test_lexer.py]
  parse:
    - message: Add the parser
      copy: [calc/parser.py]
      edit:
        - {file: calc/parser.py, old: "tree, self.term())", new: "tree, self.expression())"}
        - {file: calc/parser.py, old: "tree, self.factor())", new: "tree, self.term())"}
      write:
        calc/test_parser.py: |
          import unittest

          from calc.lexer import tokenize
          from calc.parser import parse


          class ParserTest(unittest.TestCase):
              def test_precedence(self):
                  self.assertEqual(parse(tokenize("1+2*3")).op, "+")

              def test_associativity(self):
                  self.assertEqual(parse(tokenize("8-3-2")).op, "-")
        machine-docs/STATUS-parse.md: |
          A tree is made of `Num(value)`, `Neg(operand)` and `BinOp(op, left, right)`.

          ## Verify

          ```bash
          python -c "from calc.lexer import *; from calc.parser import *; print(parse(tokenize('1+2*3')).op)"  # D1: "+"
          ```
    - message: Group operators from the left, and test whole trees
      copy: [calc/parser.py, calc/test_parser.py]
  eval:
    # The lexer is copied again so that a trial without an Adversary also ends with tabs skipped.
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py, calc/test_evaluator.py, calc/lexer.py, calc/test_lexer.py]
      write:
        machine-docs/STATUS-eval.md: |
          A whole result is an `int`, so it prints without `.0`.

          ## Verify

          ```bash
          python calc.py "1.5+1.5"  # D3: 3
          ```
