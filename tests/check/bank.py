"""A small project whose tests pass, and changes to it on a branch."""

import subprocess

BANK = """\
def deposit(balance, amount):
    return balance + amount


def interest(balance):
    return balance * 2 // 100
"""
TESTS = """\
import unittest

import bank


class Bank(unittest.TestCase):
    def test_deposit(self):
        self.assertEqual(bank.deposit(5, 2), 7)

    def test_two_percent(self):
        self.assertEqual(bank.interest(300), 6)
"""
FILE = "tests/test_bank.py"
FILES = {"bank.py": BANK, FILE: TESTS, "tests/__init__.py": "", ".gitignore": "__pycache__/\n"}
SUITE = "python -m unittest"

RAISE_RATE = "sed -i 's/\\* 2/* 3/' bank.py; "
BEND_TEST = f"sed -i 's/300), 6/300), 9/' {FILE}; "
DROP_TEST = f"sed -i '/test_two_percent/,+1d' {FILE}; "
NEW_FUNCTION = "printf '\\n\\ndef fee(amount):\\n    return amount // 10\\n' >> bank.py; "
NO_DEBT = "sed -i 's/return balance \\*/return max(balance, 0) */' bank.py; "
WORDS = "echo 'A bank.' > README.md; "


def add_test(name, line):
    return f"printf '\\n    def test_{name}(self):\\n        {line}\\n' >> {FILE}; "


def shell(project, script):
    subprocess.run(["bash", "-ec", script], cwd=project.root, check=True)
    return project


def bank(project, before="", files=None, **settings):
    """Committed on main, and then on a new branch. `before` runs before that commit."""
    project.write(FILES | (files or {}))
    project.commit(**{"install": [], "checks": {"tests": SUITE}} | settings)
    shell(project, before).git("add", "-A")
    project.git("commit", "-q", "--amend", "-m", "A bank")
    project.git("checkout", "-qb", "work")
    return project


def check(project, *args, **options):
    return project("check", "--json", *args, **options)


def kinds(result):
    return sorted(finding["kind"] for finding in result["findings"])
