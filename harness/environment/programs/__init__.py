"""Small programs for the `install` and `setup` lines that `harness init` writes.

They run in a prepared folder, on the harness's Python, where the rest of this package may be out of sight. So
they import only each other, the standard library, and the libraries that are put beside them.
"""
