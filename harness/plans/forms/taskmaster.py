"""Taskmaster's `tasks.json`, with or without tags, and the file that it writes for a single task."""

import re
from typing import Any

from harness.plans.contents import Contents, Item
from harness.plans.forms import plain_text
from harness.plans.forms.json_plan import Lines, field, records
from harness.plans.markdown import Block

_PUT_OFF = ("cancelled", "canceled", "deferred")


def read(data: Any, lines: Lines) -> Contents | None:
    """Each task and subtask is a gate, and the commands in its `testStrategy` are its checks."""
    tagged = {"master": data} if "tasks" in data else data
    found = Contents(foreign=True)
    for tag, entry in tagged.items():
        if isinstance(entry, dict) and "tasks" in entry:
            # Each tag numbers its tasks from 1, as each story does its criteria.
            story = Block("heading", -len(found.items) - 1, tag)
            _add(found, records(entry["tasks"], "tasks"), lines, story, None)
    return found


def _add(
    found: Contents, tasks: list[dict[str, Any]], lines: Lines, story: Block, parent: Item | None
) -> None:
    for position, task in enumerate(tasks, 1):
        title = field(task, "title", "description", "name") or f"Task {position}"
        strategy = field(task, "testStrategy")
        number = re.search(r"\d{1,6}$", field(task, "id"))
        name = f"{parent.id + '.' if parent else 'T'}{number[0] if number else position}"
        text = "\n".join(filter(None, [f"**{title}**", field(task, "description"), strategy]))
        item = Item(lines.of(title), text, "" if parent else name, parent=parent, story=story)
        item.optional = field(task, "status") in _PUT_OFF
        found.add(item, plain_text.blocks(strategy, item.line, one_line=True), work=True)
        criteria = task.get("acceptanceCriteria") or task.get("acceptance_criteria")
        for criterion in map(str, criteria if isinstance(criteria, list) else ()):
            found.add(
                Item(item.line, criterion, parent=item),
                plain_text.blocks(criterion, item.line, one_line=True),
            )
        _add(found, records(task.get("subtasks") or [], "subtasks"), lines, story, item)


def read_task_file(text: str) -> Contents:
    found = Contents(foreign=True)
    number = re.search(r"# Task ID: *(\d{1,6})?", text)
    title = re.search(r"(?m)^(?:# |\*\*)Title:\W*(.*)", text)
    strategy = re.search(r"(?ms)^(?:# |\*\*)Test Strategy:\**(.*?)(?=^#+ Subtasks|\Z)", text)
    words = f"**{title[1]}**\n" if title else ""
    task = Item(1, words + (strategy[1].strip() if strategy else ""), f"T{(number and number[1]) or 1}")
    line = text.count("\n", 0, strategy.start()) + 1 if strategy else 1
    found.add(task, plain_text.blocks(strategy[1], line) if strategy else [], work=True)
    subtasks = text.find("# Subtasks")
    for sub in re.finditer(r"(?m)^#{2,3} [\d.]+ (.*?)(?: \[([\w-]+)\])?$", text):
        if 0 <= subtasks < sub.start():
            line = text.count("\n", 0, sub.start()) + 1
            found.add(Item(line, sub[1], parent=task, optional=sub[2] in _PUT_OFF), [])
    return found
