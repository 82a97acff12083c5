"""A plan that ends with Verification and lists no criteria, as Claude Code's plan mode writes it."""

import re
from collections.abc import Sequence

from harness.plans.contents import Contents
from harness.plans.forms import task_list, task_sections
from harness.plans.gates import headings
from harness.plans.gates.outline import Outline
from harness.plans.markdown import Block
from harness.plans.sections import Section


def read(blocks: Sequence[Block], parts: Sequence[Section]) -> Contents | None:
    """Each item under Verification is a gate."""
    # Tags refer to a list of gates. If that was not found, its heading is mistyped, and the plan is refused.
    if any(block.kind == "fence" and re.search(r"# *(?:D|AC-?)\d", block.text) for block in blocks):
        return Contents(notes=Outline(blocks).found.notes)
    tasks = task_sections.among(parts) or task_sections.among(parts, steps=True)
    listed = task_list.numbered(blocks)
    openings = [
        block
        for block, after in zip(blocks, [*blocks[1:], None], strict=False)
        if block.kind in ("heading", "label", "open")
        and headings.role(block.text) == "checks"
        and not (listed and (block.kind == "label" or any(after is item for item in listed)))
        and all(_stands_apart(block, task, tasks) for task in tasks)
    ]
    # "Testing" often only says which tests to write, so tasks come before it.
    verifying = [
        block
        for block in openings
        if re.search(r"(?i)verif|validat|criteria|of done|test plan|how to test|验证", block.text)
    ]
    first = min((block.line for block in openings), default=0)
    has_tasks = tasks or task_list.read([block for block in blocks if block.line < first], parts)
    by_hand = [block for block in openings if headings.is_manual(block.text)]
    chosen = verifying + by_hand if verifying else [] if has_tasks else openings
    found = Outline(blocks, promoted={block.line for block in chosen}).found
    return found if found.items else None


def _stands_apart(opening: Block, task: Section, tasks: Sequence[Section]) -> bool:
    """Whether it verifies the whole plan, and not just this task.

    A last task that verifies does so when the others have no checks to lose.
    """
    if opening is not task.heading:
        return not task.holds(opening.line)
    about_all = re.search(r"(?i)criteria|definition of done|^\W*step\b", opening.text) or (
        task is tasks[-1]
        and re.match(r"(?i)\W*task\b", opening.text)
        and not any(task_sections.has_command(other.blocks) for other in tasks[:-1])
    )
    return bool(about_all) and not any(task_sections.STEP.match(block.words()) for block in task.blocks)
