"""The way in: a plan's text to a Phase."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.checks.model import Check
from harness.errors import HarnessError
from harness.plans import forms, front_matter, markdown
from harness.plans.commands import linking
from harness.plans.commands.drafts import MAX_CHECKS, Drafts, short
from harness.plans.commands.reader import read_sites
from harness.plans.contents import Contents, Item
from harness.plans.gates import ids
from harness.plans.gates.outline import Outline
from harness.plans.gates.tags import Tags
from harness.plans.model import CHECKS_SUFFIX, Gate, Note, Phase
from harness.system import textfile
from harness.system.patterns import lazy

MAX_BYTES = 5 * textfile.MEGABYTE
_NO_GATES = (
    "no gates found. List them under a heading named Definition of Done, Acceptance Criteria, "
    "Success Criteria, Exit Criteria, Done When or Verification, or write them as tasks with checkboxes"
)
_SPACES = lazy("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def load_plan(file: Path, *, shown: str, cover: bool = False, needs_gates: bool = True) -> Phase:
    """Read a plan, along with the drafted checks beside it."""
    if file.name.lower().endswith(CHECKS_SUFFIX):
        raise HarnessError(
            f"{shown}: these are the drafted checks of a plan, and are read with it. Name the plan."
        )
    text = textfile.read_text(file, shown, MAX_BYTES)
    beside = file.with_name(file.stem + CHECKS_SUFFIX)
    drafted = ""
    if beside.exists():
        drafted = textfile.read_text(beside, _drafted_path(shown), MAX_BYTES)
    return read_plan(text, name=file.stem, path=shown, cover=cover, needs_gates=needs_gates, drafted=drafted)


def read_plan(
    text: str, *, name: str, path: str, cover: bool = False, needs_gates: bool = True, drafted: str = ""
) -> Phase:
    """Read a plan. What is wrong with it becomes error notes; only a plan past the limits raises.

    Without `needs_gates`, a text that lists no criteria and has no checks is a valid plan without gates.
    """
    text = _plain_lines(text, path)
    front = front_matter.read(_plain_spaces(text))
    found = forms.find(front.body, front.text)
    if len(found.items) > MAX_CHECKS:
        raise HarnessError(f"{path}: more than {MAX_CHECKS:,} gates. Split the plan into phases.")
    texts = ids.assign(found.items)
    subs = {item.id for item in found.items if item.parent}
    drafts = Drafts(Tags(name, [item.id for item in found.items], subs), path, foreign=found.foreign)
    drafts.notes += [*front.errors, *found.notes, *_faults_of_gates(found, drafts.tags)]
    via = read_sites(found, drafts)
    _warn_of_spaces(text, drafts)
    gates = [_gate(item, texts[item], via.get(item.id)) for item in found.items if not item.optional]
    optional = tuple(_gate(item, texts[item], None) for item in found.items if item.optional)
    linking.leave_out(optional, drafts)
    _review(drafts)
    only_prose = not gates or (found.foreign and not drafts.checks and not drafted)
    if only_prose and not needs_gates and text.strip():
        return Phase(name, path, text, notes=front.errors, may_change=front.may_change)
    if gates and not drafts.has_tags:
        gates += linking.gates_for_unclear(drafts)
    if drafted:
        from harness.plans.drafted import apply

        gates = apply(_plain_spaces(drafted), _drafted_path(path), gates, drafts)
    linked = linking.lend(gates, drafts, cover=cover)
    linking.lend_to_parents(linked, drafts)
    checks, notes = _finish(drafts)
    return Phase(
        name,
        path,
        text,
        linked,
        checks,
        notes,
        front.parallel,
        front.may_change,
        optional,
        drafted,
        found.foreign,
    )


def read_checks(
    text: str, *, phase: str, gates: Sequence[str], heading: str = "Verify"
) -> tuple[tuple[Check, ...], tuple[Note, ...]]:
    """The checks under one heading of a STATUS or REVIEW file. Their tags refer to `gates`."""
    text = _plain_lines(text, phase)
    blocks, errors = markdown.parse(_plain_spaces(text))
    found = Outline(blocks, only=heading).found
    found.sites = [site for site in found.sites if not site.ignored]
    drafts = Drafts(Tags(phase, gates), phase)
    drafts.notes += errors
    read_sites(found, drafts)
    _warn_of_spaces(text, drafts)
    _review(drafts)
    return _finish(drafts)


def require_valid(phase: Phase) -> None:
    """Refuse a plan that has errors, naming each."""
    errors = [f"{phase.path}:{note.line}: {note.message}" for note in phase.notes if note.level == "error"]
    if len(errors) > 20:
        errors[20:] = [f"… and {len(errors) - 20:,} more; `harness plan` lists them."]
    if errors:
        raise HarnessError("\n".join(errors))


def _plain_lines(text: str, path: str) -> str:
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        raise HarnessError(f"{path}: larger than {MAX_BYTES // textfile.MEGABYTE} MB. Split it into phases.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _plain_spaces(text: str) -> str:
    """Text copied from a browser or a word processor has spaces that only look like spaces.

    Text copied from a terminal may have colour codes around its lines.
    """
    if "\x1b" in text:
        text = re.sub(r"(?m)^([ \t]*)(?:\x1b\[[\d;]*m)+|(?:\x1b\[[\d;]*m){1,9}$", r"\1", text)
    if text.isascii():
        return text
    return re.sub("[\u200b\u2060\ufeff]", "", _SPACES.sub(" ", text))


def _drafted_path(plan: str) -> str:
    return str(Path(plan).with_name(Path(plan).stem + CHECKS_SUFFIX))


def _faults_of_gates(found: Contents, tags: Tags) -> list[Note]:
    faults = [
        Note("error", found.items[at].line, f"the id {tags.gates[at]} is used twice: give each gate its own")
        for at in tags.repeats()
    ]
    if found.items and all(item.optional for item in found.items):
        faults.append(
            Note("error", found.items[0].line, "every item is optional, so there is nothing to verify")
        )
    elif not found.items and not (found.foreign and any(note.level == "error" for note in found.notes)):
        faults.append(Note("error", 1, _NO_GATES))
    return faults


def _gate(item: Item, text: str, via: str | None) -> Gate:
    parent = item.parent.id if item.parent else None
    return Gate(item.id, _title(text), item.line, item.text, item.is_manual, via, parent)


def _title(text: str) -> str:
    """The bold words that open a gate, or else its first sentence or cell."""
    if bold := re.match(r"(\*\*|__)\s*([^*\n]{1,200}?)\1", text):
        title = bold[2]
    else:
        words = " ".join(text[:400].replace("**", "").split())
        title = re.split(r"(?<=[^.\s]{2})\.\s| \| ", words)[0]
    return short(title.strip(" .:|–—"), 100)


def _warn_of_spaces(original: str, drafts: Drafts) -> None:
    if original.isascii() or not _SPACES.search(original):
        return
    lines = original.split("\n")
    for draft in drafts.checks:
        if _SPACES.search(lines[draft.line - 1]) and re.search("['\"]", draft.command.text):
            drafts.warn(draft.line, r"an unusual space is read as a plain one; to keep it, write $'\u00a0'")


def _review(drafts: Drafts) -> None:
    linking.merge_repeats(drafts)
    drafts.warn_of_variables()
    drafts.review()


def _finish(drafts: Drafts) -> tuple[tuple[Check, ...], tuple[Note, ...]]:
    notes = sorted(dict.fromkeys(drafts.notes), key=lambda note: note.line)
    return tuple(map(linking.finish, drafts.checks)), tuple(notes)
