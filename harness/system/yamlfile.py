"""YAML read against a typed record, so that every mistake is reported with its line."""

import re
import types
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
import yaml

from harness.errors import HarnessError, suggest

MAX_DEPTH = 50
MAX_NODES = 100_000  # with aliases expanded

KeyPath = tuple[str, ...]
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# What the parser's most common messages mean.
_CAUSES = {
    r"character '\\t'": "YAML does not allow a tab here; indent with spaces",
    "character '[`@%]'": "a value that starts with `, @ or % must stand in quotes",
    "mapping values are not allowed": "this line is indented too far, or a value with ': ' needs quotes",
    "expected <block end>": "this line is not indented like its neighbours, or goes on after a quote",
    "could not find expected ':'": "expected `key: value`, with a space after the colon",
}
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)


class Document:
    """A YAML mapping as plain `data` that fits `shape`. `line` is where `text` starts in its file."""

    def __init__(self, text: str, shape: type, shown: str, line: int = 1) -> None:
        self.shown = shown
        self.lines: dict[KeyPath, int] = {}
        node = _compose("\n" * (line - 1) + text, shown)
        self.data: dict[str, Any] = {}
        if node is not None and node.tag != _NULL:
            self.data = self._convert(node, shape, ())

    def where(self, *path: str) -> str:
        """`file:line` of a key, or of the nearest key above it that is written out."""
        while path and path not in self.lines:
            path = path[:-1]
        if not path:
            return self.shown
        return f"{self.shown}:{self.lines[path]}"

    def _error(self, node: yaml.Node, path: KeyPath, cause: str) -> HarnessError:
        if path:
            cause = f"{'.'.join(path)}: {cause}"
        return HarnessError(f"{self.shown}:{node.start_mark.line + 1}: {cause}")

    def _convert(self, node: yaml.Node, shape: Any, path: KeyPath) -> Any:
        if get_origin(shape) in (Union, types.UnionType):  # always `X | None`
            if node.tag == _NULL:
                return None
            return self._convert(node, get_args(shape)[0], path)
        if isinstance(shape, type) and issubclass(shape, msgspec.Struct):
            return self._record(node, shape, path)
        if get_origin(shape) is dict:
            entries = self._entries(node, path, str).items()
            return {key: self._convert(value, get_args(shape)[1], (*path, key)) for key, value in entries}
        if get_origin(shape) in (tuple, list):
            return [self._convert(item, get_args(shape)[0], path) for item in _items(node)]
        if not isinstance(node, yaml.ScalarNode):
            raise self._error(node, path, "expected a single value; put text with ': ' in it in quotes")
        return self._scalar(node, shape, path)

    def _record(self, node: yaml.Node, shape: type[msgspec.Struct], path: KeyPath) -> dict[str, Any]:
        if isinstance(node, yaml.ScalarNode) and (from_text := getattr(shape, "from_text", None)):
            return dict(from_text(self._scalar(node, str, path)))  # the record's short form
        fields = {field.encode_name: field for field in msgspec.structs.fields(shape)}
        record = {}
        for key, value in self._entries(node, path, _plain_key).items():
            if key not in fields:
                raise HarnessError(f"{self.where(*path, key)}: unknown key {key!r}. {suggest(key, fields)}")
            if value.tag != _NULL or type(None) in get_args(fields[key].type):
                record[key] = self._convert(value, fields[key].type, (*path, key))
        for key, field in fields.items():
            if field.required and key not in record:
                raise self._error(node, path, f"the key {key!r} is missing")
        return record

    def _entries(self, node: yaml.Node, path: KeyPath, spell: Any) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, path, "expected `key: value` pairs")
        merged: dict[str, yaml.Node] = {}
        own: dict[str, yaml.Node] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                for source in _items(value):
                    merged = self._entries(source, path, spell) | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise self._error(key, path, "a key must be plain text")
            elif (name := spell(key.value)) in own:
                raise self._error(key, path, f"the key {name!r} is given twice")
            else:
                own[name] = value
                self.lines[(*path, name)] = key.start_mark.line + 1
        return merged | own

    def _scalar(self, node: yaml.ScalarNode, shape: Any, path: KeyPath) -> Any:
        # The wanted type decides, not YAML's guess: `sandbox: off` and `model: 4.10` stay text.
        word = node.value.strip().lower()
        base = shape
        if get_origin(shape) is Annotated:
            base = get_args(shape)[0]
        if get_origin(base) is Literal:
            if "off" in get_args(base) and _BOOLEANS.get(word) is False:
                word = "off"
            if word not in get_args(base):
                raise self._error(node, path, f"{node.value!r} is unknown. {suggest(word, get_args(base))}")
            return word
        if base is bool:
            if word not in _BOOLEANS:
                raise self._error(node, path, f"expected true or false, not {node.value!r}")
            return _BOOLEANS[word]
        if base is str:
            if "\0" in node.value or re.search("[\ud800-\udfff]", node.value):
                raise self._error(node, path, "holds an escape that is not a character of text")
            return node.value
        try:
            return msgspec.convert(word.replace("_", ""), shape, strict=False)
        except msgspec.ValidationError as error:
            wanted = _wanted_number(base, error)
            raise self._error(node, path, f"expected {wanted}, not {node.value!r}") from None


