"""Write the marked parts of RESULTS.md, and results.csv, from two finished runs.

MODEL is the run of scripts/local-model, and SCRIPTED that of the calculator's scripted Builders.
"""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import click
from msgspec.structs import replace

from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.report.content.circumstances import origin_sections
from harness.report.content.claims import claim_sections, headline
from harness.report.content.figures import figure_sections
from harness.report.content.layout import Section
from harness.report.results import CSV_FILE, MARKDOWN_FILE, section_markdown
from harness.report.spreadsheet import results_csv
from harness.report.variants import Comparison, compare

ROOT = Path(__file__).resolve().parent.parent


def compared(run: Run, trials: Iterable[TrialName], baseline: str) -> Comparison:
    manifest = replace(run.manifest, trials=tuple(trials), baseline=baseline)
    problems = {trial.problem: manifest.problems[trial.problem] for trial in manifest.trials}
    return compare(replace(manifest, problems=problems), [run.summary(trial) for trial in manifest.trials])


def chosen(sections: Iterable[Section], keys: Collection[str]) -> str:
    return "\n\n".join(section_markdown(section, "###") for section in sections if section.key in keys)


def tables(comparison: Comparison) -> str:
    sections = [*figure_sections(comparison), *claim_sections(comparison)]
    return f"{headline(comparison)}\n\n{chosen(sections, ('levels', 'effort', 'differences', 'not-done'))}"


def parts(model: Run, scripted: Run) -> dict[str, str]:
    trials = model.manifest.trials
    reviewed = {trial.problem for trial in trials if trial.variant == "adversarial"}
    checks = compared(model, (trial for trial in trials if trial.variant != "adversarial"), "solo")
    reviews = compared(model, (t for t in trials if t.problem in reviewed and t.variant != "solo"), "checked")
    calculator = compare(scripted.manifest, scripted.summaries())
    return {
        "checks": tables(checks),
        "adversary": tables(reviews),
        "origin": chosen(origin_sections(model, model.summaries(), checks), ["origin"]),
        "scripted": chosen(claim_sections(calculator), ["side-by-side"]),
    }


@click.command(help=__doc__)
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.argument("scripted", type=click.Path(exists=True, path_type=Path))
@click.option("--into", type=click.Path(exists=True, path_type=Path), default=ROOT, help="Has RESULTS.md.")
def main(model: Path, scripted: Path, into: Path) -> None:
    runs = Run.open(model), Run.open(scripted)
    for run in runs:
        if any(summary.infrastructure for summary in run.summaries()):
            raise click.ClickException(f"{run.folder} is unfinished")
    written = parts(*runs)
    page = re.sub(
        r"(?s)(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda part: f"{part[1]}{written[part[2]]}\n{part[3]}",
        (into / MARKDOWN_FILE).read_text(),
    )
    (into / MARKDOWN_FILE).write_text(page)
    # Further lines may quote a check, and so the text of a problem.
    brief = [replace(trial, detail=trial.detail.partition("\n")[0]) for trial in runs[0].summaries()]
    (into / CSV_FILE).write_text(results_csv(runs[0], brief))


if __name__ == "__main__":
    main()
