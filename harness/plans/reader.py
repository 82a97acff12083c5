"""The way in: a plan's text to a Phase."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness import textfile
from harness.errors import HarnessError
from harness.plans import front_matter, linking, markdown
from harness.plans.check_reader import read_site
from harness.plans.drafts import MAX_CHECKS, Drafts, short
from harness.plans.model import Check, Gate, Note, Phase
from harness.plans.outline import Item, Outline
from harness.plans.patterns import lazy
from harness.plans.tags import Tags, assign_ids

MAX_BYTES = 5 * textfile.MEGABYTE
_NO_GATES = (
    "no gates found. List them under a heading named Definition of Done, Acceptance Criteria, "
    "Success Criteria, Exit Criteria or Done When"
)
_SPACES = lazy("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_MANUAL = lazy(
    r"[(\[]\s*(?:manual|human|by hand)\b|^\W*manual(?:ly)?\b[\w ]{0,14}[:*–—]|[:|–—-]\s*manual\W*(?:$|\|)"
    r"|\b(?:verif\w+|check\w*|test\w*|confirm\w*|review\w*|inspect\w*) (?:manually|by hand)\b"
    r"|\bmanual(?:ly)? (?:verif|check|test|confirm|review|inspect|QA)|^\W*manual\W*$",
    re.I | re.M,
)


def load_plan(file: Path, *, shown: str, cover: bool = False, needs_gates: bool = True) -> Phase:
    text = textfile.read_text(file, shown, MAX_BYTES)
    return read_plan(text, name=file.stem, path=shown, cover=cover, needs_gates=needs_gates)


def read_plan(text: str, *, name: str, path: str, cover: bool = False, needs_gates: bool = True) -> Phase:
    """Read a plan. What is wrong with it becomes error notes; only a plan past the limits raises.

    Without `needs_gates`, a text that has none is a valid plan with no gates and no checks.
    """
    text = _plain_lines(text, path)
    front = front_matter.read(_plain_spaces(text))
    blocks, errors = markdown.parse(front.body)
    outline = Outline(blocks)
    if not outline.items and not needs_gates and text.strip():
        return Phase(name, path, text, notes=front.errors, may_change=front.may_change)
    if len(outline.items) > MAX_CHECKS:
        raise HarnessError(f"{path}: more than {MAX_CHECKS:,} gates. Split the plan into phases.")
    named = assign_ids([item.text for item in outline.items])
    gates = [_gate(item, *parts) for item, parts in zip(outline.items, named, strict=True)]
    drafts = Drafts(Tags(name, [gate.id for gate in gates]), path)
    drafts.notes += [*front.errors, *errors, *outline.notes]
    if not gates:
        drafts.notes.append(Note("error", 1, _NO_GATES))
    for at in drafts.tags.repeats():
        drafts.notes.append(
            Note("error", gates[at].line, f"the id {gates[at].id} is used twice: give each gate its own")
        )
    _read_sites(outline, drafts, text)
    linked = linking.lend(gates, drafts, cover=cover)
    checks, all_notes = _finish(drafts)
    return Phase(name, path, text, linked, checks, all_notes, front.parallel, front.may_change)


def read_checks(
    text: str, *, phase: str, gates: Sequence[str], heading: str = "Verify"
) -> tuple[tuple[Check, ...], tuple[Note, ...]]:
    """The checks under one heading of a STATUS or REVIEW file. Their tags refer to `gates`."""
    text = _plain_lines(text, phase)
    blocks, errors = markdown.parse(_plain_spaces(text))
    outline = Outline(blocks, only=heading)
    outline.sites = [site for site in outline.sites if not site.ignored]
    drafts = Drafts(Tags(phase, gates), phase)
    drafts.notes += errors
    _read_sites(outline, drafts, text)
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
    """Text copied from a browser or a word processor has spaces that only look like spaces."""
    return text if text.isascii() else re.sub("[\u200b\u2060\ufeff]", "", _SPACES.sub(" ", text))


def _gate(item: Item, name: str, text: str) -> Gate:
    bold = re.match(r"(\*\*|__)\s*([^*\n]{1,200}?)\1", text)
    title = (
        bold[2]
        if bold
        else re.split(r"(?<=[^.\s]{2})\.\s| \| ", " ".join(text[:400].replace("**", "").split()))[0]
    )
    title = short(title.strip(" .:|–—"), 100)
    return Gate(name, title, item.line, item.text, item.manual or bool(_MANUAL.search(text[:4000])))


def _read_sites(outline: Outline, drafts: Drafts, original: str) -> None:
    for site in outline.sites:
        read_site(site, () if site.gate is None else (drafts.tags.gates[site.gate],), drafts)
    if not original.isascii() and _SPACES.search(original):
        lines = original.split("\n")
        for draft in drafts.checks:
            if _SPACES.search(lines[draft.line - 1]) and re.search("['\"]", draft.command.text):
                drafts.warn(
                    draft.line, r"an unusual space is read as a plain one; to keep it, write $'\u00a0'"
                )
    linking.merge_repeats(drafts)
    linking.warn_of_variables(drafts)
    drafts.review()


def _finish(drafts: Drafts) -> tuple[tuple[Check, ...], tuple[Note, ...]]:
    notes = sorted(dict.fromkeys(drafts.notes), key=lambda note: note.line)
    return tuple(map(linking.finish, drafts.checks)), tuple(notes)
