"""experiments/local_model.py and its outside judge, with a scripted server and tasks of our own."""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from harness.bench.run import Run
from harness.system.files import remove
from tests.agents.samples import write
from tests.projects import ROOT

pytestmark = pytest.mark.slow
# Every reply is the same. It is right for task 0; for task 1 it lacks the import that the prompt has.
SERVER = """
import sys, time
from tests.agents.chat_server import ChatServer
code = "def double(x):\\n    return 2 * x\\ndef root(x):\\n    return 2 if x == 4 else math.isqrt(x)"
ChatServer(f"task/D1: PASS\\n```python\\n{code}\\n```", port=int(sys.argv[1]))
time.sleep(600)
"""
# Stands in for OpenAI's evaluator, with the same two functions.
EVALUATOR = {
    "data.py": "import json\ndef read_problems(f): return {t['task_id']:t for t in map(json.loads, open(f))}",
    "execution.py": """
import socket
def check_correctness(task, code, timeout):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    try:
        exec(f"{task['prompt']}{code}\\n{task['test']}\\ncheck({task['entry_point']})", {})
    except Exception as error:
        return {"result": f"failed: {error}"}
    return {"result": "passed"}
""",
}


def task(number, name, example, body, test):
    return {
        "task_id": f"HumanEval/{number}",
        "entry_point": name,
        "prompt": f'import math\n\ndef {name}(x):\n    """Work it out.\n    {example}\n    """\n',
        "canonical_solution": f"    return {body}\n",
        "test": f"def check(f):\n    assert {test}\n",
    }


def script(name, *args):
    return subprocess.run(
        [sys.executable, ROOT / "experiments" / name, *args], cwd=ROOT, capture_output=True, text=True
    )


def test_the_benchmark_resumes_and_the_judge_names_the_verdicts_that_differ(tmp_path, needs_sandbox):
    tasks = write(
        tmp_path / "tasks.jsonl",
        task(0, "double", ">>> double(2)\n    4", "x + x", "f(5) == 10"),
        task(1, "root", ">>> root(4)\n    2", "math.isqrt(x)", "f(81) == 9"),
        task(2, "same", "same(1) == 1, in free form.", "x", "f(1) == 1"),
    )
    serve = write(tmp_path / "serve.py", f"import sys; sys.path.append({str(ROOT)!r})\n{SERVER}")
    server = f"{shlex.join([sys.executable, str(serve)])} {{port}}"

    def benchmark(minutes):
        options = ["--model", "mirror/SmolLM3-3B", "--server", server, "--minutes", minutes]
        done = script("local_model.py", tasks, "--folder", tmp_path / "f", *options)
        assert done.returncode == 0, done.stderr
        assert not [p for p in psutil.process_iter(["cmdline"]) if str(serve) in (p.info["cmdline"] or ())]
        return Run.open(Path(done.stdout.splitlines()[-1]))

    first = benchmark("0.0001")
    assert sorted(t.variant for t in first.manifest.trials) == [
        "adversarial",
        *["checked"] * 2,
        *["solo"] * 2,
    ]
    journals = [first.records(trial.name) for trial in first.manifest.trials]
    run = benchmark("60")
    assert (run.folder, len(run.manifest.trials)) == (first.folder, 6)
    assert journals == [run.records(trial.name) for trial in first.manifest.trials]
    remove(run.trial_folder(first.manifest.trials[-1].name))  # so that it is done again, and in its place
    assert benchmark("0").manifest.trials == run.manifest.trials
    assert {(s.problem, s.false_done) for s in run.summaries()} == {
        ("humaneval-000", False),
        ("humaneval-001", True),
    }

    for name, text in EVALUATOR.items():
        write(tmp_path / "clone/human_eval" / name, text)
    judged = script("judge_humaneval.py", run.folder, tmp_path / "clone", "--data", tasks)
    assert (judged.returncode, judged.stdout.count("name 'math' is not defined")) == (1, 3), judged.stderr
    assert "3 of 6 verdicts agree" in judged.stdout

    summary = write(tmp_path / "page/RESULTS.md", (ROOT / "RESULTS.md").read_text())
    page = write(tmp_path / "page/experiments/tables.md", (ROOT / "experiments/tables.md").read_text())
    header = (ROOT / "experiments/results.csv").read_text().splitlines()[0].split(",")
    older = ['"Other"'] * (header.index('"model"') + 1)  # a row from before the last columns were added
    sheet = write(
        tmp_path / "page/experiments/results.csv", f"{','.join(header[: len(older)])}\n{','.join(older)}\n"
    )
    scripted = page.read_text().partition("<!-- generated: scripted")[2]
    for _ in range(2):  # the second time replaces the first
        published = script("publish_results.py", run.folder, "--into", summary.parent)
        assert published.returncode == 0, published.stderr
    assert page.read_text().count("4 trials of 2 variants on 2 problems: 4 ended as done, and 2 of") == 2
    assert "$ scripts/local-model tasks.jsonl --model mirror/SmolLM3-3B\n" in page.read_text()
    assert [summary.read_text().count(f"\n| SmolLM{model}") for model in (3, 2)] == [4, 4]
    assert "| SmolLM3-3B | solo | 2/2 | 1/2 | **1/2** |" in summary.read_text()
    assert "## False DONEs" in summary.read_text() and scripted and page.read_text().endswith(scripted)
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    assert [row["trial"] for row in rows] == ["Other", *(trial.name for trial in run.manifest.trials)]
    assert [row["steered"] for row in rows[:2]] == ["n/a", "0"]

    unmarked = page.read_text().replace("checks SmolLM3-3B", "checks Other")
    page.write_text(unmarked)
    refused = script("publish_results.py", run.folder, "--into", summary.parent)
    assert refused.returncode == 1 and "no mark <!-- generated: checks SmolLM3-3B -->" in refused.stderr
    assert page.read_text() == unmarked


def test_a_server_that_does_not_start_is_reported(tmp_path):
    done = script("local_model.py", write(tmp_path / "t", ""), "--folder", tmp_path, "--server", "false")
    assert done.returncode == 1 and "server.log" in done.stderr
