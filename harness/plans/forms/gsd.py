"""GSD's plans: `<task>` elements, each with `<verify>` and `<done>` or `<acceptance_criteria>`."""

import html
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from harness.plans import markdown
from harness.plans.commands import text as commands
from harness.plans.contents import Contents, Item, Site
from harness.plans.forms import plain_text
from harness.plans.gates.outline import Outline
from harness.plans.markdown import Block


class _Element(NamedTuple):
    attributes: str
    text: str
    line: int


def read(text: str, front_matter: str) -> Contents | None:
    """A task's `<verify>` checks its criteria. The rest of the file is read as any other plan."""
    whole = _Element("", text, 1)
    tasks = list(_elements(whole, "task"))
    if not any(re.search(r"<(?:name|verify|done|action|what-built)>", task.text) for task in tasks):
        return None
    rest = _without(whole, "task|objective|context|execution_context|interfaces|output|threat_model").text
    blocks, errors = markdown.parse(rest)
    found = Outline(blocks).found
    if not found.items:
        _add_truths(found, front_matter)
    listed = bool(found.items)
    for number, task in enumerate(tasks, 1):
        _add_task(found, _without(task, "action|behavior|read_first"), f"T{number}", has_list=listed)
    found.notes += errors
    found.foreign = True
    return found


def _add_task(found: Contents, task: _Element, name: str, *, has_list: bool) -> None:
    if "checkpoint:" in task.attributes:
        if "human-verify" in task.attributes:
            what = _first(task, "name|what-built") or task
            found.add(Item(task.line, " ".join(what.text.split()), name, manual=True), [])
        return
    before = len(found.items)
    story = Block("heading", task.line, name)
    for criteria in _elements(task, "acceptance_criteria"):
        opening = Block("heading", criteria.line, "Acceptance criteria", 2)
        found.merge(Outline([story, opening, *plain_text.blocks(criteria.text, criteria.line)]).found)
    for item in found.items[before:]:
        item.story = story
    if len(found.items) == before:
        _add_done(found, task, name, has_list=has_list)
    gates = tuple(found.items[before:])
    for verify in _elements(task, "verify"):
        blocks = _commands(verify)
        found.sites.append(Site(blocks, task=name, task_gates=gates))
        # The commands do not stand in for what a person is told to try.
        by_hand = [Item(part.line, part.text.strip()) for part in _elements(verify, "manual|human-check")]
        by_hand += [Item(block.line, block.words()) for block in blocks if _is_by_hand(block)]
        if all(map(_is_by_hand, blocks)):
            continue
        for item in by_hand:
            item.id, item.manual = f"{name}.{len(found.items) - before - len(gates) + 1}", True
            found.add(item, [])


def _add_done(found: Contents, task: _Element, name: str, *, has_list: bool) -> None:
    """The gate of a task that lists no criteria."""
    done = _first(task, "done")
    if not done and not has_list:
        done = _first(task, "name")
    if not done:
        return
    own = []
    # What `<done>` says of commands sums up `<verify>`, or tells of a state that later tasks end.
    if not _first(task, "verify"):
        own = plain_text.blocks(done.text, done.line)
    found.add(Item(done.line, textwrap.dedent(done.text).strip(), name), own)


def _is_by_hand(block: Block) -> bool:
    code = re.findall(r"`([^`]+)`", block.words())
    has_command = any(map(commands.is_runner, code)) or any(part.kind == "fence" for part in block.children)
    return block.kind == "item" and not has_command


def _commands(verify: _Element) -> list[Block]:
    blocks: list[Block] = []
    for part in list(_elements(verify, "automated")) or [_without(verify, "manual|human-check")]:
        text = re.sub(r"&(?:amp|lt|gt|quot|apos);", lambda entity: html.unescape(entity[0]), part.text)
        text = re.sub(r"<!\[CDATA\[|\]\]>(?=\s*$)", "", text)
        if _is_shell(text.strip(), automated="<automated" in verify.text):
            first, end, more = text.partition("\n")
            blocks.append(
                Block("fence", part.line - 1, first.strip() + end + textwrap.dedent(more), info="bash")
            )
        else:
            blocks += plain_text.blocks(text, part.line)
    return blocks


def _is_shell(text: str, *, automated: bool) -> bool:
    """Whether it holds commands alone, and not sentences about them."""
    lines = [line.strip() for line in text.split("\n") if line.strip() and not line.strip().startswith("#")]
    bare = re.sub(r"""'[^']*'|"(?:\\.|[^"\\])*"|#.*""", "_", text)
    if not lines or re.search(
        r"`|[—–→]|\s(?:pass(?:es)?|succeeds|should|shows|returns|exits|compiles)\b", bare
    ):
        return False
    if automated:
        return not re.match(r"[A-Z][A-Za-z]*\b(?![=_])|[-*] ", lines[0])
    return commands.starts_like_shell(lines[0]) and not re.search(r"(?m)^\s*[A-Z][a-z]+ ", bare)


def _add_truths(found: Contents, front_matter: str) -> None:
    """Without success criteria, `must_haves.truths` says what the whole plan must achieve."""
    if truths := re.search(r"(?m)^ +truths:[ \t]*\n((?: +- .*\n?)+)", front_matter):
        first = front_matter.count("\n", 0, truths.start(1)) + 1
        for number, line in enumerate(truths[1].splitlines()):
            text = line.strip()[2:].strip("\"' ")
            found.add(Item(first + number, text, f"M{number + 1}"), plain_text.blocks(text, first + number))


def _pattern(names: str) -> re.Pattern[str]:
    # An element does not hold another of its name, which also bounds the search when one is left open.
    return re.compile(rf"(?<!`)<({names})(\s[^<>]*)?>((?:[^<]|<(?!/?\1[\s>]))*+)</\1>")


def _elements(outer: _Element, names: str) -> Iterator[_Element]:
    line, position = outer.line, 0
    for found in _pattern(names).finditer(outer.text):
        line, position = line + outer.text.count("\n", position, found.start(3)), found.start(3)
        yield _Element(found[2] or "", found[3], line)


def _first(outer: _Element, names: str) -> _Element | None:
    return next((element for element in _elements(outer, names) if element.text.strip()), None)


def _without(outer: _Element, names: str) -> _Element:
    return outer._replace(text=_pattern(names).sub(lambda found: "\n" * found[0].count("\n"), outer.text))
