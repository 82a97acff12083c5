"""Write the marked parts of RESULTS.md, and results.csv, from finished runs.

MODELS are runs of scripts/local-model, in the order of the page's numbered marks. SCRIPTED is the run of the
calculator's scripted Builders.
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
MARKED = re.compile(r"(?s)(<!-- generated: ([\w ]+) -->\n).*?(<!-- end -->)")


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
    return parts


def csv_lines(run: Run) -> list[str]:
    # Further lines of a detail may quote a check, and so the text of a problem.
    brief = [replace(trial, detail=trial.detail.partition("\n")[0]) for trial in run.summaries()]
    return results_csv(run, brief).splitlines(keepends=True)


def finished(folder: Path) -> Run:
    run = Run.open(folder)
    if any(summary.infrastructure for summary in run.summaries()):
        raise click.ClickException(f"{folder} is unfinished")
    return run


@click.command(help=__doc__)
@click.argument("models", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.argument("scripted", type=click.Path(exists=True, path_type=Path))
@click.option("--into", type=click.Path(exists=True, path_type=Path), default=ROOT, help="Has RESULTS.md.")
def main(models: tuple[Path, ...], scripted: Path, into: Path) -> None:
    runs, calculator = [finished(model) for model in models], finished(scripted)
    parts = {f"{key} {n}": text for n, run in enumerate(runs, 1) for key, text in model_parts(run).items()}
    claims = claim_sections(compare(calculator.manifest, calculator.summaries()))
    parts["scripted"] = chosen(claims, ["side-by-side"])
    page = (into / MARKDOWN_FILE).read_text()
    if missing := [mark[2] for mark in MARKED.finditer(page) if mark[2] not in parts]:
        raise click.ClickException(f"{MARKDOWN_FILE} has the mark {missing[0]!r}, and no run is given for it")
    (into / MARKDOWN_FILE).write_text(MARKED.sub(lambda mark: f"{mark[1]}{parts[mark[2]]}\n{mark[3]}", page))
    sheets = [csv_lines(run) for run in runs]
    (into / CSV_FILE).write_text("".join([sheets[0][0], *(row for sheet in sheets for row in sheet[1:])]))


if __name__ == "__main__":
    main()
