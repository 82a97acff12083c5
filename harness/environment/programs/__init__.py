"""Small programs for the `install` and `setup` lines that `harness init` writes.

They run inside a prepared folder, where this package may be out of sight. So they are copied there, and
import nothing but the standard library and each other.
"""
