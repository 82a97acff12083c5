"""OpenAI's HumanEval: one Python function to complete, with the official tests hidden."""

import ast
import gzip
import inspect
import re
import shlex
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.errors import HarnessError
from harness.problems.imported import Imported
from harness.problems.importers.draft import Draft, Rejected, one_gate, places_of, text_file
from harness.problems.validate import Fault
from harness.system.text import fenced

_CREDIT = "HumanEval, by OpenAI (MIT licence)"
_PASSED = "all of the tests have passed"  # a solution that ends the process early does not print it
# What stands between an example's call and its result.
_GIVES = re.compile(r"[ \t]*\n\s*|[ \t#,]*(?:=+>?|-+>|➞|(?:should )?returns?:?)\s*")


class _Task(Struct):
    task_id: str
    prompt: str
    canonical_solution: str
    test: str
    entry_point: str


def drafts(source: Path) -> Iterator[Draft | Rejected]:
    file = _data_file(source)
    imported = Imported(_CREDIT, places_of(source))
    for number, line in enumerate(_lines(file), 1):
        try:
            task = msgspec.json.decode(line, type=_Task) if line.strip() else None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            yield Rejected(f"line-{number}", f"{file}:{number}: it is not a HumanEval task: {error}")
            continue
        if task:
            yield _draft(task, list(dict.fromkeys(_example_checks(task))), imported)


def _data_file(source: Path) -> Path:
    if source.is_file():
        return source
    for pattern in ("HumanEval.jsonl*", "data/HumanEval.jsonl*"):
        for file in sorted(source.glob(pattern)):
            return file
    raise HarnessError(f"{source} has no data/HumanEval.jsonl.gz. Name a clone of human-eval, or that file.")


def _lines(file: Path) -> list[bytes]:
    data = file.read_bytes()
    try:
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise HarnessError(f"{file} cannot be unpacked: {error}") from None
    return data.removeprefix(b"\xef\xbb\xbf").splitlines()


def _draft(task: _Task, examples: Sequence[str], imported: Imported) -> Draft:
    def without_wrong_examples(fault: Fault) -> Draft | None:
        failed = {check.command for check in fault.failures}
        right = [example for example in examples if example not in failed]
        if len(right) < len(examples):
            return _draft(task, right, imported)
        return None

    name = task.entry_point
    # An agent can change the docstring, so later turns and the Adversary need it in the plan.
    text = f"Complete the function `{name}` in `solution.py`. Keep its signature.\n{_description(task)}"
    # The tests get the prompt's helper functions as they were, whatever became of them in the solution.
    tests = (
        f"{task.prompt}\n\nfrom solution import {name}\n\n{task.test}\n\ncheck({name})\nprint({_PASSED!r})\n"
    )
    return Draft(
        "-".join(word.zfill(3 * word.isdigit()) for word in re.findall(r"[^\W_]+", task.task_id.lower())),
        text + ("\n" + one_gate("It does so for every input", examples) if examples else ""),
        one_gate("The official tests pass", [f'python official_tests.py  # contains "{_PASSED}"']),
        imported,
        {"timeout": 30},
        start={"solution.py": text_file(task.prompt)},
        reference={"solution.py": text_file(task.prompt + task.canonical_solution)},
        hidden_files={"official_tests.py": text_file(tests)},
        mended=without_wrong_examples,
    )


def _description(task: _Task) -> str:
    """The function's docstring, which in a few tasks is not its first statement."""
    with suppress(SyntaxError, ValueError, StopIteration):
        functions = (node for node in ast.parse(task.prompt).body if isinstance(node, ast.FunctionDef))
        body = next(node.body for node in functions if node.name == task.entry_point)
        values = (node.value for node in body if isinstance(node, ast.Expr))
        text = next(value.value for value in values if isinstance(value, ast.Constant))
        return f"\nIt must do this:\n\n{fenced(inspect.cleandoc(str(text)), 'text')}\n"
    return ""


def _example_checks(task: _Task) -> Iterator[str]:
    """A check for each call in the prompt that has plain values for its arguments and its result."""
    name = task.entry_point
    for found in re.finditer(rf"(?<!def )\b{re.escape(name)} ?\(", task.prompt):
        rest = task.prompt[found.start() :]
        ends = [bracket.end() for bracket in re.finditer(r"\)", rest)]
        end = next((end for end in ends if _call(rest[:end])), None)
        if (
            end
            and (gives := _GIVES.match(rest, end))
            and (result := _value(rest[gives.end() :].partition("\n")[0]))
        ):
            code = f"from solution import {name}; got = {_call(rest[:end])}; assert got == {result}, got"
            yield f"python -c {_quoted(code)}"


def _call(text: str) -> str | None:
    with suppress(SyntaxError, ValueError, TypeError):
        if isinstance(call := ast.parse(text, mode="eval").body, ast.Call):
            for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                ast.literal_eval(argument)
            return ast.unparse(call)
    return None


def _value(line: str) -> str | None:
    """Not one with a rounded number, as a right solution may round differently."""
    with suppress(SyntaxError, ValueError, TypeError):
        tree = ast.parse(
            re.sub(r"^(true|false)\b", lambda word: word[0].title(), line.strip(" .,;")), mode="eval"
        )
        ast.literal_eval(tree)
        numbers = [
            n.value for n in ast.walk(tree) if isinstance(n, ast.Constant) and isinstance(n.value, float)
        ]
        if all((number * 16).is_integer() for number in numbers):
            return ast.unparse(tree)
    return None


def _quoted(code: str) -> str:
    """In double quotes where that is safe, which is easier to read."""
    if re.search(r'["$`\\!]', code):
        return shlex.quote(code)
    return f'"{code}"'
