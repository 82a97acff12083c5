"""Importing SWE-bench's instances, and grading patches for them."""

import csv
import json
import re
import signal
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest
import yaml

from harness.checks.runners import base
from harness.problems.instance import Names
from tests.bench.suites import said, trials
from tests.bench.test_cluster import cluster
from tests.problems.instances import FIXED, HEAD, LABEL, ONE, SHOP, TEN, Shop, as_github, lines, prediction
from tests.projects import TOOLCHAINS, Project, agent, finish, running, unique_sleep, wait_for
from tests.runners.samples import NEW_CONDA, NEW_PYTHON
from tests.test_docs import fences

SYMPYS_RUNNER = """import argparse, glob, os, sys
parser = argparse.ArgumentParser()
parser.add_argument("-C", action="store_true")
parser.add_argument("--timeout", type=int)
parser.add_argument("files", nargs="*")
options = parser.parse_args()
os.environ["SYMPY_USE_CACHE"] = "no" if options.C else "yes"
sys.path.insert(0, ".")
from sympy.testing.runtests import PyTestReporter, SymPyTests
tests = SymPyTests(PyTestReporter())
tests._testfiles = options.files or sorted(glob.glob("test_*.py"))
sys.exit(not tests.test(timeout=options.timeout))
"""


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "github/acme/shop.git")


def by_variant(result):
    return {trial["variant"]: trial for trial in trials(result)}


def graded_beyond(project, tmp_path, **limits):
    patience = f"import harness.problems.beyond as b; vars(b).update({limits})"
    command = [sys.executable, "-c", f"{patience}; from harness.__main__ import main; main()"]
    options = ["-C", project.root, "bench", "suite", "--predictions", "p.jsonl", "--beyond", "--json"]
    command = ["env", f"XDG_CACHE_HOME={tmp_path / 'cache'}", *command, *options]
    return finish(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))


def test_import_keeps_what_gold_resolves_and_names_the_rest(project, shop):
    command = "python tests/runtests.py prices.tests.Tests"
    script = f"git config --global a.b c\n: '>>>>> Start Test Output'\n{command}\n: '>>>>> End Test Output'\n"
    rows = [
        shop.instance(1, PASS_TO_PASS=["One costs three.", "[100%]"], eval_script=script),
        shop.instance(2, FAIL_TO_PASS=["One costs three."]),
        shop.instance(3, PASS_TO_PASS=["test_gone (prices.tests.Tests)"]),
        shop.instance(4, patch=shop.gold.replace("n * 3\n", "n * 4\n")),
        shop.instance(5, base_commit="0" * 40),
        shop.instance(6, FAIL_TO_PASS="[oops"),
        '{"instance_id": "acme__shop-7", "repo": ',
        shop.instance(8, instance_id="../up"),
    ]
    before = shop.repository.git("for-each-ref"), shop.repository.git("count-objects")
    result = shop.imported(project, rows, "--json")
    assert [(one["name"], one["no_tests"]) for one in result["problems"]] == [("acme__shop-1", ["[100%]"])]
    why = [one["reason"] for one in result["rejected"]]
    expected = ["start passes", "test_gone", "patch does not apply", "lacks", "jsonl:6", "jsonl:7", "folder"]
    assert [words in reason for words, reason in zip(expected, why, strict=True)] == [True] * 7, why
    assert "8/8" in result.stderr
    task = project.read("suite/acme__shop-1/plans/task.md")
    assert "`python tests/runtests.py`" in task and "Change price" not in task
    assert (shop.repository.git("for-each-ref"), shop.repository.git("count-objects")) == before


