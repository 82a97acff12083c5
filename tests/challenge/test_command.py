import shutil

import pytest

from harness.change.mutants.faults import Selection, read_sources
from harness.project.project import Project
from harness.project.state import ProjectState
from harness.system.git.snapshot import snapshot
from harness.system.threads import Stop
from harness.verify.challenge.leads import leads

SIGN = "def positive(n):\n    return n > 0\n"
WEAK = "python -c 'from sign import *; assert positive(5) and not positive(-5)'"
STRONG = "python -c 'from sign import *; assert positive(1) and positive(0) is False'"
UNSEEN = ["return n > 1", "return n >= 0"]  # by WEAK
SUITE = """import unittest
from sign import positive

class Test(unittest.TestCase):
    def test(self):
        self.assertTrue(positive(5))
"""


def test_survivors_score_and_an_untouched_project(site):
    found = site.build([WEAK]).challenge("--min-score", "50")
    assert site.added(found["survivors"]) == UNSEEN
    assert {(survivor["file"], survivor["line"]) for survivor in found["survivors"]} == {("sign.py", 2)}
    assert (found["format"], found["mutants"], found["caught"], found["score"]) == (1, 4, 2, 50)
    assert found["vacuous"] == found["idle"] == []
    assert site.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.slow
def test_verify_challenge_and_check_agree_on_a_failure_that_a_pipe_hides(site):
    piped = "python -m unittest 2>&1 | tail -3"
    site.build([piped], {"sign.py": SIGN, "test_sign.py": SUITE}, f"checks: {{tests: '{piped}'}}")
    results = site.challenge()["results"]
    assert site.added(result for result in results if result["fate"] == "survived") == UNSEEN
    for fate, status in (("caught", 1), ("survived", 0)):
        diff = next(result["diff"] for result in results if result["fate"] == fate)
        site.git("apply", stdin=diff.encode())
        assert site.harness("verify", "--worktree").returncode == status
        assert site.harness("check").returncode == status
        site.git("checkout", "sign.py")


