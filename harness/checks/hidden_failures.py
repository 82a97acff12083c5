"""Shows the failures that a check's own status hides: those before a pipe, and those that it turns round.

Such a check runs with a DEBUG trap that reports `PIPESTATUS`. Unlike `pipefail`, that changes no status. The
reports travel on stderr and are taken out again. A program that forges one can only fail its own check.
Bash 3, which macOS has, goes without the trap, since there it would spoil the check's own `PIPESTATUS`.
"""

import re
from typing import NamedTuple

from harness.checks.model import Check
from harness.checks.shell_text import bare
from harness.system.patterns import lazy
from harness.system.shell import CommandResult

_TRAP = r"""exec 19>&2; __level=$BASH_SUBSHELL __told=
__tell() { builtin printf '\36harness %s %s\36' "$1" "$2" >&19; }
__last() { __tell last "$2"; return "$1"; }
__step() {
  case $1 in "$__told") ;; *[1-9]*" "*) __told=$1; __tell pipe "$1";; esac
  if ((BASH_SUBSHELL != __level)); then __level=$BASH_SUBSHELL; trap '__step "${PIPESTATUS[*]}"' EXIT; fi
  local script=${BASH_COMMAND#* }; script=${script%% *}
  case ${BASH_COMMAND%% *} in python|python3*|node|ruby|perl|php) case $script in *[!A-Za-z0-9_./-]*) ;;
    *.py|*.js|*.[cm]js|*.rb|*.pl|*.php) [[ -e $script ]] || __tell absent "$script";; esac;; esac
}
if ((BASH_VERSINFO[0] > 3)); then set -T; trap '__step "${PIPESTATUS[*]}"' DEBUG; fi"""
_REPORT = lazy("\x1eharness (last|pipe|absent) ((?<=absent )[\\w./-]+|\\d{1,3}(?: \\d{1,3})*)\x1e")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_SILENCED = lazy(
    rf"({_QUOTED})|(?<![^\s;|&(])2>>? ?/dev/null\b|(&>>? ?/dev/null\b|(?<![\d&>])1?> ?/dev/null +2>&1)", re.S
)
_TURNS_ROUND = lazy(
    r"(?:^|[;&|({\n]|\b(?:if|then|do))\s*!\s"
    r"|(?:&&|\bthen)\s+(?:\{\s*)?(?:echo[^;&|\n]*[;\n]\s*)?(?:exit 1|false)\b"
    r"|\|\|\s*echo\b[^;&|()\n]*$"
)


class Failures(NamedTuple):
    last: tuple[int, ...] = ()  # the statuses of the check's last pipeline, before any `!`
    piped: frozenset[int] = frozenset()  # those other than 0 of all commands that fed a pipe
    absent: tuple[str, ...] = ()  # scripts that an interpreter was asked to run, and that do not exist


def wants_failure(check: Check) -> bool:
    """Whether the check holds because something in it fails."""
    if check.expect.status or "$?" in check.command:
        return True
    return bool(_TURNS_ROUND.search(bare(check.command)))


def discards_stderr(check: Check) -> bool:
    return any(not found[1] for found in _SILENCED.finditer(check.command))


def watched(check: Check) -> str:
    """The text to run for the check."""
    text = check.command
    if check.stateful or not (re.search(r"(?<!\|)\|(?!\|)", text) or wants_failure(check)):
        return text
    # What the check throws away may say that the program never started.
    if "<<" not in text and not check.expect.reads_stderr:
        text = _SILENCED.sub(lambda found: found[1] or (" >/dev/null" if found[2] else "") + " 2>&19", text)
    return f'{_TRAP}\n{text}\n\n__last $? "${{PIPESTATUS[*]}}"'


def take(outcome: CommandResult) -> tuple[CommandResult, Failures]:
    """What the command itself did, and what the trap reported."""
    if "\x1e" not in outcome.stderr:
        return outcome, Failures()
    last: tuple[int, ...] = ()
    piped: set[int] = set()
    absent = []
    for kind, words in _REPORT.findall(outcome.stderr):
        if kind == "absent":
            absent.append(words)
            continue
        statuses = tuple(map(int, words.split()))
        piped.update(statuses[:-1])
        last = statuses if kind == "last" else last
    own = outcome._replace(stderr=_REPORT.sub("", outcome.stderr))
    return own, Failures(last, frozenset(piped - {0}), tuple(absent))
