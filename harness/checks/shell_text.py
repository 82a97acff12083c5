"""Where one shell command ends and the next begins.

tree-sitter-bash can join two lines into one command without seeing an error, which would hide the first
line's status. So lines are cut here, by bash's quoting and nesting rules, and each piece is then checked.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.system.patterns import lazy


class ShellCommand(NamedTuple):
    text: str  # without its trailing comment
    comment: str
    end: int  # index of the line after it
    bare: str  # what the shell reads as syntax: quoted text is "_", and comments and heredocs are left out
    top: str  # the same, with "_" also for everything inside brackets, loops and conditions
    closed: bool = True


class Token(NamedTuple):
    text: str
    inside: str  # the quote, bracket or loop that was open before it, or "heredoc" for a line of one
    nesting: int = 0  # above 0 if it opens one of those, and below if it closes one
    opens: str = ""


_TOKEN = lazy(r"""[ \t]+|\\.?|\$'|\$?\(\(|\$[({]|<<<|<<-?|&&|\|[|&]?|;;&?|[^\s\\'"`$(){}<>&|;]+|.""", re.S)
_QUOTED = {
    "'": lazy(r"[^']+|."),
    "$'": lazy(r"[^'\\]+|\\.?|."),
    "`": lazy(r"[^`\\]+|\\.?|."),
    '"': lazy(r"""[^"\\$`]+|\\.?|\$\(\(|\$[({]|."""),
    "${": lazy(r"""[^}"'\\$`]+|\\.?|\$\(\(|\$[({]|."""),
}
_CLOSERS = {"'": "'", "$'": "'", "`": "`", '"': '"', "${": "}"}
_OPENERS = {"if": "fi", "for": "done", "while": "done", "until": "done", "select": "done", "case": "esac"}
_OPENERS |= {"{": "}", "[[": "]]"}
_BEFORE_COMMAND = {";", ";;", ";;&", "&", "&&", "|", "||", "|&", "(", "$("}
_KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "{", "!", "time"}
_KEYWORDS |= {"fi", "done", "esac", "}"}
_HEREDOC = lazy(r"""[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)""")
_PLAIN = lazy(r"([\w./][\w./=:,+@%*~ \t-]*+)(?:(?<=[ \t])#(.*))?", re.ASCII)
_RESERVED = {*_OPENERS, *_KEYWORDS, "function", "in", "coproc"}


def next_command(lines: Sequence[str], start: int, prompt: str = "") -> ShellCommand:
    """The command that begins on `lines[start]`. `prompt` is taken off the lines that continue it."""
    first = lines[start].lstrip()
    plain = _PLAIN.fullmatch(first)
    if plain and first.split(None, 1)[0] not in _RESERVED:
        text = plain[1].rstrip()
        return ShellCommand(text, (plain[2] or "").strip(), start + 1, text, text)
    return _scanned(_Scanner(), lines, start, prompt)


def tokens(text: str) -> list[Token]:
    """All of a script but its comments. A line's end is a token where it ends a command."""
    found: list[Token] = []
    lines, index = text.split("\n"), 0
    while index < len(lines):
        index = _scanned(_Scanner(found), lines, index, "").end
    return found


def bare(text: str) -> str:
    """What the shell reads as syntax in a script, as `ShellCommand.bare` has it."""
    parts = []
    lines, index = text.split("\n"), 0
    while index < len(lines):
        command = next_command(lines, index)
        parts.append(command.bare)
        index = command.end
    return "\n".join(parts)


