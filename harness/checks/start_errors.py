"""What shells, interpreters and wrappers print when the program that they were to run never got going.

Each pattern has the exact form of its tool's message, as a program may say similar things of its input.
"""

import re

from harness.checks import output
from harness.checks.words import simple_commands

_FOLDER = r"(?:/[^:\n]*/|\S*/)?"  # an absolute one may have spaces
_SHELL = rf"{_FOLDER}(?:ba|da|z)?sh"
_PYTHON = rf"{_FOLDER}(?:python|pypy)[\d.]*"
_WRAPPERS = "env|timeout|xargs|nice|nohup|stdbuf"
# These count whatever started the tool.
_NOT_STARTED = (
    rf"(?:{_SHELL}|\S+: line \d+): .*: command not found$",
    r"\S+: \d+: \S+: not found$",
    rf"{_SHELL}: (?:eval: )?(?:line \d+: )?.*: (?:No such file or directory|Not a directory)$",
    rf"{_SHELL}: \d+: (?:cannot open|can't cd to) ",
    r"\S+: line \d+: +\d+ (?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exc)",
    rf"{_PYTHON}: (?:can't (?:open file|find '__main__')|No module named|Error while finding module)",
    rf"usage: {_PYTHON} \[option\]",
    r"Error(?: \[ERR_MODULE_NOT_FOUND\])?: Cannot find (?:module|package) '.*"
    r"(?=\n(?:.*\n){0,30}    at .*node:)",
    rf"{_FOLDER}node: (?:bad option|\S+ requires an argument)",
    r"\S*ruby[\d.]*: .*\(LoadError\)$|\S+:\d+:in .*cannot load such file .*\(LoadError\)$",
    r"Can't open perl script \"|Can't locate \S+ in @INC",
    r"Error: (?:Could not find or load main class|Unable to access jarfile|Could not create the Java)",
    r"\S+: error while loading shared libraries: ",
    r"g?make(?:\[\d+\])?: \*\*\* (?:No rule to make target|No targets|.*(?:No such file|Error 12[67]))",
    r"\S+:\d+: \*\*\* missing separator",
    r"npm (?:ERR!|error) (?:Missing script|enoent|could not determine executable|code E(?:NOTCACHED|USAGE))",
)
# These count when the check names the tool.
_BY_TOOL = {
    r"php": r"Could not open input file: ",
    r"java": r"error: (?:file not found: |compilation failed)",
    r"deno|bun": r"error: (?:Module|Script) not found",
    r"npm": r"Unknown command: \"",
    r"npx": r"npm (?:ERR!|error) code E",
    r"yarn": r"error (?:Command \".*\" not found|Couldn't find a package\.json)|Usage Error: Couldn't find",
    r"pnpm": r"\W*\[?ERR_PNPM_(?:NO_SCRIPT|NO_IMPORTER_MANIFEST|NO_PKG_MANIFEST|RECURSIVE_EXEC_FIRST_FAIL)",
    r"uvx?": r"error: Failed to spawn: |Usage: uvx? ",
    r"poetry": r"Command not found: |Poetry could not find a pyproject\.toml",
    r"just": r"error: (?:No justfile found|Justfile does not contain recipe)",
    r"cargo": r"error: (?:could not find `Cargo\.toml`|no such (?:sub)?command|no \w+ target named"
    r"|a bin target must|manifest path .* does not exist|package ID specification)|Usage: cargo ",
    r"cargo +(?:run|test)": r"error: could not compile ",
    r"go +\w+": r"go: (?:go\.mod file not found|cannot find main module|no go files)|go \S+: unknown command"
    r"|no Go files in |package \S+ is not in (?:std|GOROOT)|stat \S+: (?:no such file|directory not found)"
    r"|no required module provides",
    r"go +(?:run|test)": r"# \S+.*\n\S+\.go:\d+:\d+: ",
    r"git": r"git: '.*' is not a git command|usage: git ",
    r"make": r"make: (?:invalid|unrecognized) option",
    r"pytest": r"ERROR: (?:file or directory not found|not found: |usage: )"
    r"|!+ Interrupted: \d+ errors? during",
    r"unittest": r"ERROR: \S+ \(unittest\.loader\._FailedTest",
    _WRAPPERS: rf"{_FOLDER}(?:{_WRAPPERS}): "
    r"(?:.*No such file or directory|invalid |unrecognized option|missing operand)",
}
_NOT_PARSED = (
    r"\S+: (?:line )?\d+: (?:[Ss]yntax error(?: near|: )|unexpected EOF)",
    r"SyntaxError: .*(?=\n    at (?:.*\((?:node:internal/(?:modules|vm)|node:vm)))",
    r"Execution of \S+ aborted due to compilation errors",
    # Python gives no header for the script itself, and ends at the `import` for a module.
    r"(?:\A|^ +(?:from \S+ )?import .*\n(?: +\^+\n)?"
    r"|^  File \"<string>\", line \d+, in <module>\n(?=.*\.py\"))"
    r"  File \".*\", line \d+\n(?:    .*\n)*(?:Syntax|Indentation|Tab)Error: .*",
)
_ONLY_PARSES = r"py_compile|compileall|\b(?:ba)?sh -n|\bnode (?:--check|-c)|\b(?:perl|ruby) -w?c"
# `python -c "import old"` can only be asking whether `old` is gone.
_ONLY_IMPORTS = r"""-[ce] +(["'])\s*(?:(?:from \S+ )?import [\w., ]+|require ?\(?\W[\w./@-]+\W\)?);?\s*\1"""
_INLINE_MISTAKE = (
    r'Traceback .*\n  File "<(?:string|stdin)>", line \d+, in <module>\n(?:    .*\n)*'
    r"(?:NameError: |AttributeError: module )"
)


def find(command: str, text: str) -> str | None:
    """The line of `text` which says that the command's program did not start."""
    if not text or re.search(_ONLY_IMPORTS, command):
        return None
    text = output.plain(text[-100_000:])
    patterns = [*_NOT_STARTED, _INLINE_MISTAKE]
    patterns += [message for tool, message in _BY_TOOL.items() if names(command, tool)]
    if not re.search(_ONLY_PARSES, command):
        patterns += _NOT_PARSED
    # A program that imports what its user names shows `importlib` in the traceback.
    if output.final_exception(text) in ("ImportError", "ModuleNotFoundError") and "_gcd_import" not in text:
        patterns.append(
            r"(?:Import|ModuleNotFound)Error: (?:No module named|cannot import|attempted relative)"
        )
    found = re.search("|".join(f"^(?:{pattern}).*" for pattern in patterns), text, re.M)
    if not found:
        return None
    return found[0].rpartition("\n")[2]


def names(command: str, tool: str) -> bool:
    """Whether a word of the command is that tool, also in a script that the command passes to a shell."""
    lines = [" ".join(simple.words) for simple in simple_commands(command)]
    return any(re.search(rf"(?<![\w.-])(?:{tool})(?![\w.-])", line) for line in lines)
