"""What `init` makes of a project's files. Nothing is installed here."""

import json
import subprocess

import pytest
import yaml

from harness.app.init import detected_settings
from harness.environment.programs.python_project import PythonProject, from_elsewhere
from harness.project.detect.model import Files, Recipe
from harness.project.detect.recipe import detect

PYTEST = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = "import unittest\nclass A(unittest.TestCase): pass\n"
PROJECT = '[project]\nname = "a"\nversion = "1"\n'


def read(files):
    text = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in files.items()}
    return detect(Files(frozenset(files), lambda name: text[name].encode()))


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (
            {"pyproject.toml": PROJECT + "[project.optional-dependencies]\nTest=['pytest']\ndev=['x']"},
            "--extra Test",
        ),
        ({"pyproject.toml": PROJECT + "[dependency-groups]\ndev=['pytest']\ndocs=['x']"}, "--group dev"),
        ({"pyproject.toml": PROJECT + "[dependency-groups]\nqa=['pytest']\ndocs=['x']"}, "--group qa"),
        (
            {"pyproject.toml": PROJECT + "[tool.hatch.envs.default]\ndependencies=['pytest']"},
            "--group default",
        ),
        ({"pyproject.toml": PROJECT + "[tool.pdm.dev-dependencies]\ntest=['pytest']"}, "--group test"),
        ({"pyproject.toml": PROJECT}, "--with pytest"),
        ({"setup.cfg": "[options]\n[options.extras_require]\ntesting =\n  pytest\n"}, "--extra testing"),
        ({"setup.py": "setup(extras_require={'test': ['pytest']})"}, "--extra test"),
        ({"setup.py": "setup(tests_require=['pytest'])"}, "--extra tests"),
        (
            {"requirements.txt": "a", "requirements-dev.txt": "pytest"},
            "-r requirements.txt -r requirements-dev.txt",
        ),
        ({"test-requirements.txt": "pytest", "docs/requirements.txt": "x"}, "-r test-requirements.txt"),
        (
            {"tests/requirements.in": "pytest", "tests/requirements.txt": "pytest==9"},
            "-r tests/requirements.txt",
        ),
        (
            {"requirements/base.txt": "a", "requirements/test.txt": "pytest", "requirements/dev.txt": "x"},
            "-r requirements/base.txt -r requirements/test.txt",
        ),
        (
            {
                "setup.py": "",
                "tox.ini": "[testenv]\ndeps =\n  pytest>=8\n  py39: old\n[testenv:x]\ndeps = x\n",
            },
            "--with 'pytest>=8'",
        ),
    ],
)
def test_pip_takes_what_the_tests_need(files, options):
    recipe = read(files | PYTEST)
    assert recipe.install[1] == f"harness-python dependencies {options}"
    assert recipe.tests == ("python -m pytest",)


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/test_a.py": UNITTEST}, "python -m unittest discover -s tests"),
        ({"tests/test_a.py": UNITTEST, "tests/__init__.py": ""}, "python -m unittest"),
        ({"test_a.py": UNITTEST, "conftest.py": ""}, "python -m pytest"),
        ({"shop/tests.py": UNITTEST, "manage.py": ""}, "python manage.py test"),
        ({"package.json": {"scripts": {"test": "vitest"}}, "yarn.lock": ""}, "CI=true yarn test"),
        ({"package.json": {"scripts": {"test": "jest --watchAll"}}}, "npm test -- --watchAll=false"),
        ({"package.json": {"scripts": {"test": "jest --watch", "test:ci": "jest"}}}, "npm run test:ci"),
        (
            {"package.json": {"scripts": {"test": "x"}, "packageManager": "pnpm@9"}, "yarn.lock": ""},
            "pnpm test",
        ),
        (
            {"package.json": {"scripts": {"test": "echo no test specified"}}, "a.test.js": "node:test"},
            "node --test",
        ),
        ({"go.work": "use (\n\t./a // one\n\t./b\n)\nuse ./c\n"}, "go test ./a/... ./b/... ./c/..."),
        (
            {"Cargo.toml": "[workspace]\n", "package.json": {"scripts": {"lint": "x"}}},
            "cargo test --workspace",
        ),
    ],
)
def test_the_command_that_runs_the_tests(files, command):
    assert read(files).tests == (command,)


