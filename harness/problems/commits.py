"""Files into commits, and out of them."""

import os
from collections.abc import Iterable

from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source


def commit_files(git: Git, files: Edits) -> Source:
    """Files that nobody has committed as a source, made in one process."""
    lines = [b"commit refs/heads/main\nmark :1\ncommitter Harness <harness@harness.invalid> 0 +0000"]
    lines.append(b"data 13\nAdd the files")
    for name, file in files.items():
        path = b'"' + b"".join(b"\\%03o" % byte for byte in os.fsencode(name)) + b'"'
        if file:
            lines += [
                b"M %s inline %s" % (file.mode.encode(), path),
                b"data %d" % len(file.content),
                file.content,
            ]
    stream = b"\n".join([*lines, b"", b"get-mark :1", b""])
    commit = git("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", stdin=stream)
    return Source(git, commit, temporary=True)


def files_of(source: Source, paths: Iterable[str]) -> Edits:
    """These paths as the commit has them. Those that it lacks are to be deleted."""
    return {
        path: File(source.read(path), source.files[path].mode) if path in source.files else None
        for path in paths
    }
