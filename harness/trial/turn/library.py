"""The prompt files on offer: the bundled ones, and a project's own under prompts/, which come first."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness.system.textfile import read_text

ROLES = ("builder", "adversary", "question")


@dataclass(frozen=True)
class Library:
    files: dict[str, Path]  # by lower-case path below prompts/

    @classmethod
    def of(cls, project: Path) -> "Library":
        patterns = (
            "*.md",
            "chat/*.md",
            "draft/*.md",
            "styles/*.md",
            "frameworks/*/*.md",
            "frameworks/*/framework.yaml",
        )
        folders = (Path(__file__).parent.parent / "prompts", project / "prompts")
        return cls(
            {
                file.relative_to(folder).as_posix().lower(): file
                for folder in folders
                for pattern in patterns
                for file in sorted(folder.glob(pattern))
            }
        )

    def read(self, name: str) -> str:
        return read_text(self.files[name], f"prompts/{name}")

    def steps(self) -> list[str]:
        return [name for name in self._names("") if name not in (*ROLES, "readme")]

    def styles(self) -> list[str]:
        return self._names("styles")

    def frameworks(self) -> list[str]:
        return sorted({name.split("/")[1] for name in self.files if name.startswith("frameworks/")})

    def _names(self, folder: str) -> list[str]:
        return [path.stem for path in map(PurePosixPath, self.files) if path.parent == PurePosixPath(folder)]
