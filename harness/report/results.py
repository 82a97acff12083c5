"""A run's reports as files, and the Markdown one."""

from collections.abc import Iterator, Sequence

from harness.bench.run import Run
from harness.report.content.cells import Cell, Section
from harness.report.content.outline import outline
from harness.report.html.page import page
from harness.report.pull_request import write_pull_request
from harness.report.spreadsheet import results_csv
from harness.report.summary import cell
from harness.report.variants import Comparison
from harness.system.files import write_atomic
from harness.system.text import fenced, printable
from harness.trial.journal.summary import TrialSummary

MARKDOWN_FILE = "RESULTS.md"
CSV_FILE = "results.csv"
HTML_FILE = "report.html"


def write_reports(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison) -> None:
    write_atomic(run.folder / MARKDOWN_FILE, results_markdown(run, summaries, comparison))
    write_atomic(run.folder / CSV_FILE, results_csv(run, summaries))
    write_atomic(run.folder / HTML_FILE, page(run, summaries, comparison))
    write_pull_request(run, summaries)


def results_markdown(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison) -> str:
    """It has no links, so it reads the same wherever it is put."""
    report = outline(run, summaries, comparison, published=True)
    quote = report.quote and fenced(printable(report.quote), "text")
    cautions = "\n>\n".join(f"> {caution.text}" for caution in report.cautions)
    blocks = [f"# {report.title}", report.headline, quote, cautions]
    return "\n\n".join(filter(None, [*blocks, *map(section_markdown, report.sections)])) + "\n"


def section_markdown(section: Section, level: str = "##") -> str:
    return "\n\n".join(filter(None, [f"{level} {section.title}", *_blocks(section)]))


def _blocks(section: Section) -> Iterator[str]:
    yield section.intro
    if section.rows:
        headings = [heading.replace("|", "\\|") for heading in section.headings]
        rows = [headings, ["---"] * len(section.headings), *(map(_cell, row) for row in section.rows)]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    yield from section.notes
    if section.command:
        yield f"```console\n$ {section.command}\n```"


def _cell(content: Cell) -> str:
    main = cell(content.text)
    if content.tone in ("bad", "warn"):
        main = f"**{main}**"
    if content.aside:
        return f"{main} ({cell(content.aside)})"
    return main
