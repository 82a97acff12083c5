"""From a project's files to the lines that install it and run its tests. Start at `recipe.py`."""

from pathlib import Path

from harness.config import Settings

_MANIFESTS = (
    "pyproject.toml",
    "setup.py",
    "requirements.txt",
    "requirements-dev.txt",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "go.work",
)


def hint(workspace: Path, settings: Settings) -> str | None:
    """A pointer to `harness init`, for a project that has a manifest and no `install`."""
    manifest = next((name for name in _MANIFESTS if (workspace / name).is_file()), None)
    if settings.install or not manifest:
        return None
    return (
        f"there is a {manifest}, but the settings have no `install`. "
        "`harness init --print` shows lines that install its dependencies once and keep them"
    )
