"""A heading for each task, with steps below it, as superpowers writes them."""

import re
from collections.abc import Sequence

from harness.plans.commands import text as commands
from harness.plans.contents import Contents, Item, Site
from harness.plans.gates import headings, ids
from harness.plans.markdown import BOX, BRACKETS, Block, Section, without_box
from harness.system.patterns import lazy

STEP = lazy(rf"(?:{BRACKETS}\s*)?[*_]*(?:step|步骤)\s*\d+[a-z]?(?:\.\d+)?\W*", re.I)
_TASK = lazy(
    r"\W*(?:task|任务|tarea|tarefa|tâche)\s*#?([A-Z]?\d{1,4}(?:\.\d{1,3}){0,2}[a-z]?)\b[\s:：.–—-]*", re.I
)
_STEP_HEADING = lazy(r"\W*(?:step|phase|story)\s*(\d{1,4}(?:\.\d{1,3}){0,2}[a-z]?)\b[\s:.–—-]*", re.I)
_STORY = lazy(r"\W*(?:(?:user )?story |US-?)\d", re.I)
_VERIFIES = r"(?:verif|validat|check\b|confirm|ensure|make sure|test\b|manual|smoke|visual)"
_RUNS = lazy(
    rf"(?:{_VERIFIES}|(?:re-?)?run|see\b|watch|build|lint|type-?check|full|final|tests?\b|运行|验证)", re.I
)
_SHIPS = lazy(
    r"(?:final |git )?(?:commit|push|deploy|publish|release|tag|merge|ship|open (?:a|the) p|提交)", re.I
)
_EXPECTS = lazy(
    r"(?:^\W*|[.—–] |# *)(?:expect(?:ed)?\b[\w ]{0,12}[:*]|预期)\W*(.*)"
    r"|(?:→|->|\b(?:should|must|expect \w+ to)) *(pass|fail)",
    re.I | re.M,
)
_STATES = lazy(r"` (?:(?:should|must|still|now) )*(?:pass(?:es)?|succeeds?|prints?|exits?)\b")
_RED = lazy(
    r"\b(?:it|they|them|tests?|suite|specs?|build)\s+(?:\w+\s+)?fails?\b|\bfailing\b|(?-i:\bRED\b)|\bred\W*$"
    r"|\b(?:verify|confirm|expect|observe)\s+(?:the\s+)?fail(?:ures?)?\W*$|失败",
    re.I,
)
_FAILS = lazy(
    r"(?!pass)(?:(?!\b(?:no|0|zero|without)\b).)*?(?:fail|error\b|not (?:exist|defined|found)|失败)", re.I
)


def among(parts: Sequence[Section], *, steps: bool = False) -> list[Section]:
    """The innermost sections that are tasks."""
    pattern = _STEP_HEADING if steps else _TASK
    found = [part for part in parts if part.heading.level > 1 and pattern.match(part.heading.text)]
    outer = {outer for part in found for outer in part.above}
    return [part for part in found if part not in outer]


def read(blocks: Sequence[Block], parts: Sequence[Section], *, steps: bool = False) -> Contents | None:
    """Each task is a gate, and the steps that run something after the work are its checks."""
    found = Contents()
    for task in among(parts, steps=steps):
        _add_task(found, task)
    if not found.items:
        return None
    return found


def read_steps(blocks: Sequence[Block], parts: Sequence[Section]) -> Contents | None:
    """The same for a plan whose headings are steps or phases."""
    return read(blocks, parts, steps=True)


def add_to_criteria(found: Contents, parts: Sequence[Section]) -> None:
    """Where tasks or stories list criteria of their own, each one's commands check its criteria."""
    tasks = among(parts)
    stories = [part for part in parts if part.heading.level > 1 and _STORY.match(part.heading.text)]
    every_list_is_a_tasks = all(any(task.holds(item.line) for task in tasks) for item in found.items)
    for task in tasks or stories:
        gates = tuple(item for item in found.items if task.holds(item.line))
        if not gates and not every_list_is_a_tasks:
            continue
        sites = [site for site in found.sites if site.blocks and task.holds(site.blocks[0].line)]
        if not gates:
            found.sites = [site for site in found.sites if not any(site is other for other in sites)]
            _add_task(found, task)
            continue
        read_already = {block.line for site in sites if not site.ignored for block in site.blocks}
        more, _ = _check_sites(found, [block for block in task.blocks if block.line not in read_already])
        used = {block.line for site in more for block in site.blocks}
        for site in sites:
            site.blocks = [block for block in site.blocks if block.line not in used]
        found.sites += more
        for site in [*sites, *more]:
            if not site.gates:
                site.task, site.task_gates = ids.story_id(task.heading.text) or "its task", gates