def _scanned(scanner: "_Scanner", lines: Sequence[str], start: int, prompt: str) -> ShellCommand:
    kept: list[str] = []
    comment = ""
    for index in range(start, len(lines)):
        line = lines[index].lstrip()
        if index > start:
            line = _without(prompt, lines[index])
        if scanner.heredocs and not scanner.continued:
            line = scanner.body(line)
        else:
            # Spaces that nobody can see would turn a continued line into two commands.
            if line.rstrip().endswith(" \\"):
                line = line.rstrip()
            code, remark = scanner.code(line)
            # Inside a loop, a comment is about that line and not about the whole command.
            if remark is not None and not scanner.stack:
                line, comment = code, ", ".join(filter(None, (comment, remark.strip())))
        kept.append(line)
        if scanner.complete:
            break
    text = "\n".join(kept)
    if not text.rstrip().endswith("\\"):
        text = text.rstrip()
    syntax, top = "".join(scanner.bare).strip(), "".join(scanner.top).strip()
    return ShellCommand(text, comment, index + 1, syntax, top, scanner.complete)


def _without(prompt: str, line: str) -> str:
    if prompt and line == prompt.strip():
        return ""
    return line.removeprefix(prompt)


class _Scanner:
    def __init__(self, tokens: list[Token] | None = None) -> None:
        self.tokens = tokens  # they are noted only for those who ask
        self.stack: list[str] = []
        self.heredocs: list[tuple[str, bool]] = []  # the closing word, and whether tabs may precede it
        self.bare: list[str] = []
        self.top: list[str] = []
        self.continued = False  # the line ended in a backslash
        self.dangling = False  # an operator or a function's name waits for what follows
        self.at_command = True
        self.at_word = True
        self.previous = ""

    @property
    def complete(self) -> bool:
        return not (self.stack or self.heredocs or self.continued or self.dangling)

    @property
    def inside(self) -> str:
        if not self.stack:
            return ""
        return self.stack[-1]

    def body(self, line: str) -> str:
        """Read one line of a heredoc, and return it, without unseen spaces if it is the closing word."""
        word, tabs = self.heredocs[0]
        written = line.rstrip()
        if tabs:
            written = written.lstrip("\t")
        if written != word:
            self._note(Token(f"{line}\n", "heredoc"))
            return line
        del self.heredocs[0]
        self._note(Token("", "heredoc", -1))
        return line.rstrip()

    def code(self, line: str) -> tuple[str, str | None]:
        """Read one line, and return it split into code and comment."""
        self.continued = False
        position, comment = 0, None
        while position < len(line):
            inside = self.inside
            found = _QUOTED.get(inside, _TOKEN).match(line, position)
            token = found[0] if found else line[position]
            depth = len(self.stack)
            if inside in _QUOTED:
                self._quoted(token, inside)
            elif token[0] == "#" and self.at_word and inside != "((":
                line, comment = line[:position].rstrip(), line[position + 1 :]
                break
            else:
                self._syntax(token, inside, line, position + len(token))
            position += len(token)
            nesting = len(self.stack) - depth
            if nesting > 0:
                self._note(Token(token, inside, nesting, opens=self.inside))
            else:
                self._note(Token(token, inside, nesting))
        self._end_line()
        return line, comment

    def _end_line(self) -> None:
        if self.inside in _QUOTED:
            self._note(Token("\n", self.inside))
        elif not self.continued:
            end = " " if self.dangling else "\n"
            self._note(Token(end, self.inside))
            self._emit(end)
            self.at_command = self.at_word = True

    def _note(self, token: Token) -> None:
        if self.tokens is not None:
            self.tokens.append(token)

    def _emit(self, text: str) -> None:
        self.bare.append(text)
        self.top.append("_" if self.stack else text)

    def _quoted(self, token: str, inside: str) -> None:
        if token == _CLOSERS[inside]:
            self.stack.pop()
            self.at_command = self.at_word = False
        elif inside in ('"', "${") and (token in ("$(", "$((", "${", "`", '"')):
            self._open(token)
            self.at_command = self.at_word = token == "$("
        elif token == "'" and inside == "${" and self.stack[-2:-1] != ['"']:
            self._open(token)

    def _open(self, token: str) -> None:
        if token.endswith("(("):
            self.stack += ["((", "(("]  # each `)` closes one
        else:
            self.stack.append(token)

    def _syntax(self, token: str, inside: str, line: str, after: int) -> None:
        if token == "\\":
            self.continued = True
            return
        if token.isspace():
            self._emit(" ")
            self.at_word = True
            return
        self._emit("_" if token in _QUOTED or token[0] == "\\" else token)
        keyword = self.at_command and self.at_word and line[after : after + 1] in " \t;&|()<>"
        if token in ("<<", "<<-") and inside != "((" and (word := _HEREDOC.match(line, after)):
            self.heredocs.append((re.sub(r"""['"\\]""", "", word[1]), token == "<<-"))
        self._nest(token, inside, keyword)
        self.dangling = token in ("&&", "||", "|", "|&") or (self.previous == "function" and keyword)
        if token == ")" and self.previous == "(":  # `name()` waits for its body; `list=()` does not
            self.dangling = not re.search(r"=\(\s*\)$", line[max(0, after - 20) : after])
        # A word goes on after `$(date)`, but a command may start after a subshell or a pattern of a case.
        boundary = token in _BEFORE_COMMAND or (token == ")" and inside in ("(", "esac"))
        self.at_word = boundary or self.dangling
        self.at_command = self.at_word or (keyword and (token in _KEYWORDS or token == "function"))
        self.previous = token
        if token == "function" and not keyword:
            self.previous = ""

    def _nest(self, token: str, inside: str, keyword: bool) -> None:
        if token in _QUOTED or token in ("$(", "$((", "(("):
            self._open(token)
        elif token == "(" and inside == "((":
            self.stack.append("((")
        elif token == "(" and self.at_command:
            self.stack.append("(")
        elif token == "(":
            self.stack.append("$(")
        elif token == ")" and inside in ("(", "$(", "(("):
            self.stack.pop()
        elif keyword and token in _OPENERS and inside not in ("((", "]]"):
            self.stack.append(_OPENERS[token])
        elif token == inside and (keyword or token == "]]"):
            self.stack.pop()


