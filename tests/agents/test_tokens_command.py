"""`harness tokens`, as a process."""

import json
import subprocess
import sys

import msgspec
import pytest

from tests.agents.samples import claude, cost, write


def tokens(path, *options, agent="claude"):
    command = [sys.executable, "-m", "harness", "tokens", str(path), "--agent", agent, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_prints_each_model_and_the_sum(tmp_path):
    write(tmp_path / "a.jsonl", claude(0), claude(1, "[red]\x1b"))
    report = json.loads(tokens(tmp_path, "--json").stdout)
    assert report["format"] == 1
    assert report["tokens"] == msgspec.to_builtins(cost(0, 1))
    assert report["models"]["big"] == msgspec.to_builtins(cost(0))
    done = tokens(tmp_path)
    assert done.returncode == 0
    assert done.stdout.splitlines()[-1].split() == ["all", "33", "1,500", "0", "21", "1,554"]
    assert "[red]\\x1b" in done.stdout


@pytest.mark.parametrize("content", [None, "", "{", "prose\n", '{"what": 1}\n'])
def test_what_cannot_be_counted_is_null_with_a_warning(content, tmp_path):
    path = tmp_path if content is None else write(tmp_path / "a.jsonl", content)
    done = tokens(path, "--json")
    assert (done.returncode, json.loads(done.stdout)["tokens"]) == (1, None)
    assert done.stderr.startswith("warning: ")


@pytest.mark.parametrize(("name", "agent", "cause"), [("absent", "claude", "absent"), (".", "clod", "clod")])
def test_bad_usage(name, agent, cause, tmp_path):
    done = tokens(tmp_path / name, agent=agent)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
