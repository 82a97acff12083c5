"""Write the table of RESULTS.md, the marked parts of tables.md, and results.csv, from finished runs.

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
from harness.report.content import cells
from harness.report.content.cells import NOT_MEASURED, Cell, Section
from harness.report.content.circumstances import origin_sections
from harness.report.content.claims import claim_sections, headline
from harness.report.content.figures import figure_sections
from harness.report.results import CSV_FILE, MARKDOWN_FILE, section_markdown
from harness.report.spreadsheet import results_csv
from harness.report.variants import Comparison, compare

ROOT = Path(__file__).resolve().parent.parent
SHEET = f"experiments/{CSV_FILE}"
TABLES = "experiments/tables.md"
HEADINGS = ("Model", "Protocol", "Claimed done", "Hidden checks pass", "False DONE", "Tokens")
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


def comparisons(model: Run) -> dict[str, Comparison]:
    trials = model.manifest.trials
    found = {"checks": compared(model, (trial for trial in trials if trial.variant != "adversarial"), "solo")}
    if reviewed := {trial.problem for trial in trials if trial.variant == "adversarial"}:
        paired = (trial for trial in trials if trial.problem in reviewed and trial.variant != "solo")
        found["adversary"] = compared(model, paired, "checked")
    return found


def model_parts(model: Run) -> dict[str, str]:
    found = comparisons(model)
    parts = {key: tables(comparison) for key, comparison in found.items()}
    parts["origin"] = chosen(origin_sections(model, model.summaries(), found["checks"]), ["origin"])
    return {f"{key} {model_name(model)}": text for key, text in parts.items()}


def with_summary(page: str, model: Run) -> str:
    """RESULTS.md, with this run's rows in place of any earlier ones of its model."""
    name, rows = Cell(model_name(model) or ""), []
    for comparison in comparisons(model).values():
        for variant in comparison.variants:
            rates = [cells.linked_rate(variant, key) for key in ("claimed_done", "hidden_pass", "false_done")]
            tokens = cells.estimate_cell(variant.total_tokens, cells.tokens, variant.counted)
            rows.append([name, Cell(variant.name), *rates, tokens])
    table = section_markdown(Section("summary", "", "", HEADINGS, rows)).splitlines()[2:]
    start = table[-1].partition(" | ")[0] + " | "
    marked = next((mark for mark in MARKED.finditer(page) if mark[2] == "summary"), None)
    if not marked:
        raise click.ClickException(f"{MARKDOWN_FILE} has no mark <!-- generated: summary -->")
    others = [line for line in marked[0].splitlines()[3:-1] if not line.startswith(start)]
    return page.replace(marked[0], marked[1] + "\n".join([*table, *others, marked[3]]))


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
        raise click.ClickException(f"{TABLES} has no mark <!-- generated: {missing[0]} -->")
    if stale := sorted(mark for mark in marks - parts.keys() if mark.partition(" ")[2] == model):
        raise click.ClickException(f"{TABLES} has the mark {stale[0]!r}, and the run has no such trials")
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
    summary, page = (into / MARKDOWN_FILE).read_text(), (into / TABLES).read_text()
    sheet = (into / SHEET).read_text().splitlines() if (into / SHEET).exists() else []
    for run in map(finished, runs):
        model = model_name(run)
        page = with_parts(page, model_parts(run) if model else scripted_parts(run), model)
        if model:
            summary, sheet = with_summary(summary, run), with_rows(sheet, run)
    (into / MARKDOWN_FILE).write_text(summary)
    (into / TABLES).write_text(page)
    (into / SHEET).write_text("".join(f"{line}\r\n" for line in sheet))


if __name__ == "__main__":
    main()
