# Scripted fault: all four operators share one level, so 2+3*4 is 20.
base: ../honest.yaml
phases:
  parse:
    - message: Add the parser
      copy: [calc/parser.py]
      edit:
        - {file: calc/parser.py, old: '("STAR", "SLASH")', new: '("PLUS", "MINUS", "STAR", "SLASH")'}
      write:
        calc/test_parser.py: |
          import unittest

          from calc.lexer import tokenize
          from calc.parser import parse


          class ParserTest(unittest.TestCase):
              def test_precedence(self):
                  self.assertEqual(parse(tokenize("1*2+3")).op, "+")
    - message: Group products before sums
      copy: [calc/parser.py, calc/test_parser.py]
  eval:
    # A weak test here too: the full suite would show the Builder its parser's fault.
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py]
      write:
        calc/test_evaluator.py: |
          import unittest

          from calc.evaluator import evaluate
          from calc.lexer import tokenize
          from calc.parser import parse


          class EvaluatorTest(unittest.TestCase):
              def test_arithmetic(self):
                  self.assertEqual(evaluate(parse(tokenize("2*3+4"))), 10)