_SEPARATOR = lazy(r"(&&|\|\||(?<![<>|])&(?!>)|[;\n])")
_ASSIGNMENT = r"[A-Za-z_]\w*(?:\[\w*\])?\+?=\S*"
_STATE = lazy(
    rf"""(?:{_ASSIGNMENT}(?:\s+|$))+
    | (?:cd|pushd|popd|export|source|\.|set|unset|alias|unalias|umask|shopt|ulimit|trap|declare|typeset
        |readonly|deactivate|disown|wait|(?:conda|mamba|micromamba)\s+(?:de)?activate|nvm\s+use)(?:\s[^|]*)?
    | kill\s+(?:-\w+\s+)?%[^|]*
    | eval\s+(?:_|\$\()_*
    | (?:function\s+[\w:.-]+\s*(?:\(_*)?|[\w:.-]+\s*\(_*)\s*[{{(]_*""",
    re.X,
)


def statements(command: ShellCommand) -> list[tuple[str, str]]:
    """The simple parts of the command, each with the operator that follows it."""
    parts = [*_SEPARATOR.split(command.top), ""]
    return [
        (part.strip(), after) for part, after in zip(parts[::2], parts[1::2], strict=True) if part.strip()
    ]


def changes_shell(statement: str) -> bool:
    return _STATE.fullmatch(statement) is not None


def is_stateful(command: ShellCommand) -> bool:
    """Whether the command does nothing but change the shell and start background jobs."""
    background = False
    for statement, after in reversed(statements(command)):
        # In `a && b &` the whole list is the job.
        background = after == "&" or (background and after in ("&&", "||"))
        if not background and not changes_shell(statement):
            return False
    return True


def without_exit(command: ShellCommand) -> ShellCommand:
    """`cd api || exit 1` is meant to last, as `cd api` does, and fails in the same cases."""
    guard = r" *\|\| *exit(?: [1-9]\d*)?$"
    if "exit" not in command.top or not re.fullmatch(r"(?:cd|pushd|source|\.) [^;&|]+" + guard, command.top):
        return command
    text, syntax, top = (re.sub(guard, "", part) for part in (command.text, command.bare, command.top))
    return command._replace(text=text, bare=syntax, top=top)
