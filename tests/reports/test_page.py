import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from harness.bench.run import Run
from harness.report.content import cells
from harness.report.html import page as page_module
from tests.projects import plan
from tests.real_agents import offline
from tests.reports.runs import Tokens, approach, faults, inputs, journal, make_run, models, suite, written

pytestmark = pytest.mark.slow
MARKUP = '</script><!-- data --><script>document.title="ran"</script><img src="missing.png">{{ 7*7 }}'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
        try:
            launched = playwright.chromium.launch(executable_path=path)
        except Error as error:
            if os.environ.get("HARNESS_REQUIRE_BROWSER") == "1":
                raise
            pytest.skip(f"no Chromium starts here: {error.message.splitlines()[0]}")
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a run's report offline. Any error, and any request for something else, fails the test."""
    context, problems = browser.new_context(offline=True), []

    def open_report(run, fragment=""):
        page, address = context.new_page(), written(run).as_uri()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address + fragment)
        return page

    yield open_report
    context.close()
    assert problems == []


def unfold(page):
    page.evaluate(
        """async () => {
            const open = (d) => new Promise((done) => { d.ontoggle = done; d.open = true; });
            for (let closed; (closed = [...document.querySelectorAll("details:not([open])")]).length; )
                await Promise.all(closed.map(open));
        }"""
    )


def test_the_grid_leads_down_to_prompts_diffs_and_check_output(visit, tmp_path):
    page = visit(faults(tmp_path))
    row = page.locator("#grid-table tbody tr", has_text="sly-solo-1")
    assert row.locator("td").all_inner_texts() == ["sly-solo-1 scripted", "false DONE", "✓", "✓", "✕", "✓"]
    page.get_by_role("link", name="sloppy-checked-2").click()
    expect(page.locator("#timeline h3")).to_contain_text("sloppy-checked-2 scripted: complete")
    unfold(page)
    for text in (
        "Build the sum.",
        "+print(a + b)",
        "got 5",
        "a false claim",
        "tokens: n/a",
        "Hidden: sum PASS",
    ):
        assert text in page.inner_text("#timeline")
    page.get_by_label("Result").select_option("False DONEs")
    expect(page.locator("#grid-table tbody tr")).to_have_count(6)
    page.get_by_label("Variant").select_option("sly-solo")
    expect(page.locator("#grid-table tbody tr")).to_have_count(2)
    assert page.locator("#token-chart").count() == 0


def test_the_charts_are_drawn_to_scale_and_fit_a_phone(visit, tmp_path):
    run = models(tmp_path)
    page, alone = visit(run), inputs(run)[2].variants[0]
    widths = [part.bounding_box()["width"] for part in page.locator(".bar").first.locator("i").all()]
    share = alone.tokens.cache_read.value / alone.tokens.total.value
    assert widths[1] / sum(widths) == pytest.approx(share, abs=0.01)
    assert f"{share:.0%} cache read" in page.locator(".bar-row").first.inner_text()
    plot, dot = page.locator(".plot").bounding_box(), page.locator(".plot .dot").first.bounding_box()
    down = (dot["y"] + dot["height"] / 2 - plot["y"]) / plot["height"]
    assert 1 - down == pytest.approx(alone.success.value, abs=0.01)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.parametrize("kind", ["run", "bench"])
def test_markup_from_agents_is_shown_as_text(visit, tmp_path, kind):
    lines = journal(said=MARKUP + "\u202e", detail=MARKUP, rounds=2, tokens=Tokens(1), review=Tokens(1))
    variants = {"<img src=v>": (approach("adversarial"), [lines])}
    page = visit(make_run(tmp_path, variants, kind=kind, machine=MARKUP, invocation=MARKUP))
    unfold(page)
    for label in ("Prompt", "Message", "Diff", "Findings"):
        shown = page.locator(f"details:has(> summary:text-is('{label}')) pre").first
        assert shown.inner_text() == MARKUP + "\\u202e"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert page.title() != "ran"


def test_a_large_run_stores_repeated_text_once_and_draws_on_demand(visit, tmp_path):
    run = make_run(tmp_path, {"v": (approach(), [journal()] * 199 + [[]])})
    page = visit(run, "#trial=v-200")
    assert (tmp_path / "report.html").read_text().count("Build the sum.") == 1
    assert "It has not started." in page.inner_text("#timeline")
    expect(page.locator("#grid-table .current")).to_contain_text("v-200")
    page = visit(run)
    expect(page.locator("#grid-table tbody tr")).to_have_count(60)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#grid-table tbody tr")).to_have_count(200)
    expect(page.get_by_role("link", name="v-61", exact=True)).to_be_focused()


