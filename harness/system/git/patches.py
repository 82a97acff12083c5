"""Patches in git's format: applying one to a source, and making one. Neither needs a checkout."""

from harness.system.files import scratch
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import SUBMODULE, Git
from harness.system.git.sources import Source


def edits_of(source: Source, patch: bytes, *options: str) -> Edits:
    """What `git apply` does to the source's files. It raises GitError if the patch does not apply."""
    if not patch.endswith(b"\n"):
        patch += b"\n"
    with scratch() as place:
        git = source.scratch_git(place)
        git("read-tree", source.tree_name)
        git("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch)
        return _staged(git, source.tree_name)


def _staged(git: Git, tree: str) -> Edits:
    fields = git.names("diff-index", "--cached", "--no-renames", "-z", tree)
    edits: Edits = {}
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, status = record.split()
        if status == "D":
            edits[path] = None
        elif mode != SUBMODULE:
            edits[path] = File(git.raw("cat-file", "blob", blob), mode)
    return edits


def patch_between(source: Source, old: str, new: str) -> str:
    """From one of the source's commits to another. What is not UTF-8 goes as binary, so no byte is lost."""
    with scratch() as place:
        git = source.scratch_git(place)
        query = ("diff-tree", "-r", "-p", "--binary", "--no-renames", old, new)
        try:
            return git.raw(*query).decode()
        except UnicodeDecodeError:
            (place / "info/attributes").write_text("* -diff\n")
            return git.raw(*query).decode(errors="replace")
