"""Source code as tree-sitter reads it. `reading.py` has the questions, and each language has a module."""
