"""Aider's polyglot benchmark: Exercism's exercises in Python, JavaScript, Go and Rust."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec import Struct

from harness.errors import HarnessError, suggest
from harness.problems.imported import Imported
from harness.problems.importers.draft import Draft, Rejected, one_gate, places_of, text_file
from harness.system.git.edits import Edits, File
from harness.system.packed import read_files

_CREDIT = "An exercise of Exercism (https://exercism.org), as chosen for Aider's polyglot benchmark"
_TIMEOUT = 180  # seconds, as in Aider's own runs
_NOT_FOR_AGENTS = re.compile(r"\.(meta|docs|approaches|articles)/|(.*/)?(node_modules|__pycache__)/|target/")
_TEST = re.compile(r"tests/|.*(_test\.(go|py)|\.spec\.js)$")
_DOCS = ("introduction.md", "instructions.md", "instructions.append.md")
# Go compiles its standard library on first use, which would otherwise happen in every check.
_WARM_GO = (
    "(cd \"$(mktemp -d)\" && go mod init warm && printf '%s\\n' 'package warm' 'import \"testing\"' "
    "'func TestWarm(*testing.T) {}' > warm_test.go && go test)"
)


class _Listed(Struct):
    solution: list[str]
    test: list[str]
    example: list[str]


class _Config(Struct):
    files: _Listed


@dataclass
class _Exercise:
    start: dict[str, File]
    tests: dict[str, File]
    reference: dict[str, File]
    extras: dict[str, File]  # of .meta and .docs
    settings: dict[str, Any] = field(default_factory=lambda: {"timeout": _TIMEOUT})


def _python(exercise: _Exercise) -> str:
    names = [name for name in exercise.tests if name.endswith("_test.py")] or list(exercise.tests)
    texts = [exercise.tests[name].content for name in names]
    plain = all(
        b"TestCase" in text and b"pytest" not in text for text in texts
    )  # then nothing need be installed
    return shlex.join(["python", "-m", *(["unittest"] if plain else ["pytest", "-q"]), *names])


def _javascript(exercise: _Exercise) -> str:
    """All tests but the first are switched off. Manifests are made alike, to share one install."""
    for name, file in exercise.tests.items():
        exercise.tests[name] = File(
            re.sub(rb"\bx(test|it|describe)(?=[.(])", rb"\1", file.content), file.mode
        )
    written = json.loads(exercise.start["package.json"].content) if "package.json" in exercise.start else {}
    manifest = {key: written[key] for key in ("license", "type", "jest", "babel") if key in written}
    manifest |= {"name": "exercise", "scripts": {"test": written.get("scripts", {}).get("test", "jest")}}
    for key in ("dependencies", "devDependencies"):
        if needed := {name: wanted for name, wanted in written.get(key, {}).items() if "eslint" not in name}:
            manifest[key] = needed
            exercise.settings["install"] = [
                "npm install --ignore-scripts --no-audit --no-fund --no-package-lock"
            ]
            exercise.settings["install_from"] = ["package.json"]
    exercise.start["package.json"] = text_file(json.dumps(manifest, indent=2) + "\n")
    exercise.start.setdefault(".gitignore", text_file("node_modules/\n"))
    return "npm test"


def _go(exercise: _Exercise) -> str:
    exercise.settings |= {"install": [_WARM_GO], "install_from": []}
    return "go test ./..."


def _rust(exercise: _Exercise) -> str:
    if manifest := exercise.extras.get(".meta/Cargo-example.toml"):
        exercise.reference["Cargo.toml"] = manifest
    manifests = [
        files["Cargo.toml"] for files in (exercise.start, exercise.reference) if "Cargo.toml" in files
    ]
    tables = [tomllib.loads(file.content.decode()) for file in manifests]
    if any(table.get("dependencies") or table.get("dev-dependencies") for table in tables):
        exercise.settings["install"] = ["mkdir -p src && touch src/lib.rs && cargo fetch"]
    exercise.start.setdefault(".gitignore", text_file("target/\n"))
    return "cargo test --offline -- --include-ignored"


# Each adapts an exercise, and gives the command that runs its tests.
LANGUAGES: dict[str, Callable[[_Exercise], str]] = {
    "python": _python,
    "javascript": _javascript,
    "go": _go,
    "rust": _rust,
}


def drafts(source: Path, languages: Sequence[str], *, visible_tests: bool) -> Iterator[Draft | Rejected]:
    for language in languages:
        if language not in LANGUAGES:
            raise HarnessError(f"--language {language} cannot be imported. {suggest(language, LANGUAGES)}")
    folders = sorted(folder for folder in source.glob("*/exercises/practice/*") if folder.is_dir())
    if not (folders := [folder for folder in folders if not languages or folder.parts[-4] in languages]):
        wanted = "|".join(languages) or "LANGUAGE"
        raise HarnessError(
            f"{source} has no {wanted}/exercises/practice/. Name a clone of polyglot-benchmark."
        )
    imported = Imported(_CREDIT, places_of(source), plain_text=not visible_tests)
    for folder in folders:
        language = folder.parts[-4]
        name = f"{language}-{folder.name}"
        try:
            if language not in LANGUAGES:
                raise HarnessError(f"exercises in {language} are not supported")
            yield _draft(name, folder, LANGUAGES[language], imported)
        except (HarnessError, OSError) as error:
            yield Rejected(name, str(error))
        except (msgspec.DecodeError, ValueError, AttributeError, TypeError) as error:
            yield Rejected(name, f"{folder}: its .meta/config.json or its manifest cannot be read: {error}")


def _draft(name: str, folder: Path, adapt: Callable[[_Exercise], str], imported: Imported) -> Draft:
    listed = msgspec.json.decode((folder / ".meta/config.json").read_bytes(), type=_Config).files
    exercise = _read(folder, listed)
    command = adapt(exercise)
    docs = [exercise.extras[f".docs/{doc}"] for doc in _DOCS if f".docs/{doc}" in exercise.extras]
    if not docs:
        raise HarnessError("it has no .docs/instructions.md")
    task = "\n\n".join(doc.content.decode(errors="replace").strip() for doc in docs)
    names = ", ".join(f"`{path}`" for path in listed.solution)
    ask = f"Solve this exercise in {names}. Keep the names that are there, as the tests use them."
    gate, start = one_gate("The exercise's tests pass", [command]), Edits(exercise.start)
    if imported.plain_text:
        task = f"{task}\n\n---\n\n{ask}\n"
    else:  # the fence keeps its lists and its code from being read as gates and checks
        task = f"{ask}\n\n``````markdown\n{task}\n``````\n\n{gate}"
        start |= exercise.tests
    return Draft(
        name, task, gate, imported, exercise.settings, start, Edits(exercise.reference), Edits(exercise.tests)
    )


def _read(folder: Path, listed: _Listed) -> _Exercise:
    files = {path: file for path, file in read_files(folder).items() if file}
    if missing := [path for path in (*listed.solution, *listed.test, *listed.example) if path not in files]:
        raise HarnessError(f".meta/config.json lists {missing[0]}, which is not there")
    exercise = _Exercise({}, {}, {}, {})
    for path, file in files.items():
        if _NOT_FOR_AGENTS.match(path):
            exercise.extras[path] = file
        elif path in listed.test or _TEST.match(path):
            exercise.tests[path] = file
        else:
            exercise.start[path] = file
    for example in map(PurePosixPath, listed.example):  # by name, or else by extension
        free = [PurePosixPath(path) for path in listed.solution if path not in exercise.reference]
        alike = [p for p in free if p.name == example.name] or [p for p in free if p.suffix == example.suffix]
        if not alike:
            raise HarnessError(f"the example {example} fits none of its solution's files")
        exercise.reference[str(alike[0])] = files[str(example)]
    if not exercise.tests:
        raise HarnessError("it has no tests")
    return exercise
