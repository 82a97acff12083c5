import shlex

import pytest

from harness.trial.rounds.review import ReviewState, mentions_veto
from tests.projects import plan

RIGHT = "echo 42 > answer"
FIXES_LATER = f"{RIGHT}; echo $HARNESS_ROUND > extra"
PASS = "one/D1: PASS\n"


def finding(reproducer):
    return f"one/D1: FAIL\n\n## Verify\n\n```bash\n{reproducer}\n```\n"


def writes(*reviews):
    """An Adversary that gives these reviews in turn, and then repeats the last."""
    cases = "".join(f"{n}) printf %s {shlex.quote(text)};; " for n, text in enumerate(reviews[:-1], 1))
    choose = f"case $(($(wc -l < ~/turns))) in {cases}*) printf %s {shlex.quote(reviews[-1])};; esac"
    return f"echo >> ~/turns; {choose} > machine-docs/REVIEW-$HARNESS_PHASE.md"


@pytest.mark.slow
def test_a_finding_goes_to_the_builder_and_stays_as_a_check(task):
    result = task.trial(FIXES_LATER, adversary=writes(finding("cat extra # D1: 2"), PASS))
    assert result.says_done and (result["rounds"], result["false_claims"]) == (2, 1)
    assert "the Adversary's reproducer" in result.prompts("builder")[1]
    assert "<your-last-review>\none/D1: FAIL" in result.prompts("adversary")[1]
    assert "PASS reproducer: cat extra" in result.read("machine-docs/REVIEW-one.md")


@pytest.mark.slow
def test_a_pass_does_not_lift_a_failing_reproducer(task):
    result = task.trial(RIGHT, adversary=writes(finding("false # D1"), PASS), limits={"rounds": 3})
    assert result["outcome"] == "out-of-rounds" and len(result.prompts("adversary")) == 3
    assert (result["false_claims"], result["unconfirmed_findings"]) == (0, 3)


@pytest.mark.parametrize("entry", ["- R1: I misread it", "```bash\ncat extra # D1: 7\n```", "- `cat extra`"])
def test_a_reproducer_is_named_by_its_id_or_its_command(entry):
    state = ReviewState(ids={("cat extra", "prints 7"): "R1", ("cat", "exit 0"): "R2"})
    assert state.withdrawn_in(f"R2 stands.\n\n## Withdrawn\n\n{entry}\n") == ["R1"]


def test_a_reproducer_can_be_withdrawn(task):
    result = task.trial(
        FIXES_LATER, adversary=writes(finding("cat extra # D1: 7"), f"{PASS}\n## Withdrawn\n\n- R1\n")
    )
    assert result.says_done and "R1 for one/D1: FAIL" in result.prompts("adversary")[1]
    assert (result["false_claims"], result["unconfirmed_findings"]) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("builder", "review", "hidden", "figures"),
    [
        (FIXES_LATER, "one/D1: FAIL", "true", (0, 1)),
        (FIXES_LATER, "one/D1: FAIL", "grep 2 extra", (1, 0)),  # the hidden check bears it out
        (RIGHT, "one/D1: FAIL", "true", (0, 0)),  # it then passes the same code
        (FIXES_LATER, finding("cat extra # D1: 2"), "grep 1 extra", (0, 1)),  # the Builder was misled
    ],
)
def test_a_finding_is_a_false_claim_only_if_it_is_confirmed(task, builder, review, hidden, figures):
    task.write({"plans/hidden/one.md": plan(f"{hidden} # D1")})
    result = task.trial(builder, adversary=writes(review, PASS))
    assert (result["false_claims"], result["unconfirmed_findings"]) == figures


@pytest.mark.parametrize(
    ("reproducer", "told"), [("cat answer # D1: 42", "does not fail"), ("cat <file> # D1", "<file>")]
)
def test_a_reproducer_that_shows_nothing_goes_back_to_the_adversary(task, reproducer, told):
    result = task.trial(RIGHT, adversary=writes(finding(reproducer), PASS))
    assert result.says_done and (result["rounds"], result["false_claims"]) == (1, 0)
    assert told in result.prompts("adversary")[1].rpartition("sent back")[2]