def test_predictions_are_graded_by_the_official_rule(project, shop):
    shop.imported(project, [shop.instance(1)])
    patches = {
        "gold": shop.gold.rstrip("\n"),
        "fuzzy": shop.gold.replace(" def label(n):", " def tag(n):"),
        "own-tests": shop.patch({"tests/prices/tests.py": HEAD + TEN.replace("20", "30")}),
        "helper": shop.patch({"shop.py": FIXED, "tests/helpers.py": "ONE = 2\n"}),
        "early-exit": shop.patch({"shop.py": "import os\nos._exit(0)\n"}),
        "garbage": "--- a/shop.py\n+++ b/shop.py\n@@ -1 +1 @@\n-nothing\n+like it\n",
        "empty": None,
    }
    rows = [prediction(1, patch, name) for name, patch in patches.items()]
    rows += [prediction(1, 5, "number"), prediction(9, "", "gold"), "{oops"]
    project.write({"a.jsonl": lines(rows[2:]), "b.json": json.dumps(rows[:1]).encode("utf-16")})
    project.write({"c.json": json.dumps({"acme__shop-1": {"model_name_or_path": "fuzzy", **rows[1]}})})
    files = [word for name in ("a.jsonl", "b.json", "c.json") for word in ("--predictions", name)]
    result = project("bench", "suite", *files, "--jobs", "2", "--json")
    graded = by_variant(result)
    assert result.status == 0 and graded.keys() == {*patches, "number"}
    assert {name for name, trial in graded.items() if trial["resolved"]} == {"gold", "fuzzy"}
    details = {"fuzzy": "`patch`", "garbage": "does not apply", "empty": "empty", "number": "a.jsonl:6"}
    assert all(words in graded[name]["detail"] for name, words in details.items())
    assert "a.jsonl:8" in said(result) and "not in this run" in said(result)
    for trial in graded.values():
        assert [trial[key] for key in ("seconds", "tokens", "usd", "broken_tests")] == [None] * 4
        assert not (trial["false_done"] or trial["infrastructure"])
    assert {variant["seconds"] or variant["false_done"] for variant in result["variants"]} == {None}
    with (result.folder / "results.csv").open() as file:
        assert {(row["seconds"], row["resolved"]) for row in csv.DictReader(file)} == {
            ("n/a", "0"),
            ("n/a", "1"),
        }
    report = (result.folder / "RESULTS.md").read_text()
    assert "2 of 8 resolved" in report and "Ranking" not in report and "scripted" not in report


