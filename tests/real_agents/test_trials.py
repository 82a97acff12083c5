"""Real CLIs through the whole of `harness run`, with a scripted model."""

import json
import re
import shlex
from pathlib import Path

import pytest

from harness.agents.refusals import ADD_CREDIT, CHECK_MODEL, RAISE_CAP
from harness.bench.run import Run
from harness.report.export.job import Export
from tests.agents.atif import checked_trajectory
from tests.real_agents.offline import CLIS, ROOT, files_with, repository, require, run, settings
from tests.real_agents.server import KEY

pytestmark = pytest.mark.slow
GREETING = """\
## Definition of Done

- **D1 — greeting.** `hello.txt` greets.

## Verify

```bash
cat hello.txt  # D1: "hello"
```
"""
PHASES = {
    "lex": ["calc/__init__.py", "calc/lexer.py", "calc/test_lexer.py"],
    "parse": ["calc/parser.py", "calc/test_parser.py"],
    "eval": ["calc.py", "calc/evaluator.py", "calc/test_evaluator.py"],
}
FINDING = r"""
A tab raises LexError, though D3 has it skipped.

## Verify

```bash
python -c "from calc.lexer import tokenize; print(len(list(tokenize('7\t8'))))"  # D3: 3
```
"""


def trial(tmp_path, files, scripts, variant, key=KEY, **variables):
    limits = {"rounds": 2, "backoff_seconds": 0.2, "turn_seconds": 120}
    options = {"start": "empty", "limits": limits, "variants": {"real": variant}}
    options |= {"phases": [Path(name).stem for name in files]}
    project = repository(tmp_path / "project", {**files, "harness.yaml": json.dumps(options)})
    result = run(["-m", "harness", "run", "--json", "--variant", "real"], project, scripts, key, **variables)
    assert files_with(key, project) == []
    assert key not in result.stdout + result.stderr
    return result


def turn(agent, files, commit=True):
    """The steps in which the model writes these files and ends its turn."""
    # Printing the key puts it in the CLI's output and transcript, from where it must go no further.
    lines = ["mkdir -p calc machine-docs", "(env | grep _API_KEY= || true)"]
    lines += [f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items()]
    # The harness would commit for it, so the proof of its own commit is what the shell prints.
    lines += ["git add -A", "git commit -qm Work", "echo committed-$((6 * 7))"] if commit else []
    return [{"shell": " && ".join(lines)}, CLIS[agent].ending]


def review(agent, phase, failed=None, text=""):
    gates = re.findall(r"^- \*\*(D\d+)", (ROOT / f"plans/{phase}.md").read_text(), re.MULTILINE)
    verdicts = "".join(f"{phase}/{gate}: {'FAIL' if gate == failed else 'PASS'}\n" for gate in gates)
    return turn(agent, {f"machine-docs/REVIEW-{phase}.md": verdicts + text}, commit=False)


def asked(result, script):
    return [json.dumps(request["body"]) for request in result.requests if request["script"] == script]


def assert_complete(result):
    report = result.json
    assert (result.status, report["outcome"]) == (0, "complete"), result.stdout + result.stderr
    assert {kind: report["tokens"][kind] for kind in result.served} == result.served
    assert not any(result.unused.values())
    assert "committed-42" in asked(result, "builder")[-1]
    job = Path(report["run"]).with_name("job")
    Export(Run.open(Path(report["run"])), job).write()
    steps = checked_trajectory(next(job.glob("*/agent")).parent, result.served)
    assert "Working on it." in [step["message"] for step in steps]
    assert "git commit -qm Work" in json.dumps([step.get("tool_calls") for step in steps])
    assert "committed-42" in json.dumps([step.get("observation") for step in steps])


