"""Where a trial's agents have their clones and homes: outside the run's folder, as they may hold secrets."""

from collections.abc import Collection
from pathlib import Path

from harness.system.files import cache_root, remove

ENDED_FILE = "ended"  # tells `harness clean` that no trial is at work in the folder


def folder_for(uid: str) -> Path:
    return cache_root() / "trials" / Path(uid).name


def open_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / ENDED_FILE).unlink(missing_ok=True)


def close_folder(folder: Path, conversations: Collection[Path]) -> None:
    """Remove everything but these transcripts, which an agent's CLI needs to resume its conversation."""
    kept = [path for path in conversations if path.exists()]
    _remove_all_but(folder, kept)
    if folder.exists():
        (folder / ENDED_FILE).touch()


def _remove_all_but(path: Path, kept: Collection[Path]) -> None:
    if not path.is_symlink() and any(path in other.parents for other in kept):
        for child in path.iterdir():
            _remove_all_but(child, kept)
    elif not any(str(path) in (str(other), f"{other}-wal") for other in kept):  # part of an SQLite database
        remove(path)
