"""The manual's examples, run as they are written."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

from experiments.measure_swebench import SAMPLE, sample_of, stored_rows, table
from harness import api
from harness.config import Limits, Settings, Variant
from harness.project.project import Project
from harness.trial.rounds.briefing import BRIEFS
from tests.check.bank import BEND_TEST, RAISE_RATE, bank, shell
from tests.projects import ROOT, agent, plan

MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "RESULTS.md", *MANUAL]
ADD = "import sys\ntry: print(sum(map(int, sys.argv[1:])))\nexcept ValueError: sys.exit('not a number')\n"


def fences(page, language):
    found = re.findall(r"^(`{3,4})(\w*)\n(.*?)^\1$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [body for _, tag, body in found if tag == language]


def bash(script, folder):
    return subprocess.run(
        ["bash", "-ec", script], cwd=folder, capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture
def calculator(project):
    project("init", "--example", "calculator")
    return project.commit()


def with_nothing(project):
    pass


def with_a_bent_test(project):
    shell(bank(project), RAISE_RATE + BEND_TEST)


def with_three_commits(project):
    project.commit(checks={"lint": "true"}).commit({"a.md": ""}).commit({"b.md": ""})


def with_a_failure_behind_the_pipe(project):
    bank(project, files={"harness.yaml": fences("docs/runners.md", "yaml")[0]})
    shell(project, RAISE_RATE)


def with_the_plan(project):
    project.commit({"plans/add.md": fences("docs/plans.md", "markdown")[0], "add.py": ADD})


def with_pytest_and_mypy(project):
    files = {"requirements-dev.txt": "pytest\nmypy\n", "Makefile": "types:\n\tmypy src\n"}
    project.commit(files | {"tests/test_a.py": "def test_a(): pass\n"})


def with_a_builder_that_asks(project):
    asks = r"printf '## BLOCKED\nWhich database?\n' > machine-docs/STATUS-one.md"
    builder = agent(f"if grep -q SQLite; then touch db; else {asks}; fi")
    project.commit({"plans/one.md": plan("test -f db # D1")}, variants={"v": {"builder": builder}})


def with_a_run(project):
    project.write({"plans/one.md": plan("test -f db # D1")}).trial("touch db")


# For each page: the project, the statuses of its first shell example's lines, and what those print.
OPENINGS = {
    "architecture": (with_a_bent_test, [3], "changed-test"),
    "check": (with_three_commits, [0, 0, 0], "Holds"),
    "commands": (with_nothing, [0, 0], r"Check a change:\s+check .*--quick"),
    "environments": (with_pytest_and_mypy, [0], "uses pip"),
    "findings": (with_a_bent_test, [3, 0], "REVIEW.*Accepted"),
    "measurements": (with_three_commits, [0], "holds"),
    "plans": (with_the_plan, [0, 0], "2 PASS"),
    "results": (with_a_run, [0, 0], r"report\.html.*job"),
    "runners": (with_a_failure_behind_the_pipe, [1], "test_two_percent passed on the base"),
    "suites": (with_nothing, [0] * 7, r"^valid +double"),
    "trials": (with_a_builder_that_asks, [1, 0], "Which database.*SEQUENCE-COMPLETE"),
    "verify": (with_the_plan, [0, 0, 0, 0], "## DONE"),
}
# The guides are in tests/real_agents/test_guides.py, the workflow in tests/check/,
# SWE-bench's in tests/problems/, and the others below.
RUN_ELSEWHERE = {
    "hooks",
    "guide-run",
    "benchmarks",
    "ci",
    "agents",
    "api",
    "language",
    "settings",
    "swe-bench",
}


def test_every_page_has_a_test_and_is_in_the_readme():
    assert {page.stem for page in MANUAL} == OPENINGS.keys() | RUN_ELSEWHERE
    assert not [page for page in MANUAL if f"(docs/{page.name})" not in (ROOT / "README.md").read_text()]


@pytest.mark.slow
@pytest.mark.parametrize("page", OPENINGS)
def test_the_opening_example(project, page):
    prepare, statuses, expected = OPENINGS[page]
    prepare(project)
    (example, *_) = fences(f"docs/{page}.md", "bash")
    script = "".join(f'{line}\necho "status $?" >&2\n' for line in example.splitlines())
    ran = subprocess.run(
        ["bash", "-c", script], cwd=project.root, capture_output=True, text=True, check=False
    )
    assert list(map(int, re.findall(r"^status (\d+)$", ran.stderr, re.MULTILINE))) == statuses, ran.stderr
    assert re.search(expected, ran.stdout, re.DOTALL), ran.stdout


def readme_commands(word):
    (block,) = [block for block in fences("README.md", "bash") if word in block]
    return block


@pytest.mark.slow
def test_the_demo_tells_its_story_and_leaves_the_checkout_clean(calculator):
    shutil.copytree(ROOT / "scripts", calculator.root / "scripts")
    calculator.commit()
    story = bash("scripts/demo", calculator.root)
    assert len(story.splitlines()) <= 100
    gates, change, trial = (" ".join(part.split()) for part in story.split("== ")[1:])
    assert "## DONE" in gates
    assert re.search(r"OK .*REVIEW .*test_large_integers.*1e30.*Needs your review", change)
    assert re.search(r"FAIL lex/D5: exit 1.*silenced-test.*finding: lex/D4.*SEQUENCE-COMPLETE", trial)
    assert (calculator.root / story.split("Report: ")[1].strip()).is_file()
    assert calculator.git("status", "--porcelain") == ""

    calculator.commit({"workspace/calc.py": "print(0)"})
    with pytest.raises(subprocess.CalledProcessError):
        bash("scripts/demo", calculator.root)


def test_the_readmes_own_plan(project):
    (text,) = fences("README.md", "markdown")
    project.commit({"docs/plan.md": text, "add.py": ADD})
    assert "## DONE" in bash(readme_commands("harness verify"), project.root)


def test_the_readmes_lines_for_a_session(project):
    *lines, cli = readme_commands("hook install").splitlines()
    assert "Holds" in bash("\n".join(lines), project.commit(checks={"lint": "true"}).root)
    assert cli.startswith("claude") and "Stop" in json.loads(project.read(".claude/settings.json"))["hooks"]


def test_the_readmes_agents_exist(calculator):
    """tests/real_agents/test_guides.py runs them."""
    (calculator.root / "bin").mkdir()
    bash("ln -s $(command -v git bash) bin", calculator.root)
    _, *args = shlex.split(readme_commands("--adversary").splitlines()[0], comments=True)
    # No CLI is on this PATH, so nothing can start; any other refusal would be the README's mistake.
    assert "cannot start" in calculator(*args, env={"PATH": str(calculator.root / "bin")}).stderr


@pytest.mark.parametrize("page", ["settings", "agents", "environments", "benchmarks", "check"])
def test_the_example_settings_are_read(project, page):
    examples = [text for text in fences(f"docs/{page}.md", "yaml") if not text.startswith("source:")]
    assert examples
    for example in examples:
        assert Project.at(project.write({"harness.yaml": example}).root).settings != Settings()


def test_the_python_api(calculator):
    example, _ = fences("docs/api.md", "python")
    assert (
        bash(shlex.join([sys.executable, "-c", example]), calculator.root) == "lex PASS []\nparse PASS []\n"
    )
    assert not api.status(calculator.root).done
    assert api.verify(calculator.root).done and api.status(calculator.root).done
    assert api.read_plan(calculator.root / "plans/parse.md").gates[1].id == "D2"
    with pytest.raises(api.HarnessError, match="Did you mean 'lex'"):
        api.verify(calculator.root, "lexx")


def test_the_lines_for_any_ci(project):
    project.commit(checks={"lint": "true"}).git("update-ref", "refs/remotes/origin/main", "HEAD")
    bash(fences("docs/ci.md", "bash")[0], project.commit({"words.md": ""}).root)
    assert re.search(r"Change: holds.*\| checks/D1 \| PASS \|", project.read("summary.md"), re.DOTALL)
    assert "<testcase" in project.read("gates.xml") and "<testcase" in project.read("check.xml")


def test_the_language_pages_lines_parse(project):
    for line in fences("docs/language.md", "bash")[0].splitlines():
        assert json.loads(project("explain", "--json", shlex.split(line)[2]).stdout)["stages"]


def test_the_reference_of_commands_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/write_commands.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/write_commands.py"


def test_every_setting_and_prompt_variable_is_documented():
    for page, records in (("settings", (Settings, Limits, Variant)), ("trials", BRIEFS)):
        text = (ROOT / f"docs/{page}.md").read_text()
        assert not [key for record in records for key in record.__struct_fields__ if f"`{key}`" not in text]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_table_of_swe_bench_counts_the_stored_rows():
    rows = stored_rows()
    counted = table(rows.values(), sample_of(rows, SAMPLE)).strip()
    assert "GPT-5.5" in counted and counted in (ROOT / "RESULTS.md").read_text()
