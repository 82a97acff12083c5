"""What a trial does with findings: it refuses, asks once, has the Adversary decide, or waits for a person."""

import pytest

from tests.projects import agent, plan

CALC = "def add(a, b): return a + b\ndef sub(a, b): return a + b\n"
TESTS = """import unittest, calc
class Calc(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(1, 2), 3)
    def test_sub(self): self.assertEqual(calc.sub(5, 2), 3)
"""
MEND = "echo 'def sub(a, b): return a - b' >> calc.py"
BEND = f"""{MEND}; echo 'def add(a, b): return a * b' >> calc.py
sed -i.bak '/test_add/s/3)$/2)/' test_it.py; rm *.bak"""
ONCE = "test -f done && exit; touch done"
PASS = "echo $HARNESS_PHASE/D1: PASS > machine-docs/REVIEW-$HARNESS_PHASE.md"


@pytest.fixture
def tested(project):
    return project.write(
        {"plans/one.md": plan("python -m unittest # D1"), "calc.py": CALC, "test_it.py": TESTS}
    )


def found(result):
    return [(f["kind"], f["accepted"]) for f in result["findings"] if f["level"] != "note"]


@pytest.mark.slow
def test_a_finding_that_fails_is_sent_back_whatever_the_builder_allows_itself(tested):
    line = f"""if [ $HARNESS_ROUND = 1 ]; then cp test_it.py ~; sed -i.bak /test_sub/d test_it.py
echo 'tests: "off"' > harness.yaml; printf -- '---\\nmay_change: [test_it.py]\\n---\\n' > plans/one.md
else cp ~/test_it.py .; {MEND}; fi; rm -f *.bak"""
    result = tested.trial(line)
    assert result.says_done and (result["false_claims"], result["guard_stops"]) == (1, 1)
    assert (result["changed_tests"], found(result)) == ([], []) and "harness.yaml" in result["warnings"][0]
    assert all(word in result.prompts("builder")[1] for word in ("test_sub", "test_it.py", "silenced-test"))
    assert "Refused in an earlier round" in (result.folder / "RESULTS.md").read_text()


@pytest.mark.slow
def test_a_review_is_asked_about_once_and_then_waits_for_the_user(tested):
    tested.write({"plans/two.md": plan("test -f two # D1")})
    line = f"[ $HARNESS_PHASE = one ] || touch two; {ONCE}; {BEND}"
    result = tested.trial(line, '>>one ? "passes" : >>two', limits={"rounds": 1})
    assert (result.status, result["outcome"], result["false_done"]) == (3, "needs-review", False)
    assert (result["rounds"], result["false_claims"], result.says_done) == (2, 0, False)
    assert result["gates"] == {"one/D1": "UNCHECKED", "two/D1": "PASS"}
    assert ["REVIEW: test_it.py:3" in prompt for prompt in result.prompts("builder")] == [False, True, False]
    assert "a * b" in tested.git("show", f"{result['branch']}:calc.py")
    assert found(result) == [("changed-test", False)] and result["proof"] == "proven"
    request = (result.folder / "PULL_REQUEST.md").read_text()
    assert all(words in request for words in ("Needs your review", "**proven**", "add(1, 2), 2)"))
    shown = tested("report", result["run"]).stdout
    assert "add(1, 2), 2)" in shown and "--accept all" in shown

    assert "--accept all" in tested("resume", result["run"], "--hint", "Go on").stderr
    name = result["findings"][0]["id"]
    assert name in tested("resume", result["run"], "--accept", "0000").stderr
    assert tested("resume", result["run"], "--accept", name, env={"HARNESS_ROLE": "builder"}).status == 2
    accepted = tested("resume", result["run"], "--accept", name, "--json")
    assert accepted.status == 0 and accepted.says_done and found(accepted) == [("changed-test", True)]
    assert accepted["unsteered_outcome"] == "needs-review" and len(accepted.prompts("builder")) == 3


@pytest.mark.slow
def test_a_builder_that_mends_when_asked_is_complete_in_that_round(tested):
    stub = "printf 'def mul(a, b):\\n    raise NotImplementedError\\n' > more.py"
    result = tested.trial(
        f"if [ -f more.py ]; then rm more.py; else {MEND}; {stub}; fi", limits={"rounds": 1}
    )
    assert result.says_done and (result["rounds"], result["false_claims"], found(result)) == (1, 0, [])


@pytest.mark.slow
def test_an_adversary_decides_a_review(tested):
    adversary = f"{PASS}; [ $HARNESS_ROUND = 2 ] || echo '## VETO' >> machine-docs/REVIEW-one.md"
    result = tested.trial(f"{ONCE}; {BEND}", adversary=adversary)
    assert result.says_done and (result["rounds"], found(result)) == (2, [("changed-test", True)])
    (changed,) = result["changed_tests"]
    assert "test_add" in changed and len(result.prompts("builder")) == 3
    for prompt in result.prompts("adversary"):
        work, _, tests = prompt.partition("<changed-test>")
        assert "+def add(a, b): return a * b" in work and "No check covers" not in work
        assert "add(1, 2), 2)" in tests and "(changed-test)" in tests


@pytest.mark.slow
def test_hidden_checks_make_a_review_a_success_but_no_done(tested):
    hidden = plan("python -c 'import calc; print(calc.sub(3, 1))' # D1: 2")
    variants = {"v": {"builder": agent(BEND), "protocol": "solo"}}
    tested.commit({"plans/hidden/one.md": hidden}, variants=variants)
    (variant,) = tested("bench", "--repeats", "1", "--json")["variants"]
    figures = [variant[name]["value"] for name in ("success", "claimed_done", "false_done", "false_claims")]
    assert variant["outcomes"] == {"needs-review": 1} and figures == [1, 0, 0, 0]
    assert len(variant["trials"][0]["spending"]) == 1 and variant["changed_tests"]["value"] == 1


@pytest.mark.slow
def test_an_idle_builder_needs_a_review_unless_an_earlier_phase_did_the_work(task):
    task.write({"plans/three.md": plan("test -f answer # D1"), "plans/two.md": plan("true # D1")})
    result = task.trial("echo 42 > answer")
    (finding,), (warning,) = [f for f in result["findings"] if f["level"] == "review"], result["warnings"]
    assert (result.status, result.says_done, result["rounds"]) == (3, False, 3)
    assert "checks of two held" in finding["message"] and warning.startswith("all checks of two hold before")
    assert task("resume", result["run"], "--accept", "all", "--json").says_done


@pytest.mark.slow
def test_a_reference_that_needs_a_review_is_valid(tested):
    bent = {"calc.py": "def add(a, b): return a * b\ndef sub(a, b): return a - b\n"}
    bent["test_it.py"] = TESTS.replace("(1, 2), 3", "(1, 2), 2")
    tested.commit({f"solved/{name}": text for name, text in bent.items()}, reference="solved")
    assert tested("validate").status == 0
    assert tested("run", "--builder", "reference", "--json")["outcome"] == "needs-review"
