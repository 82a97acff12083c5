"""Reads a plan's checks, one site at a time: its fences, sentences and table rows."""

import re
from collections.abc import Set

from harness.checks.shell_text import next_command
from harness.plans.commands import claims, fences, kinds, prose, sifting
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.contents import Contents, Item, Site
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block, ends_in_colon
from harness.system.patterns import lazy

_EXPECTED_COLUMN = lazy(
    r"expect|output|stdout|result|outcome|\bexit\b|should|must|prints|pass (?:if|when|cond)", re.I
)
_SOUNDS_RUN = lazy(
    r"`([a-z][^`]{0,200})`\s+(?:should |must )?(?:pass(?:es)?|succeeds?|prints?|exits?|fails?)\b"
    r"|(?:^|:\s)`([a-z][\w./-]* [^`]{1,200})`\.?$"
)
_NOT_EXACT = lazy(r"like|similar|rough|approx|e\.g|example|includ|contain|error|fail|not\b", re.I)


def read_sites(found: Contents, drafts: Drafts) -> dict[str, str]:
    """Read the checks. For each gate that has only those of its task, return that task's name."""
    stories = {}
    for item in found.items:
        if item.story and not item.parent:
            stories[item.story.line] = item.id.rpartition(".")[0]
    read: list[tuple[Site, list[Draft]]] = []
    for site in found.sites:
        before = len(drafts.checks)
        drafts.tags.enter(_story_of(site, stories))
        drafts.lenient = drafts.foreign or site.work or site.lenient
        _read_site(site, drafts)
        read.append((site, drafts.checks[before:]))
    drafts.tags.enter("")
    drafts.lenient = drafts.foreign
    sifting.drop_history(drafts)
    own = drafts.evidence()
    for name in drafts.missing.keys() & own.keys():
        own[name][-1].expect(sifting.also_needs(drafts.missing[name]))
    _doubt_other_claims(read, own)
    of_tasks = [(site, checks) for site, checks in read if site.task_gates]
    return _link_tasks(of_tasks, own.keys(), drafts)


def _doubt_other_claims(read: list[tuple[Site, list[Draft]]], own: dict[str, list[Draft]]) -> None:
    """A gate that says more than the commands in its text show cannot pass by them. A tag overrules this."""
    for site, found in read:
        if not site.gate or site.gate.scenario or site.gate.id not in own:
            continue
        checks = own[site.gate.id]
        from_elsewhere = set(checks) - set(found)
        if from_elsewhere or any(draft.tagged or draft.reading.expect.unclear for draft in checks):
            continue
        claim = claims.joined_to_a_command(site.gate.text, is_task=site.work)
        if not claim and not site.work:  # the other words of a task are the work that its command checks
            claim = claims.left_over(site.blocks, checks) or claims.beyond_routines(site.gate.text, checks)
        if claim:
            checks[-1].expect(expect.unclear(f"the gate also says '{short(claim)}', which no command shows"))


def _story_of(site: Site, stories: dict[int, str]) -> str:
    above = site.headings
    if site.gate and site.gate.story:
        above = (site.gate.story.line,)
    return next((stories[line] for line in reversed(above) if line in stories), "")


def _link_tasks(of_tasks: list[tuple[Site, list[Draft]]], own: Set[str], drafts: Drafts) -> dict[str, str]:
    """A task's commands count for those of its gates that they can show. `own` have checks already."""
    of_task: dict[tuple[Item, ...], list[Draft]] = {}
    for site, checks in of_tasks:
        of_task.setdefault(site.task_gates, []).extend(draft for draft in checks if not draft.stateful)
    via: dict[str, str] = {}
    for site, checks in of_tasks:
        names = []
        for item in site.task_gates:
            if item.is_manual or item.id in drafts.missing:
                continue
            if item.id in own or claims.can_show(of_task[site.task_gates], item.text):
                names.append(item.id)
        unlinked = [draft for draft in checks if not draft.gates]
        for draft in unlinked:
            draft.link(tuple(names))
        if not all(draft.stateful for draft in unlinked):
            via |= {name: site.task for name in names if name not in own and name != site.task}
    return via


def _read_site(site: Site, drafts: Drafts) -> None:
    if site.ignored:
        for fence in site.blocks:
            if not fences.not_shell(fence):
                drafts.skip(fence.line, "a shell fence that is in no gate and under no Verify heading")
        return
    gates = drafts.tags.read(site.title.strip("*_ ")).gates
    if site.gate:
        gates = (site.gate.id,)
    reader = _Reader(drafts, in_gate=site.gate is not None)
    if "fail" in site.title.lower():
        reader.intro = site.title
    before = len(drafts.checks)
    reader.blocks(site.blocks, gates)
    drafts.checks[before:] = sifting.sift(drafts.checks[before:], site, drafts)


