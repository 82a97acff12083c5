"""What a check calls: test runners, and the recipes and scripts that lead to tests. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from harness.checks import commands, makefiles
from harness.checks.project_files import ProjectFiles
from harness.checks.runners.known import RUNNERS
from harness.checks.test_files import is_checking_script, is_expected_data, is_test_file, sounds_like_tests
from harness.checks.words import SimpleCommand, simple_commands

_IN_A_PROGRAM = {
    "unittest": r"unittest\.main\(|TextTestRunner\(",
    "pytest": r"pytest\.main\(",
    "node": "node:test",
}
_ONLY_FOR_TESTS = re.compile(r"(run[-_]?)?tests?(\.\w+)?")
_COMPARING = ("diff", "cmp")
_MOST_RECIPES = 150  # that are followed for one check


@dataclass
class Calls:
    runners: set[str] = field(default_factory=set)
    scripts: set[str] = field(default_factory=set)  # files that it runs as tests, or that start tests
    targets: set[str] = field(default_factory=set)  # of make, that lead to tests
    tasks: set[str] = field(default_factory=set)  # the same among the `scripts` of package.json
    words: set[str] = field(default_factory=set)  # of all its commands
    own_tests: bool = False  # it has tests that no runner runs
    doubtful: bool = False  # it calls something that might start a runner
    lacks_recipe: bool = False  # it asks for tests by a target or a script that leads to none
    absent_tasks: set[str] = field(default_factory=set)  # that it asks for, and no package.json has
    acts: bool = False  # it is more than a placeholder
    # The rest is about all that it does, with tests or without.
    programs: set[str] = field(default_factory=set)  # by name
    all_targets: set[str] = field(default_factory=set)
    all_tasks: set[str] = field(default_factory=set)
    helpers: set[str] = field(
        default_factory=set
    )  # files that it sources, and scripts that are there to check
    expected: set[str] = field(default_factory=set)  # files with which it compares something

    @property
    def tests(self) -> bool:
        return bool(self.runners or self.own_tests)

    def add(self, other: "Calls") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) | value)

    def leads_to_tests(self, named_so: bool) -> bool:
        """For a recipe or a script. One that is named for tests and starts no runner is a test itself."""
        self.own_tests |= named_so and self.acts and not self.runners
        return self.tests


def calls_of(command: str, files: ProjectFiles) -> Calls:
    """Which folder a command runs in is not followed. A name stands for every file or recipe that has it."""
    return _Reader(files).text(command)


def runs_tests(command: str) -> bool:
    """By its own words: it starts a test runner, or asks for a target or a script that is named for tests."""
    calls = calls_of(command, ProjectFiles())
    return bool(calls.runners) or calls.lacks_recipe


class _Reader:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._seen: dict[tuple[str, str], Calls] = {}  # which also ends a recipe that calls itself

    def text(self, text: str) -> Calls:
        calls, indirect = Calls(), False
        found = simple_commands(text)
        calls.expected.update(self._expected(found))
        for command in found:
            calls.words.update(command.words)
            program = self._command(command.words, calls)
            calls.programs.add(program.rpartition("/")[2])
            indirect |= program in _COMPARING or program.startswith("$")
        if indirect:  # it compares with test files, or runs them in a loop
            patterns = [f"*/{name}" for word in calls.words if is_test_file(name := word.lstrip("<./"))]
            calls.own_tests |= any(fnmatchcase(f"/{path}", p) for p in patterns for path in self._files.paths)
        return calls

    def _expected(self, found: Sequence[SimpleCommand]) -> Iterator[str]:
        """The expected side of each comparison among these commands."""
        compares_outputs = any(command.words.count("$()") > 1 for command in found)
        for command in found:
            program, *args = command.from_program
            operands = [arg.lstrip("<") for arg in args if arg == "-" or not arg.startswith("-")]
            files = [path for name in operands for path in self._files.find(name)]
            if program in _COMPARING and len(files) == len(operands):
                yield from [path for path in files if is_expected_data(path)] or files[-1:]
            elif (
                program in _COMPARING
                or (program.endswith("sum") and {"-c", "--check"} & set(args))
                or (program == "cat" and command.nested and compares_outputs)
            ):
                yield from files

    def _command(self, words: Sequence[str], calls: Calls) -> str:
        """Returns its program."""
        interpreter = ""
        for index, word in enumerate(words):
            name, args = word.rpartition("/")[2], words[index + 1 :]
            if runners := {key for key, runner in RUNNERS.items() if runner.starts(name, args)}:
                calls.add(Calls(runners, acts=True))
            elif name in ("make", "gmake"):
                self._make(args, calls)
            elif name in commands.PACKAGE_MANAGERS or (name, *args[:1]) == ("node", "--run"):
                if not self._package_manager(name, args, calls):
                    continue
            elif commands.is_interpreter(name):
                interpreter = name
                continue
            elif commands.precedes_a_program(word, args):
                continue
            elif interpreter in commands.SHELLS and " " in word:
                calls.add(self.text(word))
            elif name not in commands.NO_TESTS:
                self._program(word, args, interpreter, calls)
            return word
        return ""

    def _program(self, word: str, args: Sequence[str], interpreter: str, calls: Calls) -> None:
        calls.acts = True
        if word in commands.READERS:
            return
        mentions = "test" in args or any(arg in RUNNERS for arg in args)
        calls.doubtful |= mentions or any(name in word for name in ("pytest", "unittest", "node:test"))
        if (interpreter or "/" in word) and " " not in word and not word.startswith("/"):
            calls.doubtful |= is_test_file(word.lstrip("./"))
            modules = [word.replace(".", "/") + ".py"] if interpreter.startswith("py") else []
            for path in (path for name in (word, *modules) for path in self._files.find(name)):
                self._script(path, args, interpreter, calls)

    def _script(self, path: str, args: Sequence[str], interpreter: str, calls: Calls) -> None:
        """A program that is given work to do is the product, unless it is a test or is called `test`."""
        bare, name = not commands.has_operands(args), path.rpartition("/")[2]
        named = is_test_file(path) or bool(_ONLY_FOR_TESTS.fullmatch(name))
        named |= bare and sounds_like_tests(name)
        helps = interpreter in ("source", ".") or is_checking_script(path)
        if helps:
            calls.helpers.add(path)
        if (
            not (named or bare or helps or any(map(sounds_like_tests, args)))
            or ("script", path) in self._seen
        ):
            return
        self._seen["script", path] = Calls()
        text = self._files.text(path)
        in_shell = (
            interpreter in commands.SHELLS or path.endswith(".sh") or re.match(r"#!.*\b(ba|z|da)?sh\b", text)
        )
        runners = {runner for runner, start in _IN_A_PROGRAM.items() if re.search(start, text)}
        inner = self.text(text) if in_shell else Calls(runners, acts=True, doubtful=named)
        # A source file may have tests of its own, and stays a source file.
        if inner.leads_to_tests(named) and (named or in_shell):
            calls.scripts.add(path)
        calls.add(inner)

    def _make(self, args: Sequence[str], calls: Calls) -> None:
        values = {index + 1 for index, arg in enumerate(args) if arg in ("-C", "-f")}
        goals = [
            arg for i, arg in enumerate(args) if i not in values and not re.match(r"-|\d+$|.*[=<>]", arg)
        ]
        for blocks in self._files.makefiles:
            first = next((b.names[:1] for b in blocks if b.kind == "rule" and b.names[0][0] != "."), ())
            for goal in goals or first:
                calls.add(self._target(goal))
        calls.add(Calls(doubtful=True, lacks_recipe=any(map(sounds_like_tests, goals)) and not calls.tests))

    def _target(self, name: str) -> Calls:
        rules = [
            (b, file) for file in self._files.makefiles for b in file if b.kind == "rule" and name in b.names
        ]
        if rules and ("target", name) not in self._seen and len(self._seen) < _MOST_RECIPES:
            calls = self._seen["target", name] = Calls(all_targets={name})
            for rule, file in rules:
                calls.add(self.text(makefiles.expand(rule.recipe, file)))
                for needed in makefiles.expand(rule.prerequisites, file).split():
                    calls.add(self._target(needed))
            # `test_calc.o` is a file to be built, though it sounds like tests.
            if calls.leads_to_tests(sounds_like_tests(name) and "." not in name):
                calls.targets.add(name)
        return self._seen.get(("target", name), Calls())

    def _package_manager(self, name: str, args: Sequence[str], calls: Calls) -> bool:
        """Returns whether it runs a script of package.json. If not, its arguments may be a command."""
        wanted = ["test" if arg in ("t", "tst") else arg for arg in args[: [*args, "--"].index("--")]]
        if name == "npm" and not {"run", "run-script"}.intersection(args):
            wanted = ["test"] if "test" in wanted else []
        tasks = [task for task in self._files.tasks if any(fnmatchcase(task, pattern) for pattern in wanted)]
        for task in tasks:
            calls.add(self._task(task))
        if name in ("npm", "pnpm") and "run" in wanted and "--if-present" not in args and not tasks:
            named = [arg for arg in wanted[wanted.index("run") + 1 :] if not arg.startswith("-")]
            calls.absent_tasks.update(arg for arg in named[:1] if re.fullmatch(r"[\w:.-]+", arg))
        lacks = any(map(sounds_like_tests, wanted)) and not calls.tests
        calls.add(Calls(doubtful=bool(wanted), lacks_recipe=lacks))
        return bool(tasks)

    def _task(self, name: str) -> Calls:
        if ("task", name) not in self._seen:
            calls = self._seen["task", name] = Calls()
            steps = (f"pre{name}", name, f"post{name}")
            calls.all_tasks.update(steps)
            for text in (text for step in steps for text in self._files.tasks.get(step, ())):
                calls.add(self.text(text))
            if calls.leads_to_tests(sounds_like_tests(name)):
                calls.tasks.update(steps)
        return self._seen["task", name]
