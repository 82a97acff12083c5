"""Each operator of the command language, by its effect."""

import signal

import pytest

from tests.projects import agent, finish, git, plan, running, unique_sleep, wait_for

BUILDS = "touch $HARNESS_PHASE"
PASSES = 'printf "$HARNESS_PHASE/%s: PASS\\n" D1 G1 > machine-docs/REVIEW-$HARNESS_PHASE.md'
TEMPLATE = """---
args:
  depth: {type: int, required: true}
  tone: {default: kind}
---
Dig {{ depth + 1 }} deep, {{ tone }}ly."""


@pytest.fixture
def abc(project):
    return project.write({f"plans/{name}.md": plan(f"test -f {name} # D1") for name in "abc"})


def steps(result):
    return [turn["phase"] for turn in result.records("turn-started", role="builder")]


@pytest.mark.slow
def test_a_chain_runs_in_its_order_and_stops_at_a_failure(abc):
    assert steps(abc.trial(BUILDS, ">>c --> >>A --> b")) == ["c", "a", "b"]
    assert steps(abc.trial("touch a", "a --> b --> c", limits={"rounds": 1})) == ["a", "b"]
    checked = abc.commit({"a": "", "c": ""}).verify("a --> b --> c")
    assert [phase["name"] for phase in checked["phases"]] == ["a", "b"] and checked.status == 1


def test_some_phases_are_not_done_unless_the_others_hold_now(abc):
    abc.commit({"a": "", "b": "", "c": ""}).verify()
    result = abc.trial("rm a", '{"prompt": "b", "args": {}}')
    assert (result["outcome"], result.status, result.says_done) == ("partial", 0, False)


@pytest.mark.slow
def test_plus_builds_side_by_side_and_verifies_the_merge(abc, tmp_path):
    meet = f"(cd '{tmp_path}'; touch $HARNESS_PHASE; until [ -f a -a -f b ]; do sleep 0.05; done)"
    result = abc.trial(
        f"{meet}; ls > saw-$HARNESS_PHASE; {BUILDS}",
        ">>a + >>b --> >>c",
        sandbox="off",
        limits={"idle_seconds": 30},
    )
    assert result.says_done and result["rounds"] == 3
    assert "a" not in result.read("saw-b").split() and {"a", "b"} <= set(result.read("saw-c").split())
    (merged,) = result.records("merged")
    assert [len(v["results"]) for v in result.records("verified", commit=merged["commit"])] == [2]
    assert git(result.folder / "repo", "rev-list", "--merges", "--count", "HEAD") == "1\n"


@pytest.mark.parametrize("protocol", ["checked", "solo"])
@pytest.mark.slow
def test_a_merge_conflict_goes_to_the_builder_until_it_is_resolved(abc, protocol):
    line = f"""{BUILDS}; if grep -q '^<<<' shared; then [ $HARNESS_ROUND = 2 ] || echo both > shared
else echo $HARNESS_PHASE >> shared; fi"""
    result = abc.write({"shared": "", "c": ""}).trial(line, f"@{protocol} >>a + >>b")
    assert (
        result.records("merged")[0]["conflicts"] == ["shared"]
        and "conflict in shared" in result.prompts("builder")[2]
    )
    assert result.says_done and result.read("shared") == "both\n" and result["rounds"] == 4


@pytest.mark.slow
def test_a_clean_merge_that_breaks_a_gate_goes_back(project):
    project.write({"plans/a.md": plan("test -f a -a ! -f junk # D1"), "plans/b.md": plan("test -f b # D1")})
    result = project.trial(f"{BUILDS}; [ $HARNESS_PHASE = b ] && touch junk || rm -f junk", ">>a + >>b")
    assert result.says_done and (result["rounds"], result["false_claims"]) == (3, 0)


def test_repeat_gives_the_builder_several_passes(abc):
    assert abc.trial("echo $HARNESS_ROUND >> a", ">>a *3", limits={"rounds": 1}).read("a") == "1\n2\n3\n"


def test_repeat_finds_a_flaky_gate(project, tmp_path):
    flaky = f"echo >> '{tmp_path}/runs'; test $(wc -l < '{tmp_path}/runs') -ne 2 # D1\ntrue # D2"
    result = project.commit({"plans/a.md": plan(flaky)}, sandbox="off").verify(">>a *3")
    assert (result.gates, result["done"]) == ({"D1": "FAIL", "D2": "PASS"}, False)
    assert result["phases"][0]["gates"][0]["reason"] == "flaky: it failed in 1 of 3 runs"


@pytest.mark.parametrize(
    ("condition", "builder", "expected"),
    [
        ("D1 fails", "grep -q 'Debug this' && touch a; true", ["a", "debug"]),
        ("fail", BUILDS, ["a"]),
        ("pass", "[ $HARNESS_ROUND = 1 ] || touch a", ["a", "a", "debug"]),
        ("veto", BUILDS, ["a"]),
    ],
)
@pytest.mark.slow
def test_a_branch_is_taken_only_when_its_condition_holds(abc, condition, builder, expected):
    result = abc.trial(builder, f'>>a ? "{condition}" : >>debug')
    assert (steps(result), result["outcome"]) == (expected, "partial")


