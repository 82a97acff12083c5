"""Shell text as simple commands and their words, from what the scanner reads."""

import re
from dataclasses import dataclass, field

from harness.checks.shell_text import Token, tokens
from harness.system.patterns import lazy

_QUOTES = ("'", "$'", '"')
_SEPARATORS = frozenset((";", ";;", ";;&", "&", "&&", "|", "||", "|&", "(", ")", "\n"))
_SUBSTITUTION = "$()"  # stands in a word for a command whose output goes there
_ONLY_WORDS = lazy(r"[\w./=:,+@%*~ -]*")


@dataclass
class SimpleCommand:
    words: list[str] = field(default_factory=list)  # without their quotes; a heredoc's text is one of them
    piped: bool = False  # it reads what the command before it prints
    nested: bool = False  # its output becomes a word of another command
    redirections: set[int] = field(default_factory=set)  # the places of those among its words

    @property
    def plain_words(self) -> list[str]:
        """Its words without the redirections."""
        return [word for place, word in enumerate(self.words) if place not in self.redirections]

    @property
    def from_program(self) -> list[str]:
        """Its plain words from the program on, which loses its folder."""
        words = self.plain_words
        for index, word in enumerate(words):
            if not re.match(r"!$|\w+=", word):
                return [word.rpartition("/")[2], *words[index + 1 :]]
        return [""]

    @property
    def writes_a_file(self) -> bool:
        return any(re.match(r"1?>(?!&)", self.words[place]) for place in self.redirections)


def simple_commands(text: str) -> list[SimpleCommand]:
    if _ONLY_WORDS.fullmatch(text):  # most are, and a plan may have thousands
        commands = [SimpleCommand(text.split())]
    else:
        reader = _Reader()
        for token in tokens(text):
            reader.read(token)
        commands = reader.commands
    return [command for command in commands if command.words]


def last_pipeline(text: str) -> list[SimpleCommand]:
    """The commands that give a script its exit status and its last output."""
    pipeline = [SimpleCommand()]
    for command in simple_commands(text):
        if command.nested:
            continue
        if not command.piped:
            pipeline = []
        pipeline.append(command)
    return pipeline


class _Reader:
    def __init__(self) -> None:
        self._command = SimpleCommand()
        self.commands = [self._command]
        self._in_word = False
        self._before = self._command  # the command that `&` or `)` may only seem to have ended
        self._awaits_target = False  # a redirection's operator has been read, and nothing after it
        self._outer: list[SimpleCommand] = []  # those that wait for a substitution to end
        self._heredocs: list[tuple[SimpleCommand, int]] = []  # each with the place of its word
        self._heredoc = self._backticks = ""

    def read(self, token: Token) -> None:
        if token.inside == "heredoc":
            self._read_heredoc(token)
        elif token.inside == "`":
            self._read_backticks(token)
        elif token.opens == "$(":
            self._add(_SUBSTITUTION)
            self._outer.append(self._command)
            self._begin()
            self._before = self._command  # as in `$(< file)`
        elif token.inside == "$(" and token.nesting < 0 and self._outer:
            self._command, self._in_word = self._outer.pop(), True
        elif token.opens == "`":
            self._add(_SUBSTITUTION)
        elif token.opens in _QUOTES or (token.inside in _QUOTES and token.nesting < 0):
            self._add("")
        elif token.inside in (*_QUOTES, "${", "(("):
            self._read_quoted(token)
        elif token.inside == "]]":
            self._read_condition(token.text)
        elif token.opens == "}":
            self._begin()  # so the body of `name() { …; }` is read as commands
        else:
            self._read_syntax(token.text)

    def _read_quoted(self, token: Token) -> None:
        if token.inside == '"' and token.text in ('\\"', "\\$", "\\`", "\\\\"):
            self._add(token.text[1:])
        else:
            self._add(token.text)

    def _read_condition(self, text: str) -> None:
        """Inside `[[ ]]`, `&&` and `<` are words."""
        if text.isspace():
            self._in_word = False
        else:
            self._add(text)

    def _read_syntax(self, text: str) -> None:
        if text == "&" and self._awaits_target:
            self._add(text)  # as in `2>&1`
        elif text in _SEPARATORS:
            self._begin(piped=text in ("|", "|&"))
        elif text.isspace() or text == "\\":
            self._in_word &= self._awaits_target
        elif text in ("<<", "<<-"):
            self._redirect("<")
            self._heredocs.append((self._command, len(self._command.words) - 1))
        elif text in ("<", ">", "<<<"):
            self._redirect(text)
        else:
            self._add(text.removeprefix("\\"))

    def _redirect(self, operator: str) -> None:
        """The operator and its target make one word."""
        if not self._command.words:
            self._command = self._before  # `&>` and `(…) >` go on with the command before
        if not self._awaits_target and not (self._in_word and self._command.words[-1].isdigit()):
            self._in_word = False
        self._add(operator)
        self._command.redirections.add(len(self._command.words) - 1)
        self._awaits_target = True

    def _read_heredoc(self, token: Token) -> None:
        self._heredoc += token.text
        if token.nesting < 0 and self._heredocs:
            command, place = self._heredocs.pop(0)
            command.words[place], self._heredoc = self._heredoc, ""

    def _read_backticks(self, token: Token) -> None:
        if token.nesting == 0:
            self._backticks += token.text
            return
        for command in simple_commands(self._backticks):
            command.nested = True
            self.commands.append(command)
        self._backticks = ""

    def _begin(self, *, piped: bool = False) -> None:
        piped |= self._command.piped and not self._command.words  # as in `a | (b)`
        self._before = self._command
        self._command = SimpleCommand(piped=piped, nested=bool(self._outer))
        self.commands.append(self._command)
        self._in_word = self._awaits_target = False

    def _add(self, text: str) -> None:
        if not self._in_word:
            self._command.words.append("")
        self._command.words[-1] += text
        self._in_word, self._awaits_target = True, False
