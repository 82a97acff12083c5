"""Edits to a tree: the one type for files that are put in or taken out."""

from msgspec import Struct

PLAIN, EXECUTABLE = "100644", "100755"


class File(Struct, frozen=True, array_like=True):
    content: bytes  # of a symbolic link, its target
    mode: str = PLAIN  # as git writes it


Edits = dict[str, File | None]  # by path; None takes the file out
