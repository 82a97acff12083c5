"""Reads the checks in one gate, or under one heading: fences, sentences and table rows."""

import re

from harness.checks.shell_text import next_command
from harness.plans.commands import fences, folders
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.commands.sifting import sift
from harness.plans.contents import Site
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block, without_box
from harness.system.patterns import lazy

_EXPECTED_COLUMN = lazy(
    r"expect|output|stdout|result|outcome|\bexit\b|should|must|prints|pass (?:if|when|cond)", re.I
)
_SOUNDS_RUN = lazy(
    r"`([a-z][^`]{0,200})`\s+(?:should |must )?(?:pass(?:es)?|succeeds?|prints?|exits?|fails?)\b"
    r"|(?:^|:\s)`([a-z][\w./-]* [^`]{1,200})`\.?$"
)


def read_site(site: Site, gates: tuple[str, ...], drafts: Drafts) -> None:
    if site.ignored:
        for fence in site.blocks:
            if not fences.not_shell(fence):
                drafts.skip(fence.line, "a shell fence that is in no gate and under no Verify heading")
        return
    if site.gate is None:
        gates = drafts.tags.read(site.title.strip("*_ ")).gates
    reader = _Reader(drafts, in_gate=site.gate is not None)
    if "fail" in site.title.lower():
        reader.intro = site.title
    before = len(drafts.checks)
    reader.blocks(site.blocks, gates)
    drafts.checks[before:] = sift(drafts.checks[before:], site, drafts)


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
                text = without_box(
                    block.text if block.kind == "text" else f"{block.text.rstrip(':')}: {block.info}"
                )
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
            lines = fence.text.split("\n")
            if re.search(
                r"(?i)like|similar|rough|approx|e\.g|example|includ|contain|error|fail|not\b", self.announced
            ):
                self._unanswered(short(fence.text))
            else:
                self.last.expect(fences.expected_output(lines, transcript=False), self.announced)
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
            self.last = self.fenced[-1] if found else None
        self.intro, self.after_fence = "", reason is None

    def _introduce(self, found: list[Draft]) -> None:
        from harness.plans.commands import prose

        moves = any(draft.stateful and draft.command.text.startswith("cd") for draft in found)
        folder = "" if moves else folders.before(self.intro)
        for draft in (draft for draft in found if not draft.stateful):
            draft.folder = folder
            if not draft.reading.understood:
                reading = prose.read_label(self.intro, draft.command.text)
                if reading.demands:
                    draft.expect(reading, self.intro)

    def _text(self, text: str, line: int, gates: tuple[str, ...]) -> None:
        self.after_fence = False
        if self.last is None and "`" not in text and not text.rstrip("*_ ").endswith(":"):
            self.intro = ""
            self._unknown_command(text, line)
            return
        from harness.plans.commands import prose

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
        self.intro = last_sentence if words.endswith(":") and not mentions else ""

    def _unknown_command(self, text: str, line: int) -> None:
        """Say why something that a reader would take for a check is none."""
        if "`" not in text:
            if not self.in_gate and commands.is_runner(text):
                self.drafts.skip(line, f"{short(text)}: a command must be in a fence or in backticks")
            return
        for found in _SOUNDS_RUN.finditer(text):
            if not commands.is_runner(code := found[1] or found[2]):
                advice = "to run it, put it in a bash fence"
                self.drafts.skip(line, f"`{short(code)}`: not a well-known runner ({advice})")

    def _follow_up(self, last: Draft, words: str) -> None:
        words = " ".join(words.split())
        if words.endswith(":"):
            self.announced = words
            return
        every = re.match(r"(?i)(?:expected\W+)?(?:all|both|each|every|they|these)\b", words)
        for draft in self.fenced if every and self.fenced and self.fenced[-1] is last else [last]:
            if draft is last or not draft.stateful:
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
        from harness.plans.commands import prose

        cells = [(name.text, cell.text) for name, cell in zip(header.children, row.children, strict=False)]
        for name, cell in cells:
            if re.fullmatch(r"(?i)\W*(?:id|gates?|ac|criteri\w+|covers|for)\W*", name) or cell is cells[0][1]:
                gates = self._tags(cell, row.line) or gates
        before = len(self.drafts.checks)
        wanted = []
        for name, cell in cells:
            if cell.count("`") % 2:
                self.drafts.warn(row.line, r"a code span is cut in two: inside a table, write a pipe as \|")
            span = prose.SPAN.fullmatch(cell)
            if _EXPECTED_COLUMN.search(name) and "command" not in name.lower() and len(cells) > 1:
                wanted.append((name, cell))
            elif span and "`" not in span[2] and re.search(r"(?i)command", name):
                self._inline(prose.code_of(span), row.line, gates, expect.Reading(), "")
            elif "`" not in cell and re.search(r"(?i)command", name) and commands.is_runner(cell):
                self._inline(cell, row.line, gates, expect.Reading(), "")
            else:
                self.last = None
                self._text(re.sub(r"<br ?/?>", ". ", cell), row.line, gates)
        found = self.drafts.checks[before:]
        for name, cell in wanted:
            if not found:
                self._text(cell, row.line, gates)
            for draft in found if cell.strip("-–— ") else ():
                draft.expect(_cell_reading(name, prose.plain(cell).strip(), draft.kind), cell)
        self.last = None


def _cell_reading(column: str, cell: str, kind: commands.Kind) -> expect.Reading:
    if re.search(r"(?i)\bexit\b|status|code", column) and cell.strip("`").isdigit():
        return expect.read(f"exit {cell}")
    if re.fullmatch(r"(?i)[✅✓✔ ]*(?:pass(?:ed)?)?", cell):
        return expect.Reading()
    cell = cell.strip("`") if re.fullmatch(r"`exit \d+`", cell) else cell
    reading = expect.read(f"Expected: {cell}", prose=True, kind=kind)
    # Under "Result", FAIL may be the record of an earlier run.
    if reading.expect.status and re.fullmatch(r"(?i)\W*(?:actual |last )?(?:result|outcome)s?\W*", column):
        return expect.unclear(f"{column}: {cell}")
    return reading
