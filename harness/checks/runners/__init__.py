"""One file for each test runner that gives a result for each test."""

from harness.checks.runners.base import TestRunner
from harness.checks.runners.cargo import Cargo
from harness.checks.runners.go import Go
from harness.checks.runners.jest import Jest
from harness.checks.runners.mocha import Mocha
from harness.checks.runners.node import Node
from harness.checks.runners.others import Others
from harness.checks.runners.pytest import Pytest
from harness.checks.runners.unittest import Unittest
from harness.checks.runners.vitest import Vitest

_ALL: tuple[TestRunner, ...] = (
    Pytest(),
    Unittest(),
    Node(),
    Jest(),
    Vitest(),
    Mocha(),
    Go(),
    Cargo(),
    Others(),
)
RUNNERS = {runner.name: runner for runner in _ALL}