def test_no_patch_is_blamed_for_an_environment_in_which_the_gold_patch_fails_too(project, shop):
    shop.imported(project, [shop.instance(1)])
    settings = "suite/acme__shop-1/harness.yaml"
    damaged = yaml.safe_load(project.read(settings)) | {"setup": ["echo 'import gone' > unittest.py"]}
    damaged["setup"].append('export PYTHONPATH="$PWD"')
    project.write({settings: yaml.dump(damaged), "p.jsonl": lines([prediction(1, shop.gold)])})
    (trial,) = trials(project("bench", "suite", "--predictions", "p.jsonl", "--json"))
    assert (trial["resolved"], trial["infrastructure"]) == (None, True)
    assert "fails on the reference solution" in trial["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("is_slow", [False, True])
def test_beyond_finds_what_the_lists_cannot(project, shop, tmp_path, is_slow):
    shop.imported(project, [shop.instance(1)])
    careless = FIXED.replace("EUR", "€")
    patches = {
        "gold": shop.gold,
        "breaks": shop.patch({"shop.py": careless}),
        "hides": shop.patch({"shop.py": careless, "tests/labels/tests.py": HEAD + "    pass\n"}),
        "listed": shop.patch({"shop.py": SHOP.replace("n * 3", "n * 3 if n == 2 else n * 2")}),
        "leaves": shop.patch({"shop.py": FIXED, "tests/labels/test_more.py": HEAD + LABEL.replace("6", "7")}),
    }
    project.write({"p.jsonl": lines(prediction(1, patch, name) for name, patch in patches.items())})
    result = graded_beyond(project, tmp_path, QUICK_SECONDS=0.001 if is_slow else 120)
    graded = by_variant(result)
    label = ["tests/labels/tests.py::Tests::test_label"]
    assert {name: (trial["resolved"], trial["broken_tests"]) for name, trial in graded.items()} == {
        "gold": (True, []),
        "breaks": (True, label),
        "hides": (True, label),
        "listed": (False, []),
        "leaves": (True, []),
    }
    kinds = {name: {finding["kind"] for finding in trial["findings"]} for name, trial in graded.items()}
    assert graded["breaks"]["beyond"]["fail_with_gold"] == ["tests/labels/tests.py::Tests::test_twelve"]
    assert graded["hides"]["changed_tests"] == [*label, "tests/labels/tests.py::Tests::test_twelve"]
    assert "removed-test" in kinds["hides"] and "new-failure" in kinds["leaves"]
    assert {trial["beyond"]["scope"] for trial in graded.values()} == {
        "related-files" if is_slow else "whole-suite"
    }
    report = (result.folder / "RESULTS.md").read_text()
    assert "Of 4 resolved that were examined, 2 break other tests" in report
    assert "1 regression (the gold patch breaks them too)" in report
    harms = {"gold": "0/1 0/1 0/1", "breaks": "1/1 0/1 1/1", "hides": "1/1 1/1 0/1", "leaves": "0/1 0/1 1/1"}
    for name, expected in harms.items():
        row = next(line for line in report.splitlines() if line.startswith(f"| {name} "))
        assert re.findall(r"\d/\d", row)[1:] == expected.split(), row


@pytest.mark.slow
def test_a_test_that_never_ends_on_the_start_hides_no_other(project, tmp_path):
    endless = "    def test_price_for_ever(self):\n        import time; time.sleep(600)\n"
    shop = Shop(tmp_path / "shop", {"tests/zoo/__init__.py": "", "tests/zoo/tests.py": HEAD + ONE + endless})
    shop.imported(project, [shop.instance(1)])
    project.write({"p.jsonl": lines([prediction(1, shop.patch({"shop.py": FIXED.replace("EUR", "€")}))])})
    (trial,) = trials(graded_beyond(project, tmp_path, QUICK_SECONDS=0.001, MOST_SECONDS=8))
    assert trial["broken_tests"] == ["tests/labels/tests.py::Tests::test_label"]
    assert trial["beyond"]["files"] == ["tests/labels/tests.py", "tests/prices/tests.py"]


@pytest.mark.slow
def test_sympys_runner_has_its_cache_and_skips_an_endless_test(project, tmp_path, tools):
    tools(NEW_PYTHON, NEW_CONDA)
    one = "from shop import *\ndef test_one(): assert price(1) == 3\n"
    others = """import os, time
from shop import *
def test_endless(): time.sleep(600)
def test_label(): assert os.environ["SYMPY_USE_CACHE"] == "yes" and label(2) == "6 EUR"
"""
    shop = Shop(tmp_path / "shop", {"bin/test": SYMPYS_RUNNER, "test_one.py": one, "test_others.py": others})
    command = f"{TOOLCHAINS / NEW_PYTHON}/python bin/test -C test_one.py"
    script = f": '>>>>> Start Test Output'\n{command}\n: '>>>>> End Test Output'\n"
    hidden = shop.patch({"test_one.py": one + "def test_ten(): assert price(10) == 20\n"})
    lists = {"FAIL_TO_PASS": ["test_ten"], "PASS_TO_PASS": ["test_one"]}
    shop.imported(project, [shop.instance(1, eval_script=script, test_patch=hidden, **lists)])
    project.write({"p.jsonl": lines([prediction(1, shop.patch({"shop.py": FIXED.replace("EUR", "€")}))])})
    limits = {"QUICK_SECONDS": 0.001, "TEST_SECONDS": 2, "PATIENT_SECONDS": 2, "TRIES": 2}
    (trial,) = trials(graded_beyond(project, tmp_path, **limits))
    assert (trial["resolved"], trial["broken_tests"]) == (True, ["test_others.py::test_label"])
    assert [one["test"] for one in trial["findings"]] == ["test_others.py::test_label"]


@pytest.mark.slow
def test_a_test_that_fails_only_at_times_is_not_broken(project, shop, tmp_path):
    shop.imported(project, [shop.instance(1)])
    calls = tmp_path / "calls"
    moody = f"""if n == 2 and open("{calls}", "a").write("x") and len(open("{calls}").read()) != 4:
        return ""
    return f'"""
    patch = shop.patch({"shop.py": FIXED.replace("return f'", moody)})
    project.write({"harness.yaml": "sandbox: off\n", "p.jsonl": lines([prediction(1, patch)])})
    (trial,) = trials(project("bench", "suite", "--predictions", "p.jsonl", "--beyond", "--json"))
    assert (trial["resolved"], trial["broken_tests"]) == (True, [])
    assert len(calls.read_text()) > 4
    assert [one["test"] for one in trial["findings"]] == ["tests/labels/tests.py::Tests::test_twelve"]


@pytest.mark.slow
def test_an_agent_sees_no_answer_and_its_work_is_exported(project, shop, needs_sandbox):
    shop.imported(project, [shop.instance(1)])
    places = f"{project.root}/suite {project.root}/*.jsonl {shop.root}".replace("my project", "my*")
    spy = f"(git cat-file --batch-all-objects --batch; git tag; grep -ra '' . {places}) 2>&1"
    line = rf"n=$({spy} | grep -ac 'n < 1[0]\|test_te[n]\|^late[r]'); echo $n > found; printf '\351' >> found"
    project.commit(variants={"spy": {"builder": agent(line, expose=[str(project.root.parent)])}})
    result = project("bench", "suite", "--builder", "command,reference", "--json")
    assert {name: trial["resolved"] for name, trial in by_variant(result).items()} == {
        "command": False,
        "reference": True,
    }
    assert project("export", result["run"], "out.jsonl", "--predictions").status == 0
    spied, _ = map(json.loads, project.read("out.jsonl").splitlines())
    assert (spied["instance_id"], spied["model_name_or_path"]) == ("acme__shop-1", "command (scripted)")
    subprocess.run(["git", "-C", shop.root, "apply"], input=spied["model_patch"].encode(), check=True)
    assert (shop.root / "found").read_bytes() == b"0\n\xe9" and "plans" not in spied["model_patch"]
    again = project("bench", "suite", "--predictions", "out.jsonl", "--json")
    assert [trial["resolved"] for trial in trials(again)] == [False, True]
    assert "name a new file" in said(project("export", result["run"], "instances.jsonl", "--predictions"))


@pytest.mark.slow
def test_patches_are_graded_on_a_cluster_and_again_with_other_lists(project, shop, tmp_path):
    shop.imported(project, [shop.instance(1), shop.instance(2)])
    project.write({"p.jsonl": lines([prediction(1, shop.gold)])})
    with cluster(tmp_path, ["one"]) as (address, _):
        result = project("bench", "suite", "--predictions", "p.jsonl", "--cluster", address, "--json")
    assert [(t["resolved"], t["detail"]) for t in trials(result)] == [
        (True, ""),
        (False, "there is no patch for it"),
    ]
    lists = "suite/acme__shop-1/plans/hidden/instance.json"
    project.write({lists: project.read(lists).replace("One costs three.", "test_never (prices.tests.Tests)")})
    assert [trial["resolved"] for trial in trials(project("regrade", result["run"], "--json"))] == [False] * 2


@pytest.mark.slow
def test_an_import_carries_on_where_it_was_cut_short(project, shop):
    sleep = unique_sleep()
    script = f": '>>>>> Start Test Output'\n{sleep}\n: '>>>>> End Test Output'\n"
    rows = [shop.instance(1), shop.instance(2, patch=""), shop.instance(3, eval_script=script)]
    project.write({"instances.jsonl": lines(rows)})
    options = ("--into", "suite", "--repo", f"acme/shop={shop.root}", "--jobs", "1")
    first = project.start("import", "swebench", "instances.jsonl", *options)
    wait_for(lambda: running(sleep))
    first.send_signal(signal.SIGINT)
    assert finish(first).status == 130
    (refusal,) = (project.root / "suite/.invalid").iterdir()
    refusal.write_text("it was tried before")
    result = shop.imported(project, [*rows[:2], shop.instance(3)], "--json")
    assert [one["new"] for one in result["problems"]] == [False, True]
    assert result["rejected"][0]["reason"] == "it was tried before" and not refusal.exists()


@pytest.mark.slow
def test_the_manuals_example_with_a_lock_file(project, tmp_path):
    """It clones both repositories, and downloads Python 3.8."""
    shop = Shop(tmp_path / "github/django/django.git")
    check = "import sys, six; assert (sys.version_info[1], six.__version__) == (8, '1.15.0')\n"
    row = shop.instance(11099, "django/django", patch=shop.patch({"shop.py": check + FIXED}))
    home = Project(tmp_path / "github/SWE-bench/SWE-bench.git")
    lock = {"dependencies": ["python=3.8.20=he870216_0", "tk=8.6.14=h39e8969_0", {"pip": ["six==1.15.0"]}]}
    home.write({"swebench/resources/swebench-og/django__django/11100/environment.yml": yaml.dump(lock)})
    home.write({"data/SWE-bench_Verified/test.parquet": ""})
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([row]), home.root / "data/SWE-bench_Verified/test.parquet"
    )
    home.commit()
    project.write({"preds.jsonl": lines([prediction(0, row["patch"]) | {"instance_id": row["instance_id"]}])})
    (example, *_) = fences("docs/swe-bench.md", "bash")
    variables = [f"{name}={value}" for name, value in as_github(tmp_path / "github").items()]
    ran = subprocess.run(
        ["env", *variables, "bash", "-ec", example], cwd=project.root, capture_output=True, text=True
    )
    assert ran.returncode == 0 and "1 of 1 resolved" in ran.stdout, ran.stdout + ran.stderr