@pytest.mark.slow
def test_a_branch_to_a_phase_verifies_the_first_step_again(abc):
    result = abc.trial("[ $HARNESS_PHASE = a ] || touch a b c", '>>a ? "fail" : >>b', limits={"rounds": 1})
    assert steps(result) == ["a", "b"] and result.says_done
    checked = abc.commit({"b": ""}).verify('>>a ? "fail" : >>b')
    assert [(phase["name"], phase["runs"]) for phase in checked["phases"]] == [("a", 2), ("b", 1)]


@pytest.mark.parametrize(("answer", "expected"), [("yes", ["a", "review"]), ("No", ["a"])])
@pytest.mark.slow
def test_other_conditions_are_questions_for_the_adversary(abc, answer, expected):
    adversary = f"grep -q 'Is it ugly' && echo 'ANSWER: {answer}' > machine-docs/REVIEW-a.md"
    assert (
        steps(abc.trial(BUILDS, '@checked >>a ? "Is it ugly?" : >>review', adversary=adversary)) == expected
    )


@pytest.mark.slow
def test_a_verify_gate_must_hold_too(abc):
    result = abc.trial(f"{BUILDS}; touch round$HARNESS_ROUND", '>>a :: verify:"test -f round2"')
    assert (result["rounds"], result["gates"]["a/G1"]) == (2, "PASS") and "test -f round2" in result.prompts(
        "builder"
    )[0]
    limited = abc.trial(BUILDS, '>>a :: verify:"sleep 60" timeout:1 max:1')
    assert (limited["outcome"], limited["rounds"]) == ("out-of-rounds", 1)
    assert abc.commit({"a": ""}).verify('a :: verify:"false"').gates == {"D1": "PASS", "G1": "FAIL"}


def test_a_criterion_is_judged_by_the_adversary(abc):
    result = abc.trial(BUILDS, '>>a = "it is tidy"', adversary=PASSES)
    assert result["gates"]["a/G1"] == "PASS" and "G1: it is tidy" in result.prompts("adversary")[0]


@pytest.mark.slow
def test_a_pass_needs_a_verdict_on_a_criterion_but_not_on_a_command(abc):
    adversary = "echo a/D1: PASS > machine-docs/REVIEW-a.md"
    assert abc.trial(BUILDS, 'a :: verify:"true"', adversary=adversary)["outcome"] == "partial"
    assert "no verdict on a/G1" in abc.trial(BUILDS, 'a :: "tidy"', adversary=adversary)["detail"]


@pytest.mark.slow
def test_frameworks_styles_templates_and_text_shape_the_trial(abc):
    files = {
        "frameworks/lone/framework.yaml": "protocol: solo",
        "frameworks/lone/builder.md": "Alone: {{ instruction }}",
    }
    abc.write(
        {
            f"prompts/{name}": text
            for name, text in (files | {"styles/loud.md": "SHOUT", "dig.md": TEMPLATE}).items()
        }
    )
    result = abc.trial("true", variant={"command": "@lone #loud >>a use tabs --> >>dig depth=2 and hurry"})
    assert result["outcome"] == "false-done"
    assert result.prompts("builder") == [
        "SHOUT\n\nAlone: use tabs\n",
        "SHOUT\n\nAlone: Dig 3 deep, kindly.\n\nand hurry\n",
    ]
    assert "Be brief." in abc.trial(BUILDS, "#terse a").prompts("builder")[0]


@pytest.mark.slow
def test_resume_in_the_middle_of_a_workflow(abc):
    sleep = unique_sleep()
    line = f"if [ $HARNESS_PHASE = c -a ! -f c ]; then touch c; {sleep}; fi; {BUILDS}"
    process = abc.commit(variants={"v": {"builder": agent(line)}}).start(
        "run", "--json", ">>a *2 --> >>b + >>c"
    )
    wait_for(lambda: running(sleep))
    process.send_signal(signal.SIGINT)
    result = abc("resume", finish(process)["run"], "--json")
    assert result.says_done and result["rounds"] == 4 and steps(result).count("a") == 2


@pytest.mark.parametrize(
    ("command", "line", "message"),
    [
        ("run", ">>debgu", "unknown step 'debgu'. Did you mean 'debug'?"),
        ("run", "@sol a", "Did you mean 'solo'?"),
        ("run", "#ters a", "Did you mean 'terse'?"),
        ("run", ">>dig", "needs the argument depth"),
        ("run", ">>dig depth=x", "depth must be of type int"),
        ("run", ">>dig dept=1", "Did you mean 'depth'?"),
        ("run", ">>a mode=x", "has no argument 'mode'"),
        ("run", '>>a ? "D7 fails" : >>debug', "names no gate"),
        ("run", '>>a ? "ugly?" : >>debug', "needs an Adversary"),
        ("run", "@adversarial a", "needs an Adversary"),
        ("run", 'a :: "tidy"', "could never finish"),
        ("run", 'a :: verify:"if"', "is not a shell command"),
        ("verify", ">>debug", "is a prompt for a Builder"),
        ("verify", "#terse a", "runs no agent"),
        ("verify", 'a :: "tidy"', "needs an Adversary"),
        ("verify", ">>aa", "Did you mean 'a'?"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(abc, command, line, message):
    result = abc.commit({"prompts/dig.md": TEMPLATE}, variants={"v": {"builder": agent("true")}})(
        command, line
    )
    assert result.status == 2 and message in result.stderr
    assert not (abc.root / "runs").exists() and not (abc.root / "machine-docs").exists()
