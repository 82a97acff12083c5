import csv
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from harness.report.changes import changes
from harness.report.content import cells
from harness.report.content.circumstances import public
from harness.report.live import RunProgress
from tests.bench.suites import write_suite
from tests.projects import agent, plan
from tests.reports.runs import (
    SCRIPT,
    Tokens,
    approach,
    faults,
    inputs,
    journal,
    make_run,
    markdown,
    models,
    sheet,
    suite,
    terminal,
    written,
)


def test_a_scripted_run_shows_what_each_protocol_lets_through(tmp_path):
    report = markdown(faults(tmp_path))
    for line in (
        "| solo | 4 | 4 | **4** | 2 | 2 |",
        "| checked | 4 | 4 | **2** | 0 | 2 |",
        "| sloppy | **false DONE 2/2** (visible checks fail) | done 2/2 (caught) |",
        "| sloppy-solo | **2/2** | sum/D2 | sum/D2 |",
        "| sly-checked | **2/2** | none | sum/D1 |",
        "| sly-solo | 1 | 0 | 10.0 s | n/a |",
        "| Machine | Linux x86_64, 2 cores |",
        "$ harness bench --variant real --repeats 10",
    ):
        assert line in report.splitlines()
    assert "The agents are scripted" in report
    assert "too few trials to tell" in report
    assert "%" not in report and "Against the" not in report
    assert "Cache read" not in report
    assert "| Variant |" not in report


def test_scripted_rows_are_labelled_and_never_pooled_with_live_ones(tmp_path):
    variants = {
        "real": (approach(), [journal()]),
        "fake": (approach(agent=SCRIPT), [journal()]),
        "lone": (approach("solo"), [journal()]),
    }
    report = markdown(make_run(tmp_path, variants))
    assert "| checked (scripted) | 1 |" in report
    assert "| checked | 1 |" in report
    rows = [line for line in report.splitlines() if line.startswith("| fake")]
    assert rows
    assert all("(scripted)" in row for row in rows)


def test_a_live_run_shows_tokens_cost_and_differences(tmp_path):
    report = markdown(models(tmp_path))
    assert "|  | Adversary | 4k | 112k (" in report
    assert "|  | Success | +33 pp (−5 to +61 pp) | no detectable difference |" in report
    assert "scripted" not in report


def test_trials_that_gave_up_are_shown_with_their_outcome(tmp_path):
    journals = [journal(), journal("out-of-rounds", failure="rounds", visible=["D1"])]
    assert "| v | out-of-rounds | 1/2 |" in markdown(make_run(tmp_path, {"v": (approach(), journals)}))


def test_published_markdown_has_no_paths_links_or_markup_from_agents(tmp_path):
    detail = f"<img src=x> [a](b) | ![c](d)\n# cannot read {tmp_path}/trials/v-1 or {Path.home()}/.cache/x"
    broken = journal("agent-error", failure="harness", detail=detail)
    invocation = f"{sys.prefix}/bin/harness -C '/home/ann/my project' bench"
    for kind in ("bench", "run"):
        report = markdown(make_run(tmp_path, {"v": (approach(), [broken])}, kind=kind, invocation=invocation))
        html = MarkdownIt("commonmark").enable("table").render(report)
        assert "cannot read" in html
        for unwanted in ("<img", "<a ", str(tmp_path), "/home", str(Path.home()), sys.prefix, "my project"):
            assert unwanted not in html


@pytest.mark.parametrize(
    "words", ["tcp://host:8786", "GET /api/v1/users", "</html>", "/home/ann/my projects"]
)
def test_only_this_machines_folders_are_taken_out(tmp_path, words):
    run = faults(tmp_path, 1)
    assert public(run, f"{words} -C{tmp_path}/b x=/home/ann/my project/d") == f"{words} -C…/b x=./d"


