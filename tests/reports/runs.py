"""Run folders made from the record types, with no agent and no check behind them."""

import csv
import io
import random

import msgspec
from msgspec.structs import replace
from rich.console import Console

from harness.agents.usage import Tokens, Usage
from harness.bench.manifest import Manifest, RunOrigin, TrialName
from harness.bench.run import MANIFEST_FILE, Run
from harness.checks.model import Check
from harness.checks.results import CheckResult
from harness.config import AgentSettings, Limits, Settings, Variant
from harness.language.model import Step, Workflow
from harness.plans.model import Gate, Phase
from harness.problems.model import Problem
from harness.report.comparison import show_comparison
from harness.report.results import results_markdown, write_reports
from harness.report.spreadsheet import results_csv
from harness.report.variants import compare
from harness.trial.journal import records
from harness.trial.journal.journal import JOURNAL_FILE
from harness.trial.spec import Approach
from harness.verify.verdicts import decide

COMMIT = "c0ffee" + "0" * 34
STARTED = "2026-01-02T03:04:05+00:00"
SCRIPT = AgentSettings("replay", script="builder.yaml")
MODEL = AgentSettings("claude", "small")
GATES = (Gate("D1", "Adds", 3), Gate("D2", "Subtracts", 4))
PHASE = Phase("sum", "plans/sum.md", "", GATES, tuple(Check(f"test-{g.id}", 9, gates=(g.id,)) for g in GATES))
HIDDEN = replace(PHASE, gates=tuple(replace(gate, title=f"{gate.title} in secret") for gate in GATES))
DIFF = "diff --git a/sum.py b/sum.py\n--- a/sum.py\n+++ b/sum.py\n@@ -1 +1 @@\n-pass\n+print(a + b)\n"


def approach(protocol="checked", agent=MODEL):
    adversary = agent if protocol == "adversarial" else None
    return Approach(protocol, agent, adversary, Workflow(((Step("sum"),),)), Limits())


def results(failing=(), output="got 5"):
    checks = [
        CheckResult(check.command, check.gates, "exit 0", "PASS", "", PHASE.path, check.line, status=0)
        for check in PHASE.checks
    ]
    failed = {"verdict": "FAIL", "reason": "it exited with 1", "status": 1, "stdout": output}
    return (decide(PHASE, [replace(c, **failed) if c.gates[0] in failing else c for c in checks]),)


def turn(role, number, tokens, usd, said=None):
    key = f"sum/{number}/{role}"
    prompt, diff = said or "Build the sum.", (said or DIFF) if role == "builder" else ""
    return [
        records.TurnStarted(role, "sum", number, prompt, COMMIT, "main", "mark", Usage(), key=key),
        records.TurnEnded(
            role, "sum", number, None, said or "Done.", 1.5, tokens, usd, COMMIT, diff, key=key
        ),
    ]


def journal(
    outcome="complete",
    *,
    visible=(),
    hidden=(),
    rounds=1,
    tokens=None,
    usd=None,
    review=None,
    failure=None,
    detail="",
    seconds=10.0,
    said=None,
    warnings=(),
):
    """`visible` and `hidden` name the gates that fail at the end; `hidden=None` leaves it unscored."""
    lines = [records.TrialStarted(records.FORMAT, "uid", COMMIT, "bubblewrap", warnings)]
    for number in range(1, rounds + 1):
        last = number == rounds
        lines += turn("builder", number, tokens, usd, said)
        lines.append(
            records.Verified("sum", number, COMMIT, results(() if last else ("D2",), said or "got 5"))
        )
        if review and last:
            lines += turn("adversary", number, review, usd, said)
            lines.append(records.Reviewed("sum", number, said or "sum/D1: PASS", verdicts={"D1": "PASS"}))
        lines.append(records.RoundEnded("sum", number, last, not last, COMMIT, {}))
    scored = () if hidden is None else results(hidden)
    lines.append(records.TrialEnded(outcome, failure, detail, COMMIT, results(visible), scored))
    last = len(lines) - 1
    return [replace(line, at=STARTED, elapsed=seconds * place / last) for place, line in enumerate(lines)]


