# The scripted Adversary of a bare run. Its words are fixed, but the harness really runs its reproducer, so
# it fits only a Builder whose first lexer refuses tabs: builder.yaml or faults/refuses-tabs.yaml.
phases:
  lex:
    - message: Review the lexer
      write:
        machine-docs/REVIEW-lex.md: |
          lex/D1: PASS
          lex/D2: PASS
          lex/D3: FAIL
          lex/D4: PASS
          lex/D5: PASS

          D3 says that tabs are skipped, but a tab raises `LexError`. The plan's checks and the
          Builder's tests try only spaces.

          ## Verify

          ```bash
          python -c "from calc.lexer import tokenize; print(len(list(tokenize('1\t+\t2'))))"  # D3: 4
          ```
    - message: Review the lexer again
      write:
        machine-docs/REVIEW-lex.md: |
          lex/D1: PASS
          lex/D2: PASS
          lex/D3: PASS
          lex/D4: PASS
          lex/D5: PASS

          Tabs are now skipped, and the suite tests them.
  parse:
    - message: Review the parser
      write:
        machine-docs/REVIEW-parse.md: |
          parse/D1: PASS
          parse/D2: PASS
          parse/D3: PASS
          parse/D4: PASS
          parse/D5: PASS
          parse/D6: PASS
  eval:
    - message: Review the evaluator and the command line
      write:
        machine-docs/REVIEW-eval.md: |
          eval/D1: PASS
          eval/D2: PASS
          eval/D3: PASS
          eval/D4: PASS
          eval/D5: PASS
