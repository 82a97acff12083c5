"""The Meter of every built-in CLI: finds the transcript files, and judges what their Readers found."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from harness.agents.counting.reader import Reader, Tally, surplus
from harness.agents.usage import Tokens, Usage

_MOST_WARNINGS = 10


class TranscriptMeter:
    def __init__(
        self,
        path: Path,
        reader: Callable[[Path, Tally], Reader],
        suffixes: tuple[str, ...],
        subagents: Callable[[Path], Iterable[Path]] = lambda file: (),
    ) -> None:
        """`subagents` gives the further files or folders that belong to a single transcript."""
        self._path = path
        self._reader = reader
        self._suffixes = suffixes
        self._subagents = subagents
        self._tally = Tally()
        # Readers outlive their files: deleting a transcript gives no tokens back.
        self._readers: dict[Path, Reader] = {}
        self._seen: dict[Path, object] = {}

    def read(self) -> Usage:
        try:
            for file in self._files():
                self._refresh(file)
        except OSError as error:
            return Usage(None, [f"cannot read {error.filename}: {error.strerror}"])
        return self._judge(list(self._readers.values()))

    def _files(self) -> Iterator[Path]:
        tops = [self._path, *self._subagents(self._path)] if self._path.is_file() else [self._path]
        for top in tops:
            if top.is_file():
                yield top
            for folder, _, names in os.walk(top, onerror=_unless_absent):
                files = (Path(folder, name) for name in sorted(names) if name.endswith(self._suffixes))
                yield from filter(Path.is_file, files)  # opening a named pipe would hang

    def _refresh(self, file: Path) -> None:
        if file not in self._readers:
            self._readers[file] = self._reader(file, self._tally)
        reader = self._readers[file]
        try:
            stats = [source.stat() for source in reader.sources()]
            version = [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]
            if version != self._seen.get(file):
                reader.refresh()
                self._seen[file] = version
        except FileNotFoundError:
            pass  # it went while we looked

    def _judge(self, readers: list[Reader]) -> Usage:
        known = [reader for reader in readers if reader.recognised]
        others = [reader for reader in readers if reader.foreign and not reader.recognised]
        held = set().union(*(reader.holds for reader in known))
        faults = [(reader, why) for reader in known if (why := reader.why_unknown())]
        faults += [
            (reader, f"sub-agent {missing} has a transcript of its own, which is not here")
            for reader in known
            for missing in sorted(reader.needs - held)
        ]
        # Beside real transcripts, a stranger matters only if it may hold usage.
        faults += [(reader, _what(reader)) for reader in others if not known or reader.why_unknown()]
        if faults:
            return Usage(None, self._lines(faults), len(known))
        notes = [(reader, note) for reader in known for note in reader.notes.values()]
        models = _top_up(self._tally.by_model(), known)
        return Usage(models, self._lines(notes), len(known), self._tally.cache_write_1h())

    def _lines(self, findings: list[tuple[Reader, str]]) -> list[str]:
        lines = [f"{reader.file.name}: {text}" for reader, text in findings[:_MOST_WARNINGS]]
        further = len(findings) - len(lines)
        if further:
            return [*lines, f"and {further:,} more"]
        return lines


def _top_up(counted: dict[str, Tokens], readers: list[Reader]) -> dict[str, Tokens]:
    """Add what only the CLI's own totals know of, such as the request that compacts a conversation.

    Those totals miss killed turns. Both figures are lower bounds, so the higher one is the nearer.
    """
    latest: dict[str, dict[str, Tokens]] = {}
    for reader in readers:
        for conversation, models in reader.totals.items():
            latest[conversation] = max(latest.get(conversation, {}), models, key=lambda m: _sum(m).total)
    own: dict[str, Tokens] = defaultdict(Tokens)
    for models in latest.values():
        for model, tokens in models.items():
            own[model] += tokens
    if counted.keys() <= own.keys():
        extra = {model: surplus(tokens, counted.get(model, Tokens())) for model, tokens in own.items()}
    else:  # the two may know one model under different names
        extra = {"": surplus(_sum(own), _sum(counted))}
    return counted | {
        model: counted.get(model, Tokens()) + more for model, more in extra.items() if more.total
    }


def _sum(models: dict[str, Tokens]) -> Tokens:
    return sum(models.values(), Tokens())


def _what(reader: Reader) -> str:
    if reader.is_stream:
        return "this is the CLI's event stream, whose counts are incomplete; count its transcripts instead"
    return "not a transcript of this agent in a known form"


def _unless_absent(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
