"""Ralph's `prd.json`: user stories with acceptance criteria. `"passes": true` is a claim, and no evidence."""

import re
from typing import Any

from harness.plans.contents import Contents, Item
from harness.plans.forms import plain_text
from harness.plans.forms.json_plan import Lines, ShapeError, field, records
from harness.plans.markdown import Block

_STORIES = ("userStories", "user_stories", "stories")
_CRITERIA = ("acceptanceCriteria", "acceptance_criteria", "acceptance", "criteria")


def read(data: Any, lines: Lines) -> Contents | None:
    """Each criterion is a gate, named after its story: `US-001.2`. A story without any is one itself."""
    if isinstance(data, list):
        data = {"stories": data}
    if not (key := next((key for key in _STORIES if key in data), None)):
        return None
    found = Contents(foreign=True)
    for number, story in enumerate(records(data[key], key), 1):
        name, title = field(story, "id"), field(story, "title", "description", "name")
        line = lines.of(title or name)
        if not re.fullmatch(r"[A-Za-z]{1,8}(?:-[A-Z]{1,8})?-?\d{1,6}(?:\.\d{1,3})?[a-z]?", name):
            name = f"US{number}"
        heading = Block("heading", -number, title)
        criteria = _criteria(story, name)
        if not criteria:
            found.add(Item(line, title or name, name, story=heading), [])
        for position, text in enumerate(criteria, 1):
            line = lines.of(text)
            item = Item(line, text, f"{name}.{position}", story=heading)
            found.add(item, plain_text.blocks(text, line, one_line=True))
    return found


def _criteria(story: dict[str, Any], name: str) -> list[str]:
    listed: object = next((story[key] for key in _CRITERIA if story.get(key)), [])
    texts = [
        field(entry, "description", "text", "criterion", "title") if isinstance(entry, dict) else entry
        for entry in (listed if isinstance(listed, list) else [listed])
    ]
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise ShapeError(f"each acceptance criterion of {name} must be a sentence")
    return list(map(str, texts))