@pytest.mark.parametrize(("builder", "adversary"), [("claude", "codex"), ("codex", "claude")])
def test_the_calculator_is_built_with_a_finding_and_its_fix(builder, adversary, tmp_path):
    require(builder, adversary)
    lex, parse, evaluate = (
        {name: (ROOT / "workspace" / name).read_text() for name in names} for names in PHASES.values()
    )
    # It refuses tabs, and its tests try none.
    slip = {
        "calc/lexer.py": lex["calc/lexer.py"].replace(r'|\S")', '|[^ ]")'),
        "calc/test_lexer.py": lex["calc/test_lexer.py"].replace(r"\t", " ").replace(r"\n", " "),
    }
    assert slip["calc/lexer.py"] != lex["calc/lexer.py"]
    reviews = [review(adversary, "lex", "D3", FINDING), *(review(adversary, phase) for phase in PHASES)]
    scripts = {
        "builder": [step for files in (lex | slip, lex, parse, evaluate) for step in turn(builder, files)],
        "adversary": [step for steps in reviews for step in steps],
    }
    plans = {f"plans/{phase}.md": (ROOT / f"plans/{phase}.md").read_text() for phase in PHASES}
    variant = {"builder": settings(builder), "adversary": settings(adversary, "adversary")}

    result = trial(tmp_path, plans, scripts, variant)

    assert_complete(result)
    assert (result.json["rounds"], result.json["false_claims"]) == (4, 1)
    assert KEY in json.dumps(result.requests)
    second_round = asked(result, "builder")[2]
    assert "A tab raises LexError" in second_round
    assert "committed-42" in second_round  # the conversation was resumed
    assert not any("committed-42" in request for request in asked(result, "adversary"))


def greet(tmp_path, agent, first=(), key=KEY, more=None, **variables):
    require(agent)
    scripts = {"builder": [*first, *turn(agent, {"hello.txt": "hello"})]}
    variant = {"builder": settings(agent, **more or {})}
    return trial(tmp_path, {"plans/greet.md": GREETING}, scripts, variant, key, **variables)


@pytest.mark.parametrize("agent", ["gemini", "opencode", "mini-swe-agent"])
def test_a_one_phase_trial(agent, tmp_path):
    assert_complete(greet(tmp_path, agent))


# The other two give up at the first refusal by themselves, and take many seconds to start.
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_bad_key_stops_the_run_with_the_remedy(agent, tmp_path):
    result = greet(tmp_path, agent, key="made-up-wrong-key-77aa")
    assert result.status != 0
    assert CLIS[agent].key in result.stdout + result.stderr
    # Left alone, Claude Code would send 11 requests over three minutes, and Codex 6.
    assert [request["status"] for request in result.requests] in ([401], [401] * 2, [401] * 3)


@pytest.mark.parametrize(
    ("agent", "more"),
    [
        ("claude", {}),  # it waits by itself
        ("claude", {"env": ["CLAUDE_CODE_MAX_RETRIES", CLIS["claude"].key]}),
        ("codex", {"args": ["-c", "model_providers.harness.stream_max_retries=0"]}),
    ],
)
def test_a_rate_limit_is_waited_out_and_costs_no_round(agent, more, tmp_path):
    result = greet(tmp_path, agent, [{"status": 429}] * 2, more=more, CLAUDE_CODE_MAX_RETRIES="0")
    assert_complete(result)
    assert (result.json["rounds"], result.json["false_claims"]) == (1, 0)
    assert [request["status"] for request in result.requests] == [429, 429, 200, 200]
    the_loop_waited = bool(files_with('"type":"waiting"', tmp_path / "project/runs"))
    assert the_loop_waited == bool(more)


CAP = {"type": "invalid_request_error", "message": "You have reached your specified API usage limits."}
NO_MODEL = {"type": "not_found_error", "message": "model: nothing"}


@pytest.mark.parametrize(
    ("agent", "status", "error", "remedy"),
    [
        ("claude", 400, CAP, RAISE_CAP),
        ("claude", 404, NO_MODEL, CHECK_MODEL),
        ("codex", 429, {"type": "insufficient_quota", "code": "insufficient_quota"}, ADD_CREDIT),
        ("gemini", 404, NO_MODEL, CHECK_MODEL),
        ("opencode", 400, CAP, RAISE_CAP),
        ("mini-swe-agent", 404, NO_MODEL, CHECK_MODEL),
    ],
)
def test_a_refusal_is_the_infrastructures_and_has_its_own_remedy(agent, status, error, remedy, tmp_path):
    report = greet(tmp_path, agent, [{"status": status, "error": error}] * 10).json
    assert (report["failure"], report["infrastructure"]) == ("auth", True)
    assert remedy in report["detail"]