def test_files_that_install_needs_beyond_the_manifests():
    requirements = (
        "-r deps/more.txt\n--find-links wheels\n./vendor/b-1.tar.gz\n-e ./lib\nc @ https://x.test/c\n"
    )
    there = dict.fromkeys(["deps/more.txt", "wheels/a.whl", "vendor/b-1.tar.gz", "lib/setup.py"], "")
    settings = read({"requirements.txt": requirements} | there).settings()
    assert settings["install_from"] == ["defaults", "deps/more.txt", "vendor/b-1.tar.gz", "wheels/**"]
    assert settings["setup"] == ["harness-python project . lib"]


def test_a_build_only_where_the_tests_import_its_output():
    package = {"package.json": {"main": "dist/a.js", "scripts": {"build": "tsc", "test": "mocha"}}}
    assert read(package | {"test/a.js": "require('../src/a')"}).setup == ()
    assert read(package | {"test/a.js": "require('../dist/a')"}).setup == ("npm run build",)
    assert read(package | {"test/a.js": "require('..')", "dist/a.js": ""}).setup == ()


def test_scripts_that_only_install_git_hooks_are_left_out():
    assert read({"package.json": {"scripts": {"prepare": "husky install"}}}).setup == ()
    assert read({"package.json": {"scripts": {"prepare": "husky && tsc"}}}).setup


def test_modern_yarn_comes_from_corepack_unless_the_project_holds_it(machine, tmp_path):
    (tmp_path / "corepack").symlink_to("yarn")
    files = {"package.json": {"packageManager": "yarn@4.5.0"}, "yarn.lock": ""}
    assert "corepack enable" in read(files).install[0] and "cli-dist@4.5 " in read(files).install[2]
    held = read(files | {".yarnrc.yml": "yarnPath: .yarn/releases/y.cjs"})
    assert held.install == ("harness-node dependencies yarn install --immutable",)


def test_projects_in_subfolders():
    recipe = read(
        {
            "api/requirements.txt": "pytest",
            "api/test_a.py": "",
            "apps/my web/package.json": {"scripts": {"test": "x"}},
            "docs/package.json": {"scripts": {"test": "x"}},
        }
    )
    assert recipe.tests == ("cd api && .venv/bin/python -m pytest", "cd 'apps/my web' && npm test")
    assert recipe.install[:2] == ("cd api", "python -m venv .venv") and 'cd "$OLDPWD"' in recipe.install
    assert recipe.install[-1] == ". api/.venv/bin/activate"


def test_any_line_survives_being_written_as_yaml():
    lines = ("a: b", "a #b", "'a'", "- a", "(cd x && y)", ". é/activate", "go list -f '{{.Path}}' > x", "a:")
    assert yaml.safe_load(detected_settings(Recipe(install=lines))) == {"install": list(lines)}


def test_extras_and_groups_that_name_each_other(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[project]\nname = "My_App"\n[project.optional-dependencies]\nx = ["one", "my-app[y]"]\n'
        'y = ["two", "my.app[x]"]\n[dependency-groups]\ntest = [{include-group = "Base"}, "my-app[x]"]\n'
        'base = ["three", {include-group = "test"}]\n'
    )
    project = PythonProject(tmp_path)
    assert sorted(from_elsewhere(project.group("test"), [project])) == ["one", "three", "two"]


def test_a_poetry_project_is_a_package_only_with_code_under_its_name(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.poetry]\nname = "My-App"\n')
    project = PythonProject(tmp_path)
    assert not project.is_package and project.build_requirements() == ["poetry-core"]
    (tmp_path / "src/my_app").mkdir(parents=True)
    assert project.is_package


def test_a_setup_script_is_read_without_the_code_that_it_imports(tmp_path):
    (tmp_path / "needs.txt").write_text("one  # why\n")
    (tmp_path / "setup.py").write_text(
        "from absent import version\nreadme = open('README').read()\nTEST = ['two']\n"
        "def main():\n    extras = dict(test=TEST)\n"
        "    setup(version=version, install_requires=open('needs.txt').read(), extras_require=extras)\n"
        "if __name__ == '__main__':\n    main()\n"
    )
    project = PythonProject(tmp_path)
    assert (project.dependencies(), project.extra("test")) == (["one"], ["two"])


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [("package.json", '{\n"a": 1,\n}', "line 3"), ("pyproject.toml", "[project]\nname = \n", "line 2")],
)
def test_a_broken_manifest_is_named_and_nothing_is_written(project, name, text, place):
    result = project.write({name: text})("init")
    assert result.status == 2 and name in result.stderr and place in result.stderr
    assert not (project.root / "harness.yaml").exists()