def make_run(folder, variants, *, kind="bench", hidden=True, **changes):
    """`variants` maps each name to its approach and its trials' journals: a list, or lists by problem."""
    trials = {
        TrialName(f"{problem}-{name}-{number}".removeprefix("p-"), name, problem, number): lines
        for name, (_, tried) in variants.items()
        for problem, journals in (tried if isinstance(tried, dict) else {"p": tried}).items()
        for number, lines in enumerate(journals, 1)
    }
    settings = Settings(
        variants={"demo": Variant(SCRIPT), "real": Variant(MODEL), "half": Variant(MODEL, SCRIPT)}
    )
    approaches = {name: way for name, (way, _) in variants.items()}
    manifest = Manifest(
        format=2,
        kind=kind,
        created=STARTED,
        harness="0.1.0",
        machine="Linux x86_64, 2 cores",
        invocation="harness bench",
        origin=RunOrigin("/home/ann/my project", COMMIT),
        settings=settings,
        problems={
            t.problem: Problem(settings, (PHASE,), (HIDDEN,) if hidden else (), (), COMMIT) for t in trials
        },
        variants=approaches,
        prompts={},
        trials=tuple(trials),
        baseline=next(iter(variants)),
        agent_versions={"claude": "2.0.1"},
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MANIFEST_FILE).write_bytes(msgspec.json.encode(replace(manifest, **changes)))
    run = Run.open(folder)
    for trial, lines in trials.items():
        if lines:
            run.trial_folder(trial.name).mkdir(parents=True, exist_ok=True)
            (run.trial_folder(trial.name) / JOURNAL_FILE).write_bytes(
                msgspec.json.Encoder().encode_lines(lines)
            )
    return run


def inputs(run):
    """What the reports take."""
    summaries = run.summaries()
    return run, summaries, compare(run.manifest, summaries)


def written(run):
    """Writes the reports, as `harness report` does, and gives the page."""
    write_reports(*inputs(run))
    return run.folder / "report.html"


def markdown(run):
    return results_markdown(*inputs(run))


def sheet(run):
    """The rows of the CSV file."""
    return list(csv.DictReader(results_csv(run, run.summaries()).splitlines()))


def terminal(run):
    out = Console(file=io.StringIO(), width=80)
    show_comparison(*inputs(run), out)
    return out.file.getvalue()


def faults(folder, repeats=2):
    """Scripted Builders: one whose fault the visible checks see, and one whose fault they miss."""
    solo, checked = approach("solo", SCRIPT), approach("checked", SCRIPT)
    variants = {
        "sloppy-solo": (solo, [journal("false-done", visible=["D2"], hidden=["D2"])] * repeats),
        "sloppy-checked": (checked, [journal(rounds=2)] * repeats),
        "sly-solo": (solo, [journal(hidden=["D1"])] * repeats),
        "sly-checked": (checked, [journal(hidden=["D1"])] * repeats),
    }
    return make_run(folder, variants)


def models(folder, repeats=12):
    """Made-up trials with tokens and costs."""
    chance = random.Random(1)

    def trial(size, skill, protocol):
        scale = size * chance.lognormvariate(0, 0.3)
        used = Tokens(*(int(scale * part * chance.uniform(0.8, 1.2)) for part in (9e3, 21e4, 3e4, 12e3)))
        wrong = [] if chance.random() < skill else ["D2"]
        visible = wrong if protocol == "solo" and chance.random() < 0.6 else []
        return journal(
            "false-done" if visible else "complete",
            visible=visible,
            hidden=wrong,
            rounds=1 if protocol == "solo" else chance.randint(1, 3),
            tokens=used,
            review=Tokens(4000, int(9e4 * scale), 15000, 5000) if protocol == "adversarial" else None,
            usd=scale * 0.4,
            seconds=scale * 300,
        )

    setups = {
        "alone": (1, 0.35, "solo"),
        "verified": (1, 0.7, "checked"),
        "reviewed": (1.2, 0.95, "adversarial"),
        "small-model": (0.4, 0.5, "checked"),
    }
    return make_run(
        folder,
        {name: (approach(how[2]), [trial(*how) for _ in range(repeats)]) for name, how in setups.items()},
    )


def suite(folder, problems=24, repeats=3, names=("strong", "weak")):
    """Made-up trials of a suite whose problems get harder."""
    chance = random.Random(2)

    def tried(skill):
        return {
            f"task{number:02}": [
                journal(
                    hidden=[] if chance.random() < skill - number / problems / 2 else ["D2"],
                    tokens=Tokens(int(4000 * skill * (1 + number)), 0, 0, 500),
                    usd=0.02 * skill * (1 + number) * chance.uniform(0.8, 1.2),
                )
                for _ in range(repeats)
            ]
            for number in range(problems)
        }

    return make_run(
        folder, {name: (approach(), tried(1.1 - 0.5 * place)) for place, name in enumerate(names)}
    )
