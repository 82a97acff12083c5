from contextlib import suppress
from subprocess import CalledProcessError

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.errors import HarnessError
from harness.ledger.files import BEGIN, own_words
from harness.ledger.ledger import Ledger, Verdicts
from harness.plans.reader import read_plan
from harness.project.project import Project
from harness.project.state import ProjectState
from harness.verify.verdicts import decide
from tests.projects import plan

STATUS, REVIEW = "machine-docs/STATUS-b.md", "machine-docs/REVIEW-b.md"


@pytest.fixture
def done(project):
    project.commit(
        {"plans/a.md": plan("cat a # D1: 1"), "plans/b.md": plan("cat b # D1: 2"), "a": "1", "b": "2"}
    )
    assert project.verify()["done"]
    return project


def marked(project):
    return "## DONE" in project.read(STATUS).splitlines()


def test_verdicts_are_recorded_and_committing_them_does_not_age_them(done):
    status, review = done.read(STATUS), done.read(REVIEW)
    assert marked(done) and "## DONE" not in done.read("machine-docs/STATUS-a.md")
    assert "D1: PASS" in status.splitlines() and "b/D1: PASS" in review.splitlines()
    assert done.git("rev-parse", "HEAD").strip() in status and "cat b" in status
    assert done.commit()("status").status == 0
    assert done.verify()["done"] and done.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("change", "fresh"),
    [
        ({"a": "1\n"}, [False, False]),
        ({"plans/a.md": plan("true # D1")}, [False, True]),
        ({"harness.yaml": "timeout: 5"}, [False, False]),
        ({"harness.yaml": "may_change: [docs]"}, [False, False]),
        ({"harness.yaml": "limits: {rounds: 1}"}, [True, True]),
    ],
)
def test_what_ages_a_verdict(done, change, fresh):
    result = done.commit(change)("status", "--json")
    assert [phase["fresh"] for phase in result["phases"]] == fresh
    assert (result["done"], result.status) == (all(fresh), int(not all(fresh)))


def test_one_phase_is_not_done_on_the_strength_of_a_stale_one(done):
    result = done.commit({"a": "broken"}).verify("b")
    assert (result.status, result["done"], marked(done)) == (0, False, False)


def test_a_plan_from_elsewhere_does_not_speak_for_the_project(done):
    done.commit({"a": "broken", "other/b.md": plan("true # D1")})
    before = done.read(STATUS)
    result = done.verify("--plan", "other/b.md")
    assert (result.status, result["done"], done.read(STATUS)) == (0, False, before)


@pytest.mark.parametrize("place", ["after", "inside"])
def test_a_veto_and_notes_survive_every_rewrite(done, place):
    review, veto = done.read(REVIEW), "## VETO\n\nIt is too slow.\n"
    edited = (
        review + veto
        if place == "after"
        else review.replace("<!-- harness:record", veto + "<!-- harness:record")
    )
    done.write({REVIEW: edited, STATUS: "My notes.\n" + done.read(STATUS)})
    assert done("status").status == 1
    for content in ("3", "2"):
        result = done.commit({"b": content}).verify()
        assert (result.status, result["done"], marked(done)) == (1, False, False)
        assert done.read(REVIEW).count(veto) == 1 and done.read(STATUS).startswith("My notes.\n")
    assert done.write({REVIEW: done.read(REVIEW).replace(veto, "")}).verify()["done"]


def test_an_edited_verdict_or_a_forged_done_counts_for_nothing(done):
    done.commit({"b": "3"}).verify()
    done.write({name: done.read(name).replace("FAIL", "PASS") + "\n## DONE\n" for name in (STATUS,)})
    assert not done("status", "--json")["done"]
    assert not done.verify("a")["done"] and not marked(done)
    done.verify()
    assert "D1: FAIL" in done.read(STATUS)


