"""`init`: the settings and the sample plan for a project, from what its files say."""

import json
import re
from pathlib import Path

from harness.project.detect.model import Files, Recipe
from harness.project.detect.recipe import detect
from harness.project.project import SETTINGS_FILE, plans_in
from harness.system.git.snapshot import snapshot

_COMMENTS = {
    "install": "Installs the dependencies. It runs once, and again when a manifest or a lock file changes.",
    "install_from": "The files that `install` can see: the usual manifests and lock files, and these.",
    "setup": "Prepares the project itself. It runs once for each commit.",
}
_NOTHING_TO_INSTALL = """\
# What a cold checkout needs before its checks can run, for example:
# install: ["npm ci"]        # the dependencies: runs once
# setup: ["npm run build"]   # the project itself: runs for each commit
"""
_REST = """\
timeout: 300  # seconds for each check

# Agents for `harness run` and `harness bench`:
# variants:
#   reviewed:
#     builder: {agent: claude, model: sonnet}
#     adversary: {agent: codex}
"""
_PLAN = """\
# A sample plan

Say here what is to be built. Then give each thing that must hold a gate, and each gate a check.

## Definition of Done

{gates}

## Verify

A comment ties a check to its gate. It can also say what the check must do, as in `# D2: prints 14`.

```bash
{checks}
```
"""
_WITHOUT_TESTS = {
    "gates": "- **D1 — output.** A check can demand exact output.\n"
    "- **D2 — errors.** A check can demand a clean failure.",
    "checks": 'python -c "print(2 + 3 * 4)"                   # D1: 14\n'
    "python -c \"import sys; sys.exit('bad input')\"  # D2: error to stderr, non-zero exit",
}


def read_project(folder: Path) -> Recipe:
    """From the files as they are, without those that git ignores."""
    return detect(Files.of(snapshot(folder)))


def starter_files(folder: Path, recipe: Recipe) -> dict[Path, bytes]:
    """By their paths from the folder. A project that has plans gets no sample."""
    files = {Path(SETTINGS_FILE): f"{environment_settings(recipe)}\n{_REST}"}
    if not plans_in(folder / "plans"):
        files[Path("plans/sample.md")] = _sample_plan(recipe)
    return {path: text.encode() for path, text in files.items()}


def environment_settings(recipe: Recipe) -> str:
    blocks = (
        f"# {_COMMENTS[key]}\n{key}:\n" + "".join(f"  - {_scalar(line)}\n" for line in lines)
        for key, lines in recipe.settings().items()
    )
    return "\n".join(blocks) or _NOTHING_TO_INSTALL


def _scalar(line: str) -> str:
    """As YAML, in quotes only where it needs them."""
    plain = re.match(r"[\w.(]", line) and line.isprintable() and not re.search(r":( |$)| #", line)
    return line if plain else json.dumps(line, ensure_ascii=False)


def _sample_plan(recipe: Recipe) -> str:
    if not recipe.tests:
        return _PLAN.format_map(_WITHOUT_TESTS)
    checks = "\n".join(f"{line}  # D1" for line in recipe.tests)
    return _PLAN.format(gates="- **D1 — tests.** The project's own tests pass.", checks=checks)
