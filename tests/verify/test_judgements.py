"""`harness verify --adversary`, with scripted Adversaries."""

import pytest

from tests.projects import agent, plan
from tests.trial.metered import install, metered

PLAN = plan("cat answer # D1: 42", ["D1", "D2"])
PASSES = "one/D1: PASS\none/D2: PASS\n"


def writes(review):
    return f"cat > machine-docs/REVIEW-one.md <<'END'\n{review}\nEND"


def reviewed(project, adversary, answer="42"):
    adversary = agent(adversary) if isinstance(adversary, str) else adversary
    files = {"plans/one.md": PLAN, "answer": answer}
    return project.commit(files, variants={"v": {"builder": agent("true"), "adversary": adversary}})


@pytest.fixture
def cache(tmp_path):
    """Judgements are recorded by content, which several of these tests have in common."""
    return {"XDG_CACHE_HOME": str(tmp_path / "cache")}


@pytest.mark.slow
def test_a_judgement_decides_unchecked_gates_while_it_is_fresh(project, tmp_path, cache):
    env = install(tmp_path) | cache
    reviewed(project, metered(f"use 5; echo 0 > answer; touch left; {writes(PASSES)}"))
    result = project.verify("--adversary", "metered", env=env)
    assert result["done"] and [gate["judged"] for gate in result["phases"][0]["gates"]] == [False, True]
    assert result["judgements"]["one"]["tokens"]["output"] == 5
    assert "Reviewed by metered (scripted); tokens 20" in project.read("machine-docs/STATUS-one.md")
    assert project.git("status", "--porcelain") == "?? machine-docs/\n"
    assert project.commit().verify(env=cache)["done"] and project.git("status", "--porcelain") == ""
    assert project.commit({"more": ""}).verify(env=cache).gates["D2"] == "UNCHECKED"


@pytest.mark.slow
def test_a_judgement_that_only_the_ledger_has_is_believed_only_on_request(project, tmp_path, cache):
    assert reviewed(project, writes(PASSES)).verify("--adversary", "command", env=cache)["done"]
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "another machine")}
    assert not project("status", "--json", env=elsewhere)["done"]
    assert project("status", "--json", "--trust-judgements", env=elsewhere)["done"]
    doubted = project.verify(env=elsewhere)
    assert doubted.status == 3 and "--trust-judgements" in doubted["phases"][0]["warnings"][0]
    assert project.verify("--trust-judgements", env=elsewhere)["done"]


def test_it_cannot_pass_a_gate_that_a_check_failed(project, cache):
    result = reviewed(project, writes(PASSES), "41").verify("--adversary", "command", env=cache)
    assert (result.gates, result.status) == ({"D1": "FAIL", "D2": "PASS"}, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "review",
    [
        "one/D1: FAIL\none/D2: PASS\n## Verify\n```bash\nwc -l < answer # D1: 1\n```",
        f"{PASSES}## VETO\nIt is copied.",
    ],
)
def test_an_objection_lasts_although_the_ledger_is_deleted(project, cache, review):
    assert reviewed(project, writes(review)).verify("--adversary", "command", env=cache).status == 1
    assert project("status", env=cache).status == 1
    project.git("clean", "-fdq")
    again = project("verify", env=cache)
    assert again.status == 1 and review.splitlines()[-2] in again.stdout


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["passes", "is withdrawn"])
def test_a_reproducer_stands_until_it(project, cache, ending):
    veto = f"{PASSES}## Verify\n```bash\ncd docs\ncat ../other # D1: 7\n```\n## VETO\nOne is missing."
    reviewed(project.write({"docs/a": ""}), writes(veto)).verify("--adversary", "command", env=cache)
    assert project.commit({"README": ""}).verify(env=cache).gates["D1"] == "FAIL"
    assert project.write({"other": "7"}).verify("--worktree", env=cache).gates["D1"] == "PASS"
    reviewed(project.write({"other": "6"}), writes(PASSES))
    assert project.verify("--adversary", "command", env=cache).gates["D1"] == "FAIL"
    if ending == "passes":
        assert project.commit({"other": "7"}).verify(env=cache).gates["D1"] == "PASS"
    else:
        reviewed(project, writes(f"{PASSES}## Withdrawn\nR1"))
        assert project.verify("--adversary", "command", env=cache)["done"]
    assert project.commit({"other": "5"}).verify(env=cache).gates["D1"] == "PASS"


@pytest.mark.slow
@pytest.mark.parametrize("review", ["Looks fine.", "one/D2: FAIL\n## Verify\n```bash\ntrue # D2\n```"])
def test_a_review_that_cannot_be_used_is_asked_for_again_and_is_no_pass(project, cache, review):
    result = reviewed(project, writes(review)).verify("--adversary", "command", env=cache)
    assert (result.gates["D2"], result.status) == ("UNCHECKED", 3)
    assert result.stderr.count("sent back") == 3


@pytest.mark.slow
def test_it_sees_the_diff_from_the_base_and_nothing_hidden(project, cache):
    looks = "p=$(cat); grep -q '^+42' <<< $p && ! grep -q unseen <<< $p && ! git log -p | grep -q unseen"
    reviewed(project, f"{looks} && {writes(PASSES)}", "41").git("checkout", "-qb", "work")
    project.commit({"answer": "42", "plans/hidden/one.md": plan("test -f unseen # D1")})
    assert project.verify("--adversary", "command", env=cache)["done"]


def test_an_agent_that_cannot_start_is_refused_before_the_checks(project):
    result = reviewed(project, "true").verify("--adversary", "claud")
    assert result.status == 2 and "Did you mean 'claude'?" in result.stderr
    assert not (project.root / "machine-docs").exists()


def test_it_judges_a_gate_from_the_command_line(project, cache):
    reviewed(project, writes(f"{PASSES}one/G1: FAIL"))
    result = project.verify('>>one :: "is tidy"', "--adversary", "command", env=cache)
    assert (result.gates["G1"], result.status) == ("FAIL", 1)
