"""A run's work as a predictions file, which SWE-bench's own grader reads."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.errors import HarnessError
from harness.problems.predictions import MODEL, PATCH
from harness.problems.rows import read_rows
from harness.system.files import write_atomic
from harness.system.git.patches import patch_between
from harness.system.text import count
from harness.trial.repo import TrialRepo

_Row = dict[str, str]


def write_predictions(run: Run, file: Path, variant: str | None) -> tuple[int, list[str]]:
    """A JSON list if the file's name ends in .json, and else JSON Lines. Returns its rows, and warnings."""
    trials = [trial for trial in run.manifest.trials if variant in (None, trial.variant)]
    if not trials:
        raise HarnessError(f"--variant {variant}: this run's variants are {', '.join(run.manifest.variants)}")
    rows = [row for trial in trials if (row := _row(run, trial))]
    if not rows:
        raise HarnessError("no trial of this run has been carried out, so there is nothing to export")
    _require_room(file, rows)
    if file.suffix.lower() == ".json":
        write_atomic(file, json.dumps(rows, indent=1) + "\n")
    else:
        write_atomic(file, "".join(json.dumps(row) + "\n" for row in rows))
    warnings = []
    if left_out := len(trials) - len(rows):
        warnings.append(f"left out, as not carried out: {count(left_out, 'trial')}")
    if len({row[MODEL] for row in rows}) > 1:
        warnings.append(f"the official grader takes one {MODEL} at a time; --variant chooses a variant")
    return len(rows), warnings


def _row(run: Run, trial: TrialName) -> _Row | None:
    """A steered trial gives its work before the steering, as in the figures."""
    summary, problem = run.summary(trial).unsteered, run.manifest.problems[trial.problem]
    if summary.infrastructure:
        return None
    patch = ""
    if summary.commit:
        repo = TrialRepo(run.trial_folder(trial.name), run.files(trial.problem).start, problem.commit)
        patch = patch_between(repo.source(summary.commit), repo.start.head, repo.work(summary.commit))
    model = trial.variant + " (scripted)" * run.manifest.variants[trial.variant].scripted
    if trial.repeat > 1:
        model += f"-{trial.repeat}"
    return {
        "instance_id": problem.instance.id if problem.instance else trial.problem,
        MODEL: model,
        PATCH: patch,
    }


def _require_room(file: Path, rows: Sequence[_Row]) -> None:
    """A file is replaced only if every row of it is written again."""
    if not file.exists():
        return
    with suppress(HarnessError):
        if all(row.fields in rows for row in read_rows(file)):
            return
    raise HarnessError(f"{file} holds something other than these predictions; name a new file")
