"""The forms in which people and generators write plans. Each has a file here, and a place in `find`."""

from harness.plans import markdown
from harness.plans.contents import Contents
from harness.plans.forms import (
    gsd,
    json_plan,
    reports,
    scenarios,
    task_fields,
    task_list,
    task_sections,
    verification,
)
from harness.plans.gates.outline import Outline


def find(text: str, front_matter: str = "") -> Contents:
    """A plan's gates and the places of its checks, in the order written."""
    found = _of_its_own_syntax(text, front_matter) or _markdown(text)
    scenarios.read_commands(found)
    found.items.sort(key=lambda item: item.line)
    found.sites.sort(key=lambda site: site.blocks[0].line if site.blocks else 0)
    return found


def _of_its_own_syntax(text: str, front_matter: str) -> Contents | None:
    start = text.lstrip()[:12]
    if start.startswith(("{", "[", "//")) or (start.startswith("```json") and text.count("\n```") < 2):
        return json_plan.read(text)
    if start.startswith("# Task ID:"):
        return json_plan.read_task_file(text)
    if "</task>" in text:
        return gsd.read(text, front_matter)
    return None


def _markdown(text: str) -> Contents:
    blocks, errors = markdown.parse(text)
    parts = markdown.sections(blocks)
    found = Outline(blocks).found
    if found.items:
        reports.drop_repeats(found, parts)
        task_fields.add_to_criteria(found, blocks, parts)
        task_sections.add_to_criteria(found, parts)
    else:
        for form in (verification.read, task_sections.read, task_list.read, task_sections.read_steps):
            if inferred := form(blocks, parts):
                found = inferred
                found.foreign = bool(found.items)
                break
    scenarios.add(found, parts)
    found.notes += errors
    return found