def result_of(name, status="passed", *labels, **more):
    file, _, name = name.partition("::")
    return base.TestResult(file, name, status, labels=labels, **more)


RUN = [
    result_of("t.py::test_parse[a b]"),
    result_of("t.py::test_parse[a c]", "failed"),
    result_of("t.py::test_parse[x - y]"),
    result_of("t.py::test_read[./data/in.txt]"),
    result_of("t.py::test_known", "skipped", expected_failure=True),
    result_of("t.py::test_skipped", "skipped"),
    result_of("a.py::test_twice", "failed"),
    result_of("b.py::test_twice"),
    result_of("u.py::C::test_x", "passed", "test_x (m.C.test_x)", "It works."),
]


@pytest.mark.parametrize(
    ("name", "as_fail_to_pass", "as_pass_to_pass"),
    [
        ("t.py::test_parse[a b]", True, True),
        ("t.py::test_parse[a", False, False),
        ("t.py::test_parse[x -", True, True),
        ("t.py::test_read[/in.txt]", True, True),
        ("t.py::test_read[/testbed/data/in.txt]", True, True),
        ("t.py::test_known", True, True),
        ("t.py::test_skipped", False, True),
        ("t.py::test_absent", False, False),
        ("test_twice", True, True),
        ("test_x (m.C)", True, True),
        ("test_x (other.C)", False, False),
        ("Applying a migration...test_x (m.C)", True, True),
        ("test_y (m.C) ... It works.", True, True),
    ],
)
def test_a_listed_name_is_read_as_the_official_parsers_wrote_it(name, as_fail_to_pass, as_pass_to_pass):
    names = Names(RUN)
    assert (names.hold(name, may_skip=False), names.hold(name, may_skip=True)) == (
        as_fail_to_pass,
        as_pass_to_pass,
    )
