"""Write the marked parts of RESULTS.md, and results.csv, from finished runs.

Each of RUNS is a run of scripts/local-model, or that of the calculator's scripted Builders. What was
published from other runs stays.
"""

import csv
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import click
from msgspec.structs import replace

from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.report.content.cells import NOT_MEASURED, Section
from harness.report.content.circumstances import origin_sections
from harness.report.content.claims import claim_sections, headline
from harness.report.content.figures import figure_sections
from harness.report.results import CSV_FILE, MARKDOWN_FILE, section_markdown
from harness.report.spreadsheet import results_csv
from harness.report.variants import Comparison, compare

ROOT = Path(__file__).resolve().parent.parent
SHEET = f"experiments/{CSV_FILE}"
MARKED = re.compile(r"(?s)(<!-- generated: ([^\n]+) -->\n).*?(<!-- end -->)")


def compared(run: Run, trials: Iterable[TrialName], baseline: str) -> Comparison:
    manifest = replace(run.manifest, trials=tuple(trials), baseline=baseline)
    problems = {trial.problem: manifest.problems[trial.problem] for trial in manifest.trials}
    return compare(replace(manifest, problems=problems), [run.summary(trial) for trial in manifest.trials])


def chosen(sections: Iterable[Section], keys: Collection[str]) -> str:
    return "\n\n".join(section_markdown(section, "###") for section in sections if section.key in keys)


def tables(comparison: Comparison) -> str:
    sections = [*figure_sections(comparison), *claim_sections(comparison)]
    return f"{headline(comparison)}\n\n{chosen(sections, ('levels', 'effort', 'differences', 'not-done'))}"


def model_parts(model: Run) -> dict[str, str]:
    trials = model.manifest.trials
    reviewed = {trial.problem for trial in trials if trial.variant == "adversarial"}
    checks = compared(model, (trial for trial in trials if trial.variant != "adversarial"), "solo")
    parts = {
        "checks": tables(checks),
        "origin": chosen(origin_sections(model, model.summaries(), checks), ["origin"]),
    }
    if reviewed:
        paired = (trial for trial in trials if trial.problem in reviewed and trial.variant != "solo")
        parts["adversary"] = tables(compared(model, paired, "checked"))
    return {f"{key} {model_name(model)}": text for key, text in parts.items()}


def scripted_parts(calculator: Run) -> dict[str, str]:
    claims = claim_sections(compare(calculator.manifest, calculator.summaries()))
    return {"scripted": chosen(claims, ["side-by-side"])}


def model_name(run: Run) -> str | None:
    """None for scripted Builders."""
    approach = next(iter(run.manifest.variants.values()))
    return None if approach.scripted else approach.builder.model


def with_parts(page: str, parts: dict[str, str], model: str | None) -> str:
    marks = {mark[2] for mark in MARKED.finditer(page)}
    if missing := sorted(parts.keys() - marks):
        raise click.ClickException(f"{MARKDOWN_FILE} has no mark <!-- generated: {missing[0]} -->")
    if stale := sorted(mark for mark in marks - parts.keys() if mark.partition(" ")[2] == model):
        raise click.ClickException(
            f"{MARKDOWN_FILE} has the mark {stale[0]!r}, and the run has no such trials"
        )
    return MARKED.sub(lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}" if m[2] in parts else m[0], page)


def with_rows(sheet: list[str], run: Run) -> list[str]:
    """The lines of the CSV file, with this run's in place of any earlier ones of its model."""
    # Further lines of a detail may quote a check, and so the text of a problem.
    brief = [replace(trial, detail=trial.detail.partition("\n")[0]) for trial in run.summaries()]
    header, *rows = results_csv(run, brief).splitlines()
    # Columns are only ever added at the end, and an earlier run has not measured them.
    padding = f',"{NOT_MEASURED}"' * (header.count(",") - sheet[0].count(",")) if sheet else ""
    earlier = zip(sheet[1:], csv.DictReader(sheet), strict=True)
    return [header, *(line + padding for line, row in earlier if row["model"] != model_name(run)), *rows]


def finished(folder: Path) -> Run:
    run = Run.open(folder)
    if any(summary.infrastructure for summary in run.summaries()):
        raise click.ClickException(f"{folder} is unfinished")
    return run


@click.command(help=__doc__)
@click.argument("runs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--into", type=click.Path(exists=True, path_type=Path), default=ROOT, help="Has RESULTS.md.")
def main(runs: tuple[Path, ...], into: Path) -> None:
    page = (into / MARKDOWN_FILE).read_text()
    sheet = (into / SHEET).read_text().splitlines() if (into / SHEET).exists() else []
    for run in map(finished, runs):
        model = model_name(run)
        page = with_parts(page, model_parts(run) if model else scripted_parts(run), model)
        sheet = with_rows(sheet, run) if model else sheet
    (into / MARKDOWN_FILE).write_text(page)
    (into / SHEET).write_text("".join(f"{line}\r\n" for line in sheet))


if __name__ == "__main__":
    main()