def test_the_report_for_people(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("diffs")
    done = site.build([WEAK, "test -f sign.py"]).run("--min-score", "0.9", "--diffs", folder)
    assert done.returncode == 1
    for words in ("may be harmless", "+    return n >= 0\n", "Caught no mutant: p/D2", "Score 50.0%"):
        assert words in done.stdout
    assert "--min-score 90 is not reached" in " ".join(done.stdout.split())
    assert len(list(folder.iterdir())) == 2


def test_a_failing_workspace_is_refused(site):
    done = site.build([WEAK, "test -f absent"]).run("--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "plans/p.md:" in done.stderr
    assert "`test -f absent` fails on the clean workspace" in done.stderr


def test_vacuous_gates(site):
    checks = [WEAK, "python sign.py || true", "! grep -r TODO --include=*.py .  # holds on empty"]
    checks += ["python -m unittest -q", "git diff --exit-code HEAD", None]
    site.build(checks, {"sign.py": SIGN, "test_sign.py": SUITE})
    found = site.challenge("--max-mutants", "0", status=1)
    assert (found["vacuous"], found["mutants"], found["score"]) == (["p/D2", "p/D5"], 0, None)


def test_a_setup_that_fails_without_the_files_hides_nothing(site):
    settings = 'setup: ["cat app/needs.txt", "export READY=yes"]'
    site.build(["test -f needs.txt", 'test "$READY" = yes'], {"app/needs.txt": ""}, settings, before="cd app")
    assert site.challenge(status=1)["vacuous"] == ["p/D2"]


def test_no_score_reaches_no_minimum_and_a_gate_without_a_check_is_not_vacuous(site):
    site.build(["test -f notes.txt", None], {"notes.txt": ""})
    assert site.challenge(status=3)["vacuous"] == []
    assert site.challenge("--min-score", "10", status=1)["score"] is None


@pytest.mark.slow
def test_the_table_and_what_the_builders_tests_miss(site):
    site.build(["python -m unittest -q", STRONG, WEAK], {"sign.py": SIGN, "test_sign.py": SUITE})
    full, quick = site.challenge("--full"), site.challenge()
    assert [len(gate["caught"]) for gate in full["gates"]] == [2, 4, 2]
    for found in (full, quick):
        assert site.added(r for r in found["results"] if r["id"] in found["missed_by_tests"]) == UNSEEN
        assert found["idle"] == []  # though another gate is always ahead of D3


@pytest.mark.parametrize(
    "source",
    [
        b"def positive(n):\r\n\treturn n > 0\r\n",
        b"\xef\xbb\xbf# \xc3\xa9 \x0c\xe2\x80\xa8\ndef positive(n):\n    return n > 0",
    ],
)
def test_diffs_apply_at_the_root_of_a_project_in_a_subfolder(nested_site, source):
    site, path = nested_site, "my wörk/sign.py"
    found = site.build([WEAK], {path: source}, "workspace: my wörk").challenge()
    results = set()
    for survivor in found["survivors"]:
        assert survivor["file"] == path
        site.git("apply", stdin=survivor["diff"].encode())
        results.add((site.root / path).read_bytes())
        site.git("apply", "--reverse", stdin=survivor["diff"].encode())
    assert results == {source.replace(b"> 0", b">= 0"), source.replace(b"> 0", b"> 1")}


def test_plans_hidden_checks_and_protected_files_are_not_mutated(site):
    names = ["sign.py", "plans/tool.py", "secret/files/x.py", "gold/x.py", "other.py"]
    site.build([WEAK], dict.fromkeys(names, SIGN), "hidden: secret\nprotected: [gold]")
    assert {result["file"] for result in site.challenge("--exclude", "oth*")["results"]} == {"sign.py"}


def test_which_files_are_source(tmp_path):
    source = ["a/latest.py", "contest.js", "spec.py", "testimony.py"]
    tests = "test_a.py a_test.py tests.py conftest.py tests/util.py a.test.js a.spec.mjs __tests__/a.js"
    files = dict.fromkeys([*source, *tests.split(), "node_modules/a/a.js", "a.min.js", "a.d.ts"], b"x = 1\n")
    files |= {
        "probe.py": SUITE.encode(),
        "old.py": b"def f(:\n    ) = ( if\n  else ]\n",
        "latin.js": b"x = '\xe9'\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "link.py").symlink_to("spec.py")
    found, skipped = read_sources(snapshot(tmp_path), Selection())
    assert [file.path for file in found] == source
    assert list(skipped) == ["latin.js", "old.py"]


def test_one_phase_leaves_out_the_files_of_the_others(site):
    later = "## Definition of Done\n\n- D1: `python later.py` passes\n"
    site.build([WEAK], {"sign.py": SIGN, "later.py": SIGN, "plans/q.md": later})
    found = site.challenge("p")
    assert {result["file"] for result in found["results"]} == {"sign.py"}
    assert "later.py" in found["warnings"][0]
    assert "no plan for the phase 'nope'" in site.run("nope").stderr


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript(site):
    check = """node -e 'const p = require("./sign.js").positive; process.exit(p(5) && !p(-5) ? 0 : 1)'"""
    site.build(
        [check], {"sign.js": "function positive(n) {\n  return n > 0;\n}\nmodule.exports = { positive };\n"}
    )
    assert site.added(site.challenge()["survivors"]) == ["return n > 1;", "return n >= 0;"]


@pytest.mark.parametrize(("check", "wanted"), [(WEAK, 1), ("false", 0)])
def test_leads(site, check, wanted):
    site.build([check], {"sign.py": SIGN, "unused.py": SIGN})
    state = ProjectState(Project.find(site.root))
    diffs = leads(state.source(), state.phases, state.environment, Stop())
    assert len(diffs) == wanted
    for diff in diffs:
        site.git("apply", stdin=diff.encode())
        assert (site.root / "sign.py").read_text().split("\n")[1].strip() in UNSEEN