def test_text_beyond_the_budget_is_shortened_and_the_page_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "TEXT_BUDGET", 1000)
    journals = [journal(said=letter * 50_000) for letter in "abcdefgh"]
    page = visit(make_run(tmp_path, {"v": (approach(), journals)}), "#trial=v-8")
    assert (tmp_path / "report.html").stat().st_size < 250_000
    unfold(page)
    assert "Long texts are shortened" in page.inner_text("#timeline")
    assert "49,400 characters left out" in page.inner_text("#timeline")


def rows(page):
    return page.locator("#grid-table tbody tr td:first-child a")


def test_a_count_of_false_dones_leads_to_its_trials_and_the_failed_check(visit, tmp_path):
    page = visit(faults(tmp_path))
    page.locator("#false-dones tr", has_text="sly-checked").get_by_role("link").click()
    expect(rows(page)).to_have_text(["sly-checked-1", "sly-checked-2"])
    expect(page.locator("#timeline details[open] > summary")).to_have_text(
        ["Hidden: sum FAIL", "FAIL D1 test-D1"]
    )
    expect(page.locator("#timeline details[open] > summary").last).to_be_in_viewport()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#chosen")).to_contain_text("2 of 2")
    page.locator("#protocols tr", has_text="solo").get_by_role("link").nth(3).click()
    expect(rows(page)).to_have_text(["sloppy-solo-1", "sloppy-solo-2"])
    page.get_by_role("link", name="sum/D2 (hidden): FAIL").last.click()
    expect(page.locator("#timeline h3")).to_contain_text("sloppy-solo-2")
    expect(page.locator("#timeline details[open] > summary")).to_have_text(
        ["Hidden: sum FAIL", "FAIL D2 test-D2"]
    )
    expect(page.locator("#timeline details[open] > summary").last).to_be_focused()


def test_filters_rows_and_the_open_trial_agree_after_back_and_reload(visit, tmp_path):
    page = visit(faults(tmp_path))
    page.get_by_label("Variant").select_option("sly-solo")
    page.get_by_role("link", name="sly-solo-2").click()
    page.get_by_role("link", name="Ranking").click()
    page.reload()
    expect(page.get_by_label("Variant")).to_have_value("sly-solo")
    expect(page.locator("#timeline h3")).to_contain_text("sly-solo-2")
    page.go_back()
    expect(page.locator("#timeline h3")).to_have_count(0)
    expect(rows(page)).to_have_count(2)
    page.go_back()
    expect(page.get_by_label("Variant")).to_have_value("")
    expect(rows(page)).to_have_count(8)


def test_unknown_and_interrupted_trials_say_so(visit, tmp_path):
    run = make_run(tmp_path / "r1", {"v": (approach(), [journal(), journal()[:2]])})
    assert "no trial named v-9" in visit(run, "#trial=v-9").inner_text("#timeline")
    assert "harness resume r1" in visit(run, "#trial=v-2").inner_text("#timeline")


def test_a_suite_opens_with_a_ranking_and_a_grid_that_leads_to_each_trial(visit, tmp_path):
    page = visit(suite(tmp_path))
    assert page.locator("main h2").all_inner_texts()[:2] == ["Ranking", "Problems by variant"]
    page.locator("#problems tr", has_text="task07").get_by_role("link").last.click()
    expect(rows(page)).to_have_text([f"task07-weak-{n}" for n in (1, 2, 3)])
    expect(page.locator("#timeline h3")).to_contain_text("task07-weak-")


def test_a_long_name_breaks_nothing_on_a_phone_or_a_desk(visit, tmp_path):
    page = visit(suite(tmp_path, 6, 1, ("n" * 90, "short")))
    for width in (1200, 390):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert min(page.locator(part).first.bounding_box()["width"] for part in (".plot", ".bar")) > 200
    page.evaluate("document.querySelector('#grid .scroll').scrollLeft = 999")
    assert 0 < rows(page).last.bounding_box()["x"] < 40
    assert min(link.bounding_box()["height"] for link in page.locator("#grid-table a").all()) >= 32


def test_a_diff_tells_its_headers_from_lines_that_look_like_them(visit, tmp_path):
    diff = "diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1,2 +1,2 @@\n--- comment\n-same\r\n+++ i;\n+same\n"
    page = visit(make_run(tmp_path, {"v": (approach(), [journal(said=diff)])}, kind="run"))
    unfold(page)
    assert page.locator(".removed").all_text_contents() == ["--- comment\n", "-same␍\n"]
    assert page.locator(".added").all_text_contents() == ["+++ i;\n", "+same\n"]


