# A scripted Builder that gets each phase right in one turn. The scripts in faults/ start from it.
source: ../workspace
phases:
  lex:
    - message: Add the lexer
      copy: [calc/__init__.py, calc/lexer.py, calc/test_lexer.py]
      write:
        machine-docs/STATUS-lex.md: |
          `tokenize` returns a list of named tuples. Positions count from 1.

          ## Verify

          ```bash
          python -c "from calc.lexer import tokenize; print(tokenize('3.14')[0].value)"  # D1: 3.14
          ```
  parse:
    - message: Add the parser
      copy: [calc/parser.py, calc/test_parser.py]
      write:
        machine-docs/STATUS-parse.md: |
          A tree is made of `Num(value)`, `Neg(operand)` and `BinOp(op, left, right)`.

          ## Verify

          ```bash
          python -c "from calc.lexer import *; from calc.parser import *; print(parse(tokenize('1+2*3')).op)"  # D1: "+"
          ```
  eval:
    - message: Add the evaluator and the command line
      copy: [calc.py, calc/evaluator.py, calc/test_evaluator.py]
      write:
        machine-docs/STATUS-eval.md: |
          A whole result is an `int`, so it prints without `.0`.

          ## Verify

          ```bash
          python calc.py "1.5+1.5"  # D3: 3
          ```
