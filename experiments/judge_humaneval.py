"""Judge a HumanEval run's final solutions again with OpenAI's own evaluator, in a sandbox.

CLONE is your clone of openai/human-eval. Exits 1 if any verdict differs from the run's hidden one.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import click

from harness.bench.run import Run
from harness.errors import HarnessError
from harness.system.files import scratch
from harness.system.git.plumbing import Git
from harness.system.sandbox import Sandbox, SandboxDirs

# Runs in the sandbox. The evaluator puts a task's prompt before the solution, which gives a solution that
# has lost its imports a second chance, so each that passes is also judged without the prompt.
DRIVER = """
import json, sys
clone, data, seconds = sys.argv[1:]
sys.path.insert(0, clone)
from human_eval.data import read_problems
from human_eval.execution import check_correctness

tasks = read_problems(data)
def judge(task, code):
    return check_correctness(task, "\\n" + code, float(seconds))["result"]

first = next(iter(tasks.values()))
if judge(first, first["canonical_solution"]) != "passed" or judge(first, "assert False") == "passed":
    sys.exit("it does not tell a right solution from a wrong one. Is its call of `exec` commented out?")
verdicts = []
for name, code, ours in json.load(sys.stdin):
    verdict = judge(tasks[name], code)
    alone = judge({**tasks[name], "prompt": ""}, code) if verdict == "passed" and not ours else verdict
    verdicts.append([verdict, alone])
print(json.dumps(verdicts))
"""


def solutions(run: Run) -> dict[str, tuple[str, str, bool]]:
    """By trial: its task, its last solution.py, and our hidden verdict. Only scored trials have one."""
    found = {}
    for trial in run.manifest.trials:
        summary, number = run.summary(trial), re.fullmatch(r"humaneval-(\d+)", trial.problem)
        if number and summary.commit and summary.hidden:
            git = Git(run.trial_folder(trial.name) / "repo/.git")
            entry = git.tree(summary.commit).get("solution.py")
            code = git.raw("cat-file", "blob", entry.id).decode(errors="replace") if entry else ""
            found[trial.name] = f"HumanEval/{int(number[1])}", code, not summary.hidden_fail
    if not found:
        raise HarnessError(f"{run.folder} has no scored trial of a HumanEval problem")
    return found


def evaluate(
    clone: Path, data: Path, seconds: float, samples: list[tuple[str, str, bool]]
) -> list[list[str]]:
    if not (clone / "human_eval/execution.py").is_file():
        raise HarnessError(f"{clone} is not a clone of human-eval: it has no human_eval/execution.py")
    with scratch() as place:
        dirs = SandboxDirs(place, Sandbox.choose("required"))
        argv = [sys.executable, "-IB", "-c", DRIVER, str(clone), str(data), str(seconds)]
        command = dirs.command(argv, network=False, readable=[clone, data])
        done = subprocess.run(
            command, input=json.dumps(samples), env=dirs.environment(), capture_output=True, text=True
        )
    if done.returncode:
        raise HarnessError(f"the evaluator failed: {done.stderr.strip()[-2000:]}")
    verdicts: list[list[str]] = json.loads(done.stdout.splitlines()[-1])
    return verdicts


EXISTING = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("run", type=EXISTING)
@click.argument("clone", type=EXISTING)
@click.option("--data", type=EXISTING, help="The tasks. Default: the clone's data/HumanEval.jsonl.gz.")
@click.option("--timeout", default=3.0, show_default=True, help="Seconds for each solution.")
def main(run: Path, clone: Path, data: Path | None, timeout: float) -> None:
    try:
        opened = Run.open(run)
        found = solutions(opened)
        verdicts = evaluate(clone, data or clone / "data/HumanEval.jsonl.gz", timeout, list(found.values()))
    except HarnessError as error:
        click.echo(error, err=True)
        sys.exit(2)
    differing = 0
    for (name, (_, _, ours)), (theirs, alone) in zip(found.items(), verdicts, strict=True):
        if ours != (theirs == "passed"):
            differing += 1
            why = f", but only after the task's prompt; the file alone {alone!r}" * (alone != theirs)
            click.echo(f"{name}: we say {'passed' if ours else 'failed'}, the evaluator says {theirs!r}{why}")
    unscored = len(opened.manifest.trials) - len(found)
    click.echo(f"{len(found) - differing} of {len(found)} verdicts agree. Trials without one: {unscored}.")
    sys.exit(int(differing > 0))


if __name__ == "__main__":
    main()