def _add_task(found: Contents, task: Section) -> None:
    title = task.heading.text
    number = _TASK.match(title) or _STEP_HEADING.match(title)
    assert number
    name = number[1].upper()
    if name[0].isdigit():
        name = f"T{number[1]}"
    story = task.parent_heading
    if any(item.id == name and item.story is story for item in found.items):
        name = ""
    item = Item(task.heading.line, title[number.end() :] or title, name, story=story)
    item.optional = any(headings.is_optional(part.heading.text) for part in (*task.above, task))
    item.manual = headings.is_manual(title)
    found.add(item, [])
    sites, by_hand = _check_sites(found, task.blocks, verifying=headings.role(title) == "checks")
    for site in sites:
        site.gate = item
    found.sites += sites
    if not sites:
        return
    for step in by_hand:
        found.add(Item(step[0].line, "\n".join([_title(step), *map(Block.words, step[1:])]), parent=item), [])


def _check_sites(
    found: Contents, blocks: Sequence[Block], *, verifying: bool = False
) -> tuple[list[Site], list[list[Block]]]:
    """The steps that check the finished work: those with a command, and those without."""
    steps = _steps(blocks)
    checking = [verifying or _is_check(step) for step in steps]
    work = [
        index
        for index, step in enumerate(steps)
        if not checking[index] and _is_marked(step[0]) and not _SHIPS.match(_title(step))
    ]
    sites, by_hand = [], []
    for index, step in enumerate(steps):
        title, has_code = _title(step), has_command(step)
        ahead_of_work = bool(work) and index < work[-1]
        if _SHIPS.match(title):
            reason = "a step that commits or deploys is never a check"
        elif not checking[index] or title.lower().lstrip("(").startswith("optional"):
            continue
        elif _is_red(step, more_follows=ahead_of_work or _runs_again(step, steps[index + 1 :])):
            reason = "a step that expects a failure before the code exists is history"
        elif work and index < work[0]:
            reason = "a step that runs before the work is history"
        else:
            if has_code:
                sites.append(Site(step, work=True))
            elif _is_marked(step[0]) and (verifying or re.match(_VERIFIES, title, re.I)):
                by_hand.append(step)
            continue
        if has_code:
            found.skip(step[0].line, reason)
    return sites, by_hand


def _steps(blocks: Sequence[Block]) -> list[list[Block]]:
    steps: list[list[Block]] = []
    answered = False
    for block in blocks:
        words = block.words()
        runs_again = answered and re.match(r"(?i)\W*(?:then |now )?(?:re-?)?run\b", words)
        runs_again = runs_again or (block.kind == "item" and re.match(r"(?i)\W*run `", words))
        if not steps or runs_again or block.kind in ("heading", "label") or _is_marked(block):
            steps.append([])
            answered = False
        steps[-1].append(block)
        answered |= bool(_EXPECTS.search(words))
    return steps


def _is_marked(block: Block) -> bool:
    words = block.words()
    return bool(STEP.match(words) or (block.kind == "item" and BOX.match(words)))


def _title(step: Sequence[Block]) -> str:
    line = STEP.sub("", without_box(step[0].words()), count=1).partition("\n")[0]
    return line.replace("**", "").strip(" _")


def _texts(blocks: Sequence[Block]) -> list[str]:
    """The text of each block, with a shell fence as it was written."""
    texts = []
    for block in blocks:
        if block.kind != "fence":
            texts += [f"{block.text} {block.info}", *_texts(block.children)]
        elif block.info in ("", "bash", "sh", "shell", "zsh", "console"):
            texts.append(f"```\n{block.text}```")
    return texts


def has_command(blocks: Sequence[Block]) -> bool:
    text = "\n".join(_texts(blocks))
    spans = re.findall(r"`([^`\n]+)`", text)
    return bool(re.search(r"```|\bRun\W*`", text)) or any(map(commands.is_runner, spans))


def _is_check(step: Sequence[Block]) -> bool:
    text = "\n".join(_texts(step))
    if _EXPECTS.search(text):
        return True
    is_titled = _is_marked(step[0]) or step[0].kind in ("heading", "label")
    if is_titled and _RUNS.match(_title(step)):
        return True
    says_run = re.search(r"(?im)^\W*(?:(?:run|verify|verification|test)\W*:|run `)", text)
    if says_run and not re.search(r"(?im)^\W*(?:create|modify):", text):
        return True
    return "```" not in text and bool(_STATES.search(text)) and has_command(step)


def _is_red(step: Sequence[Block], *, more_follows: bool) -> bool:
    title = _title(step)
    expected = [found[1] or found[2] or "" for found in _EXPECTS.finditer("\n".join(_texts(step)))]
    outcomes = " ".join([title, *(words[:20] for words in expected)])
    if _RED.search(title) and not re.search(r"(?i)pass|green", outcomes):
        return True
    return more_follows and any(map(_FAILS.match, expected))


def _runs_again(step: Sequence[Block], later: Sequence[Sequence[Block]]) -> bool:
    code = re.search(r"`+\s*([^`]+?)\s*`", "\n".join(_texts(step)))
    return bool(code and any(code[1] in text for other in later for text in _texts(other)))
