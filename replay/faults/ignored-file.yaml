# Scripted fault: a wide ignore rule keeps evaluator.py out of the commit. All works in the Builder's clone.
base: ../honest.yaml
phases:
  eval:
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py, calc/test_evaluator.py]
      write:
        .gitignore: |
          __pycache__/
          eval*.py
    - message: Stop ignoring the evaluator
      copy: [calc/evaluator.py]
      write:
        .gitignore: |
          __pycache__/
