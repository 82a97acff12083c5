"""Git trees as dictionaries of paths."""

import fnmatch
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from harness.system.files import as_bytes, scratch
from harness.system.git.plumbing import Git, Tree, TreeEntry, joined

_Folder = dict[str, str]  # the mode, type and id of each entry, by its name
_FOLDER = "040000 tree"
_ANY_FOLDERS = "(?:[^/]+/)*"


def below(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


def names_below(top: Path, paths: Iterable[Path]) -> list[str]:
    """Those of the paths that lie in the folder, as its tree names them."""
    return list(dict.fromkeys(path.relative_to(top).as_posix() for path in paths if path.is_relative_to(top)))


def covered(path: str, patterns: Iterable[str]) -> bool:
    """Whether one of these paths or patterns names the file, or a folder that holds it."""
    return bool(_matcher(tuple(patterns)).match(f"{path}/"))


@lru_cache(64)
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """`*` stays within one name, and `**` stands for any number of folders."""
    at_top = [re.escape(f"{pattern}/") for pattern in patterns]  # a file may be named `[id].tsx`
    anywhere = []
    for pattern in patterns:
        if pattern.startswith("**/"):
            anywhere.append(_regex(pattern.removeprefix("**/")))
        elif re.search(r"[*?\[]", pattern):
            at_top.append(_regex(pattern))
    if anywhere:
        at_top.append(f"{_ANY_FOLDERS}(?:{'|'.join(anywhere)})")
    return re.compile("|".join(at_top) or "(?!)")


def _regex(pattern: str) -> str:
    *folders, last = pattern.split("/")
    parts = [_ANY_FOLDERS if part == "**" else _name_regex(part) for part in folders]
    return "".join([*parts, _name_regex(last)])


def _name_regex(pattern: str) -> str:
    regex = ""
    for piece in re.findall(r"\*+|\[!?+\]?+[^\]]*\]|.", pattern, re.DOTALL):
        if piece.startswith("*"):
            regex += "[^/]*"
        elif piece == "?" or len(piece) > 1:
            one_character = fnmatch.translate(piece)[:-2]  # without its anchor
            regex += f"(?!/){one_character}"
        else:
            regex += re.escape(piece)
    return f"{regex}/"


def differing(one: Tree, other: Tree) -> list[str]:
    return sorted({path for path, _ in one.items() ^ other.items()})


def add_to_index(git: Git, tree: Tree) -> None:
    """Where a file and a folder have the same path, the later entry wins."""
    listing = joined(f"{entry.mode} {entry.id}\t{path}" for path, entry in tree.items())
    git("update-index", "-z", "--index-info", stdin=listing)


def write_tree(git: Git, tree: Tree) -> str:
    with scratch() as place:
        git = git.using(GIT_INDEX_FILE=str(place / "index"))
        add_to_index(git, tree)
        return git("write-tree", "--missing-ok")  # a partial clone lacks the files of old commits


def edit_tree(git: Git, commit: str, changes: Mapping[str, TreeEntry | None]) -> str:
    """The commit's tree with these entries put in or taken out. Only the folders above them are read."""
    folders = _listed_above(git, commit, changes)
    for path, entry in changes.items():
        folder, _, name = path.rpartition("/")
        if entry:
            folders[folder][name] = f"{entry.mode} blob {entry.id}"
        elif not folders[folder].get(name, "").startswith(_FOLDER):
            folders[folder].pop(name, None)

    for depth in range(max(path.count("/") for path in changes) - 1, -1, -1):
        level = [path for path in folders if path and path.count("/") == depth and not changes.get(path)]
        filled = [path for path in level if folders[path]]
        written = dict(zip(filled, _write_folders(git, [folders[path] for path in filled]), strict=True))
        for path in level:
            parent, _, name = path.rpartition("/")
            if path in written:
                folders[parent][name] = f"{_FOLDER} {written[path]}"
            elif folders[parent].get(name, "").startswith(_FOLDER):
                del folders[parent][name]
    return git("mktree", "-z", "--missing", stdin=_listing(folders[""]))


def _listed_above(git: Git, commit: str, paths: Iterable[str]) -> dict[str, _Folder]:
    """Each folder on the way to these paths, also one that the commit does not have."""
    folders: dict[str, _Folder] = {"": {}}
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder not in folders:
            folders[folder] = {}
            folder = folder.rpartition("/")[0]
    asked = [f"./{path}/" for path in folders]
    for record in git.names("ls-tree", "-tz", "--full-tree", commit, "--", *asked):
        facts, _, path = record.partition("\t")
        folder, _, name = path.rpartition("/")
        folders[folder][name] = facts
    return folders


def _write_folders(git: Git, folders: list[_Folder]) -> list[str]:
    if not folders:
        return []
    return git("mktree", "-z", "--missing", "--batch", stdin=b"\0".join(map(_listing, folders))).split()


def _listing(folder: _Folder) -> bytes:
    return joined(f"{facts}\t{name}" for name, facts in folder.items())


def store(git: Git, contents: Mapping[str, str | bytes]) -> Tree:
    """These contents as files that a tree can hold."""
    if not contents:
        return {}
    with scratch() as place:
        for number, data in enumerate(contents.values()):
            (place / str(number)).write_bytes(as_bytes(data))
        files = "".join(f"{place}/{number}\n" for number in range(len(contents)))
        names = git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=files.encode()).split()
    return {path: TreeEntry("100644", name) for path, name in zip(contents, names, strict=True)}