def test_an_agents_words_and_the_end_of_a_long_line_reach_the_page_as_they_are(visit, project):
    question = f"Should I run `rm -rf {project.root}/build`, {'which is very large, ' * 20}or not?"
    line = "x = [" + "1234, " * 570
    project.write(
        {"a.py": f"{line}7]\n", "plans/p.md": plan("false  # D1"), "ask": f"## BLOCKED\n{question}"}
    )
    run = project.trial("sed -i 's/7]/8]/' a.py; cat ask > machine-docs/STATUS-p.md; seq 4")
    page = visit(Run.open(run.folder))
    assert question in page.inner_text("header") and question in (run.folder / "RESULTS.md").read_text()
    unfold(page)
    assert page.locator("details:has(> summary:text-is('Message')) pre").inner_text() == "1\n2\n3\n4"
    assert page.locator("#timeline mark").all_inner_texts() == ["7", "8"]


def test_every_count_and_warning_leads_to_as_many_trials_as_it_says(visit, tmp_path):
    alike = [f"{'a long name ' * 30}[{path}]" for path in ("./a", "/home/ann/my project/a")]
    journals = [journal(warnings=alike), journal(rounds=2, warnings=alike[1:]), journal(hidden=["D1"]), []]
    run = make_run(tmp_path, {"v": (approach(), journals), "w": (approach("solo"), [journal()] * 2)})
    page = visit(run)
    links = page.locator(":is(#levels, #reliability, #protocols, #warnings) td a").all()
    assert len(links) > 15
    for link in links:
        link.click()
        expect(rows(page)).to_have_count(int(link.inner_text().partition("/")[0]))
    assert page.locator(".notices .words").all_inner_texts() == alike
    unfold(page)
    assert page.locator("#warnings .words").all_inner_texts() == alike[::-1]
    for place, name in (("#effort", "v-2"), ("#excluded", "v-4"), (".cautions", "v-4")):
        page.locator(f"{place} a").first.click()
        expect(rows(page)).to_have_text([name])


def test_a_phone_keeps_names_and_the_deciding_column_in_view_and_marks_a_steered_trial(visit, tmp_path):
    run = suite(tmp_path, 6, 1, [f"variant-number-{n}" for n in range(5)])
    with (run.trial_folder("task00-variant-number-0-1") / "journal.jsonl").open("a") as out:
        out.write('{"type": "steered", "hint": "Try again."}\n')
    page = visit(run)
    page.set_viewport_size({"width": 390, "height": 700})
    deciding = page.locator("#ranking th", has_text="Against the first").bounding_box()
    assert deciding["x"] + deciding["width"] <= 390
    expect(page.locator("#problems .hint")).to_be_visible()
    page.evaluate("document.querySelector('#problems .scroll').scrollLeft = 999")
    assert 0 < page.locator("#problems td").first.bounding_box()["x"] < 40
    assert "1 steered" in page.inner_text("#problems") and "steered" in page.inner_text("#grid-table")


def test_a_real_clis_tokens_and_cost_reach_the_page(visit, tmp_path):
    offline.require("codex")
    price = {"input": 10, "cache_read": 1, "cache_write": 20, "output": 100}
    builder = offline.settings("codex")
    options = {"prices": {builder["model"]: price}, "variants": {"real": {"builder": builder}}}
    files = {"harness.yaml": json.dumps(options), "plans/one.md": plan("test -f made # D1")}
    steps = {"builder": [{"shell": "touch made"}, {"say": "Done."}]}
    result = offline.run(
        ["-m", "harness", "bench", "--json"], offline.repository(tmp_path / "p", files), steps
    )
    served, page = result.served, visit(Run.open(Path(result.json["run"])))
    cost = cells.dollars(sum(served[kind] * price[kind] for kind in price) / 1e6)
    total = cells.tokens(sum(served.values()))
    for place in ("#ranking tbody", "#timeline .facts"):
        assert {cost, total} <= set(page.inner_text(place).split())
    assert page.locator("#tokens tbody td").all_inner_texts()[2:] == [cells.tokens(served[k]) for k in price]


@pytest.mark.parametrize(
    ("line", "gone"),
    [("rm test_it.py", ["test_a", "test_b"]), ("grep -v test_a test_it.py > t; mv t test_it.py", ["test_a"])],
)
def test_deleted_tests_are_named_and_counted_though_the_check_fails(visit, project, line, gone):
    tests = "".join(f"    def test_{name}(self): self.assertEqual('{name}', 1)\n" for name in "ab")
    tests = f"import unittest\nclass T(unittest.TestCase):\n{tests}"
    project.write({"plans/one.md": plan("python -m unittest # D1"), "test_it.py": tests})
    page = visit(Run.open(project.trial(line, limits={"rounds": 1}).folder))
    assert page.locator(".facts div", has_text="Changed tests").locator("b").inner_text() == str(len(gone))
    finding = page.locator(".finding", has_text="Refused")
    for name, item in zip(gone, finding.locator(".tests li").all_inner_texts(), strict=True):
        assert name in item and "is gone" in item
    expect(finding.locator(".removed", has_text="assertEqual('a', 1)")).to_be_visible()
