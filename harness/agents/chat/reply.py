"""Reading files out of a reply, in the ways in which models name them."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.agents.chat.job import BadReply

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})\s*(.*?)\s*")
_PATH = re.compile(r"[^\s`'\"*<>|()\[\]{},;=]*(\.[A-Za-z][\w-]*|/[\w.-]+)|[A-Z][a-z]+file")
_LABEL = re.compile(r"(?:(?:new |updated )?file(?: ?name)?|path)[*_]*[:=][*_]*\s*(.+)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:#|//|--|/\*|<!--) +(.*?) *(?:\*/|-->)?")
_REASONING = re.compile(r"\s*(<(\w+:)?think(ing)?>|\[THINK\])")
_END_OF_REASONING = re.compile(r"</(\w+:)?think(ing)?>|\[/THINK\]")
_SHELL = {"bash", "sh", "shell", "zsh"}
_NOT_CODE = _SHELL | {"console", "output", "diff", "patch", "text", "plaintext", "txt"}


class Block(NamedTuple):
    before: str  # the last line of prose above it
    info: str  # what follows its opening fence
    text: str
    inside: str = ""  # a path that stood on its first line


def without_reasoning(reply: str) -> str:
    if _REASONING.match(reply):
        end = _END_OF_REASONING.search(reply)
        return reply[end.end() :].strip() if end else ""
    # Some templates put the opening tag into the prompt. In a block or a sentence, the tag is only quoted.
    for end in _END_OF_REASONING.finditer(reply):
        before, after = reply[: end.start()], reply[end.end() :]
        is_in_block = sum(bool(_FENCE.fullmatch(line)) for line in before.split("\n")) % 2
        is_in_line = before.rpartition("\n")[2].strip() and after.partition("\n")[0].strip()
        if not is_in_block and not is_in_line:
            return after.strip()
    return reply.strip()


def files_in(reply: str, known: Mapping[str, str], only_file: str | None) -> dict[str, str]:
    """A block that has a name is that file. Of the others, the likeliest for each file is taken."""
    named: dict[str, str] = {}
    guessed: dict[str, list[str]] = {}
    for block in _without_paths(_blocks(reply), known):
        if found := _named(block, known):
            named[posixpath.normpath(found[0])] = found[1]
            continue
        name = block.inside or _mentioned(block.before, known) or only_file
        if name and _may_be(block, name):
            name = posixpath.normpath(name)
            guessed.setdefault(name, []).append(block.text)
            if name in named and block.text != known.get(name) and _rewrites(block.text, named[name]):
                named[name] = block.text
    has_names = bool(named)
    for name in sorted(guessed.keys() - named.keys()):
        old = set(filter(str.strip, known.get(name, "").splitlines()))
        if text := _last_version(guessed[name], old):
            named[name] = text
        elif not (has_names and old):
            named[name] = max(guessed[name], key=len)
    if not named:
        raise BadReply("The reply holds no file. Each must be its path on a line, and then a fenced block.")
    return named


def _without_paths(blocks: Iterable[Block], known: Mapping[str, str]) -> Iterator[Block]:
    """Some models put the path inside the fence: above the code, or in a block of its own before it."""
    label = ""
    for block in blocks:
        block, label = block._replace(before=block.before or label), ""
        first, _, rest = block.text.partition("\n")
        found, path = _named(block, known), first.strip()
        name = found[0] if found else _mentioned(block.before, known)
        is_code = path.startswith(("#", "//", "@"))  # such as #!/bin/sh
        if is_code or not _is_path(path, known) or name not in (None, path):  # as in a .gitignore
            yield block
        elif not rest.strip():
            label = path
        elif not _is_path(rest.partition("\n")[0].strip(), known):  # or else the block lists files
            yield block._replace(text=rest, inside=path)


def _is_path(text: str, known: Mapping[str, str]) -> bool:
    return text in known or _PATH.fullmatch(text) is not None


def _last_version(blocks: Sequence[str], old: set[str]) -> str | None:
    """A reply may correct itself, quote a part, or show a call. The file keeps most unindented old lines."""
    versions = [text for text in reversed(blocks) if old & set(text.splitlines())]
    return max(versions, key=lambda text: len(_unindented(old) & set(text.splitlines())), default=None)


def _rewrites(later: str, earlier: str) -> bool:
    """Whether a block without a name is all of a named one again, and not just a part of it."""
    outline = _unindented(earlier.splitlines())
    return bool(outline) and outline <= set(later.splitlines()) and 2 * len(later) > len(earlier)


def _unindented(lines: Iterable[str]) -> set[str]:
    return {line for line in lines if line[:1].strip()}


def answer_in(reply: str, name: str | None) -> str:
    """The reply as one document, without any fence that the model put around it."""
    if not reply:
        raise BadReply("The reply is empty.")
    try:
        blocks = list(_blocks(reply))
    except BadReply:
        return reply + "\n"
    for block in blocks:
        found = _named(block, {})
        if found and name and posixpath.basename(found[0]) == posixpath.basename(name):
            return found[1]
    is_wrapped = len(blocks) == 1 and reply.startswith(("```", "~~~")) and reply.endswith(reply[:3])
    if is_wrapped and blocks[0].info not in _SHELL:
        return blocks[0].text
    return reply + "\n"


def _blocks(reply: str) -> Iterator[Block]:
    lines, before, number = reply.replace("\r\n", "\n").split("\n"), "", 0
    while number < len(lines):
        if fence := _FENCE.fullmatch(lines[number]):
            end = _end(lines, number, fence, nested=True) or _end(lines, number, fence, nested=False)
            if end is None:
                raise BadReply("The reply was cut off: its last fenced block is never closed.")
            body = (re.sub(f"^ {{0,{len(fence[1])}}}", "", line) for line in lines[number + 1 : end])
            yield Block(before, fence[3], "".join(f"{line}\n" for line in body))
            before, number = "", end
        else:
            before = lines[number].strip() or before
        number += 1


def _end(lines: Sequence[str], start: int, opening: re.Match[str], *, nested: bool) -> int | None:
    """Models seldom use a longer fence around a file that holds fences, so those are paired first."""
    depth = 1
    for number in range(start + 1, len(lines)):
        fence = _FENCE.fullmatch(lines[number])
        if fence and fence[2].startswith(opening[2]) and len(fence[1]) < len(opening[1]) + 4:
            depth += int(nested) if fence[3] else -1
            if not depth:
                return number
    return None


def _named(block: Block, known: Mapping[str, str]) -> tuple[str, str] | None:
    """The name stands above the block, after its fence, or in a comment on its first line."""
    in_fence = re.split(r"[\s:=]+", block.info)[-1].strip("\"'")
    if name := _name(block.before, known):
        return name, block.text
    if _PATH.fullmatch(in_fence):
        return in_fence, block.text
    # Above code in a named language, a single word is rather the name of a function.
    if block.info in ("", *_NOT_CODE) and re.fullmatch(r"[a-z][\w-]*|`[\w-]+`:?", block.before):
        return block.before.strip("`:"), block.text
    first, _, rest = block.text.partition("\n")
    comment = _COMMENT.fullmatch(first)
    name = comment and _name(comment[1], known)
    if not name:
        return None
    if known.get(name, "").startswith(first):  # the comment is a line of the file
        return name, block.text
    return name, rest


def _name(line: str, known: Mapping[str, str]) -> str | None:
    """The path, if the line holds nothing else but Markdown's marks."""
    text = re.sub(r"^(#+|[-*]|\d+\.) +| \([\w -]+\)(?=[*:]*$)", "", line).strip("*")
    label = _LABEL.fullmatch(text)
    name = (label[1] if label else text).strip("*`\"': ")
    if name and (label or _is_path(name, known)):
        return name
    return None


def _mentioned(sentence: str, known: Mapping[str, str]) -> str | None:
    """The one file that a sentence such as "Here is `a.py`:" speaks of."""
    quoted = (name for name in re.findall(r"`([^`]+)`", sentence) if _PATH.fullmatch(name))
    suffixes = {posixpath.splitext(name)[1] for name in known}
    # In a project with files, `math.sqrt` is told from a new file by its ending.
    names = {name for name in quoted if not known or "/" in name or posixpath.splitext(name)[1] in suffixes}
    names |= {word for word in re.findall(r"[\w./-]*\.\w+", sentence) if word in known}
    return names.pop() if len(names) == 1 else None


def _may_be(block: Block, name: str) -> bool:
    """A command line or its output is not the file that the prose speaks of."""
    language, suffix = block.info.lower(), posixpath.splitext(name)[1]
    if language in _SHELL:
        return suffix in (".sh", ".bash", "")
    return language not in _NOT_CODE or suffix in (".txt", ".md", "")
