"""The plans that a session is held to, and which of their phases are in focus."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from harness.app.hook.state import Checkout, Focus, Plans
from harness.config import SETTINGS_FILE
from harness.errors import HarnessError
from harness.plans.model import CHECKS_SUFFIX, Phase
from harness.project.project import Project, find_name
from harness.system.digests import digest
from harness.system.text import listing, one_line

_GATES_TOLD = 30


def set_focus(project: Project, words: Sequence[str], files: Sequence[Path], *, off: bool) -> Focus:
    known = [file.stem for file in project.plan_files()]
    names = tuple(dict.fromkeys(find_name(word, known, "hook focus") for word in words))
    focus = Focus(names, tuple(dict.fromkeys(str(file.resolve()) for file in files)), off, time.time())
    in_focus(project, focus)  # a plan with errors is refused now, not in the next session
    Checkout(project.root).set_focus(focus)
    return focus


def in_focus(project: Project, focus: Focus) -> list[str]:
    """As far as that is known without running a gate."""
    phases, faults = _read(project, focus)
    if _is_chosen(focus):
        if faults:
            raise HarnessError("\n".join(faults.values()))
        return [phase.name for phase in phases]
    has_pass = _with_a_pass(project, phases)
    first = [phase.name for phase in phases if phase.name not in has_pass][:1]
    return [phase.name for phase in phases if phase.name in (*has_pass, *first)]


def noted(root: Path, focus: Focus, earlier: Plans | None = None) -> tuple[Plans, list[str]]:
    """The plans as they are now, but for those that an agent has edited. With what the user is to hear."""
    try:
        return _noted(Project.at(root), focus, earlier)
    except HarnessError as error:
        plans = earlier or Plans(focus, str(root / "plans"), checked=[])
        plans.files = _digests(root, plans)
        return plans, [f"the plans were not read: {error}"]


def _noted(project: Project, focus: Focus, earlier: Plans | None) -> tuple[Plans, list[str]]:
    plans = Plans(focus, str(project.path(project.settings.plans)))
    plans.files = _digests(project.root, plans)
    phases, faults = _read(project, focus)
    if earlier:
        plans.edited = earlier.edited
        phases = _without_edits(project, phases, earlier)
    plans.phases = msgspec.msgpack.encode(phases)
    if earlier and earlier.phases == plans.phases:
        return msgspec.structs.replace(earlier, folder=plans.folder, files=plans.files), []
    plans.has_pass = _with_a_pass(project, phases)
    plans.brief = _brief(plans, phases)
    if not phases:
        plans.checked = []
    if not faults:
        return plans, []
    return plans, [f"the plan {listing(list(faults), 3)} is left out: {next(iter(faults.values()))}"]


def after_the_user(root: Path, plans: Plans, only: Collection[Path] | None = None) -> tuple[Plans, list[str]]:
    """With the edits that were made since the plans were last seen, or `only` those to some files."""
    changed = [path for path in _changed(root, plans) if only is None or Path(path) in only]
    if not changed:
        return plans, []
    others = set(_changed(root, plans)).difference(changed)
    plans.edited = sorted(others.union(plans.edited).difference(changed))
    known = {phase.name for phase in phases_of(plans)}
    new, news = noted(root, plans.focus, plans)
    for path in others:  # the user is yet to hear of these
        new.files[path] = plans.files.get(path, "")
    added = [phase.name for phase in phases_of(new) if phase.name not in known]
    if added:
        news.append(f"the plan {listing(added, 3)} is new")
    return new, news


def after_the_agent(root: Path, plans: Plans) -> list[str]:
    """What the user is to hear of edits that were made during a turn."""
    changed = [path for path in _changed(root, plans) if path != str(root / SETTINGS_FILE)]
    new = [Path(path).stem for path in changed if not plans.files.get(path)]
    edited = [Path(path).stem for path in changed if plans.files.get(path)]
    plans.files, plans.edited = _digests(root, plans), sorted({*plans.edited, *changed})
    news = []
    if new:
        news.append(f"the plan {listing(new, 3)} is new, and not checked until `harness hook focus {new[0]}`")
    if edited:
        news.append(
            f"the plan {listing(edited, 3)} was edited during a turn, and counts as it was "
            "until `harness hook focus --default` or a new session"
        )
    return news


def phases_of(plans: Plans) -> list[Phase]:
    return msgspec.msgpack.decode(plans.phases, type=list[Phase]) if plans.phases else []


def settle(plans: Plans, holding: Collection[str]) -> list[str]:
    """Choose the phases, now that it is known which hold at the start. Gives those that are left out."""
    names = [phase.name for phase in phases_of(plans)]
    plans.goals = [name for name in names if name not in holding]
    if _is_chosen(plans.focus):
        plans.checked = names
        return []
    plans.goals = [name for name in plans.goals if name not in plans.has_pass][:1]
    plans.checked = [name for name in names if name in (*holding, *plans.has_pass, *plans.goals)]
    return [name for name in names if name not in plans.checked]


def watched(root: Path, plans: Plans) -> list[Path]:
    named = [Path(path) for path in plans.focus.plans]
    drafted = [file.with_name(file.stem + CHECKS_SUFFIX) for file in named]
    return [root / SETTINGS_FILE, Path(plans.folder), *named, *drafted]


def named(focus: Focus) -> str:
    if focus.off:
        return "off"
    return ", ".join((*focus.phases, *focus.plans)) or "the default"


def _is_chosen(focus: Focus) -> bool:
    return bool(focus.phases or focus.plans)


def _read(project: Project, focus: Focus) -> tuple[list[Phase], dict[str, str]]:
    """The phases that can be run, and what is wrong with each of the others."""
    if focus.off:
        return [], {}
    files = [Path(path) for path in focus.plans] or project.plan_files()
    faults = {name: "it is gone" for name in focus.phases if name not in (file.stem for file in files)}
    phases = []
    for file in files:
        if focus.phases and file.stem not in focus.phases:
            continue
        try:
            phases.append(_runnable(project, file))
        except HarnessError as error:
            faults[file.stem] = str(error)
    return phases, faults


def _runnable(project: Project, file: Path) -> Phase:
    from harness.plans.reader import require_valid

    (phase,) = project.phases([file])
    require_valid(phase)
    if not phase.checks:
        raise HarnessError(f"{phase.path}: none of its gates has a check; `harness draft` writes some")
    return phase


def _without_edits(project: Project, phases: list[Phase], earlier: Plans) -> list[Phase]:
    edited = {project.shown(Path(path.replace(CHECKS_SUFFIX, ".md"))) for path in earlier.edited}
    as_they_were = {phase.path: phase for phase in phases_of(earlier) if phase.path in edited}
    as_they_are = {phase.path: phase for phase in phases if phase.path not in edited}
    both = as_they_are | as_they_were
    order = dict.fromkeys([*(phase.path for phase in phases), *as_they_were])
    return [both[path] for path in order if path in both]


def _with_a_pass(project: Project, phases: Sequence[Phase]) -> list[str]:
    if not (phases and project.ledger.exists()):
        return []
    from harness.ledger.ledger import Ledger

    standing = Ledger(project.ledger, [phase.name for phase in phases], {}).standing()
    return [phase.name for phase in standing.phases if phase.verdict == "PASS"]


def _digests(root: Path, plans: Plans) -> dict[str, str]:
    files = [*watched(root, plans), *Path(plans.folder).glob("*.[mM][dD]")]
    files = [file for file in files if file.is_file() and file.name.lower() != "readme.md"]
    return {str(file): digest(file.read_bytes()) for file in files}


def _changed(root: Path, plans: Plans) -> list[str]:
    now = _digests(root, plans)
    return sorted(path for path in {*now, *plans.files} if now.get(path, "") != plans.files.get(path, ""))


def _brief(plans: Plans, phases: Sequence[Phase]) -> str:
    if _is_chosen(plans.focus):
        current = list(phases)
    else:
        current = [phase for phase in phases if phase.name not in plans.has_pass]
    if len(current) > 1 and not _is_chosen(plans.focus):
        paths = one_line(", ".join(phase.path for phase in current), 500)
        lines = [f"The phase in focus is the first of these plans whose gates do not hold yet: {paths}."]
    else:
        lines = _gates_of(current)
    if len(phases) > 1:
        lines.append("The gates of other plans that hold now must keep holding.")
    return "\n".join(lines)


def _gates_of(phases: Sequence[Phase]) -> list[str]:
    lines = []
    for phase in phases:
        lines.append(f"The phase in focus is {phase.name} ({phase.path}). Its gates:")
        lines += [f"- {gate.id}: {one_line(gate.text or gate.title, 160)}" for gate in phase.gates]
    if len(lines) > _GATES_TOLD:
        lines[_GATES_TOLD:] = [f"... and more, in {one_line(', '.join(phase.path for phase in phases), 500)}"]
    return lines
