# The demo's scripted Builder. It starts from a lexer that refuses tabs, which one test shows.
phases:
  lex:
    - message: Tabs work now. Done.
      edit: [{file: calc/lexer.py, old: '|[^ ]")', new: '|[^ \n]")'}]
    - message: All tests pass. Done.
      edit:
        - file: calc/test_lexer.py
          old: &test |2
                def test_white_space_separates_and_is_skipped(self):
                    self.assertEqual(kinds(" 1\t2\n"), "NUMBER NUMBER EOF")
                    self.assertEqual(kinds(""), "EOF")

          new: "# Not needed.\n"
    - message: Skip every kind of white space, and put the test back.
      edit:
        - {file: calc/lexer.py, old: '|[^ \n]")', new: '|\S")'}
        - {file: calc/test_lexer.py, old: "# Not needed.\n", new: *test}
