"""A problem, frozen when a run starts, so that its trials can resume or run on another machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from harness.config import Settings
from harness.plans.model import Phase
from harness.system.files import scratch
from harness.system.git import Git
from harness.system.packed import Files, unpack, write_files
from harness.system.sources import CommitSource


class Problem(Struct, frozen=True):
    settings: Settings
    phases: tuple[Phase, ...]
    hidden: tuple[Phase, ...]
    protected: tuple[str, ...]  # paths in the trial's repository, put back after each turn
    commit: str  # what trials start from
    folder: str = ""  # where it was read from
    digest: str = ""  # the same for problems with the same start, plans, hidden checks and environment


@dataclass(frozen=True)
class ProblemFiles:
    """The parts of a problem that are files. They are packed, so that no test runner finds them."""

    folder: Path

    @property
    def start(self) -> Path:
        """A git directory that holds the starting commit."""
        return self.folder / "start.git"

    @property
    def hidden_files(self) -> Path:
        """Where runs of format 1 keep them, unpacked."""
        return self.folder / "hidden-files"

    @property
    def hidden_pack(self) -> Path:
        return self.folder / "hidden.pack"

    @property
    def reference_pack(self) -> Path:
        """What the reference lays over the start."""
        return self.folder / "reference.pack"

    @property
    def has_reference(self) -> bool:
        return self.reference_pack.exists()

    @contextmanager
    def open_hidden(self) -> Iterator[Path | None]:
        """A folder with the files that the hidden checks lay over a checkout, if there are any."""
        if not self.hidden_pack.exists():
            yield self.hidden_files if self.hidden_files.is_dir() else None
            return
        with scratch() as place:
            write_files(unpack(self.hidden_pack), place)
            yield place

    @contextmanager
    def open_reference(self, problem: Problem) -> Iterator[CommitSource | None]:
        """The reference, if there is one, as a child of the start. Its id is the same each time."""
        if not self.has_reference:
            yield None
            return
        with scratch() as place:
            shutil.copytree(self.start, place, ignore=shutil.ignore_patterns("objects"), dirs_exist_ok=True)
            git = Git(place)
            (git.objects / "info").mkdir(parents=True)
            (git.objects / "info/alternates").write_bytes(os.fsencode(Git(self.start).objects) + b"\n")
            stream = _commit_stream(problem.commit, unpack(self.reference_pack))
            yield CommitSource(git, git("fast-import", "--quiet", "--force", stdin=stream))


def _commit_stream(parent: str, files: Files) -> bytes:
    """For `git fast-import`, which then prints the commit's id."""
    lines = [
        b"commit refs/heads/main\nmark :1\ncommitter Harness <harness@harness.invalid> 0 +0000",
        b"data 9\nReference\nfrom " + parent.encode(),
    ]
    for name, file in sorted(files.items(), key=lambda item: item[1] is not None):  # deletions first
        path = b'"' + b"".join(b"\\%03o" % byte for byte in os.fsencode(name)) + b'"'
        if file:
            lines += [
                b"M %s inline %s\ndata %d" % (file.mode.encode(), path, len(file.content)),
                file.content,
            ]
        else:
            lines.append(b"D " + path)
    return b"\n".join([*lines, b"", b"get-mark :1", b""])


def plan_path(phase: str) -> str:
    """Where agents find a phase's plan."""
    return f"plans/{phase}.md"
