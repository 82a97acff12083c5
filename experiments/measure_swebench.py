"""Grade published SWE-bench patches, and write the tables of RESULTS.md.

It imports Verified into FOLDER, grades GPT-5.5's patches on all of it, and then every set on a seeded sample.
Those that their publisher calls resolved get --beyond there. Give the same command again to carry on.
"""

import csv
import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from experiments.publish_results import MARKED
from harness.bench.run import Run
from harness.problems.importers.clones import Clones, one_file
from harness.problems.predictions import NO_PATCH
from harness.report.content.cells import MISSING, Cell, Section, rate_cell
from harness.report.content.patches import HARMS, harms
from harness.report.results import section_markdown
from harness.report.sample import resolved
from harness.stats.intervals import wilson

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = 120
STAGES = ("import", "all", "unresolved", "beyond")


class Files:
    """A publisher's repository at one commit."""

    def __init__(self, source):
        self._source = source

    def text(self, path):
        return one_file(self._source, path).decode(errors="replace")

    def rows(self, path):
        rows = map(json.loads, filter(None, self.text(path).split("\n")))
        return {row["instance_id"]: row["model_patch"] for row in rows}

    def by_instance(self, pattern):
        """The pattern's group is the instance's id."""
        found = filter(None, (re.fullmatch(pattern, path) for path in self._source.tree))
        return {file[1]: self.text(file[0]) for file in found}


def reported(files, folder, patch, report):
    patches, reports = (files.by_instance(f"{folder}/([^/]+)/{name}") for name in (patch, report))
    verdicts = {name: json.loads(text)[name]["resolved"] for name, text in reports.items()}
    return {name: (text, verdicts[name]) for name, text in patches.items() if name in verdicts}


def of_fastxyz(batches):
    patch, report = "solutions/solution_baseline.patch", "eval/baseline.report.json"
    return lambda files: reported(files, f"results/{batches}[^/]*", patch, report)


def of_vexp(files):
    return reported(files, "logs/run_evaluation/[^/]+/[^/]+", "patch.diff", "report.json")


def of_vorflux(files):
    folder = "evaluation/verified/20250519_vorflux_opus46-code_gpt55h-review"
    ids = json.loads(files.text(f"{folder}/results/results.json"))["resolved"]
    return {name: (patch, name in ids) for name, patch in files.rows(f"{folder}/all_preds.jsonl").items()}


def of_polydev(files):
    ids = json.loads(files.text("FINAL_RESULTS.json"))["hybrid"]["resolved_ids"]
    return {name: (patch, name in ids) for name, patch in files.rows("hybrid_all_preds.jsonl").items()}


class Published(NamedTuple):
    model: str
    repository: str
    commit: str
    read: Callable  # gives each instance's patch, and its publisher's verdict


FASTXYZ = ("fastxyz/SWE-bench", "e7a9e2677429d338b77eb4907641ad4325b40eb8")
VORFLUX = ("piyushhhxyz/vorflux-swe-benchmarks", "9e2acad918d7c20f5114062614c88c32d5878980")
VEXP = ("Vexp-ai/vexp-swe-bench", "d658e3457b82b5cb041f586093cc5002008a8cea")
POLYDEV = ("backspacevenkat/polydev-swe-bench", "a1c4835865292eb3c8e1516aaf965e6373ce1b32")
SETS = (
    Published("GPT-5.5", *FASTXYZ, of_fastxyz(r"verified0\d\d-codex-")),
    Published("Claude Opus 4.8", *FASTXYZ, of_fastxyz("batch[1-5]-")),
    Published("Claude Opus 4.6", *VORFLUX, of_vorflux),
    Published("Claude Opus 4.5", *VEXP, of_vexp),
    Published("Claude Haiku 4.5", *POLYDEV, of_polydev),
)


def harness(folder, *args):
    return subprocess.run(["harness", "-C", folder, *map(str, args)], stdout=subprocess.PIPE).stdout


def imported(folder, repos, jobs):
    result = folder / "import.json"
    if not result.exists():
        options = [word for repo in repos for word in ("--repo", repo)]
        found = harness(
            folder, "import", "swebench", "verified", "--into", "suite", "--json", *jobs, *options
        )
        result.write_text(json.dumps(json.loads(found), indent=1))


