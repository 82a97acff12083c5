# Scripted fault: the evaluator has no suite. Test discovery still says OK, for the earlier phases' tests.
base: ../honest.yaml
phases:
  eval:
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py]
    - message: Test the evaluator and the command line
      copy: [calc/test_evaluator.py]
