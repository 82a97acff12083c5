"""Runners without a hook. A check that starts one counts as one test, and their summaries give counts."""

from collections.abc import Sequence

from harness.checks.runners.base import TestRunner

_ALWAYS = {"rspec", "phpunit", "prove", "bats", "ctest", "tox", "nox", "ava", "tap", "jasmine"}
_WITH_A_GOAL = {"mvn", "mvnw", "gradle", "gradlew", "rake", "mix", "dotnet", "deno", "bun", "swift", "sbt"}
_TASK_RUNNERS = {"just", "task", "hatch", "poe", "invoke", "composer"}


class Others(TestRunner):
    name = "others"
    settings = (".rspec", "phpunit.xml*", ".proverc")

    def starts(self, program: str, args: Sequence[str]) -> bool:
        goal = any(arg.rpartition(":")[2] in ("test", "tests", "spec", "verify") for arg in args)
        return program in _ALWAYS or (goal and program in _WITH_A_GOAL | _TASK_RUNNERS)
