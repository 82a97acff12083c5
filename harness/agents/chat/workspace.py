"""The clone's files: those that the model is shown, and those that it writes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from harness.agents.chat.job import BadReply, Job, TooLarge
from harness.checks.test_files import is_test_file
from harness.system.git.plumbing import Git
from harness.system.git.trees import covered
from harness.system.text import fenced

_LOCK_FILE = re.compile(r"(^|/)([^/]*[.-]lock(\.json|\.yaml)?|go\.sum)$")
_NOTES_AND_SETTINGS = re.compile(
    r"(^|/)(\.|__init__\.|LICENSE|Makefile)|\.(md|rst|toml|cfg|ini|mod)$|(^|/)package\.json$|\.config\.\w+$"
)


class Workspace:
    """The files come from the commit, so nothing that setup or `copy` put in the folder is ever sent."""

    def __init__(self, clone: Path, job: Job) -> None:
        self._clone, self._job = clone.resolve(), job
        self._read_only = [os.path.normpath(path) for path in job.read_only]
        self._withheld = [os.path.normpath(path) for path in job.withheld]
        self.files = self._committed()

    @property
    def only_file(self) -> str | None:
        """The one file to edit, if there is just one besides tests, notes and settings."""
        editable = [name for name in self.files if not covered(name, self._read_only)]
        code = [name for name in editable if _is_code(name)] or editable
        return code[0] if len(code) == 1 else None

    def shown(self) -> list[str]:
        """Each file as a reply is to give it: its name, and then a fenced block."""
        blocks = []
        for name, text in self.files.items():
            note = ""
            if self._job.writes_files and covered(name, self._read_only):
                note = " (read-only)"
            body = text.replace("\r\n", "\n").removesuffix("\n")
            blocks.append(f"{name}{note}\n{fenced(body)}")
        return blocks

    def write(self, files: Mapping[str, str]) -> None:
        """Nothing is written if any path is refused."""
        places = {name: self._place(name) for name in files}
        for name, path in places.items():
            text = files[name]
            if "\r\n" in self.files.get(name, ""):
                text = text.replace("\n", "\r\n")
            try:
                is_new = not path.exists()
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text.encode(errors="replace"))
            except (FileExistsError, IsADirectoryError, NotADirectoryError):
                raise BadReply(f"The reply uses one name for a file and a folder: {name!r}.") from None
            if is_new and text.startswith("#!"):
                path.chmod(0o755)

    def _place(self, name: str) -> Path:
        if "\0" in name or any(len(part.encode()) > 255 for part in name.split("/")):
            raise BadReply(f"The reply names a file that cannot exist: {name[:80]!r}.")
        path = Path(os.path.realpath(self._clone / name))
        if re.match(r"[/~\\]|\w:|\.\.\\", name) or self._clone not in path.parents:
            raise BadReply(f"The reply was refused, as the path {name!r} leads outside the clone.")
        if ".git" in map(str.lower, path.relative_to(self._clone).parts):
            raise BadReply(f"The reply was refused, as the path {name!r} leads into .git.")
        return path

    def _committed(self) -> dict[str, str]:
        git = Git(self._clone / ".git")
        sizes, ids = {}, []
        for entry in os.fsdecode(git.raw("ls-tree", "-rlz", "HEAD")).split("\0")[:-1]:
            details, _, name = entry.partition("\t")
            mode, _, blob, size = details.split()
            if mode.startswith("100") and self._is_sent(name):
                sizes[name] = int(size)
                ids.append(blob)
        if (total := sum(sizes.values())) > self._job.max_bytes:
            largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
            raise TooLarge(
                f"its text files hold {total:,} bytes, and `max_bytes` is {self._job.max_bytes:,}. "
                f"The largest are {', '.join(f'{name} ({sizes[name]:,})' for name in largest)}. "
                "Raise `max_bytes` or narrow `workspace`, and start a new run."
            )
        blobs = git.raw("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in ids).encode())
        files = {}
        end = -1
        for name, length in sizes.items():
            start = blobs.index(b"\n", end + 1) + 1
            end = start + length
            files[name] = blobs[start:end].decode(errors="replace")
        return files

    def _is_sent(self, name: str) -> bool:
        file = self._clone / name
        if covered(name, self._withheld) or _LOCK_FILE.search(name) or not file.is_file():
            return False
        with file.open("rb") as source:
            return b"\0" not in source.read(8000)


def _is_code(name: str) -> bool:
    return not is_test_file(name) and not _NOTES_AND_SETTINGS.search(name)
