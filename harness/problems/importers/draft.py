"""What an importer makes: a problem that has yet to be written and validated."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec import Struct

from harness.config import SETTINGS_FILE
from harness.errors import HarnessError
from harness.problems.imported import IMPORTED_FILE, Imported, read_imported
from harness.problems.instance import INSTANCE_FILE, Instance
from harness.problems.validate import Fault
from harness.system.git.edits import Edits, File
from harness.system.git.sources import Repository
from harness.system.packed import write_files

TASK_FILE = "plans/task.md"


class Rejected(Struct, frozen=True):
    name: str
    reason: str


class Kept(Struct, frozen=True):
    name: str
    new: bool  # or else it was in the suite already, and has been left as it was
    vague: bool
    remarks: tuple[str, ...]
    described_by: str | None
    gives_away: tuple[str, ...]
    no_tests: tuple[str, ...]

    @classmethod
    def at(cls, folder: Path, *, new: bool) -> "Kept | Rejected":
        if not (imported := read_imported(folder)):
            return Rejected(folder.name, f"{folder} is there already, and is no imported problem")
        return cls(
            folder.name,
            new,
            vague=bool(imported.remarks),
            remarks=imported.remarks,
            described_by=imported.described_by,
            gives_away=imported.gives_away,
            no_tests=imported.no_tests,
        )


@dataclass(frozen=True)
class Draft:
    name: str
    task: str
    hidden_plan: str
    imported: Imported
    settings: dict[str, Any] = field(default_factory=dict)
    start: Edits = field(default_factory=dict)
    reference: Edits = field(default_factory=dict)
    hidden_files: Edits = field(default_factory=dict)
    instance: Instance | None = None
    tries: int = 1  # how often it must validate
    mended: Callable[[Fault], "Draft | None"] = lambda fault: None  # what to try if it does not

    def write(self, folder: Path) -> None:
        places = {"workspace": self.start, "reference": self.reference}
        settings = {place: place for place, files in places.items() if files} | self.settings
        texts = {
            SETTINGS_FILE: to_yaml(settings),
            IMPORTED_FILE: to_yaml(self.imported),
            TASK_FILE: self.task,
            "plans/hidden/task.md": self.hidden_plan,
        }
        if self.instance:
            texts[f"plans/hidden/{INSTANCE_FILE}"] = msgspec.json.format(
                msgspec.json.encode(self.instance)
            ).decode()
        write_files({name: text_file(text) for name, text in texts.items()}, folder)
        for place, files in (places | {"plans/hidden/files": self.hidden_files}).items():
            write_files({f"{place}/{name}": file for name, file in files.items()}, folder)


class Planned(NamedTuple):
    """A draft that takes time to make, so it is made only if it is needed. That may raise HarnessError."""

    name: str
    make: Callable[[], Draft]


Candidate = Draft | Planned | Rejected


def text_file(text: str) -> File:
    return File(text.encode(errors="replace"))


def one_gate(title: str, checks: Sequence[str]) -> str:
    """The end of a plan whose only gate has these lines as its checks."""
    lines = "".join(f"# D1\n{check}\n" for check in checks)
    return f"## Definition of Done\n\n- **D1 — {title}.**\n\n## Verify\n\n```bash\n{lines}```\n"


def places_of(source: Path) -> tuple[str, ...]:
    """The source, and the git folder that has it too."""
    places = [source.resolve()]
    with suppress(HarnessError):  # a repository that git refuses to read
        if repository := Repository.find(places[0]):
            places.append(repository.common)
    return tuple(str(place) for place in places if places[0] not in place.parents)


def to_yaml(value: object) -> str:
    plain = msgspec.json.decode(msgspec.json.encode(value))
    if not plain:
        return ""
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, width=1000)