def test_print_writes_nothing_and_works_beside_existing_settings(project):
    project.write({"go.mod": "module a\n", "harness.yaml": "timeout: 1\n"})
    assert "--print" in project("init").stderr
    assert yaml.safe_load(project("init", "--print").stdout)["install"][0] == "go mod download"
    assert project.read("harness.yaml") == "timeout: 1\n" and not (project.root / "plans").exists()


def workflow(*lines, on="[push]", job="", step=""):
    steps = "".join(f"    - run: {json.dumps(line)}\n      {step}\n" for line in lines)
    return {".github/workflows/ci.yml": f"on: {on}\njobs:\n  a:\n    {job}\n    steps:\n{steps}"}


LINTED = {
    "pyproject.toml": PROJECT + "[dependency-groups]\ntest=['pytest']\nlint=['ruff', 'mypy>=1']"
} | PYTEST


def test_checks_come_from_the_workflow_with_the_group_that_brings_their_tools():
    lines = (
        "uv run --group lint ruff check --output-format=github .\nruff format --check .",
        "python -m mypy src && flake8",
        "TZ=UTC coverage run -m pytest -v --cov=a -m 'not slow' tests",
    )
    recipe = read(LINTED | workflow(*lines))
    assert recipe.checks() == {
        "tests": "TZ=UTC python -m pytest -m 'not slow' tests",
        "lint": "ruff check .",
        "format": "ruff format --check .",
        "types": "mypy src",
    }
    assert recipe.install[1] == "harness-python dependencies --group test --group lint"


@pytest.mark.parametrize(
    "files",
    [
        workflow("ruff check --fix .", "ruff format .", "sudo mypy .", "twine upload dist/*", "mypy $FILES"),
        workflow("mypy . || true", "mypy ${{ matrix.folder }}", "ruff check --watch", "cd docs\nmypy ."),
        workflow("mypy .", step="env: {TOKEN: '${{ secrets.TOKEN }}'}"),
        workflow("mypy .", step="continue-on-error: true"),
        workflow("mypy .", job="runs-on: windows-latest"),
        workflow("mypy .", on="{push: {tags: [v*]}}"),
        workflow("pytest tests/a", "pytest tests/b"),
        {".github/workflows/ci.yml": "on: [push\n"},
        {"Makefile": "lint:\n\truff check .\n\t./upload.sh\n"},
    ],
)
def test_lines_that_are_no_checks(files):
    recipe = read(LINTED | files)
    assert recipe.checks() == {"tests": "python -m pytest"} and "lint" not in recipe.install[1]


def test_checks_come_from_scripts_and_targets():
    scripts = {"test": "x", "lint": "run-s lint:*", "lint:js": "eslint .", "typecheck": "tsc --noEmit"}
    package = {"scripts": scripts, "devDependencies": {"eslint": "9", "npm-run-all2": "8"}}
    assert read({"package.json": package}).checks() == {"tests": "npm test", "lint": "npm run lint"}
    scripts["lint:js"], package["devDependencies"]["typescript"] = "eslint --fix .", "5"
    assert read({"package.json": package}).checks() == {"tests": "npm test", "types": "npm run typecheck"}
    assert read(LINTED | {"Makefile": "R = ruff\nlint:\n\t@$(R) check .\n"}).checks()["lint"] == "make lint"
    scripts |= {"test": "pnpm run '/^test:.*/'", "test:spec": "vitest run", "test:lint": "eslint build"}
    assert list(read({"package.json": package}).checks().values())[:2] == [
        "npm run test:spec",
        "npm run test:lint",
    ]
    assert read({"Makefile": "test: a\n\t./a\n"}).checks() == {"tests": "make test"}


