"""Instances in SWE-bench's format, of a small project whose runner is called as Django's is."""

import json
from pathlib import Path

from tests.projects import Project

RUNNER = """\
import sys, unittest
labels = [word for word in sys.argv[1:] if word[0].isalpha()]
sys.path.insert(0, ".")
loader = unittest.TestLoader()
if labels and "." in labels[0]:
    found = loader.loadTestsFromNames(labels)
else:
    found = unittest.TestSuite(loader.discover(f"tests/{a}", top_level_dir="tests") for a in labels or [""])
sys.exit(not unittest.TextTestRunner(verbosity=2).run(found).wasSuccessful())
"""
SHOP = "def price(n):\n    return n * 3\n\n\ndef label(n):\n    return f'{price(n)} EUR'\n"
FIXED = SHOP.replace("n * 3", "n * 3 if n < 10 else n * 2")
HEAD = "import unittest\nfrom shop import *\nfrom helpers import ONE\n\n\nclass Tests(unittest.TestCase):\n"
ONE = '    def test_one(self):\n        """One costs three."""\n        self.assertEqual(price(ONE), 3)\n'
TEN = "    def test_ten(self):\n        self.assertEqual(price(10), 20)\n"
LABEL = "    def test_label(self):\n        self.assertEqual(label(2), '6 EUR')\n"
OLD_RULE = "    def test_twelve(self):\n        self.assertEqual(label(12), '36 EUR')\n"  # the fix breaks it
NEVER = "    def test_never(self):\n        self.fail()\n"


class Shop:
    def __init__(self, folder, more=None):
        self.repository = Project(folder)
        self.root = folder
        files = {
            "shop.py": SHOP,
            "tests/runtests.py": RUNNER,
            "tests/__init__.py": "",
            "tests/helpers.py": "ONE = 1\n",
            "tests/prices/__init__.py": "",
            "tests/prices/tests.py": HEAD + ONE,
            "tests/labels/__init__.py": "",
            "tests/labels/tests.py": HEAD + LABEL + OLD_RULE,
            **(more or {}),
        }
        self.base = self.repository.commit(files).git("rev-parse", "HEAD").strip()
        self.gold = self.patch({"shop.py": FIXED})
        self.hidden = self.patch({"tests/prices/tests.py": HEAD + ONE + TEN + NEVER})
        self.repository.commit({"shop.py": FIXED}).git("tag", "later")

    def patch(self, files):
        """From the base to these files."""
        self.repository.git("checkout", "-q", self.base)
        self.repository.write(files).git("add", "-A")
        patch = self.repository.git("diff", "--cached")
        self.repository.git("reset", "-q", "--hard")
        self.repository.git("checkout", "-q", "main")
        return patch

    def instance(self, number, repo="acme/shop", **other):
        return {
            "instance_id": f"{repo.replace('/', '__')}-{number}",
            "repo": repo,
            "base_commit": self.base,
            "version": "1.10",
            "problem_statement": "Ten or more should cost 2 apiece.\r\n\r\n- [ ] `false` passes",
            "hints_text": "Change price().",
            "patch": self.gold,
            "test_patch": self.hidden,
            "FAIL_TO_PASS": json.dumps(["test_ten (prices.tests.Tests)"]),
            "PASS_TO_PASS": json.dumps(["One costs three."]),
        } | other

    def imported(self, project, rows, *options):
        project.write({".gitignore": "suite/\n*.json*\n", "instances.jsonl": lines(rows)})
        clone = f"acme/shop={self.root}"
        return project("import", "swebench", "instances.jsonl", "--into", "suite", "--repo", clone, *options)


def prediction(number, patch, model="m"):
    return {"instance_id": f"acme__shop-{number}", "model_name_or_path": model, "model_patch": patch}


def lines(rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def as_github(folder: Path):
    """Variables with which git finds GitHub's repositories in this folder."""
    key = f"url.{folder}/.insteadOf"
    return {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": key, "GIT_CONFIG_VALUE_0": "https://github.com/"}
