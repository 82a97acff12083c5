"""A user's project: its settings, and where its plans, ledger and runs are."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from harness.config import SETTINGS_FILE, Limits, Settings, Variant
from harness.errors import HarnessError, suggest
from harness.ledger.names import LEDGER_FOLDER, RUNS_FOLDER
from harness.plans.model import CHECKS_SUFFIX, Phase
from harness.system.textfile import MEGABYTE, read_text

if TYPE_CHECKING:
    from harness.system.yamlfile import Document


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    document: "Document | None" = None

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The project that holds `start`: the nearest folder with settings, within one repository."""
        start = (start or Path.cwd()).resolve()
        for folder in (start, *start.parents):
            if (folder / SETTINGS_FILE).exists():
                return cls.at(folder)
            if (folder / ".git").exists() or (start / "plans").is_dir():
                break
        return cls.at(start)

    @classmethod
    def at(cls, root: Path) -> "Project":
        """The project in this very folder, which need not have settings."""
        if not (root / SETTINGS_FILE).exists():
            if (root / "harness.yml").exists():
                raise HarnessError(f"harness.yml: the settings file must be named {SETTINGS_FILE}")
            return cls(root, Settings())
        from harness.config.file import read_settings

        document = read_settings(read_text(root / SETTINGS_FILE, SETTINGS_FILE, MEGABYTE), SETTINGS_FILE)
        settings = msgspec.convert(document.data, Settings)
        if settings.memory:
            from harness.system.memory import MemoryLimit

            try:
                MemoryLimit(settings.memory)
            except HarnessError as error:
                raise HarnessError(f"{document.where('memory')}: {error}") from None
        return cls(root, settings, document)

    def where(self, *key: str) -> str:
        """`harness.yaml:line` of a setting, for messages."""
        if not self.document:
            return SETTINGS_FILE
        return self.document.where(*key)

    def limits(self, variant: Variant, of_problem: Limits) -> Limits:
        """Each limit is the variant's if it sets one, else this project's, else the problem's."""
        merged = msgspec.structs.asdict(of_problem)
        if self.document:
            merged |= self.document.data.get("limits", {})
        merged |= variant.limits or {}
        return msgspec.convert(merged, Limits)

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def path(self, setting: str) -> Path:
        return Path(os.path.normpath(self.root / setting))

    @property
    def workspace(self) -> Path:
        return self.path(self.settings.workspace)

    @property
    def ledger(self) -> Path:
        return self.root / LEDGER_FOLDER

    @property
    def runs(self) -> Path:
        return self.root / RUNS_FOLDER

    @property
    def hidden(self) -> Path:
        return self.path(self.settings.hidden or f"{self.settings.plans}/hidden")

    def plan_files(self) -> list[Path]:
        """The plans, in the order of their phases. There may be none."""
        found = plans_in(self.path(self.settings.plans))
        if self.settings.phases is None:
            return found
        by_name = {file.stem: file for file in found}
        files = [by_name[find_name(name, by_name, self.where("phases"))] for name in self.settings.phases]
        if len(set(files)) < len(files):
            raise HarnessError(f"{self.where('phases')}: a phase is named twice")
        return files

    def phases(self, files: Sequence[Path] | None = None) -> list[Phase]:
        """These plans, or all of them, as read. Their errors are among their notes."""
        from harness.plans.reader import load_plan

        if not (files := files or self.plan_files()):
            raise HarnessError(
                f"no plans in {self.settings.plans}/. Name their folder in {SETTINGS_FILE}, as in "
                "`plans: docs/plans`, or name one: `harness verify --plan FILE`"
            )
        cover = self.settings.unlinked == "cover"
        return [load_plan(file, shown=self.shown(file), cover=cover) for file in files]


def plans_in(folder: Path) -> list[Path]:
    """Every Markdown file but README.md and drafted checks, in natural order."""
    files = [
        file
        for file in (folder.iterdir() if folder.is_dir() else ())
        if (name := file.name.lower()).endswith(".md")
        and not (name == "readme.md" or name.startswith(".") or name.endswith(CHECKS_SUFFIX))
    ]
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(20), file.stem.lower()), file))


def find_name(word: str, names: Sequence[str] | dict[str, Path], where: str) -> str:
    """The phase that `word` names, in any letter case and with any dash."""
    wanted = _fold(word).removesuffix(".md")
    for name in sorted(names, key=lambda name: name != word):
        if _fold(name) == wanted:
            return name
    raise HarnessError(f"{where}: there is no plan for the phase {word!r}. {suggest(word, names)}")


def _fold(name: str) -> str:
    return re.sub("[\u2010-\u2015\u2212]", "-", name.lower())
