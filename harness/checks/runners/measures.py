"""The lines that ran and the files that were used, put together from what each process wrote."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from harness.checks.runners.events import Event, relative
from harness.checks.runners.known import JavaScriptRunner

ANY = "*"
_ALL_TESTS = ""
_SCRIPTS = JavaScriptRunner.suffixes
Used = dict[str, tuple[str, ...]]


def executed_lines(
    events: Sequence[Event], checkout: str, test_files: Collection[str], tracked: Collection[str]
) -> dict[str, tuple[int, ...]]:
    """`test_files` are those whose tests ran, and `tracked` all the files of the source."""
    statements: dict[str, list[list[int]]] = {}
    ran: dict[str, set[int]] = defaultdict(set)
    for event in events:
        statements.update(event.measurable)
        for file, lines in (event.ran or {}).items():
            ran[file].update(lines)
    doubtful = _unmeasured(events)
    scripts = {relative(file, checkout) for event in events for file in event.scripts}
    found = {}
    for file, groups in statements.items():
        path = relative(file, checkout)
        if file in doubtful or _may_have_run_unseen(path, scripts, test_files, tracked):
            continue
        whole = [line for group in groups if not ran[file].isdisjoint(group) for line in group]
        found[path] = tuple(sorted(ran[file].union(whole)))
    return found


def _unmeasured(events: Sequence[Event]) -> set[str]:
    pending: dict[str, set[str]] = defaultdict(set)
    found: set[str] = set()
    for event in events:
        found.update(event.unmeasured)
        pending[event.session].update(event.pending)
        if event.ran is not None:
            pending[event.session].clear()
    return found.union(*pending.values())


def _may_have_run_unseen(
    path: str, scripts: set[str], test_files: Collection[str], tracked: Collection[str]
) -> bool:
    """A script may run in a browser, or as part of a build that has no source map."""
    if not path.endswith(_SCRIPTS):
        return False
    unseen = (file for file in test_files if file.endswith(_SCRIPTS) and file not in scripts)
    if any("-d." not in PurePosixPath(file).name for file in unseen):  # tests of types run no code
        return True
    stem = PurePosixPath(path).stem
    built = [file for file in scripts if _is_built(file, tracked)]
    if path in scripts:
        return any(PurePosixPath(file).stem == stem for file in built)
    compiled = (PurePosixPath(file) for file in scripts if file.endswith("js") and not path.endswith("js"))
    return bool(built) or any(file.stem == stem for file in compiled)


def _is_built(path: str, tracked: Collection[str]) -> bool:
    return path.endswith(_SCRIPTS) and path not in tracked and not path.startswith(("/", ".pnp."))


def used_files(
    events: Sequence[Event], checkout: str, test_files: Collection[str], tracked: Collection[str]
) -> tuple[Used, Used]:
    """For each test file, the files that it used, and those in which it may have called functions."""
    traced = {relative(file, checkout) for event in events for file in event.traced}
    if not traced:
        return {}, {}
    edges = _joined((event.edges for event in events), checkout)
    called = _joined((event.calls for event in events), checkout)
    # What no test file is known to have loaded, any may need.
    shared = _reached([_ALL_TESTS, *edges.keys() - _reached(traced, edges)], edges)
    uses: Used = dict.fromkeys(test_files, (ANY,))
    calls: Used = {}
    for file in sorted(traced):
        used = _reached([file], edges) | shared
        if ANY in used or any(_is_built(path, tracked) for path in used):
            uses[file] = (ANY,)
            continue
        uses[file] = tuple(sorted(path for path in used if path in tracked))
        if file in called:
            own = called[file] | called[_ALL_TESTS] | {file}
            calls[file] = tuple(path for path in uses[file] if path in own or not path.endswith(".py"))
    if calls:
        calls = uses | calls
    return uses, calls


def _joined(parts: Iterable[Mapping[str, list[str]]], checkout: str) -> dict[str, set[str]]:
    whole: dict[str, set[str]] = defaultdict(set)
    for part in parts:
        for user, files in part.items():
            whole[relative(user, checkout)].update(relative(file, checkout) for file in files)
    return whole


def _reached(starts: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        fresh = edges.get(waiting.pop(), set()) - reached
        reached |= fresh
        waiting += fresh
    return reached
