"""Reading the working tree, once its stamp says that it may have changed."""

from pathlib import Path

from harness.app.hook.note import Look, Note, Session
from harness.app.hook.stamp import is_work, stamp
from harness.ledger.files import own_words
from harness.ledger.headings import section
from harness.ledger.names import LEDGER_FOLDER, is_status
from harness.system.digests import digest, digest_of
from harness.system.git.snapshot import snapshot, stored
from harness.system.git.sources import Source
from harness.system.textfile import MEGABYTE, read_text


def look(session: Session, note: Note) -> tuple[Look, Source]:
    before = stamp(note.workspace, note.watched)  # first, so that a change made meanwhile is seen next time
    source = snapshot(Path(note.workspace), session.store, [*map(Path, note.secrets)])
    statuses = (
        file for file in (session.root / LEDGER_FOLDER).glob("*") if is_status(f"{LEDGER_FOLDER}/{file.name}")
    )
    texts = (own_words(read_text(file, file.name, 200 * MEGABYTE)) for file in sorted(statuses))
    return Look(before, _content(source, note), tuple(filter(None, map(blocked_reason, texts)))), source


def _content(source: Source, note: Note) -> str:
    files = [item for item in source.files.items() if is_work(item[0])]
    return digest_of(sorted(files), [file_digest(path) for path in note.watched])


def start_of(session: Session, note: Note) -> Source:
    return stored(Path(note.workspace), session.store, note.start)


def blocked_reason(text: str) -> str:
    return (section(text, "BLOCKED") or "").strip() if "blocked" in text.lower() else ""


def file_digest(path: str) -> str:
    return digest(Path(path).read_bytes()) if Path(path).is_file() else ""


def edited(session: Session, note: Note) -> list[str]:
    """The plans and settings that are no longer as they were noted."""
    paths = (Path(path) for path, noted in note.watched.items() if file_digest(path) != noted)
    return [
        str(path.relative_to(session.root) if path.is_relative_to(session.root) else path) for path in paths
    ]