def load(text: str, shape: type[Any], shown: str) -> Any:
    """The text as an instance of `shape`."""
    return msgspec.convert(Document(text, shape, shown).data, shape)


def split_front_matter(text: str) -> tuple[str, str]:
    """The YAML between a text's opening `---` lines, keeping its line numbers, and the rest."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return "", text
    return "\n" * text.count("\n", 0, max(found.start(1), 0)) + (found[1] or ""), text[found.end() :]


def front_matter(text: str, shown: str) -> tuple[dict[str, object], int]:
    """Front matter of any shape, and the number of lines that it takes; ({}, 0) without a mapping."""
    head, rest = split_front_matter(text)
    node = _compose(head, shown)
    if not isinstance(node, yaml.MappingNode):
        return {}, 0
    try:
        data = yaml.SafeLoader("").construct_document(node)
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, IndexError) as error:
        raise HarnessError(f"{shown}:1: the front matter cannot be read: {error}") from None
    lines = text[: len(text) - len(rest)].rstrip("\n").count("\n") + 1
    if not isinstance(data, dict):
        return {}, lines
    return {str(key): value for key, value in data.items()}, lines


def _items(node: yaml.Node) -> list[yaml.Node]:
    """A single value stands for a list of one."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return [node]


def _wanted_number(base: type, error: msgspec.ValidationError) -> str:
    wanted = "a number"
    if base is int:
        wanted = "a whole number"
    if bound := re.search(r"[<>]=? \S+", str(error)):
        wanted += f" {bound[0]}"
    return wanted


def _plain_key(key: str) -> str:
    return re.sub("[-\u2010-\u2015\u2212 ]", "_", key.strip().lower())


class _BoundedLoader(yaml.SafeLoader):
    """Refuses deep nesting and alias bombs while it reads, before anything is expanded."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0
        self.reached = 0
        self.total = 0
        self.extents: dict[int, tuple[int, int]] = {}  # each finished node's size and height

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        before, reached = self.total, self.reached
        self.depth += 1
        self.reached = self.depth
        self._guard(event)
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            size, height = self.extents.get(id(node), (MAX_NODES + 1, 0))  # unfinished: it holds itself
            self.total += size
            self.reached += height
        else:
            self.total += 1
            self.extents[id(node)] = (self.total - before, self.reached - self.depth)
        self._guard(event)
        self.depth -= 1
        self.reached = max(self.reached, reached)
        return node

    def _guard(self, event: Any) -> None:
        if self.reached > MAX_DEPTH:
            problem = f"nested deeper than the limit of {MAX_DEPTH} levels"
        elif self.total > MAX_NODES:
            problem = f"more than the limit of {MAX_NODES:,} values, with aliases expanded"
        else:
            return
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _compose(text: str, shown: str) -> yaml.Node | None:
    try:
        return _BoundedLoader(text).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if "simple key" in cause and error.context_mark:
            line = error.context_mark.line + 1
        cause = next((words for sign, words in _CAUSES.items() if re.search(sign, cause)), cause)
        raise HarnessError(f"{shown}:{line}: {cause}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise HarnessError(
            f"{shown}:{line}: YAML does not allow the character {error.character:#x}"
        ) from None
    except (ValueError, OverflowError) as error:  # an escape past the last code point
        raise HarnessError(f"{shown}: {error}") from None
