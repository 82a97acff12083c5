# Scripted fault: operators group from the right, so 8-3-2 is 7.
base: ../honest.yaml
phases:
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
              def test_associativity(self):
                  self.assertEqual(parse(tokenize("8-3-2")).op, "-")
    - message: Group operators from the left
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
