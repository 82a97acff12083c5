"""The importers, on small fixtures in the layouts of their sources."""

import gzip
import json
import subprocess
import sys

import pytest

from harness.errors import HarnessError
from harness.problems.freeze import commit_files
from harness.problems.importers.git import History
from harness.problems.importers.messages import Change
from harness.system.git.plumbing import Git
from tests.bench.suites import said, solved, trials
from tests.projects import Project, agent


def names(result, key="problems"):
    return [one["name"] for one in result[key]]


def reasons(result):
    return {one["name"]: one["reason"] for one in result["rejected"]}


def require_yardsticks(project, result):
    scores = solved(project("bench", result["suite"], "--builder", "reference,idle", "--jobs", "2", "--json"))
    assert scores == {"reference": sorted(names(result)), "idle": []}


def function(number, docstring, body="    return 2 * n\n"):
    return {
        "task_id": f"HumanEval/{number}",
        "prompt": f'def twice(n):\n    """{docstring}\n    """\n',
        "canonical_solution": body,
        "test": "def check(candidate):\n    assert candidate(21) == 42\n",
        "entry_point": "twice",
    }


@pytest.mark.slow
def test_humaneval_shows_the_examples_that_hold_and_hides_the_tests(project):
    examples = (
        "Double it.\n    >>> twice(2)\n    4\n    twice('a$') ➞ 'a$a$'\n    twice(3) == 7\n    twice(n) = 2n"
    )
    lines = [
        *map(json.dumps, [function(0, examples), function(12, "Double it."), function(2, "", "    pass\n")]),
        "{",
    ]
    project.write({"source/data/HumanEval.jsonl.gz": gzip.compress("\n".join(lines).encode())})
    result = project("import", "humaneval", "source", "--into", "suite", "--json")
    assert names(result) == ["humaneval-000", "humaneval-012"]
    assert "reference fails" in reasons(result)["humaneval-002"] and ".gz:4:" in reasons(result)["line-4"]
    task = project.read("suite/humaneval-000/plans/task.md")
    assert task.count("python -c") == 2 and "got = twice(3)" not in task and "21" not in task
    assert task.count("# D1\npython -c") == 2
    assert "```text\nDouble it.\n>>> twice(2)\n" in task
    quitter = agent("echo 'raise SystemExit' > solution.py")
    project.commit(variants={"v": {"builder": quitter}})
    cheated = project("bench", "suite/humaneval-012", "--json")
    assert solved(cheated) == {"v": []}
    again = project("import", "humaneval", "source", "--into", "suite", "--only", "*-012", "--json")
    assert [(one["name"], one["new"]) for one in again["problems"]] == [("humaneval-012", False)]


def exercise(language, name, solution, test, example, **more):
    """Each of the three is a path and a text."""
    listed = {"solution": [solution[0]], "test": [test[0]], "example": [example[0]]}
    files = dict([solution, test, example], **more)
    files[".meta/config.json"] = json.dumps({"files": listed})
    files[".docs/instructions.md"] = (
        "# Instructions\n\n## Acceptance criteria\n\n- [ ] Give 42.\n\n```bash\nfalse\n```\n"
    )
    files[".approaches/best.md"] = "The answer is 42.\n"
    return {f"source/{language}/exercises/practice/{name}/{path}": text for path, text in files.items()}


