"""The commands in a fence, and whose each comment is."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from harness.checks.model import Expectation
from harness.checks.shell_text import next_command
from harness.plans.commands import text as commands
from harness.plans.commands.drafts import Draft, Drafts, short
from harness.plans.expectations import reader as expect
from harness.plans.markdown import Block
from harness.system.patterns import lazy

_SHELLS = {"bash", "sh", "shell", "zsh", "ksh", "shellscript", "shell-script"}
_SESSIONS = {"console", "shell-session", "shellsession", "sh-session", "bash-session", "terminal"}
_PLAIN = {"", "text", "txt", "plain", "plaintext"}
TAG = lazy(r"# *(?:D|AC-?)\d")
_TREE = lazy(r"^[ \t│]*[├└]─", re.M)
_LOOKS_BACK = lazy(r"expect(?:ed|s)?\b|(?:output|stdout|result)\s*:|[-–—]+>|=>|[→⇒]", re.I)
_LOOKS_AHEAD = lazy(r"(?:this|these|the (?:next|following))\b|.*:$", re.I)

Comment = tuple[int, str]  # line and text
_Side = Literal["above", "below", "either"]


def not_shell(fence: Block) -> str | None:
    """Why the fence holds no commands, or None when it does."""
    lines = (line.strip() for line in fence.text.split("\n"))
    first = next((line for line in lines if line and not line.startswith("#")), "")
    if fence.info in _SHELLS:
        is_a_name = " " not in first and not commands.starts_like_shell(first or ".")
        if is_a_name and _TREE.search(fence.text):
            return "it holds a directory tree"
        return None
    if fence.info not in _PLAIN | _SESSIONS:
        return f"its language is {short(fence.info)}"
    if first.startswith("$ "):
        return None
    may_be_shell = first and (fence.info in _SESSIONS or not fence.info)
    if may_be_shell and (TAG.search(fence.text) or commands.starts_like_shell(first)):
        return None
    return "it does not start with a known command (mark it `bash` if it holds checks)"


def read_fence(fence: Block, gates: tuple[str, ...], drafts: Drafts) -> list[Draft]:
    """Add the fence's commands to `drafts`, and return them."""
    before = len(drafts.checks)
    _Fence(fence, gates, drafts).read()
    return drafts.checks[before:]


def expected_output(lines: Sequence[str], *, transcript: bool) -> expect.Reading:
    text = "\n".join(lines).strip()
    if any(line.strip() in ("...", "…", "[...]") for line in lines):
        return expect.unclear(f"output with gaps: {short(text)}")
    return expect.Reading(Expectation(stdout=text, transcript=transcript), understood=True)


class _Above(NamedTuple):
    """What the comments above a command say of it."""

    gates: tuple[str, ...] = ()
    reading: expect.Reading = expect.NOTHING
    source: str = ""


