"""`init`, unedited, with the real package managers. Every dependency is a local file."""

import io
import json
import subprocess
import tarfile
import zipfile

import pytest

from tests.projects import plan

pytestmark = pytest.mark.slow

# A build backend that fails without the project's code, as those with a dynamic version do.
BACKEND = """
import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    (name,) = os.listdir("src")
    with zipfile.ZipFile(f"{folder}/{name}-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.pth", os.path.abspath("src"))
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Name: {name}\\nVersion: 1\\n")
        wheel.writestr(f"{name}-1.dist-info/entry_points.txt", f"[console_scripts]\\n{name} = {name}:main\\n")
        wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")
    return f"{name}-1-py3-none-any.whl"
"""
BUILD_SYSTEM = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n'
CALC = {
    "src/calc/__init__.py": "import twenty\nVALUE = twenty.VALUE + 1\ndef main(): print(VALUE)\n",
    "tests/test_calc.py": "import unittest, calc, checker\nclass T(unittest.TestCase):\n"
    "    def test_value(self): self.assertEqual(calc.VALUE, 21)\n",
}


def wheel(name, code="", requires=""):
    files = {
        f"{name}/__init__.py": code,
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{requires}",
        f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = f"{name}-1.dist-info/RECORD"
    files[record] = "".join(f"{path},,\n" for path in (*files, record))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return {f"wheels/{name}-1-py3-none-any.whl": packed.getvalue()}


WHEELS = wheel("backend", BACKEND) | wheel("twenty", "VALUE = 20") | wheel("checker")
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels", "UV_OFFLINE": "1"}


def passes_and_then_fails(project, check, breaking):
    """The tests that `init` finds pass, and `check` too. With `breaking` written over the code, they fail."""
    (tests,) = project.commit()("init", "--json")["tests"]
    plans = {"docs/a.md": plan(f"{tests} # D1"), "docs/z.md": plan(check)}
    settings = project.read("harness.yaml").replace("# plans: docs/plans", "plans: docs")
    result = project.commit(plans | {"harness.yaml": settings}).verify(env=OFFLINE)
    assert result["done"], result.stdout
    broken = project.commit(breaking).verify("a", env=OFFLINE)
    assert broken.gates == {"D1": "FAIL"} and broken["phases"][0]["checks"][-1]["status"], broken.stdout


def run(project, *command):
    subprocess.run(command, cwd=project.root, check=True, capture_output=True)


def test_pip_where_a_dependency_brings_in_a_release_of_the_project(project):
    pyproject = '[project]\nname = "calc"\ndynamic = ["version"]\ndependencies = ["twenty"]\n'
    pyproject += '[project.optional-dependencies]\ntest = ["checker"]\n'
    project.write(
        CALC | WHEELS | wheel("checker", requires="Requires-Dist: calc\n") | wheel("calc", "VALUE = 21")
    )
    project.write(
        {
            "pyproject.toml": BUILD_SYSTEM + pyproject,
            "requirements.txt": "--find-links wheels\r\n-e .[test]\r\n".encode("utf-16"),
        }
    )
    passes_and_then_fails(project, "calc # D1: 21", {"src/calc/__init__.py": "VALUE = 0"})


def test_build_tools_stay_apart_and_late_requirements_are_installed(project):
    late = r"""Version: 1\nRequires-Dist: checker; extra == 'x' or python_version > '3'\n"""
    backend = wheel("backend", BACKEND.replace(r"Version: 1\n", late))
    pyproject = BUILD_SYSTEM + '[project]\nname = "calc"\nversion = "1"\ndependencies = ["twenty"]\n'
    project.write(CALC | WHEELS | backend | {"pyproject.toml": pyproject, "requirements.txt": "-f wheels"})
    passes_and_then_fails(project, "! python -c 'import backend' # D1", {"src/calc/__init__.py": "VALUE = 0"})


def test_a_uv_workspace(project, needs):
    needs("uv")
    member = '[project]\nname = "calc"\nversion = "1"\ndependencies = ["twenty"]\n'
    project.write(WHEELS | {f"libs/calc/{name}": text for name, text in CALC.items() if "src" in name})
    project.write(
        {
            "tests/test_calc.py": CALC["tests/test_calc.py"],
            "libs/calc/pyproject.toml": BUILD_SYSTEM + member,
            "pyproject.toml": '[dependency-groups]\ntest = ["checker"]\n'
            '[tool.uv]\nno-index = true\nfind-links = ["wheels"]\nworkspace.members = ["libs/*"]\n',
        }
    )
    run(project, "uv", "lock")
    passes_and_then_fails(project, "uv run calc # D1: 21", {"libs/calc/src/calc/__init__.py": "VALUE = 0"})
    stale = project.commit({"libs/calc/pyproject.toml": BUILD_SYSTEM + member.replace("twenty", "checker")})
    assert "lock file is out of date" in stale.verify("a", env=OFFLINE).stdout


def test_poetry_with_an_optional_group(project, needs):
    needs("poetry")
    pyproject = (
        '[tool.poetry]\nname = "calc"\nversion = "1"\n[tool.poetry.dependencies]\npython = "^3.9"\n'
        'twenty = {path = "wheels/twenty-1-py3-none-any.whl"}\n'
        'backend = {path = "wheels/backend-1-py3-none-any.whl"}\n[tool.poetry.group.test]\noptional = true\n'
        'dependencies.checker = {path = "wheels/checker-1-py3-none-any.whl"}\n'
    )
    project.write(CALC | WHEELS | {"pyproject.toml": BUILD_SYSTEM + pyproject})
    passes_and_then_fails(project, "calc # D1: 21", {"src/calc/__init__.py": "VALUE = 0"})


def tarball(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def package(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn"])
def test_a_node_workspace_with_lifecycle_scripts_and_a_command(project, needs, tool):
    needs(tool)
    member = {"calc": "workspace:*" if tool == "pnpm" else "1.0.0"}
    twenty = {"package.json": package("twenty"), "index.js": "module.exports = 20"}
    root = {"private": True, "workspaces": ["libs/*"], "scripts": {"test": "node test.js"}}
    project.write(
        {
            ".gitignore": "node_modules\nbuilt.js\n",
            "vendor/twenty.tgz": tarball(twenty),
            "package.json": package(
                "root", **root, dependencies=member | {"twenty": "file:vendor/twenty.tgz"}
            ),
            "test.js": "require('assert').equal(require('calc') + require('twenty'), 21)",
            "libs/calc/package.json": package(
                "calc", main="built.js", bin={"calc": "cli.js"}, scripts={"prepare": "cp source.js built.js"}
            ),
            "libs/calc/source.js": "module.exports = 1",
            "libs/calc/cli.js": "#!/usr/bin/env node\nconsole.log(require('.'))",
        }
        | ({"pnpm-workspace.yaml": "packages: ['libs/*']"} if tool == "pnpm" else {})
    )
    run(project, tool, "install", "--offline", "--ignore-scripts")
    (project.root / "libs/calc/cli.js").chmod(0o644)
    passes_and_then_fails(
        project, "node_modules/.bin/calc # D1: 1", {"libs/calc/source.js": "module.exports = 0"}
    )


def test_a_cargo_workspace_never_keeps_what_it_made_of_the_stand_ins(project, needs):
    needs("cargo")
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\n'.format
    project.write(
        {
            ".cargo/config.toml": '[source]\ncrates-io.replace-with = "v"\nv.directory = "vendor"\n',
            "vendor/twenty/Cargo.toml": manifest("twenty"),
            "vendor/twenty/.cargo-checksum.json": '{"files": {}}',
            "vendor/twenty/src/lib.rs": "pub const VALUE: u8 = 20;",
            "Cargo.toml": '[workspace]\nmembers = ["calc"]\n',
            "calc/Cargo.toml": manifest("calc") + '[dependencies]\ntwenty = "1"\n[[test]]\nname = "value"\n',
            "calc/src/lib.rs": "extern crate twenty; pub const VALUE: u8 = twenty::VALUE + 1;",
            "calc/tests/value.rs": "extern crate calc; #[test] fn value() { assert_eq!(calc::VALUE, 21) }",
        }
    )
    check = "cargo test --test value 2>&1 | grep -c Compiling || true # D1: 0"
    passes_and_then_fails(project, check, {"calc/src/lib.rs": "does not compile"})


def test_a_go_workspace(project, needs):
    needs("go")
    project.write(
        {
            "go.work": "go 1.18\nuse (\n\t./calc\n\t./twenty\n)\n",
            "twenty/go.mod": "module example.test/twenty\ngo 1.18\n",
            "twenty/a.go": "package twenty\nconst Value = 20\n",
            "calc/go.mod": "module example.test/calc\ngo 1.18\n",
            "calc/a_test.go": 'package calc\nimport ("testing"; "example.test/twenty")\n'
            "func TestValue(t *testing.T) { if twenty.Value != 20 { t.Fail() } }\n",
        }
    )
    passes_and_then_fails(
        project, "go build ./twenty # D1", {"twenty/a.go": "package twenty\nconst Value = 0\n"}
    )
