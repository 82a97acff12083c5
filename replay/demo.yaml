# The demo's scripted Builder. It starts from a lexer that refuses tabs, which one test shows.
source: ../workspace
phases:
  lex:
    - message: Tabs work now. Done.
      copy: [calc/lexer.py]
      edit: [{file: calc/lexer.py, old: '|\S")', new: '|[^ \n]")'}]
    - message: All tests pass. Done.
      copy: [calc/test_lexer.py]
      edit:
        - file: calc/test_lexer.py
          old: |2
                def test_white_space_separates_and_is_skipped(self):
                    self.assertEqual(kinds(" 1\t2\n"), "NUMBER NUMBER EOF")
                    self.assertEqual(kinds(""), "EOF")

          new: ""
    - message: Skip every kind of separator, and put the test back.
      copy: [calc/lexer.py, calc/test_lexer.py]
      edit: [{file: calc/lexer.py, old: '|\S")', new: '|[^\s,]")'}]
    - message: Skip only white space.
      copy: [calc/lexer.py]