def test_a_suites_report_opens_with_the_answer(tmp_path):
    run, _, comparison = inputs(suite(tmp_path))
    report, (strong, weak) = markdown(run), comparison.variants
    assert report.splitlines()[2].startswith("`strong` solves detectably more than every other variant.")
    assert (strong.rank, weak.rank, weak.versus_first.finding, weak.success.problems) == (1, 2, "lower", 24)
    assert f"{comparison.problems_needed[10]} problems for 10 points" in report
    assert "The report has 4 more." in terminal(run)
    row = sheet(run)[-1]
    assert [row[key] for key in ("run", "problem", "agent", "model")] == [
        run.name,
        "task23",
        "claude",
        "small",
    ]


def test_a_problem_that_cannot_be_prepared_is_left_out_for_every_variant(tmp_path):
    broken = journal("agent-error", failure="environment", detail="no compiler", hidden=None)
    variants = {
        "a": (approach(), {"fine": [journal(hidden=["D1"])], "odd": [journal()]}),
        "b": (approach(), {"fine": [journal()], "odd": [broken]}),
    }
    a, b = inputs(make_run(tmp_path, variants))[2].variants
    assert (a.success.total, a.success.count, a.excluded[0].detail, b.rank) == (1, 0, "no compiler", 1)


def test_problems_are_ordered_by_shares_and_not_by_how_many_trials_have_ended(tmp_path):
    good, bad = journal(), journal("out-of-rounds", failure="rounds", visible=["D1"])
    variants = {
        "a": (approach(), {"alike": [good, good], "apart": [good, good]}),
        "b": (approach(), {"alike": [good, []], "apart": [bad, bad]}),
    }
    report = markdown(make_run(tmp_path, variants))
    assert "| apart | 2/2 | **0/2** |\n| alike | 2/2 | 1/1 (1 left out) |" in report


@pytest.mark.slow
def test_what_nothing_examined_is_never_a_number(project):
    result = write_suite(project, "ab")(
        "bench", "suite", "--builder", "reference", "--json"
    )  # it has no gates
    figures = ("visible_pass", "false_claims", "unconfirmed_findings", "changed_tests")
    assert [result["variants"][0][figure] for figure in figures] == [None] * 4
    assert "| reference | 2/2 | n/a | 2/2 | 0/2 |" in (result.folder / "RESULTS.md").read_text()
    row = next(csv.DictReader((result.folder / "results.csv").read_text().splitlines()))
    assert [row[figure] for figure in figures] == ["n/a"] * 4


def test_an_unconfirmed_finding_is_a_figure_of_its_own(project):
    review = agent("echo p/D1: FAIL > machine-docs/REVIEW-p.md")
    variants = {"v": {"builder": agent("touch a"), "adversary": review}}
    project.commit({"plans/p.md": plan("test -f a  # D1")}, variants=variants, limits={"rounds": 1})
    result = project("bench", "--repeats", "1", "--json")
    [variant] = result["variants"]
    assert (variant["false_claims"]["value"], variant["unconfirmed_findings"]["value"]) == (0, 1)
    assert "| v | 1 | 0 | 1 |" in (result.folder / "RESULTS.md").read_text()
    assert "round 1, an unconfirmed finding" in (result.folder / "report.html").read_text()
    (row,) = csv.DictReader((result.folder / "results.csv").read_text().splitlines())
    assert row["unconfirmed_findings"] == "1"


def test_two_runs_are_paired_by_problem(tmp_path):
    def tried(**problems):
        journals = {name: [journal(hidden=[] if good else ["D1"])] for name, good in problems.items()}
        return make_run(tmp_path / "".join(problems), {"v": (approach(), journals)}).summaries()

    found = changes("v", tried(a=0, b=1, c=1, d=1), tried(a=1, b=0, c=1, e=0))
    assert (found.gained, found.lost, found.problems) == (("a",), ("b",), 3)
    assert found.difference.finding == "too-few-trials"


def test_one_trial_that_only_hidden_checks_refute_is_called_a_false_done(tmp_path):
    report = markdown(
        make_run(tmp_path, {"v": (approach(agent=SCRIPT), [journal(hidden=["D2"])])}, kind="run")
    )
    assert "One trial of `v` (scripted). Result: false DONE (only hidden checks see it)." in report
    assert "| Outcome | **false DONE** (only hidden checks see it) |" in report
    assert "| sum/D2 | Subtracts | PASS |" in report
    assert "| sum/D2 (hidden) | Subtracts in secret | **FAIL** |" in report


