"""A plan that ends with Verification and lists no criteria, as Claude Code's plan mode writes it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from harness.plans.commands import fences
from harness.plans.contents import Contents
from harness.plans.forms import task_list, task_sections
from harness.plans.gates import headings
from harness.plans.gates.outline import Outline
from harness.plans.markdown import Block, Section
from harness.system.patterns import lazy

_VERIFYING = lazy(r"verif|validat|criteria|of done|test plan|how to test|验证", re.I)


def read(blocks: Sequence[Block], parts: Sequence[Section]) -> Contents | None:
    """Each item under Verification is a gate."""
    # Tags refer to a list of gates. If that was not found, its heading is mistyped, and the plan is refused.
    if any(block.kind == "fence" and fences.TAG.search(block.text) for block in blocks):
        return Contents(notes=Outline(blocks).found.notes)
    tasks = task_sections.among(parts) or task_sections.among(parts, steps=True)
    openings = [
        block for block in _openings(blocks) if all(_stands_apart(block, task, tasks) for task in tasks)
    ]
    chosen = [block for block in openings if _VERIFYING.search(block.text)]
    first = min((block.line for block in openings), default=0)
    if chosen:
        chosen += [block for block in openings if headings.is_manual(block.text)]
    # "Testing" often only says which tests to write, so tasks come before it.
    elif not tasks and not task_list.read([block for block in blocks if block.line < first], parts):
        chosen = openings
    found = Outline(blocks, promoted={block.line for block in chosen}).found
    if not found.items:
        return None
    return found


def _openings(blocks: Sequence[Block]) -> Iterator[Block]:
    """What opens a section of checks. In a list of numbered tasks, it may only name a group of them."""
    numbered = {block.line for block in task_list.numbered(blocks)}
    for block, after in pairwise([*blocks, Block("rule", 0)]):
        if block.kind not in ("heading", "label", "open") or headings.role(block.text) != "checks":
            continue
        names_tasks = numbered and (block.kind == "label" or after.line in numbered)
        if not names_tasks:
            yield block


def _stands_apart(opening: Block, task: Section, tasks: Sequence[Section]) -> bool:
    """Whether it verifies the whole plan, and not just this task.

    A last task that verifies does so when the others have no checks to lose.
    """
    if opening is not task.heading:
        return not task.holds(opening.line)
    if any(task_sections.STEP.match(block.words()) for block in task.blocks):
        return False
    if re.search(r"(?i)criteria|definition of done|^\W*step\b", opening.text):
        return True
    is_last_task = task is tasks[-1] and bool(re.match(r"(?i)\W*task\b", opening.text))
    return is_last_task and not any(task_sections.has_command(other.blocks) for other in tasks[:-1])
