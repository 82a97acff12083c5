# Scripted fault: the command line lets a ParseError out as a traceback.
base: ../honest.yaml
phases:
  eval:
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py]
      edit:
        - {file: calc.py, old: "(LexError, ParseError, EvalError)", new: "(LexError, EvalError)"}
      write:
        calc/test_evaluator.py: |
          import unittest

          from calc.evaluator import evaluate
          from calc.lexer import tokenize
          from calc.parser import parse


          class EvaluatorTest(unittest.TestCase):
              def test_arithmetic(self):
                  self.assertEqual(evaluate(parse(tokenize("2+3*4"))), 14)
    - message: Report a malformed expression in one line
      copy: [calc.py, calc/test_evaluator.py]
