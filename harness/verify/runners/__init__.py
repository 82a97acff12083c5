"""One file for each test runner that gives a result for each test."""

from harness.verify.runners.base import TestRunner
from harness.verify.runners.cargo import Cargo
from harness.verify.runners.go import Go
from harness.verify.runners.jest import Jest
from harness.verify.runners.mocha import Mocha
from harness.verify.runners.node import Node
from harness.verify.runners.others import Others
from harness.verify.runners.pytest import Pytest
from harness.verify.runners.unittest import Unittest
from harness.verify.runners.vitest import Vitest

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
