"""Which phases are in focus, and noting them for a session."""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness.app.hook import tree
from harness.app.hook.note import Focus, Look, Note, Session, write_focus
from harness.app.hook.rules import Rules
from harness.config import SETTINGS_FILE
from harness.ledger.ledger import Ledger
from harness.plans.model import CHECKS_SUFFIX, Phase
from harness.plans.reader import require_valid
from harness.project.project import Project, find_name
from harness.project.state import ProjectState
from harness.system.git.sources import Repository
from harness.system.text import one_line

_GATES_TOLD = 30
_HOW_IT_WORKS = (
    "Whenever you finish a turn that changed files, harness runs the checks of these gates on a clean copy "
    "of the working tree, and sends you back if one fails. `harness verify --worktree --no-write` runs them "
    "now. Edits to the plans or to harness.yaml do not change what is checked, and the tests that exist now "
    "must keep passing as they are written. If the gates cannot be met, end your reply with a `## BLOCKED` "
    "heading and the reason below it."
)


def set_focus(project: Project, words: Sequence[str], plans: Sequence[Path], *, off: bool) -> Focus:
    known = [file.stem for file in project.plan_files()]
    names = tuple(dict.fromkeys(find_name(word, known, "hook focus") for word in words))
    focus = Focus(names, tuple(dict.fromkeys(str(file.resolve()) for file in plans)), off, time.time())
    rules_for(project, focus)  # a plan with errors is refused now, not in the next session
    write_focus(project.root, focus)
    return focus


def rules_for(project: Project, focus: Focus) -> Rules:
    if focus.off:
        return Rules(project.settings, (), ())
    phases = chosen = project.phases([Path(path) for path in focus.plans])
    names = [phase.name for phase in phases]
    if focus.phases:
        wanted = [find_name(name, names, "the hook's focus") for name in focus.phases]
        chosen = [phase for phase in phases if phase.name in wanted]
    elif not focus.plans:
        passed = [phase.verdict == "PASS" for phase in Ledger(project.ledger, names, {}).standing().phases]
        chosen = phases[: [*passed, False].index(False) + 1]
    for phase in chosen:
        require_valid(phase)
    return Rules(project.settings, tuple(chosen), tuple(path for p in phases for path in p.may_change))


def new_note(session: Session, focus: Focus, *, late: bool = False) -> Note:
    """A `late` note is made after the agent has worked: HEAD stands in for the start, and all is news."""
    note = _noted(session, focus)
    seen, source = tree.look(session, note)
    repository = Repository.find(Path(note.workspace)) if late else None
    note.start = (repository.resolve("HEAD") if repository else None) or source.revision
    note.seen = Look() if late else seen
    return note


def refocused(session: Session, old: Note, focus: Focus) -> Note:
    """With the plans and settings as they are now. The start stays, and changes still await their check."""
    note = _noted(session, focus)
    if note.workspace != old.workspace:
        return new_note(session, focus)
    note.start = old.start
    if tree.look(session, old)[0].content == old.seen.content:
        note.seen = tree.look(session, note)[0]
    else:
        note.seen, note.in_turn = old.seen, old.in_turn
    return note


def _noted(session: Session, focus: Focus) -> Note:
    project = Project.find(session.root)
    rules = rules_for(project, focus)
    plans = [*map(Path, focus.plans), *project.plan_files()]
    files = [project.root / SETTINGS_FILE, *plans, *(plan.with_suffix(CHECKS_SUFFIX) for plan in plans)]
    secrets = ProjectState(project, [*map(Path, focus.plans)]).secret_files() if project.settings.copy else []
    return Note(
        focus,
        tuple(phase.name for phase in rules.phases),
        _brief(rules.phases, whole=bool(focus.phases or focus.plans)),
        msgspec.Raw(msgspec.json.encode(rules)),
        {str(file): tree.file_digest(str(file)) for file in files},
        str(project.workspace),
        secrets=tuple(map(str, secrets)),
    )


def _brief(phases: Sequence[Phase], *, whole: bool) -> str:
    """Unless the user named the phases, those before the last have passed and get only a mention."""
    if not phases:
        return ""
    earlier, current = ((), phases) if whole else (phases[:-1], phases[-1:])
    lines = []
    for phase in current:
        lines.append(f"The phase in focus is {phase.name} ({phase.path}). Its gates:")
        lines += [f"- {gate.id}: {one_line(gate.text or gate.title, 160)}" for gate in phase.gates]
    if len(lines) > _GATES_TOLD:
        lines[_GATES_TOLD:] = [
            f"... and more, in {one_line(', '.join(phase.path for phase in current), 500)}"
        ]
    if earlier:
        lines.append(f"These phases must still pass: {one_line(', '.join(p.name for p in earlier), 500)}.")
    return "\n".join([*lines, _HOW_IT_WORKS])