def python_exercise(name, stub="pass"):
    test = (
        "import unittest\nfrom answer import answer\n\nclass T(unittest.TestCase):\n"
        "    def test_it(self):\n        self.assertEqual(answer(), 42)\n"
    )
    right = (".meta/example.py", "def answer(): return 42\n")
    return exercise("python", name, ("answer.py", f"def answer(): {stub}\n"), ("answer_test.py", test), right)


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--visible-tests",)])
def test_polyglot_keeps_what_validates_and_stays_out_of_pytest(project, options):
    project.write(
        python_exercise("good") | python_exercise("solved", "return 42") | {"test_own.py": "def test(): ..."}
    )
    project.write(
        {"source/java/exercises/practice/x/a": "", "source/go/exercises/practice/x/.meta/config.json": "{"}
    )
    result = project("import", "polyglot", "source", "--into", "suite", *options, "--json")
    assert names(result) == ["python-good"] and sorted(reasons(result)) == ["go-x", "java-x", "python-solved"]
    start = sorted(path.name for path in (project.root / "suite/python-good/workspace").iterdir())
    assert start == ["answer.py", "answer_test.py"][: 1 + len(options)]
    require_yardsticks(project, result)
    own = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--ignore", "source"],
        cwd=project.root,
        capture_output=True,
        text=True,
    )
    assert own.returncode == 0 and "1 passed" in own.stdout


