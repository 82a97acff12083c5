"""Follows a plan's headings, labels and tags to its lists of gates and the places of its checks."""

import re
from collections.abc import Collection, Sequence

from harness.plans.contents import Contents
from harness.plans.gates import headings, tags
from harness.plans.gates import text as gate_text
from harness.plans.gates.lists import GateLists, Scope
from harness.plans.markdown import BOX, Block

_LABEL = 7  # ranks below every heading


class Outline:
    """With `only`, there are no gates, and the checks are those under that heading.

    The headings and labels on the lines of `promoted` open lists of gates, whatever they say.
    """

    def __init__(
        self, blocks: Sequence[Block], only: str | None = None, promoted: Collection[int] = ()
    ) -> None:
        self.found = Contents()
        self._promoted = promoted
        self._only = only
        self._scopes = [Scope(-1, None, Block("rule", 0))]
        self._lists = GateLists(self.found, self._scopes)
        self._titles = [block for block in blocks if block.kind == "heading"] or [Block("rule", 0)]
        self._walk(blocks)
        self._lists.flush()

    def _role(self, title: str) -> headings.Role | None:
        role = headings.role(title)
        role = None if role == "other" else role
        if self._only is None:
            return role
        if headings.role(self._only) == "checks":
            return None if role == "gates" else role
        return "checks" if headings.words(title) == headings.words(self._only) else "aside" if role else None

    def _walk(self, blocks: Sequence[Block]) -> None:
        for index, block in enumerate(blocks):
            scope = self._scopes[-1]
            if block.kind in ("heading", "label", "open"):
                self._open(block)
            elif block.kind == "close":
                self._close(block.text)
            elif block.kind == "rule" or self._ends_label(block, blocks[index - 1]):
                self._pop(_LABEL)
                self._content(block)
            elif scope.role != "gates" and block.kind == "item" and _has_label(block) and scope.gate is None:
                self._labelled_item(block)
            else:
                self._content(block)
                if block.kind == "item" and (index == 0 or blocks[index - 1].kind != "item"):
                    self._note_list(block)

    def _note_list(self, first: Block) -> None:
        if self._only or self._scopes[-1].role in ("gates", "checks"):
            return
        if BOX.match(first.words()) or any(scope.role == "gates" for scope in self._scopes):
            self.found.skip(first.line, "a list that is under no heading for gates")

    def _opens_list(self, block: Block) -> bool:
        first = block.children[0] if block.kind == "item" and block.children else block
        return first is not block and first.kind == "label" and self._role(first.text) == "gates"

    def _labelled_item(self, item: Block) -> None:
        outer = list(self._scopes)
        self._walk(item.children)
        self._lists.flush()
        self._scopes[:] = outer

    def _ends_label(self, block: Block, previous: Block) -> bool:
        """A label has no rank, so it lasts until the next line that looks like one."""
        scope = self._scopes[-1]
        if scope.level != _LABEL or scope.tag or block.kind != "text" or not scope.used:
            return False
        if tags.leading_id(block.text) or re.match(
            r"\W*(?:expect|should|output|run\b|given|when)", block.text, re.I
        ):
            return False
        if scope.role == "gates":
            caption = block.text.startswith(("**", "__"))
            return not scope.grouped if caption else previous.kind in ("item", "table")
        return block.text.startswith(("**", "__"))

    def _pop(self, level: int) -> None:
        self._lists.flush()
        while self._scopes[-1].level >= level and not self._scopes[-1].tag:
            self._scopes.pop()

    def _close(self, tag: str) -> None:
        for depth in range(len(self._scopes) - 1, 0, -1):
            if self._scopes[depth].tag == tag.lower():
                self._lists.flush()
                del self._scopes[depth:]
                return

    def _open(self, block: Block) -> None:
        role = "gates" if block.line in self._promoted else self._role(block.text)
        level = block.level or _LABEL
        if block.kind == "open" and (role is None or len(self._scopes) > 50):
            return
        if level < _LABEL and not any(scope.level <= level for scope in self._scopes[1:]):
            del self._scopes[1:]  # a tag that is never closed ends with the next main heading
        manual = headings.is_manual(block.text)
        # "Automated verification" and "Manual verification" divide a list of gates.
        divides = manual or "automat" in block.text.lower()
        if (role is None or divides) and self._scopes[-1].level < level:
            self._lists.only_introduction()
        self._pop(level)
        parent = self._scopes[-1]
        if level == 1 and self._is_title(block, role):
            role = None
        scope = Scope(level, role or parent.role, block, manual=manual or (parent.manual and not role))
        scope.tag = block.text.lower() if block.kind == "open" else ""
        scope.optional = parent.optional or headings.is_optional(block.text)
        scope.promoted = parent.promoted or block.line in self._promoted
        if role is None:
            scope.among_gates = parent.among_gates
        if parent.gate is not None and role != "aside":
            scope.gate = parent.gate
        elif parent.role == "gates" and block.kind == "heading" and gate_text.names_gate(block.text):
            scope.gate = self._lists.gate(block, block.text, [])
            scope.gate.optional |= scope.optional
        elif parent.role == "gates" and role == "checks":
            scope.role, scope.among_gates = (
                ("gates", False) if divides or scope.promoted else ("checks", True)
            )
        self._scopes.append(scope)
        if block.info:
            # The label of a check may be part of its meaning: "Verify that it fails: `make`".
            name = "" if role == "gates" else f"{block.text.rstrip(':')}: "
            self._content(Block("text", block.line, name + block.info))
            scope.used = True

    def _is_title(self, block: Block, role: headings.Role | None) -> bool:
        """A first heading such as "Testing the parser" names the file, when a later one does the real job."""
        if role is None or block is not self._titles[0]:
            return False
        return any(
            other.level > 1 and self._role(other.text) in (role, "gates") for other in self._titles[1:]
        )

    def _content(self, block: Block) -> None:
        scope = self._scopes[-1]
        if scope.gate is not None:
            self.found.extend(scope.gate, block)
        elif scope.role == "gates" and self._opens_list(block):
            self._labelled_item(block)
        elif scope.role == "gates":
            self._lists.add(block)
        elif (
            scope.role == "checks"
            and scope.among_gates
            and block.kind == "item"
            and self._lists.is_criterion(block)
        ):
            self._lists.listed_gate(block)
        elif scope.role == "checks" or block.kind == "fence":
            self._lists.site([block], ignored=scope.role != "checks")
        scope.grouped |= not scope.used and block.kind == "text" and block.text.startswith(("**", "__"))
        scope.used |= block.kind != "text" or not block.text.rstrip("*_ ").endswith(":")


def _has_label(item: Block) -> bool:
    return any(child.kind in ("label", "open") or _has_label(child) for child in item.children)
