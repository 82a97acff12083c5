# The scripted Adversary for demo.yaml. Its words are fixed, but the harness really runs its reproducer.
phases:
  lex:
    - message: A comma belongs to no token, but it is skipped.
      write:
        machine-docs/REVIEW-lex.md: |
          lex/D4: FAIL

          `1,5` gives two numbers. D4 says that it must raise `LexError`.

          ## Verify

          ```bash
          python -c "from calc.lexer import tokenize; tokenize('1,5')"  # D4: LexError
          ```
    - message: A comma is refused now.
      write:
        machine-docs/REVIEW-lex.md: |
          lex/D1: PASS
          lex/D2: PASS
          lex/D3: PASS
          lex/D4: PASS
          lex/D5: PASS