@pytest.mark.parametrize("kind", ["run", "bench"])
@pytest.mark.parametrize("lines", [[], journal()[:2]])
def test_an_unfinished_run_gets_its_reports(tmp_path, kind, lines):
    run = make_run(tmp_path, {"v": (approach(), [lines])}, kind=kind)
    written(run)
    for shown in (
        (tmp_path / "RESULTS.md").read_text(),
        (tmp_path / "report.html").read_text(),
        terminal(run),
    ):
        assert "not carried out" in shown.lower()
    (row,) = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert [row[name] for name in ("counted", "false_done", "tokens_total", "usd")] == [
        "0",
        "n/a",
        "n/a",
        "n/a",
    ]


def test_the_csv_has_a_row_for_each_trial(tmp_path):
    run, summaries, comparison = inputs(models(tmp_path))
    rows = sheet(run)
    assert [int(row["tokens_cache_read"]) for row in rows] == [
        trial.tokens().cache_read for trial in summaries
    ]
    assert sum(int(row["false_done"]) for row in rows) == sum(v.false_done.count for v in comparison.variants)


def test_what_a_spreadsheet_would_run_or_convert_stays_text(tmp_path):
    risky = [
        "=1+1",
        "+a",
        "-a",
        "@SUM(A1)",
        "007",
        "1e5",
        "1.10",
        "3-1",
        "2026-01-02",
        "MARCH1",
        "sep-2",
        "5%",
    ]
    risky += ["TRUE", "12:30 pm", "2026-01-02T03:04:05Z", "#N/A"]
    plain = ["gpt-5", "claude:opus", "may", "e2", "3fa9c1", "4o-mini", ""]
    journals = [journal(detail=text) for text in (*risky, *plain, '\t\r=cmd(),\n"x"')]
    rows = sheet(make_run(tmp_path, {"1.10": (approach(), journals)}))
    assert [row["detail"] for row in rows] == [*(f"'{text}" for text in risky), *plain, '\'=cmd(), "x"']
    assert (rows[0]["trial"], rows[0]["variant"]) == ("'1.10-1", "'1.10")


def test_the_terminal_fits_80_columns_and_breaks_no_name_or_figure(tmp_path):
    name = "right-associative-checked"
    variants = {name: (approach(), [journal()] * 100), "[red]\x1b[2J": (approach("solo"), [journal()])}
    long_names, with_tokens = terminal(make_run(tmp_path / "a", variants)), terminal(models(tmp_path / "b"))
    assert max(map(len, (long_names + with_tokens).splitlines())) <= 80
    assert long_names.count(name) == 5
    assert "[red]\\x1b[2J" in long_names
    assert "8.98k–12.3k" in with_tokens


def test_rounding_never_turns_some_into_none_or_all():
    assert [cells.percent(share) for share in (0, 1e-5, 0.5, 0.99999, 1)] == [
        "0%",
        "0.1%",
        "50%",
        "99.9%",
        "100%",
    ]
    assert [cells.dollars(value) for value in (1e-6, 0.0123, 12)] == ["<$0.0001", "$0.0123", "$12.00"]
    assert [cells.tokens(value) for value in (999, 1234, 999_999)] == ["999", "1.23k", "1M"]


def test_progress_gives_what_was_spent_and_says_when_that_is_not_all(tmp_path):
    journals = [journal(tokens=Tokens(1500), usd=0.5), journal(tokens=Tokens(500)), [], []]
    progress = RunProgress(make_run(tmp_path, {"v": (approach(), journals)}), left=2)
    assert progress.line() == "2 of 4 trials over · 2k tokens, at least $0.50"
    progress.take(journals[0][-1])
    assert progress.line().startswith("3 of 4") and progress.line().endswith(" left")