def test_init_writes_checks_and_no_plan(project):
    said = project.write(PYTEST)("init").stdout
    assert "harness check" in said and project.git("status", "--porcelain") == "?? harness.yaml\n?? tests/\n"
    assert yaml.safe_load(project.read("harness.yaml"))["checks"] == {"tests": "python -m pytest"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A PATH with these programs and no others."""
    versions = {"python3": "Python 3.11.7", "node": "v20.1.0", "go": "go version go1.19.8", "yarn": "1.22.0"}
    for name, version in versions.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho {version}")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    ("files", "toolchain"),
    [
        ({"pyproject.toml": PROJECT + 'requires-python = ">=3.9"', ".python-version": "3.11.2"}, {}),
        ({"pyproject.toml": PROJECT + 'requires-python = ">=3.12"'}, {"python": "3.12"}),
        ({"pyproject.toml": PROJECT + 'requires-python = ">=3.99"'}, {"python": ">=3.99"}),
        ({"setup.py": "setup(python_requires='>=3.6, <3.10')"}, {"python": "3.9"}),
        ({"setup.py": "", ".python-version": "# ours\r\n3.13.1\r\n"}, {"python": "3.13"}),
        (
            {"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"'},
            {"python": "3.10", "poetry": "*"},
        ),
        ({"pyproject.toml": PROJECT, "uv.lock": ""}, {"uv": "*"}),
        ({"package.json": {"engines": {"node": "^18.18 || >= 20"}}, "yarn.lock": "", ".nvmrc": "lts/*"}, {}),
        ({"package.json": {"engines": {"node": "^20.19.0 || >=22"}}}, {"nodejs": "20"}),
        ({"package.json": {}, ".nvmrc": "v22.3.0", "pnpm-lock.yaml": ""}, {"nodejs": "22", "pnpm": "10"}),
        (
            {"package.json": {}, ".tool-versions": "ruby 3\nnodejs 24.1.0", "bun.lock": ""},
            {"nodejs": "24", "bun": "*"},
        ),
        ({"package.json": {"packageManager": "pnpm@11.3.0"}}, {"nodejs": "22", "pnpm": "10"}),
        (
            {"package.json": {}} | workflow("x", job="strategy: {matrix: {node: [22.x, 24]}}"),
            {"nodejs": "22"},
        ),
        ({"package.json": {}} | workflow("x", job="strategy: {matrix: {node: [18.x, 24]}}"), {}),
        ({"go.mod": "module a\ngo 1.22.1\n"}, {"go": ">=1.22.1"}),
    ],
)
def test_the_toolchain_has_only_what_path_lacks(machine, files, toolchain):
    assert read(files).toolchain == toolchain


def test_the_workflow_says_what_the_tests_need_first():
    files = {
        "pyproject.toml": PROJECT + "[project.optional-dependencies]\nsql=['x']\ndocs=['y']",
        "manage.py": "",
    }
    lines = ["pip install -U pip tox 'freezegun>=1' -e '.[sql]'", "python manage.py collectstatic --noinput"]
    recipe = read(files | workflow(*lines, "python manage.py test", "pip install mkdocs"))
    assert recipe.install[1] == "harness-python dependencies --extra sql --with 'freezegun>=1'"
    assert (recipe.setup[-1], recipe.tests) == (lines[1], ("python manage.py test",))
    package = {"package.json": {"scripts": {"test": "x", "codegen": "y"}}, "bun.lock": ""}
    recipe = read(package | workflow("bun run codegen", "bun run test"))
    assert (recipe.setup, recipe.tests) == (("bun run codegen",), ("bun run test",))
    assert recipe.install == ("harness-node dependencies bun install --frozen-lockfile",)


@pytest.mark.parametrize("line", ["flake8", "flake8 . --max-line-length 99", "flake8 --ignore=E1,E2"])
def test_a_linter_that_heeds_no_ignore_file_is_kept_out_of_the_environment(project, line):
    files = {
        "requirements-dev.txt": "flake8\npytest\n",
        "pkg/a.py": "",
        "tests/test_a.py": "",
        "setup.py": "",
    }
    command = read(files | workflow(line)).checks()["lint"]
    project.commit(files).write({".venv/b.py": ""})
    told = subprocess.check_output(["bash", "-c", f"echo {command}"], cwd=project.root, text=True)
    assert "pkg setup.py tests" in told and "." not in told.split()
