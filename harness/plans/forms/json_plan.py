"""Plans in JSON: Ralph's `prd.json`, and Taskmaster's `tasks.json` with its file for a single task.

`"passes": true` and `"status": "done"` are claims, and no evidence.
"""

import json
import re
from typing import Any

from harness.plans.contents import Contents, Item
from harness.plans.forms import plain_text
from harness.plans.markdown import Block
from harness.plans.model import Note

_STORIES = ("userStories", "user_stories", "stories")
_CRITERIA = ("acceptanceCriteria", "acceptance_criteria", "acceptance", "criteria")
_PUT_OFF = ("cancelled", "canceled", "deferred")


class _Lines:
    """Finds the line of each string, when asked for them in the order written."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self.last = text, 0, 1

    def of(self, value: str) -> int:
        for escaped in (False, True):
            position = self._text.find(json.dumps(value, ensure_ascii=escaped), self._position)
            if position >= 0:
                self.last += self._text.count("\n", self._position, position)
                self._position = position + 1
                break
        return self.last


class _ShapeError(Exception):
    """A field holds the wrong kind of value."""


def read(text: str) -> Contents | None:
    """None when the text is not JSON at all, such as Markdown that starts with a link."""
    text = re.sub(r"(?m)^[ \t]*(?://.*|```(?:json)?[ \t]*)$", "", text)  # as a model or an editor leaves it
    if not re.match(r'\s*(?:\[\s*)?\{\s*["}]', text):
        return None
    lines = _Lines(text)
    try:
        data = json.loads(text, strict=False)
        found = _ralph(data, lines) or _taskmaster(data, lines)
    except json.JSONDecodeError as error:
        return _refused(error.lineno, f"not valid JSON: {error.msg}")
    except (RecursionError, ValueError):
        return _refused(1, "the JSON is nested too deep, or holds too long a number")
    except _ShapeError as error:
        return _refused(lines.last, str(error))
    if not found.items:
        return _refused(
            1, "no gates found. A plan in JSON lists `userStories` (Ralph) or `tasks` (Taskmaster)"
        )
    return found


def _refused(line: int, message: str) -> Contents:
    return Contents(notes=[Note("error", line, message)], foreign=True)


def _records(value: object, name: str) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise _ShapeError(f"`{name}` must be a list of objects")
    return value


def _field(record: dict[str, Any], *names: str) -> str:
    """The first of these fields that holds text or a number."""
    for name in names:
        if record.get(name) and isinstance(record[name], str | int):
            return str(record[name])
    return ""


def _ralph(data: Any, lines: _Lines) -> Contents | None:
    """Each criterion is a gate, named after its story: `US-001.2`. A story without any is one itself."""
    if isinstance(data, list):
        data = {"stories": data}
    key = next((key for key in _STORIES if key in data), None)
    if key is None:
        return None
    found = Contents(foreign=True)
    for number, story in enumerate(_records(data[key], key), 1):
        name, title = _field(story, "id"), _field(story, "title", "description", "name")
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
    entries = listed if isinstance(listed, list) else [listed]
    texts = []
    for entry in entries:
        if isinstance(entry, dict):
            entry = _field(entry, "description", "text", "criterion", "title")
        if not isinstance(entry, str) or not entry.strip():
            raise _ShapeError(f"each acceptance criterion of {name} must be a sentence")
        texts.append(entry)
    return texts


def _taskmaster(data: Any, lines: _Lines) -> Contents:
    """Each task and subtask is a gate, and the commands in its `testStrategy` are its checks."""
    if "tasks" in data:
        data = {"master": data}
    found = Contents(foreign=True)
    for tag, entry in data.items():
        if isinstance(entry, dict) and "tasks" in entry:
            # Each tag numbers its tasks from 1, as each story does its criteria.
            story = Block("heading", -len(found.items) - 1, tag)
            _add_tasks(found, _records(entry["tasks"], "tasks"), lines, story, None)
    return found


def _add_tasks(
    found: Contents, tasks: list[dict[str, Any]], lines: _Lines, story: Block, parent: Item | None
) -> None:
    for position, task in enumerate(tasks, 1):
        title = _field(task, "title", "description", "name") or f"Task {position}"
        strategy = _field(task, "testStrategy")
        text = "\n".join(filter(None, [f"**{title}**", _field(task, "description"), strategy]))
        item = Item(lines.of(title), text, parent=parent, story=story)
        if not parent:
            number = re.search(r"\d{1,6}$", _field(task, "id"))
            item.id = f"T{number[0] if number else position}"
        item.optional = _field(task, "status") in _PUT_OFF
        found.add(item, plain_text.blocks(strategy, item.line, one_line=True), work=True)
        criteria = task.get("acceptanceCriteria") or task.get("acceptance_criteria")
        if isinstance(criteria, list):
            for criterion in map(str, criteria):
                blocks = plain_text.blocks(criterion, item.line, one_line=True)
                found.add(Item(item.line, criterion, parent=item), blocks)
        _add_tasks(found, _records(task.get("subtasks") or [], "subtasks"), lines, story, item)


def read_task_file(text: str) -> Contents:
    found = Contents(foreign=True)
    task = Item(1, "", "T1")
    blocks = []
    if number := re.search(r"# Task ID: *(\d{1,6})", text):
        task.id = f"T{number[1]}"
    if title := re.search(r"(?m)^(?:# |\*\*)Title:\W*(.*)", text):
        task.text = f"**{title[1]}**\n"
    if strategy := re.search(r"(?ms)^(?:# |\*\*)Test Strategy:\**(.*?)(?=^#+ Subtasks|\Z)", text):
        task.text += strategy[1].strip()
        blocks = plain_text.blocks(strategy[1], text.count("\n", 0, strategy.start()) + 1)
    found.add(task, blocks, work=True)
    subtasks = text.find("# Subtasks")
    for sub in re.finditer(r"(?m)^#{2,3} [\d.]+ (.*?)(?: \[([\w-]+)\])?$", text):
        if 0 <= subtasks < sub.start():
            line = text.count("\n", 0, sub.start()) + 1
            found.add(Item(line, sub[1], parent=task, optional=sub[2] in _PUT_OFF), [])
    return found