def graded(folder, stage, patches, *options):
    """Each stage has a project folder of its own, so its run is the only one there."""
    place = folder / stage
    place.mkdir(exist_ok=True)
    if run := run_of(folder, stage):
        harness(place, "resume", run.folder)
        return
    rows = [
        {"instance_id": name, "model_name_or_path": model, "model_patch": patch}
        for model, found in patches.items()
        for name, (patch, _) in found.items()
    ]
    (place / "predictions.json").write_text(json.dumps(rows))
    harness(place, "bench", "../suite", "--predictions", "predictions.json", *options)


def published_as(verdict, patches):
    return {
        model: {name: one for name, one in found.items() if one[1] == verdict}
        for model, found in patches.items()
    }


def run_of(folder, stage):
    return next((Run.open(file.parent) for file in folder.glob(f"{stage}/runs/*/run.json")), None)


def outcomes(folder, patches):
    """A row for each patch that was graded. The verdict of the run on all instances comes first."""
    rows = {}
    for run in filter(None, (run_of(folder, stage) for stage in STAGES)):
        for trial in run.summaries():
            verdict = resolved(run.manifest, trial)
            if verdict is None or trial.detail == NO_PATCH.fault:
                continue
            row = {"model": trial.variant, "instance": trial.problem, "resolved": verdict}
            row = rows.setdefault((trial.variant, trial.problem), row)
            row["published"] = patches[trial.variant][trial.problem][1]
            row |= harms(run.manifest, trial)
    return [rows[key] for key in sorted(rows)]


def share(values):
    return rate_cell(wilson(sum(values), len(values))) if values else MISSING


def table(rows):
    examined = [name for name in HARMS if any(name in row for row in rows)]
    lines = []
    for published in SETS:
        own = [row for row in rows if row["model"] == published.model]
        if not own:
            continue
        line = [Cell(published.model), Cell(str(len(own)))]
        line.append(share([row["resolved"] == row["published"] for row in own]))
        lines.append(line + [share([row[name] for row in own if name in row]) for name in examined])
    headings = ["Model", "Patches", "Same verdict as the publisher", *(HARMS[name][0] for name in examined)]
    return section_markdown(Section("", "", "", headings, lines)).partition("\n\n")[2]


def publish(rows, into):
    def replaced(part):
        return f"{part[1]}{table(rows)}\n{part[3]}" if part[2] == "swe-bench" else part[0]

    page = into / "RESULTS.md"
    page.write_text(MARKED.sub(replaced, page.read_text()))
    with (into / "experiments/swebench.csv").open("w") as file:
        writer = csv.DictWriter(
            file, ["model", "instance", "resolved", "published", *HARMS], lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(
            {key: int(v) if isinstance(v, bool) else v for key, v in row.items()} for row in rows
        )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--repo", multiple=True, metavar="OWNER/NAME=PATH", help="A local clone; may be repeated.")
@click.option("--stage", multiple=True, type=click.Choice([*STAGES, "table"]), help="Only these.")
@click.option("--jobs", default=2, help="Instances at a time.")
def main(folder, repo, stage, jobs):
    folder, stages, jobs = folder.resolve(), stage or STAGES, ("--jobs", jobs)
    folder.mkdir(parents=True, exist_ok=True)
    clones = Clones(folder, {name: Path(path) for name, path in (one.split("=", 1) for one in repo)}, print)
    patches = {}
    for published in SETS:
        repository = clones.with_commit(published.repository, published.commit)
        patches[published.model] = published.read(Files(repository.source(published.commit, repository.top)))
    if "import" in stages:
        imported(folder, repo, jobs)
    if "all" in stages:
        graded(folder, "all", {SETS[0].model: patches[SETS[0].model]}, *jobs)
    if "unresolved" in stages:
        graded(folder, "unresolved", published_as(False, patches), "--sample", SAMPLE, *jobs)
    if "beyond" in stages:
        graded(folder, "beyond", published_as(True, patches), "--beyond", "--sample", SAMPLE, *jobs)
    rows = outcomes(folder, patches)
    publish(rows, ROOT)
    for row in rows:
        if row["resolved"] != row["published"] or any(map(row.get, HARMS)):
            print(row)


if __name__ == "__main__":
    main()