class _Reader:
    def __init__(self, drafts: Drafts, *, in_gate: bool) -> None:
        self.drafts, self.in_gate = drafts, in_gate
        self.last: Draft | None = None  # what a following "Expected:" is about
        self.fenced: list[Draft] = []  # the commands of the last fence
        self.intro = ""  # the sentence that may introduce a fence
        self.announced = ""  # "Expected output:", waiting for its fence or list
        self.after_fence = False

    def blocks(self, blocks: list[Block], gates: tuple[str, ...]) -> None:
        self._blocks(blocks, gates)
        self._unanswered()

    def _blocks(self, blocks: list[Block], inherited: tuple[str, ...], *, item: bool = False) -> None:
        gates = inherited
        for index, block in enumerate(blocks):
            if block.kind == "fence":
                self._fence(block, gates)
            elif block.kind == "item":
                self._blocks(block.children, gates, item=True)
                self.intro = ""
            elif block.kind == "table":
                for row in block.children[1:]:
                    self._row(block.children[0], row, gates)
            elif block.kind in ("text", "label"):
                text = block.as_sentence()
                own = self._tags(text, block.line)
                gates = own or inherited
                self._text(text, block.line, gates)
                if item and index == 0:
                    inherited = gates

    def _tags(self, text: str, line: int) -> tuple[str, ...]:
        """Outside a gate, "D2: `make`" links as a comment does."""
        if self.in_gate:
            return ()
        tagged = self.drafts.tags.read(text)
        # A sentence may start with an id and be no tag: "D2 is checked by hand".
        if re.match(r"(?:is|are|was|has|have|will|cannot|can|needs?)\b", tagged.rest):
            return ()
        return self.drafts.report(tagged, line).gates

    def _unanswered(self, answer: str = "") -> None:
        if self.announced and self.last:
            said = f"{self.announced} {answer}".strip()
            self.last.expect(expect.unclear(said), said)
        self.announced = ""

    def _introduces(self) -> bool:
        """Whether the open sentence leads to more commands ("These must pass:") and not to output."""
        return bool(self.announced) and not re.search(r"(?i)expect|output|print|see|show", self.announced)

    def _fence(self, fence: Block, gates: tuple[str, ...]) -> None:
        reason = fences.not_shell(fence)
        if reason is None and self._introduces():
            self.intro, self.announced = self.announced, ""
        if self.announced and self.last and not fence.text.startswith("$ "):
            if _NOT_EXACT.search(self.announced):
                self._unanswered(short(fence.text))
            else:
                output = fences.expected_output(fence.text.split("\n"), transcript=False)
                self.last.expect(output, self.announced)
            self.announced = ""
        elif reason:
            self.drafts.skip(fence.line, f"a fence: {reason}")
            if self.after_fence and self.last and fence.info in ("", "text", "txt", "output", "json"):
                self.last.expect(expect.unclear(f"the fence below: {short(fence.text)}"))
        else:
            self._unanswered()
            found = fences.read_fence(fence, gates, self.drafts)
            if self.intro:
                self._introduce(found)
            # "Expected: `ok`" is not about the `cd -` that ends the fence.
            self.fenced = [draft for draft in found if not draft.stateful] or found
            self.last = next(reversed(self.fenced), None)
        self.intro, self.after_fence = "", reason is None

    def _introduce(self, found: list[Draft]) -> None:
        moves = any(draft.stateful and draft.command.text.startswith("cd") for draft in found)
        for draft in found:
            if draft.stateful:
                continue
            if not moves:
                draft.folder = prose.folder_before(self.intro)
            if not draft.reading.understood:
                reading = prose.read_label(self.intro, draft.command.text)
                if reading.demands:
                    draft.expect(reading, self.intro)

    def _text(self, text: str, line: int, gates: tuple[str, ...]) -> None:
        self.after_fence = False
        if self.last is None and "`" not in text and not ends_in_colon(text):
            self.intro = ""
            self._unknown_command(text, line)
            return
        words = prose.plain(text[:4000]).strip()
        mentions = list(prose.mentions(text))
        if mentions and self._introduces():
            self.announced = ""
        self._unanswered(short(words))
        follows = prose.FOLLOW_UP.match(words) or words.startswith(("and ", "or ", "but "))
        if self.last and follows and not any(mention.reading for mention in mentions):
            self._follow_up(self.last, words)
            return
        self.last = None
        self._unknown_command(text, line)
        offset = 0
        for mention in mentions:
            line, offset = line + text.count("\n", offset, mention.offset), mention.offset
            if mention.reading is None:
                self.drafts.skip(line, f"`{short(mention.code)}`: {mention.words}")
                continue
            if mention is mentions[-1] and re.search(r"(?i)(?:prints?|output|expected)\s*:$", mention.words):
                self.last = self._inline(mention.code, line, gates, expect.Reading(), "")
                self.announced = mention.words
            else:
                self.last = self._inline(mention.code, line, gates, mention.reading, mention.words)
            self.last.folder = mention.folder
        last_sentence = re.split(r"[.!?]\s+", " ".join(words.split()))[-1]
        self.intro = ""
        if words.endswith(":") and not mentions:
            self.intro = last_sentence

    def _unknown_command(self, text: str, line: int) -> None:
        """Say why something that a reader would take for a check is none."""
        if "`" not in text:
            if not self.in_gate and commands.is_runner(text):
                self.drafts.skip(line, f"{short(text)}: a command must be in a fence or in backticks")
            return
        for found in _SOUNDS_RUN.finditer(text):
            code = found[1] or found[2]
            if not commands.is_runner(code):
                advice = "to run it, put it in a bash fence"
                self.drafts.skip(line, f"`{short(code)}`: not a well-known runner ({advice})")

    def _follow_up(self, last: Draft, words: str) -> None:
        words = " ".join(words.split())
        if words.endswith(":"):
            self.announced = words
            return
        every = re.match(r"(?i)(?:expected\W+)?(?:all|both|each|every|they|these)\b", words)
        about = [last]
        if every and last in self.fenced[-1:]:
            about = [draft for draft in self.fenced if draft is last or not draft.stateful]
        for draft in about:
            draft.expect(
                expect.read(words.removesuffix("."), prose=True, strict=True, kind=draft.kind), words
            )

    def _inline(
        self, code: str, line: int, gates: tuple[str, ...], reading: expect.Reading, words: str
    ) -> Draft:
        command = next_command([code.removeprefix("$ ")], 0)
        draft = self.drafts.add(command, line, gates)
        draft.inline = True
        draft.expect(reading, words)
        return draft

    def _row(self, header: Block, row: Block, gates: tuple[str, ...]) -> None:
        cells = [(name.text, cell.text) for name, cell in zip(header.children, row.children, strict=False)]
        for name, cell in cells:
            if re.fullmatch(r"(?i)\W*(?:id|gates?|ac|criteri\w+|covers|for)\W*", name) or cell is cells[0][1]:
                gates = self._tags(cell, row.line) or gates
        before = len(self.drafts.checks)
        wanted = []
        for name, cell in cells:
            if cell.count("`") % 2:
                self.drafts.warn(row.line, r"a code span is cut in two: inside a table, write a pipe as \|")
            if _EXPECTED_COLUMN.search(name) and "command" not in name.lower() and len(cells) > 1:
                wanted.append((name, cell))
            else:
                self._cell(name, cell, row.line, gates)
        found = self.drafts.checks[before:]
        for name, cell in wanted:
            if not found:
                self._text(cell, row.line, gates)
            elif cell.strip("-–— "):
                for draft in found:
                    draft.expect(_cell_reading(name, prose.plain(cell).strip(), draft.kind), cell)
        self.last = None

    def _cell(self, column: str, cell: str, line: int, gates: tuple[str, ...]) -> None:
        span = prose.SPAN.fullmatch(cell)
        for_commands = "command" in column.lower()
        if for_commands and span and "`" not in span[2]:
            self._inline(prose.code_of(span), line, gates, expect.NOTHING, "")
        elif for_commands and "`" not in cell and commands.is_runner(cell):
            self._inline(cell, line, gates, expect.NOTHING, "")
        else:
            self.last = None
            self._text(re.sub(r"<br ?/?>", ". ", cell), line, gates)


def _cell_reading(column: str, cell: str, kind: kinds.Kind) -> expect.Reading:
    if re.search(r"(?i)\bexit\b|status|code", column) and cell.strip("`").isdigit():
        return expect.read(f"exit {cell}")
    if re.fullmatch(r"(?i)[✅✓✔ ]*(?:pass(?:ed)?)?", cell):
        return expect.Reading()
    if re.fullmatch(r"`exit \d+`", cell):
        cell = cell.strip("`")
    reading = expect.read(f"Expected: {cell}", prose=True, kind=kind)
    # Under "Result", FAIL may be the record of an earlier run.
    if reading.expect.status and re.fullmatch(r"(?i)\W*(?:actual |last )?(?:result|outcome)s?\W*", column):
        return expect.unclear(f"{column}: {cell}")
    return reading