class _Fence:
    def __init__(self, fence: Block, gates: tuple[str, ...], drafts: Drafts) -> None:
        self.lines = fence.text.removesuffix("\n").split("\n")
        self.first = fence.line + 1
        self.gates, self.drafts = gates, drafts
        self.last: Draft | None = None
        self.touching = False  # no blank line since `last`
        self.comments: list[Comment] = []
        # A fence that opens or ends with an expectation shows on which side its author writes them.
        written = fence.text.strip()
        self.opens_with = self._expectation(written.partition("\n")[0])
        self.ends_with = self._expectation(written.rpartition("\n")[2])
        self.carried = _Above()

    def _expectation(self, line: str) -> str:
        text = line.strip().lstrip("#").strip()
        if line.lstrip().startswith("#") and not self._is_tag(text) and expect.read(text).demands:
            return text
        return ""

    def _is_tag(self, comment: str) -> bool:
        return self.drafts.tags.read(comment).found

    def read(self) -> None:
        index = 0
        while index < len(self.lines):
            line = self.lines[index].strip()
            if line.startswith(("#", "Expected:")):
                if not line.startswith("#!"):
                    self.comments.append((self.first + index, line.lstrip("#").strip()))
                index += 1
            elif not line:
                self._gap()
                index += 1
            elif line.startswith(("$ ", "$\t")):
                index = self._transcript(index)
            else:
                index = self._command(index).command.end
        self._gap()

    def _command(self, index: int, prompt: str = "") -> Draft:
        self._give_back(command_follows=True)
        command = next_command(self.lines, index, prompt)
        draft = self.drafts.add(command, self.first + index, self.gates)
        above = self._above(draft)
        draft.link(above.gates)
        draft.tagged |= bool(above.gates)
        self.carried = _Above()
        if draft.stateful:
            self.carried = above  # a comment above `cd api` is about the command that the `cd` prepares
        elif above.source:
            draft.expect(above.reading, above.source)
        self.last, self.touching, self.comments = draft, True, []
        return draft

    def _above(self, draft: Draft) -> _Above:
        above = self.carried
        gates: list[str] = []
        for line, text in self.comments:
            tagged = self.drafts.tagged(text, line)
            gates += tagged.gates
            said = expect.read(tagged.rest, kind=draft.kind)
            if tagged.found and tagged.rest:
                draft.note_comment(tagged.rest)
            if said != expect.NOTHING:
                above = _Above(above.gates, expect.combine(above.reading, said), tagged.rest)
        if gates or draft.tagged:
            return above._replace(gates=tuple(dict.fromkeys(gates)))
        return above

    def _give_back(self, *, command_follows: bool) -> None:
        """Give the last command those comments that are about it."""
        last = self.last
        comments = self.comments
        while last and comments and (self.touching or not command_follows):
            line, text = comments[0]
            side = self._side(text, last, command_follows=command_follows)
            if side == "below":
                return
            if side == "either":
                doubt = f"{text} (of the command above or below?)"
                last.expect(expect.unclear(doubt), text)
                comments[0] = (line, f"expected: {doubt}")
                return
            reading, count = expect.read(text, kind=last.kind), 1
            if re.fullmatch(r"[\w ]+:", text) and _LOOKS_BACK.match(text):
                while count < len(comments) and not self._is_tag(comments[count][1]):
                    count += 1
                reading = _comment_block(text, [text for _, text in comments[1:count]])
            if reading != expect.NOTHING:
                last.expect(reading, text)
            del comments[:count]

    def _side(self, text: str, last: Draft, *, command_follows: bool) -> _Side:
        """Which command a comment between two is about."""
        if self._is_tag(text):
            return "below"
        if _LOOKS_BACK.match(text):
            written_ahead = _LOOKS_BACK.match(self.opens_with) and not self.ends_with
            if command_follows and written_ahead:
                return "below"
            return "above"
        if not command_follows:
            return "above" if self.touching else "below"
        if not expect.read(text).demands or _LOOKS_AHEAD.match(text) or last.stateful:
            return "below"
        return self._side_by_habit(last)

    def _side_by_habit(self, last: Draft) -> _Side:
        if self.opens_with and not self.ends_with:
            return "below"
        if self.ends_with and not self.opens_with:
            return "above"
        if len(self.comments) > 1 and self._is_tag(self.comments[1][1]):
            return "above"
        if len(self.comments) == 1 and last.reading.demands:
            return "below"
        return "either"

    def _gap(self) -> None:
        """A blank line or the end: comments that are still waiting have no command below them."""
        self._give_back(command_follows=False)
        for line, text in self.comments:
            tagged = self.drafts.tagged(text, line)
            if tagged.gates:
                self.drafts.warn(
                    line, f"the tag in `# {short(text)}` has no command just below it, so it links none"
                )
            elif expect.read(text).demands:
                self.drafts.warn(
                    line, f"`# {short(text)}` looks like an expectation, but is next to no command"
                )
            reading = expect.read(tagged.rest)
            if self.last and self.touching and reading.demands:
                self.last.expect(reading, tagged.rest)
        self.comments, self.touching = [], False

    def _transcript(self, index: int) -> int:
        line = self.lines[index]
        indent = line[: len(line) - len(line.lstrip())]
        self.lines[index] = line.lstrip()[2:]
        if self.lines[index].lstrip().startswith("#"):
            return index
        asks_status = self.last is not None and self.lines[index].strip() == "echo $?"
        start = index + 1
        if not asks_status:
            start = self._command(index, "> ").command.end
        end = start
        while end < len(self.lines) and not self.lines[end].lstrip().startswith(("$ ", "$\t")):
            end += 1
        stop = self._output_end(start, end)
        output = [line.removeprefix(indent) for line in self.lines[start:stop]]
        if output and output[-1].strip() == "$":
            output.pop()
        if self.last and asks_status:
            self.last.expect(expect.read(f"exit {' '.join(output).strip() or 0}", strict=True))
        elif self.last and any(map(str.strip, output)):
            self.last.expect(expected_output(output, transcript=True))
        return stop

    def _output_end(self, start: int, end: int) -> int:
        """A `#` line is output, unless it is a tag or "Expected:", or leads up to the next command."""
        stop = end
        for index in range(end - 1, start - 1, -1):
            line = self.lines[index].strip()
            if line and not line.startswith("#"):
                break
            text = line.lstrip("# ")
            apart = end < len(self.lines) and (index == start or not self.lines[index - 1].strip())
            if line and (apart or self._is_tag(text) or _LOOKS_BACK.match(text)):
                stop = index
        return stop


def _comment_block(label: str, lines: list[str]) -> expect.Reading:
    """What "# Expected:" and the comment lines below it say."""
    if lines and re.search("output|stdout", label, re.I):
        return expected_output(lines, transcript=False)
    if len(lines) == 1:
        return expect.read(f"{label} {lines[0]}")
    return expect.unclear(" ".join([label, *lines]))
