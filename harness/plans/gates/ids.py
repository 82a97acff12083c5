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
    found = _STORY.match(title)
    if not found:
        return None
    return (found[2] or "".join(word[0] for word in found[1].split())).upper() + found[3]


def assign(items: Sequence[Item]) -> dict[Item, str]:
    """Set each item's id, and return its text without that id.

    Only criteria are numbered D1, D2…, so a sub-criterion, task or scenario never moves another gate's id.
    """
    texts = {item: item.text for item in items}
    unnamed = [item for item in items if not (item.id or item.parent)]
    texts |= _number([item for item in unnamed if not item.scenario], "D")
    texts |= _number([item for item in unnamed if item.scenario], "S")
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


def _number(items: Sequence[Item], letter: str) -> dict[Item, str]:
    """A scenario without an id of its own is numbered within its story: `US1.2`."""
    texts = {}
    counts: Counter[str] = Counter()
    for item, (name, rest) in zip(items, tags.assign_ids([item.text for item in items], letter), strict=True):
        item.id, texts[item] = name, rest
        if item.scenario and item.story and rest == item.text and (story := story_id(item.story.text)):
            counts[story] += 1
            item.id = f"{story}.{counts[story]}"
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
