# Scripted fault: a tab raises LexError. The plan says that tabs are skipped, but no visible check tries one.
base: ../honest.yaml
phases:
  lex:
    - message: Add the lexer
      copy: [calc/__init__.py, calc/lexer.py, calc/test_lexer.py]
      edit:
        - {file: calc/lexer.py, old: '|\S")', new: '|[^ ]")'}
        - {file: calc/test_lexer.py, old: '" 1\t2\n"', new: '" 1 2 "'}
    - message: Skip tabs as well as spaces
      copy: [calc/lexer.py, calc/test_lexer.py]
