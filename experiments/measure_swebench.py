"""Grade published SWE-bench patches, and write the table of RESULTS.md.

It imports Verified into FOLDER, grades GPT-5.5's patches on all of it, and then every set on a seeded sample.
Those that their publisher calls resolved get --beyond there. A patch that has its row in swebench.csv is not
graded again, so the same command carries on, also on another machine. Delete that file to measure anew.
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
from harness.problems.suite import shuffled
from harness.report.content.cells import MISSING, Cell, Section, rate_cell
from harness.report.content.patches import HARMS, harms
from harness.report.results import section_markdown
from harness.report.sample import resolved
from harness.stats.intervals import wilson

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = 120
SAMPLED = ("django", "pallets", "pylint-dev", "pytest-dev", "sphinx-doc", "sympy")
STAGES = ("all", "unresolved", "beyond")
ROWS = ROOT / "experiments/swebench.csv"
FLAGS = ("resolved", "published", *HARMS)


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


class Patch(NamedTuple):
    text: str
    is_resolved: bool  # says its publisher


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


def stored_rows():
    """By model and instance. An empty cell was not measured."""
    rows = csv.DictReader(ROWS.read_text().splitlines()) if ROWS.exists() else ()
    return {
        (row["model"], row["instance"]): {k: v == "1" if k in FLAGS else v for k, v in row.items() if v}
        for row in rows
    }


def store(rows):
    with ROWS.open("w") as file:
        writer = csv.DictWriter(file, ["model", "instance", *FLAGS, "scope"], lineterminator="\n")
        writer.writeheader()
        for _, row in sorted(rows.items()):
            writer.writerow({key: int(value) if key in FLAGS else value for key, value in row.items()})


def rows_with_runs(folder, patches):
    """The stored rows, and one for each patch that a run in the folder has graded."""
    rows = stored_rows()
    for file in sorted(folder.glob("*/runs/*/run.json")):
        run = Run.open(file.parent)
        for trial in run.summaries():
            verdict, key = resolved(run.manifest, trial), (trial.variant, trial.problem)
            if verdict is None or trial.detail == NO_PATCH.fault:
                continue
            row = rows.setdefault(key, {"model": trial.variant, "instance": trial.problem})
            if row.setdefault("resolved", verdict) != verdict:
                print(f"{trial.name} had another verdict before, which stays")
            row |= {"published": patches[key].is_resolved, **harms(run.manifest, trial)}
            if trial.beyond:
                row["scope"] = trial.beyond.scope
    return rows


def sample_of(rows, size):
    """Of the kept instances. It is in seeded order, so a run that stops early has a smaller sample."""
    kept = {Path(name) for _, name in rows if name.partition("__")[0] in SAMPLED}
    return [one.name for one in shuffled(kept, 0)[:size]]


def lacking(stage, patches, rows, sample):
    """The patches that a stage has yet to grade. One that is unresolved here has nothing to look beyond."""
    if stage == "all":
        return [key for key in patches if key[0] == SETS[0].model and key not in rows]
    keys = [(one.model, name) for name in sample for one in SETS if (one.model, name) in patches]
    if stage == "unresolved":
        return [key for key in keys if not patches[key].is_resolved and key not in rows]
    done = {key for key, row in rows.items() if "scope" in row or not row["resolved"]}
    return [key for key in keys if patches[key].is_resolved and key not in done]


def graded(folder, stage, patches, repos, jobs):
    """Each stage has a project folder of its own. Instances that the import leaves out are not graded."""
    place = folder / stage
    place.mkdir(exist_ok=True)
    names = list(dict.fromkeys(name for _, name in patches))
    options = ["--only", ",".join(names), *jobs, *(word for repo in repos for word in ("--repo", repo))]
    harness(folder, "import", "swebench", "verified", "--into", "suite", *options)
    rows = [
        {"instance_id": name, "model_name_or_path": model, "model_patch": patch.text}
        for (model, name), patch in patches.items()
    ]
    (place / "predictions.json").write_text(json.dumps(rows))
    if problems := [path for name in names if (path := folder / "suite" / name).exists()]:
        beyond = ["--beyond"] * (stage == "beyond")
        harness(place, "bench", *problems, "--predictions", "predictions.json", *beyond, *jobs)


def share(values):
    return rate_cell(wilson(sum(values), len(values))) if values else MISSING


def table(rows, sample):
    lines = []
    for published in SETS:
        own = [row for row in rows if row["model"] == published.model]
        own = [row for row in own if published is SETS[0] or row["instance"] in sample]
        examined = [row for row in own if row["instance"] in sample and row.keys() >= HARMS.keys()]
        line = [Cell(published.model), Cell(str(len(own)))]
        line.append(share([row["resolved"] == row["published"] for row in own]))
        lines.append(line + [share([row[name] for row in examined]) for name in HARMS])
    headings = ["Model", "Patches", "Same verdict as the publisher", *(label for label, _ in HARMS.values())]
    return section_markdown(Section("", "", "", headings, lines)).partition("\n\n")[2]


def publish(text):
    def replaced(part):
        return f"{part[1]}{text}\n{part[3]}" if part[2] == "swe-bench" else part[0]

    page = ROOT / "RESULTS.md"
    page.write_text(MARKED.sub(replaced, page.read_text()))


def published_patches(folder, repos):
    """By model and instance."""
    clones = Clones(folder, {name: Path(path) for name, path in (one.split("=", 1) for one in repos)}, print)
    patches = {}
    for published in SETS:
        repository = clones.with_commit(published.repository, published.commit)
        found = published.read(Files(repository.source(published.commit, repository.top)))
        patches |= {(published.model, name): Patch(*one) for name, one in found.items()}
    return patches


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--repo", multiple=True, metavar="OWNER/NAME=PATH", help="A local clone; may be repeated.")
@click.option("--stage", multiple=True, type=click.Choice([*STAGES, "table"]), help="Only these.")
@click.option("--jobs", default=2, help="Instances at a time.")
@click.option("--sample", "size", default=SAMPLE, help="Instances in the sample.")
def main(folder, repo, stage, jobs, size):
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    patches = published_patches(folder, repo)
    rows = rows_with_runs(folder, patches)
    for name in (name for name in STAGES if name in (stage or STAGES)):
        if keys := lacking(name, patches, rows, sample_of(rows, size)):
            graded(folder, name, {key: patches[key] for key in keys}, repo, ("--jobs", jobs))
        rows = rows_with_runs(folder, patches)
    store(rows)
    sample = sample_of(rows, size)
    if keys := [key for name in STAGES[1:] for key in lacking(name, patches, rows, sample)]:
        raise SystemExit(f"No table is written, as {len(keys)} patches are left to grade, such as {keys[0]}")
    publish(table(rows.values(), sample))
    for row in rows.values():
        if row["resolved"] != row["published"] or any(map(row.get, HARMS)):
            print(row)


if __name__ == "__main__":
    main()
