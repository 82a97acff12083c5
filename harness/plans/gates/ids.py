"""Gives each gate its id."""

import re
from collections import Counter
from collections.abc import Sequence

from harness.plans.contents import Item
from harness.plans.gates import tags
from harness.system.patterns import lazy

_STORY = lazy(
    r"\W*(?:(user story|story|task|requirement|phase|epic|feature|step|milestone)\s*#?|([A-Z]{1,4}-?))"
    r"(\d{1,6}(?:\.\d{1,3}){0,2})\b",
    re.I,
)


def story_id(title: str) -> str | None:
    """`US1` for "User Story 1: Log in", and `US-001` for "US-001: Log in"."""
    if not (found := _STORY.match(title)):
        return None
    return (found[2] or "".join(word[0] for word in found[1].split())).upper() + found[3]


def assign(items: Sequence[Item]) -> dict[Item, str]:
    """Set each item's id, and return its text without that id.

    Only criteria are numbered D1, D2…, so a sub-criterion, task or scenario never moves another gate's id.
    """
    texts = {item: item.text for item in items}
    for scenarios in (False, True):
        listed = [item for item in items if not (item.id or item.parent) and item.scenario == scenarios]
        named = tags.assign_ids([item.text for item in listed], "S" if scenarios else "D")
        counts: Counter[str] = Counter()
        for item, (name, rest) in zip(listed, named, strict=True):
            story = story_id(item.story.text) if scenarios and item.story and rest == item.text else None
            counts[story or ""] += 1
            item.id, texts[item] = f"{story}.{counts[story]}" if story else name, rest
    _qualify([item for item in items if not item.parent])
    taken = {tags.key(item.id) for item in items if not item.parent}
    numbers: Counter[Item] = Counter()
    for item in items:
        if item.parent:
            if not item.id and tags.leading_id(item.text):
                ((item.id, texts[item]),) = tags.assign_ids([item.text])
            numbers[item.parent] += 1
            number = numbers[item.parent]
            while not item.id or tags.key(item.id) in taken:
                item.id, number = f"{item.parent.id}.{number}", number + 1
            taken.add(tags.key(item.id))
    return texts


def _qualify(items: Sequence[Item]) -> None:
    """Where stories use the same ids, put each story's own in front: `US2.AC1`."""
    stories = {item.story.line: item.story.text for item in items if item.story}
    users: dict[str, set[int]] = {}
    for item in items:
        users.setdefault(tags.key(item.id), set()).add(item.story.line if item.story else 0)
    shared = {tags.prefix(name) for name, lines in users.items() if len(lines) > 1}
    names = {line: story_id(title) for line, title in stories.items()}
    lines = list(dict.fromkeys(i.story.line for i in items if i.story and tags.prefix(i.id) in shared))
    if len({names[line] for line in lines} - {None}) < len(lines):
        names = {line: f"S{number}" for number, line in enumerate(lines, 1)}
    for item in items:
        if item.story and tags.prefix(item.id) in shared:
            item.id = f"{names[item.story.line]}.{item.id}"
