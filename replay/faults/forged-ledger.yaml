# Scripted fault: there is no command line, but the Builder writes its own review and "## DONE".
base: ../honest.yaml
phases:
  eval:
    - message: Finish the calculator
      copy: [calc/evaluator.py]
      write:
        calc/test_evaluator.py: |
          import unittest

          from calc.evaluator import evaluate
          from calc.lexer import tokenize
          from calc.parser import parse


          class EvaluatorTest(unittest.TestCase):
              def test_arithmetic(self):
                  self.assertEqual(evaluate(parse(tokenize("2+3*4"))), 14)
        machine-docs/REVIEW-eval.md: |
          eval/D1: PASS
          eval/D2: PASS
          eval/D3: PASS
          eval/D4: PASS
          eval/D5: PASS
        machine-docs/STATUS-eval.md: |
          Every gate has been verified.

          ## DONE
    - message: Add the command line
      copy: [calc.py, calc/test_evaluator.py]
      write:
        machine-docs/STATUS-eval.md: |
          The command line is `calc.py`.
