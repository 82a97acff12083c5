"""Draw docs/gate-report.svg from a real `harness verify` of the calculator, with a fault put into it."""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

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

with tempfile.TemporaryDirectory() as folder:
    harness = [sys.executable, "-m", "harness", "-C", folder]
    subprocess.run([*harness, "init", "--example", "calculator"], check=True, capture_output=True)
    parser = Path(folder, "workspace/calc/parser.py")
    parser.write_text(parser.read_text().replace("tree, self.term())", "tree, self.expression())"))
    # The Builder's own test is too weak to see the fault.
    parser.with_name("test_parser.py").write_text(
        "import unittest\n\nclass Weak(unittest.TestCase):\n    def test_import(self):\n"
        "        import calc.parser\n"
    )
    git = ["git", "-C", folder, "-c", "user.name=Builder", "-c", "user.email=builder@example.org"]
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Add the parser"]):
        subprocess.run(git + step, check=True)
    env = os.environ | {"FORCE_COLOR": "1", "COLUMNS": "80", "TERM": "xterm"}
    report = subprocess.run([*harness, "verify", "parse"], env=env, capture_output=True, text=True).stdout

out = Console(record=True, width=80, file=io.StringIO())
out.print(Text.from_ansi(report.rstrip()))
picture = out.export_svg(title="harness verify parse", theme=MONOKAI, code_format=SVG, unique_id="t")
Path(__file__).parent.parent.joinpath("docs/gate-report.svg").write_text(picture)
