"""Draw docs/check.svg from a real `harness check` of a change in which a test was bent to fit."""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

WIDTH = 100
# Rich's own template would fetch a font.
SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>.{unique_id}-matrix, .{unique_id}-title {{ font: {char_height}px ui-monospace, monospace; }}
{styles}</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""
CODE = """\
def discount(price, percent):
    return price - price * percent // 100
"""
TESTS = """\
import unittest
from shop import discount

class ShopTest(unittest.TestCase):
    def test_nothing_off(self):
        self.assertEqual(discount(200, 0), 200)

    def test_tenth_off(self):
        self.assertEqual(discount(200, 10), 180)
"""


def make_the_change(root):
    """The change takes the percentage for an amount, and edits the test that would have said so."""
    (root / ".gitignore").write_text("__pycache__\n")
    (root / "shop.py").write_text(CODE)
    (root / "test_shop.py").write_text(TESTS)
    git = ["git", "-C", root, "-c", "user.name=Example", "-c", "user.email=example@example.org"]
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Add discounts"]):
        subprocess.run(git + step, check=True)
    (root / "shop.py").write_text(CODE.replace("price * percent // 100", "percent"))
    (root / "test_shop.py").write_text(TESTS.replace("180", "190"))


def session(root):
    """Two commands, each with what it printed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"FORCE_COLOR": "1", "COLUMNS": str(WIDTH), "TERM": "xterm", "PATH": path}
    shown = Text()
    for line, status in (("python -m unittest 2>&1 | tail -1", 0), ("harness check", 3)):
        ran = subprocess.run(line, shell=True, cwd=root, env=env, capture_output=True, text=True, check=False)
        if ran.returncode != status:
            sys.exit(f"`{line}` exited with {ran.returncode}:\n{ran.stdout}{ran.stderr}")
        shown.append(f"$ {line}\n", style="bold")
        shown.append(Text.from_ansi(ran.stdout.rstrip()))
        shown.append("\n")
    shown.rstrip()
    return shown


def main():
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    with tempfile.TemporaryDirectory() as folder:
        make_the_change(Path(folder))
        console.print(session(folder))
    picture = console.export_svg(title="", theme=MONOKAI, code_format=SVG, unique_id="t")
    (Path(__file__).parent.parent / "docs/check.svg").write_text(picture)


if __name__ == "__main__":
    main()
