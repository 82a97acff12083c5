"""Executed lines and used files, where tests reach the code in a roundabout way."""

import pytest

from tests.runners.samples import NEW_CONDA, UNITTEST

pytestmark = pytest.mark.slow
CHECKS = {"tests": "python -m unittest"}


def case(body, head=""):
    return f"import unittest\n{head}\nclass T(unittest.TestCase):\n    def test_it(self):\n        {body}\n"


def test_lines_that_run_in_a_child_with_its_own_environment(project):
    project.commit(UNITTEST.files, checks=CHECKS, install=[])
    tool = "import sys\nif sys.argv[1:]:\n    print('given')\nelse:\n    print('untaken')\n"
    call = "assert b'given' in subprocess.check_output([sys.executable, 'tool.py', 'x'], env={})"
    project.write({"tool.py": tool, "tests/test_tool.py": case(call, "import subprocess, sys")})
    findings = project("check", "--json")["findings"]
    assert [(f["path"], f["line"]) for f in findings if f["kind"] == "code-not-run"] == [("tool.py", 5)]


def test_a_quick_run_follows_calls_data_and_modules_that_were_already_loaded(project, tools):
    tools(NEW_CONDA)
    files = {
        "shop/__init__.py": "from . import price, label\n",
        "shop/price.py": "RATE = 2\ndef price():\n    return RATE\n",
        "shop/label.py": "def label():\n    return open('shop/label.txt').read()\n",
        "shop/label.txt": "A",
        "test_a.py": case("assert shop.label.label() == 'A'", "import shop"),
        "test_b.py": case("assert shop.price.price() == 2", "import shop"),
        "test_c.py": case("assert price.RATE == 2", "from shop import price"),
    }
    project.commit(files, checks=CHECKS, install=[])
    assert project.write({"shop/price.py": files["shop/price.py"] + "OTHER = 1\n"})("check").status == 0
    project.commit()

    def quick(name, old, new):
        text = project.read(name)
        result = project.write({name: text.replace(old, new)})("check", "--quick", "--json")
        project.write({name: text})
        return result["partial"], {f["path"] for f in result["findings"] if f["kind"] == "regression"}

    assert quick("shop/price.py", "return RATE", "return 3") == (True, {"test_b.py"})
    assert quick("shop/price.py", "RATE = 2", "RATE = 3")[1] == {"test_b.py", "test_c.py"}
    assert quick("shop/label.txt", "A", "B")[1] == {"test_a.py"}


def test_no_line_is_accused_when_a_child_cannot_be_measured(project):
    project.commit(UNITTEST.files, checks=CHECKS, install=[])
    call = "assert subprocess.check_output([sys.executable, '-I', 'tool.py'])"
    project.write({"tool.py": "print('ran')\n", "tests/test_tool.py": case(call, "import subprocess, sys")})
    result = project("check", "--json")
    assert (result["proof"], result["findings"]) == ("proven", [])
