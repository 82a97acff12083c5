"""Copies of an agent's transcripts in the trial's folder, without secrets."""

from pathlib import Path
from typing import NamedTuple

from harness.system.secrets import Secrets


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
