"""Follows a plan's headings, labels and tags to its lists of gates and the places of its checks."""

import re
from collections.abc import Collection, Sequence

from harness.plans.contents import Contents
from harness.plans.gates import headings, tags
from harness.plans.gates.lists import GateLists, Scope, names_gate
from harness.plans.markdown import BOX, Block, ends_in_colon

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
        if role == "other":
            role = None
        if self._only is None:
            return role
        if headings.role(self._only) == "checks":
            return None if role == "gates" else role
        if headings.words(title) == headings.words(self._only):
            return "checks"
        return "aside" if role else None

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
        if block.kind != "item" or not block.children:
            return False
        first = block.children[0]
        return first.kind == "label" and self._role(first.text) == "gates"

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
        is_caption = block.text.startswith(("**", "__"))
        if scope.role != "gates":
            return is_caption
        if is_caption:
            return not scope.grouped
        return previous.kind in ("item", "table")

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
        role = self._role(block.text)
        if block.line in self._promoted:
            role = "gates"
        level = block.level or _LABEL
        if block.kind == "open" and (role is None or len(self._scopes) > 50):
            return
        if level < _LABEL and not any(scope.level <= level for scope in self._scopes[1:]):
            del self._scopes[1:]  # a tag that is never closed ends with the next main heading
        if (role is None or _divides(block)) and self._scopes[-1].level < level:
            self._lists.only_introduction()
        self._pop(level)
        if level == 1 and self._is_title(block, role):
            role = None
        scope = self._scope(block, level, role)
        self._scopes.append(scope)
        if block.info:
            # The label of a check may be part of its meaning: "Verify that it fails: `make`".
            text = block.info if role == "gates" else block.as_sentence()
            self._content(Block("text", block.line, text))
            scope.used = True

    def _scope(self, block: Block, level: int, role: headings.Role | None) -> Scope:
        parent = self._scopes[-1]
        scope = Scope(level, role or parent.role, block, manual=headings.is_manual(block.text))
        if block.kind == "open":
            scope.tag = block.text.lower()
        scope.optional = parent.optional or headings.is_optional(block.text)
        scope.promoted = parent.promoted or block.line in self._promoted
        if role is None:
            scope.manual |= parent.manual
            scope.among_gates = parent.among_gates
        if parent.gate is not None and role != "aside":
            scope.gate = parent.gate
        elif parent.role == "gates" and block.kind == "heading" and names_gate(block.text):
            scope.gate = self._lists.gate(block, block.text, [])
            scope.gate.optional |= scope.optional
        elif parent.role == "gates" and role == "checks":
            if _divides(block) or scope.promoted:
                scope.role = "gates"
            else:
                scope.among_gates = True
        return scope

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
        scope.used |= block.kind != "text" or not ends_in_colon(block.text)


def _divides(opening: Block) -> bool:
    """ "Automated verification" and "Manual verification" divide a list of gates."""
    return headings.is_manual(opening.text) or "automat" in opening.text.lower()


def _has_label(item: Block) -> bool:
    return any(child.kind in ("label", "open") or _has_label(child) for child in item.children)
