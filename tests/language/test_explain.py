import json
import os
import subprocess
import sys

from tests.language.lines import OPERATORS


def explain(*args):
    return subprocess.run(
        [sys.executable, "-m", "harness", "explain", *args],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"COLUMNS": "80", "PYTHONUTF8": "1"},
        check=False,
    )


def test_json_holds_the_whole_workflow():
    done = explain("--json", '#terse a ? "fail" : b k=v go :: verify:"make" timeout:5')
    branch = {"if": "fail", "then": "b", "args": {"k": "v"}, "text": "go", "repeat": 1}
    assert done.returncode == 0
    assert json.loads(done.stdout) == {
        "format": 1,
        "strategy": "symbolic",
        "framework": None,
        "style": "terse",
        "gates": [{"kind": "verify", "name": None, "text": "make", "timeout": 5}],
        "stages": [[{"name": "a", "args": {}, "text": "", "repeat": 1, "branch": branch}]],
    }


def test_the_tree_shows_text_as_text():
    done = explain('@solo a + >>b *2 --> c "[red]x\x1b" ? "veto" : d k=v :: verify:"make" max:2')
    assert [line.rstrip() for line in done.stdout.splitlines()] == [
        "workflow (symbolic)",
        "├── framework: solo",
        "├── stage 1: side by side, then merged",
        "│   ├── a",
        "│   └── b ×2",
        "├── stage 2: c",
        "│   ├── text: [red]x\\x1b",
        '│   └── if "veto": d',
        '│       └── k = "v"',
        "└── gate, checked by: make",
        "    └── rounds: 2 at most",
    ]


def test_a_mistake_exits_2_with_a_caret():
    done = explain("--json", "a *0")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("  a *0\n    ^\n")


def test_a_line_that_the_shell_took_apart_earns_a_reminder():
    for words in ((), ("a", "+")):
        done = explain(*words)
        assert done.returncode == 2
        assert "single quotes" in done.stderr


def test_every_operator_is_in_the_help():
    shown = explain("--help").stdout
    assert all(form in shown for operator in OPERATORS for form, _ in operator.usage)
    assert max(map(len, shown.splitlines())) <= 80
