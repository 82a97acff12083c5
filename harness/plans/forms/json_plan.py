"""What plans in JSON have in common."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from harness.plans.contents import Contents
from harness.plans.model import Note


class Lines:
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


class ShapeError(Exception):
    """A field holds the wrong kind of value."""


def read(text: str, forms: Sequence[Callable[[Any, Lines], Contents | None]]) -> Contents | None:
    """None when the text is not JSON at all, such as Markdown that starts with a link."""
    text = re.sub(r"(?m)^[ \t]*(?://.*|```(?:json)?[ \t]*)$", "", text)  # as a model or an editor leaves it
    if not re.match(r'\s*(?:\[\s*)?\{\s*["}]', text):
        return None
    lines = Lines(text)
    try:
        data = json.loads(text, strict=False)
        found = next(filter(None, (form(data, lines) for form in forms)), None)
    except json.JSONDecodeError as error:
        return _refused(error.lineno, f"not valid JSON: {error.msg}")
    except (RecursionError, ValueError):
        return _refused(1, "the JSON is nested too deep, or holds too long a number")
    except ShapeError as error:
        return _refused(lines.last, str(error))
    message = "no gates found. A plan in JSON lists `userStories` (Ralph) or `tasks` (Taskmaster)"
    return found if found and found.items else _refused(1, message)


def _refused(line: int, message: str) -> Contents:
    return Contents(notes=[Note("error", line, message)], foreign=True)


def records(value: object, name: str) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise ShapeError(f"`{name}` must be a list of objects")
    return value


def field(record: dict[str, Any], *names: str) -> str:
    """The first of these fields that holds text or a number."""
    return next(
        (str(record[name]) for name in names if record.get(name) and isinstance(record[name], str | int)), ""
    )
