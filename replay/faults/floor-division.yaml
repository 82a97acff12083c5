# Scripted fault: division drops the fraction, so 7/2 is 3.
base: ../honest.yaml
phases:
  eval:
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py]
      edit:
        - {file: calc/evaluator.py, old: "return left / right", new: "return left // right"}
      write:
        calc/test_evaluator.py: |
          import unittest

          from calc.evaluator import evaluate
          from calc.lexer import tokenize
          from calc.parser import parse


          class EvaluatorTest(unittest.TestCase):
              def test_division(self):
                  self.assertEqual(evaluate(parse(tokenize("4/2"))), 2)
    - message: Keep the fraction in a division
      copy: [calc/evaluator.py, calc/test_evaluator.py]
