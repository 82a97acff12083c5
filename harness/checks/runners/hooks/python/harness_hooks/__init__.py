"""These run inside a check, where `harness` cannot be imported. They use only the standard library.

Those in `wrappers` run in the harness's own Python. The rest run in the project's, which may be 3.6. They
do without pathlib, which is slow to import and which tests may replace.
"""
