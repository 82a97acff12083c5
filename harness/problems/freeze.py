"""From a problem's folder to the files that a run keeps of it."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.config import SETTINGS_FILE, Settings
from harness.ledger.names import LEDGER_FOLDER
from harness.problems.folder import ProblemFolder
from harness.problems.imported import IMPORTED_FILE
from harness.problems.model import Problem, ProblemFiles
from harness.problems.start import Start, is_ledger_file, make_start
from harness.problems.stored_history import OWN_COPY, Storage, history_length
from harness.system.files import scratch, write_atomic
from harness.system.git.diffs import changed
from harness.system.git.edits import Edits, File
from harness.system.git.plumbing import Git
from harness.system.git.sources import Source
from harness.system.git.trees import below
from harness.system.packed import pack, read_files

_LEFTOVERS = {".git", "__pycache__", ".pytest_cache", ".venv", "node_modules"}
# The settings that can change a trial's result. `tests` is a rule of the run, not a part of the problem.
_CONTENT = ("install", "install_from", "setup", "services", "memory", "timeout", "network", "protected")
# The files of a start that differ between two runs of the same problem.
_NO_CONTENT = (SETTINGS_FILE, LEDGER_FOLDER, "prompts", "RESULTS.md")


def oldest_first(problems: Sequence[ProblemFolder]) -> list[ProblemFolder]:
    """The order in which to freeze them, so that those of one repository share its history."""
    return sorted(problems, key=lambda p: history_length(p.commits[0]) if p.commits else 0)


def jobs_for(problems: Sequence[ProblemFolder], wanted: int) -> int:
    """Problems that share a history are frozen one by one, as each builds on the earlier ones."""
    if any(problem.commits for problem in problems):
        return 1
    return wanted


def freeze(
    folder: ProblemFolder, files: ProblemFiles, storage: Storage, suites: Sequence[Path] = ()
) -> tuple[Problem, Start]:
    """`storage` is for the history of an imported repository. No file of `suites` gets into the start."""
    project = folder.project
    inside = [path for path in suites if not project.root.is_relative_to(path)]
    with _source(folder) as source:
        start = make_start(
            project,
            folder.phases,
            source,
            files.start,
            private=[*inside, project.root / IMPORTED_FILE],
            storage=storage if folder.commits else OWN_COPY,
            pinned=bool(folder.commits),
        )
    if reference := _reference(folder, start):
        write_atomic(files.reference_pack, pack(reference))
    problem = Problem(
        project.settings, folder.phases, (), start.protected, start.commit, left_out=start.left_out
    )
    return with_hidden_checks(problem, folder, files), start


def with_hidden_checks(problem: Problem, folder: ProblemFolder, files: ProblemFiles) -> Problem:
    """The problem with the folder's hidden checks, whose files replace any in `files`."""
    hidden: Edits = {}
    if folder.commits and folder.imported.commits:
        hidden = files_of(folder.commits[1], folder.imported.commits.tests)
    own = read_files(folder.project.hidden / "files")
    hidden |= {path: file for path, file in own.items() if "__pycache__/" not in path}
    write_atomic(files.hidden_pack, pack(hidden))
    problem = replace(
        problem, hidden=folder.hidden, instance=folder.instance, folder=str(folder.project.root)
    )
    return replace(problem, digest=digest(problem, files))


def digest(problem: Problem, files: ProblemFiles) -> str:
    start = Git(files.start).tree(problem.commit)  # which holds the plans too
    settings = msgspec.convert(msgspec.to_builtins(problem.settings), Settings)  # so that 300 is 300.0
    content: list[object] = [
        [(os.fsencode(path), entry) for path, entry in start.items() if not below(path, _NO_CONTENT)],
        [(phase.name, phase.text) for phase in problem.hidden],
        pack(dict(sorted(files.hidden().items()))),
        [getattr(settings, key) for key in _CONTENT],
    ]
    if settings.toolchain:  # only then, since stored digests must still match
        content.append(sorted(settings.toolchain.items()))
    if problem.instance:
        content.append(problem.instance)
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()


@contextmanager
def _source(folder: ProblemFolder) -> Iterator[Source | None]:
    """A suite need not be committed, and may well be ignored by the repository around it."""
    project = folder.project
    if folder.commits:
        yield folder.commits[0]
    elif folder.state:
        yield folder.state.source() if project.settings.start == "head" else None
    else:
        with scratch() as place:
            yield commit_files(Git.create(place), _files(folder, project.workspace, [project.runs]))


def _reference_folder(folder: ProblemFolder) -> Path | None:
    project = folder.project
    if project.settings.reference:
        return project.path(project.settings.reference)
    if project.settings.start == "empty":
        return project.workspace
    return None


def _reference(folder: ProblemFolder, start: Start) -> Edits:
    project, files = folder.project, Edits()
    if place := _reference_folder(folder):
        files = _files(folder, place, [project.path(project.settings.plans), project.hidden, project.runs])
    elif folder.commits:
        files = files_of(folder.commits[1], changed(*folder.commits))
    files = {path: file for path, file in files.items() if not below(path, start.left_out)}
    files = {path: file for path, file in files.items() if not is_ledger_file(path)}
    # A workspace with nothing but notes in it solves nothing.
    solves = place != project.workspace or any(not p.endswith(".md") and p[0] != "." for p in files)
    return files if solves else {}


def _files(folder: ProblemFolder, place: Path, unwanted: Sequence[Path]) -> Edits:
    """The files in one of the problem's folders, but for those that its own .gitignore files name."""
    root, names = folder.project.root, _names(place)
    top = root if place.is_relative_to(root) else place
    if names and ((top / ".gitignore").exists() or any(name.endswith(".gitignore") for name in names)):
        with scratch() as empty:
            query = ("ls-files", "-z", "--others", "--exclude-standard", "--", str(place))
            listing = os.fsdecode(Git.create(empty, top).using(GIT_LITERAL_PATHSPECS="1").raw(*query))
        kept = {top / name for name in listing.split("\0")}
        names = [name for name in names if place / name in kept] or names  # the whole folder may be ignored
    left_out = [str(p.relative_to(place)) for p in unwanted if p.is_relative_to(place)]
    left_out += map(os.path.normpath, folder.project.settings.copy)
    return read_files(place, [name for name in names if not below(name, left_out)])


def _names(place: Path) -> list[str]:
    names = []
    for parent, folders, files in os.walk(place):
        folders[:] = [name for name in folders if name not in _LEFTOVERS]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        names += [str(Path(parent, name).relative_to(place)) for name in (*files, *links) if name != ".git"]
    return names


def commit_files(git: Git, files: Edits) -> Source:
    """Files that nobody has committed as a source, made in one process."""
    lines = [b"commit refs/heads/main\nmark :1\ncommitter Harness <harness@harness.invalid> 0 +0000"]
    lines.append(b"data 13\nAdd the files")
    for name, file in files.items():
        path = b'"' + b"".join(b"\\%03o" % byte for byte in os.fsencode(name)) + b'"'
        if file:
            lines += [
                b"M %s inline %s" % (file.mode.encode(), path),
                b"data %d" % len(file.content),
                file.content,
            ]
    stream = b"\n".join([*lines, b"", b"get-mark :1", b""])
    commit = git("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", stdin=stream)
    return Source(git, commit, temporary=True)


def files_of(source: Source, paths: Iterable[str]) -> Edits:
    """These paths as the commit has them. Those that it lacks are to be deleted."""
    return {
        path: File(source.read(path), source.files[path].mode) if path in source.files else None
        for path in paths
    }