@pytest.mark.slow
def test_polyglot_runs_the_tests_that_are_switched_off(project, needs):
    needs("go", "cargo", "jest", "npm")
    go_test = 'package a\nimport "testing"\nfunc TestIt(t *testing.T) { if A() != wanted { t.Fail() } }\n'
    go = {"go.mod": "module a\ngo 1.18\n", "cases_test.go": "package a\nconst wanted = 42\n"}
    go_code = "package a\nfunc A() int {{ return {} }}\n".format
    rust_test = "#[test]\nfn first() {}\n#[test]\n#[ignore]\nfn second() { assert_eq!(a::a(), 42) }\n"
    rust = {"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"\n'}
    rust_code = "pub fn a() -> u8 {{ {} }}\n".format
    js_test = "test('first', () => {});\nxit('second', () => expect(require('./a')).toBe(42));\n"
    js_code = "module.exports = {};\n".format
    project.write(
        exercise(
            "go", "a", ("a.go", go_code(0)), ("a_test.go", go_test), (".meta/example.go", go_code(42)), **go
        )
        | exercise(
            "rust",
            "a",
            ("src/lib.rs", rust_code(0)),
            ("tests/a.rs", rust_test),
            (".meta/e.rs", rust_code(42)),
            **rust,
        )
        | exercise(
            "javascript",
            "a",
            ("a.js", js_code(0)),
            ("a.spec.js", js_test),
            (".meta/proof.ci.js", js_code(42)),
        )
    )
    result = project("import", "polyglot", "source", "--into", "suite", "--json")
    assert names(result) == ["go-a", "javascript-a", "rust-a"], result["rejected"]
    assert not (project.root / "suite/go-a/workspace/cases_test.go").exists()


def unit_test(claim):
    head = "import os, unittest\nfrom shop import *\n\nclass T(unittest.TestCase):\n"
    return f"{head}    def test(self):\n        assert {claim}\n"


@pytest.fixture
def history(tmp_path):
    source = Project(tmp_path / "source")

    def commit(message, files):
        source.write(files).git("add", "-A")
        source.git("commit", "-qm", message)

    price = "def price(n):\n    return n * 3 if n < 10 else n * 2\n"
    commit(
        "Begin",
        {
            "shop.py": "def price(n):\n    return n * 3\n",
            "old.py": "",
            "test_a.py": unit_test("price(1) == 3"),
        },
    )
    commit(
        "Charge 2 apiece for ten items or more", {"shop.py": price, "test_b.py": unit_test("price(10) == 20")}
    )
    commit("Explain", {"README.md": "A shop.\n"})
    commit("Tidy", {"shop.py": f"{price}\n", "test_c.py": unit_test("price(2) == 6")})
    source.git("mv", "old.py", "new.py")
    commit("Move", {"test_d.py": unit_test("os.path.exists('new.py')")})
    commit(
        "Fix #7",
        {"shop.py": f"{price}\ndef refund(n):\n    return -n\n", "test_e.py": unit_test("refund(1) == -1")},
    )
    return source


@pytest.mark.slow
def test_git_makes_problems_of_fixes_and_shows_agents_nothing_later(project, history, needs_sandbox):
    result = project(
        "import", "git", history.root, "--into", "suite", "--test", "python -m unittest", "--json"
    )
    assert [(one["name"][8:], one["vague"]) for one in result["problems"]] == [
        ("charge-2-apiece-for-ten", False),
        ("fix-7", True),
    ]
    assert "refund" in result["problems"][1]["remarks"][1]
    why = {name[8:]: reason for name, reason in reasons(result).items()}
    assert "start passes" in why["tidy"] and "moves files" in why["move"] and "both" in why["explain"]
    assert not list((project.root / "suite").rglob("*.py"))
    require_yardsticks(project, result)
    search = (
        f"(git cat-file --batch-all-objects --batch; cat {history.root}/*.py; git -C {history.root} log -p)"
    )
    spy = agent(
        f"{search} 2>&1 | grep -ac 'n < 10' > found; git log --oneline >> found",
        expose=[str(history.root.parent)],
    )
    project.commit(variants={"v": {"builder": spy}})
    first = names(result)[0]
    (trial,) = (trial for trial in trials(project("bench", "suite", "--json")) if trial["problem"] == first)
    found = project.git("-C", trial["run"] + "/repo", "show", "HEAD:found")
    assert found.startswith("0\n") and "Begin" in found and "Charge" not in found


@pytest.mark.parametrize(
    ("message", "remark"),
    [
        ("Fix #12: Handle an empty cart when it is shown", "points to an issue"),
        ("Fix it\n\nSigned-off-by: A Very Long Name <name@example.org>", "only a few words"),
        ("Show an empty cart as a dash (#12)", None),
    ],
)
def test_a_message_that_says_too_little_is_marked(tmp_path, message, remark):
    source = commit_files(Git.create(tmp_path), {})
    found = Change(source, source, [], []).remarks_on(message)
    assert [remark in text for text in found] == [True] * bool(remark)


def test_git_drops_a_change_of_dependencies_alone_and_marks_tests_that_need_a_new_one(history, tmp_path):
    history.commit({"requirements.txt": "freezegun\n", "mypy.ini": "", "test_f.py": "import freezegun\n"})
    needs = {"requirements.txt": "freezegun\ntime-machine\n", "test_g.py": "import time_machine\n"}
    history.commit(needs | {"new.py": "late = True\n"})
    alone, mixed = History.at(history.root, tmp_path / "suite", "python -m unittest").drafts("HEAD", 2)
    with pytest.raises(HarnessError, match="only dependencies or settings"):
        alone.make()
    assert mixed.make().imported.remarks[-1].endswith("does not name: time_machine")


@pytest.mark.slow
def test_git_drops_a_flaky_change(project, history, tmp_path):
    counter = tmp_path / "counter"
    flaky = f"python -m unittest && echo >> {counter} && test $(wc -l < {counter}) -lt 3"
    project.commit(sandbox="off")
    result = project(
        "import", "git", history.root, "--into", "suite", "--last", "1", "--test", flaky, "--json"
    )
    assert result.status == 1 and "flaky" in result["rejected"][0]["reason"]
    assert not (project.root / "suite").exists()


@pytest.mark.slow
def test_a_model_describes_a_change_unless_it_quotes_the_fix(project, history):
    good = "Add refund(n), the amount with its sign turned."
    telling = "Just write this: return n * 3 if n < 10 else n * 2"
    describer = agent(f"(grep -q 'def refund' && echo '{good}' || echo '{telling}') > TASK.md")
    project.commit(variants={"v": {"builder": describer}})
    options = ("--test", "python -m unittest", "--describe", "command", "--json")
    result = project("import", "git", history.root, "--into", "suite", *options)
    found = [(one["described_by"], one["vague"]) for one in result["problems"]]
    assert found == [(None, False), ("command (scripted)", False)] and "quotes the fix" in said(result)
    task = project.read(f"suite/{names(result)[1]}/plans/task.md")
    assert "its sign turned" in task and "written by a model" in task and "#7" not in task
    assert not list(project.root.glob("runs/*"))
