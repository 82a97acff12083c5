"""Which files belong to the tests, and which part of a shared one."""

import json
import tomllib

import pytest

from harness.change.sections import with_old_sections
from harness.checks.calls import calls_of
from harness.checks.project_files import ProjectFiles
from harness.checks.test_files import is_test_file
from tests.projects import ROOT


def test_test_files_by_name():
    tests = "a/tests/x.json test_a.py a_test.go src/a.spec.tsx src/CalcTest.java a/conftest.py t/a.t"
    code = (
        "latest.py contest.js src/Latest.java spec/api.yaml app/testing.py node_modules/a/test/a.js README.md"
    )
    assert [path for path in f"{tests} {code}".split() if is_test_file(path)] == tests.split()


@pytest.mark.parametrize(
    ("command", "runners"),
    [
        ("cd app && CI=1 timeout 60 uv run python -m pytest -q | tail", {"pytest"}),
        ("bash -c 'npx vitest run' && cargo +nightly test", {"vitest", "cargo"}),
        ('test "$(go test ./...)"', {"go"}),
        ("grep -q pytest pyproject.toml; echo jest; go vet; node app.js", set()),
    ],
)
def test_runners_that_a_command_starts(command, runners):
    assert calls_of(command, ProjectFiles()).runners == runners


def test_a_manifest_keeps_all_but_the_runners_part():
    old = (ROOT / "pyproject.toml").read_text()
    new = old.replace('"click>=', '"attrs", "click>=')
    assert new != old and with_old_sections("pyproject.toml", old, new, [("tool", "pytest")]) == new
    text = with_old_sections("pyproject.toml", old, new.replace('"-ra', '"-k add'), [("tool", "pytest")])
    assert tomllib.loads(text) == tomllib.loads(new)
    text = with_old_sections("package.json", "{}", '{"jest": {}, "type": "module"}', [("jest",)])
    assert json.loads(text) == {"type": "module"}


def test_sections_of_ini_files_and_of_vite():
    text = with_old_sections("tox.ini", "[pytest]\na = 1\n", "[pytest]\na = 2\n[tox]\nb = 1", [("pytest",)])
    assert text == "[tox]\nb = 1\n[pytest]\na = 1\n"
    new = "export default { base: '/', test: { exclude: ['}'], deps: {} } }"
    assert with_old_sections("vite.config.js", "", new, []) == "export default { base: '/', test: {} }"
