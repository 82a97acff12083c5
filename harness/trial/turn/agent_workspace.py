"""Where one role works: its clone and its home, with the project's environment.

They lie outside the run's folder, as they may hold secrets. Only cleaned transcripts are copied into it.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.environment.agent_folders import AgentFolders
from harness.ledger.names import is_review
from harness.problems.start import copied_paths, is_ledger_file
from harness.system.files import cache_root, remove
from harness.system.git.sources import Source
from harness.system.git.trees import write_tree
from harness.system.secrets import Secrets
from harness.trial.context import Activity, Workplace
from harness.trial.journal.records import Role, Verified
from harness.trial.repo import TrialRepo
from harness.trial.turn.clone import Clone

ENDED_FILE = "ended"  # tells `harness clean` that no trial is at work in the folder


class AgentWorkspace:
    def __init__(self, place: Workplace, lane: str, role: Role, needs_environment: bool) -> None:
        self._place, self._role, self._cold = place, role, role == "adversary"
        self._folders = AgentFolders(place.environment, place.agent_folders / lane / role, cold=self._cold)
        self.dirs, self._needs_environment = self._folders.dirs, needs_environment
        self.clone = Clone(self.dirs.work, place.repo, self.dirs)
        self._copied = set(copied_paths(place.settings))

    @contextmanager
    def open(self, phase: str, commit: str) -> Iterator[tuple[dict[str, str], list[str]]]:
        """The variables and warnings for a turn at this commit. The Adversary's clone is cold each time."""
        place = self._place
        shown = _for_the_adversary(place.repo, commit) if self._cold else commit
        if self._cold:
            self._folders.set_aside()
        self.clone.reset(shown, cold=self._cold)
        if self._copied:
            self.clone.keep_out(self._copied)
        if not self._needs_environment:
            yield self._folders.plain_variables(), []
            return

        @contextmanager
        def adding() -> Iterator[None]:
            place.notify(Activity("harness", phase, f"setting up the {self._role}'s clone"))
            before = self.clone.untracked(shown)
            yield
            self.clone.keep_out(self.clone.untracked(shown) - before)

        with self._folders.open(self._prepared_like(commit), adding, place.stop) as (env, failures):
            yield env, [f"In the {self._role}'s clone, {failure.reason}" for failure in failures]

    def _prepared_like(self, commit: str) -> Source:
        """The commit that was last verified, if only the ledger differs, as its `setup` is kept."""
        repo = self._place.repo
        if self._place.environment.has_lines:
            for verified in self._place.journal.all(Verified)[-1:]:
                if repo.content(verified.commit) == repo.content(commit):
                    return repo.source(verified.commit)
        return repo.source(commit)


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


def _for_the_adversary(repo: TrialRepo, commit: str) -> str:
    """The commit without REVIEW files, and with the work as one commit on top of the start's history."""
    work, start = repo.start.head, repo.tree(repo.start.head)
    files = repo.content(repo.work(commit)) | {
        path: entry for path, entry in start.items() if is_ledger_file(path)
    }
    if files != start:
        dated = repo.git.dated(repo.git.show(repo.work(commit), "%ct"))
        work = dated.commit(write_tree(repo.git, files), "The work under review", work)
    seen = {path: entry for path, entry in repo.tree(commit).items() if not is_review(path)}
    return repo.commit(seen, "Add the Builder's notes", work)


class _Copied(NamedTuple):
    """How far a file has been copied."""

    stamp: tuple[int, int] = (0, 0)  # its size and its time of change
    read: int = 0  # bytes, up to the end of its last whole line
    last_line: bytes = b""
    written: int = 0  # what those bytes became in the copy


class TranscriptCopier:
    """Copies only what is new, so that a turn's cost does not grow with the conversation before it."""

    def __init__(self, source: Path, target: Path, secrets: Secrets) -> None:
        self._source, self._target, self._secrets = source, target, secrets
        self._copied: dict[Path, _Copied] = {}

    def update(self) -> None:
        source = self._source
        for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
            if file.suffix in (".json", ".jsonl") and file.resolve() == file and file.is_file():
                status, known = file.stat(), self._copied.get(file, _Copied())
                if (stamp := (status.st_size, status.st_ctime_ns)) != known.stamp:
                    self._copied[file] = self._copy(file, known)._replace(stamp=stamp)

    def _copy(self, file: Path, known: _Copied) -> _Copied:
        copy = self._target / file.relative_to(self._source.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with file.open("rb") as lines, copy.open("ab") as out:
            lines.seek(known.read - len(known.last_line))
            if file.suffix != ".jsonl" or lines.read(len(known.last_line)) != known.last_line:
                known = _Copied()  # it was written anew, not added to
            lines.seek(known.read)
            out.truncate(known.written)
            for line in lines:
                size = out.write(self._secrets.redact_bytes(line))
                if line.endswith(b"\n"):
                    known = _Copied(known.stamp, known.read + len(line), line, known.written + size)
        return known