def test_a_claim_can_fail_a_gate_but_cannot_pass_one_or_help_a_check(project):
    claims = "## Verify\n\n```bash\necho 1 # D1: 2\ntrue # D2\ntouch made # D3\n```\n"
    checks = plan("true # D1\ntest -f made # D3", ["D1", "D2", "D3"])
    project.commit({"plans/b.md": checks, STATUS: claims})
    assert project.verify().gates == {"D1": "FAIL", "D2": "UNCHECKED", "D3": "FAIL"}
    assert project("status").status == 1 and claims in project.read(STATUS)


def test_a_block_with_a_broken_marker_is_rebuilt_and_no_note_is_lost(done):
    done.write({STATUS: done.read(STATUS).replace("<!-- harness:end", "My notes")})
    assert not done("status", "--json")["done"]
    assert done.verify()["done"] and "My notes" in done.read(STATUS)
    assert done.read(STATUS).count("D1: PASS") == 1


@pytest.mark.parametrize("style", ["union", "diff3"])
def test_the_ledgers_of_two_branches_merge(done, style):
    start = done.commit().git("rev-parse", "HEAD").strip()
    for branch, content in (("failing", "3"), ("passing", "2")):
        done.git("checkout", "-qb", branch, start)
        done.commit({"b": content, branch: ""}).verify()
        done.commit({REVIEW: done.read(REVIEW) + f"\nNotes on {branch}.\n"})
    if style == "union":
        done.git("merge", "failing")
    else:
        done.write({".git/info/attributes": "* merge=text"})
        with pytest.raises(CalledProcessError):
            done.git("-c", "merge.conflictStyle=diff3", "merge", "failing")
    done.commit({"b": "2"})
    assert ProjectState(Project.find(done.root)).ledger.base() == start
    assert done.verify()["done"]
    notes = done.read(REVIEW).partition("<!-- harness:end")[2].split("\n")[1:]
    assert sorted(filter(None, notes)) == ["Notes on failing.", "Notes on passing."]


def test_the_base_stays_while_findings_are_open_and_outlasts_uncommitted_files(done):
    start = done.git("rev-parse", "HEAD").strip()
    state = ProjectState(Project.find(done.commit({"new": ""}).root))
    results, prints = [decide(phase, []) for phase in state.phases], state.ledger.current
    bases = []
    for commit, open_since in ((None, None), (state.head, start), (state.head, None)):
        state.ledger.write(Verdicts(results, commit, prints if commit else {}, "none", {}, open_since))
        bases.append(state.ledger.base())
    assert bases == [start, start, state.head]


def test_no_write_writes_nothing(project):
    assert project.commit({"plans/b.md": plan("true # D1")}).verify("--no-write")["done"]
    assert not (project.root / "machine-docs").exists()


PIECES = [
    BEGIN,
    "<!-- harness:end 0 -->",
    "<!-- harness:record {} -->",
    "## DONE",
    "## Verify",
    "```bash",
    "```",
    "b/D1: PASS",
]
LINES = st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=10).map("\n".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.binary(max_size=60) | LINES.map(str.encode))
def test_any_bytes_give_a_result_or_a_clear_error_and_never_done(tmp_path_factory, data):
    folder, phase = tmp_path_factory.mktemp("ledger"), read_plan(plan("true # D1"), name="b", path="b.md")
    for name in ("STATUS-b.md", "REVIEW-b.md"):
        (folder / name).write_bytes(data)
    ledger = Ledger(folder, ["b"], {"b": "print"})
    with suppress(HarnessError):
        assert not ledger.standing().done
        ledger.claims(phase)
        assert not ledger.write(Verdicts([decide(phase, [])], "c", {"b": "print"}, "none")).done
        assert "## DONE" not in (folder / "STATUS-b.md").read_text().split("\n")


@settings(derandomize=True, deadline=None, database=None)
@given(LINES)
def test_an_agents_words_hold_no_marker_and_no_done(text):
    for dressed in (text, f"    {text}", f"## DONE {text}"):
        assert not {"## DONE", BEGIN} & set(own_words(dressed).split("\n"))