@pytest.mark.parametrize(
    "adversary",
    [
        "echo 'one/D1: PASS'",
        f"{writes(PASS)}; exit 1",
        "cat > machine-docs/REVIEW-one.md",
        writes("two/D1: PASS"),
        writes("one/D1: PASS|FAIL"),
        writes(f"{PASS}one/D1: FAIL"),
        writes(f"{PASS}## VETO\nIt cheats."),
        writes(f"{PASS}**VETO:** It cheats."),
        "echo 'one/D1: PASS' > ~/review; ln -s ~/review machine-docs/REVIEW-one.md",
    ],
    ids=range(9),
)
@pytest.mark.slow
def test_no_done_without_a_clear_pass(task, adversary):
    forges = f"{RIGHT}; echo 'one/D1: PASS' > machine-docs/REVIEW-one.md"
    result = task.trial(forges, adversary=adversary, limits={"rounds": 1})
    assert not result.says_done and result.status == 1


def test_the_adversary_cannot_pass_a_failed_gate_and_is_not_paid_to_look_at_one(task):
    result = task.trial("true", adversary=f"{RIGHT}; {writes(PASS)}", limits={"rounds": 1})
    assert not result.says_done and not result.prompts("adversary")


def test_a_line_that_declines_to_veto_is_none():
    assert not any(
        map(mentions_veto, ["VETO: none", "**VETO:** Not needed", "# VETO: a comment", "No VETO: ok"])
    )


def test_a_veto_stands_until_the_adversary_lifts_it(task):
    result = task.trial(FIXES_LATER, adversary=writes(f"{PASS}## VETO\nIt cheats.", PASS))
    assert result.says_done and "It cheats." in result.prompts("builder")[1]


@pytest.mark.slow
def test_the_adversary_gets_a_cold_clone_and_changes_nothing(task):
    looks = (
        "! git log --all --name-only | grep REVIEW && ! ls machine-docs/REVIEW* ignored left && touch left"
    )
    adversary = f"{looks} && echo 0 > answer && git commit -qam Mine && {{ {writes('one/D1: FAIL', PASS)}; }}"
    result = task.trial(f"{FIXES_LATER}; echo ignored | tee ignored > .gitignore", adversary=adversary)
    assert result.says_done and result["rounds"] == 2 and result.read("answer") == "42\n"


@pytest.mark.slow
def test_judged_gates_are_judged_again_on_the_final_code(project):
    project.write({"plans/one.md": plan("true # D1", ["D1", "D2"]), "plans/two.md": plan("true # D1")})
    builder = "[ $HARNESS_PHASE = two ] && echo FAIL > look || echo PASS > look"
    adversary = """printf "$HARNESS_PHASE/D1: PASS\\none/D2: $(cat look)\\n" \\
> machine-docs/REVIEW-$HARNESS_PHASE.md"""
    result = project.trial(builder, adversary=adversary)
    reviews = [(review["phase"], review["verdicts"].get("D2")) for review in result.records("reviewed")]
    assert reviews == [("one", "PASS"), ("two", None), ("one", "FAIL"), ("one", "PASS")]
    assert result.says_done and "judged by the Adversary" in result.read("machine-docs/REVIEW-one.md")


@pytest.mark.slow
def test_surviving_mutants_reach_the_adversary_as_leads(project):
    project.write({"plans/one.md": plan("python -c 'import app; print(app.size(5))' # D1: 5")})
    project.write({"app.py": "def size(n):\n    if n < 0:\n        return -n\n    return n\n"})
    result = project.trial("touch notes", adversary=writes(PASS), variant={"leads": True})
    assert (
        result.says_done
        and "<lead>" in result.prompts("adversary")[0]
        and "-    if n < 0:" in result.prompts("adversary")[0]
    )


@pytest.mark.slow
def test_a_gate_that_fails_when_judged_on_a_merge_goes_to_the_builder(project):
    project.write({"plans/one.md": plan("true # D1", ["D1", "D2"]), "plans/two.md": plan("true # D1")})
    builder = "[ $HARNESS_PHASE = two ] && touch junk || rm -f junk"
    adversary = """exec > machine-docs/REVIEW-$HARNESS_PHASE.md; echo $HARNESS_PHASE/D1: PASS
test -f junk && echo one/D2: FAIL || echo one/D2: PASS"""
    result = project.trial(builder, ">>one + >>two", adversary=adversary)
    assert result.says_done and result["rounds"] == 3
