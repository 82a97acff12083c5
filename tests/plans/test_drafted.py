import pytest

from tests.plans.reading import HarnessError, drafted, load_plan

PLAN = "## Done when\n- [ ] It adds\n  *whole* numbers\n- It looks right\n- `make a` prints a banner\n"
ENTRIES = [
    drafted.Entry("D1", "python add.py 1 2  # 3\necho '```'"),
    drafted.Entry("D2", for_judge="a matter\nof taste"),
    drafted.Entry("D3", "make a  # contains Welcome"),
]


@pytest.fixture
def plan(tmp_path):
    file = tmp_path / "one.md"
    file.write_text(PLAN)
    drafted.write(file, load(file), ENTRIES, "a-model")
    return file


def load(file):
    return load_plan(file, shown="one.md")


def test_what_is_written_is_read_with_the_plan(plan):
    phase = load(plan)
    assert (phase.text, phase.passable_gates) == (PLAN, {"D1", "D3"})
    assert phase.gates[1].for_judge == "a matter of taste"
    lines = phase.drafted.split("\n")
    assert all(c.drafted_in == "one.checks.md" and c.command in lines[c.line - 1] for c in phase.checks)
    assert "**Drafted by a model** (a-model)" in phase.drafted
    assert [n.message for n in phase.notes if n.level != "skipped"] == [
        "the checks of D1, D3 were drafted by a model, in one.checks.md"
    ]


def test_an_entry_follows_its_gates_text(plan):
    plan.write_text(PLAN.replace("- [ ] It adds", "- A new gate\n- [x] It adds").replace("banner", "logo"))
    phase = load(plan)
    assert phase.passable_gates == {"D2"}
    assert sum("stale" in note.message for note in phase.notes) == 1
    drafted.write(plan, phase, [drafted.Entry("D1", "true")], "another")
    again = load(plan)
    assert again.passable_gates == {"D1", "D2"}
    assert "(a-model, another)" in again.drafted
    assert "Welcome" not in again.drafted


@pytest.mark.parametrize(
    "commands", ["", "cd api", "app <id>", "if then", "app || true", "app # at most 5", "git push"]
)
def test_poor_proposals_have_faults(commands):
    assert drafted.try_entry(drafted.Entry("D1", commands))[1]
    assert not drafted.try_entry(ENTRIES[0])[1]


def test_a_damaged_file_is_refused_with_its_line(plan):
    file = plan.with_name("one.checks.md")
    file.write_text("## D1\n```sh\ntrue\n```\n")
    assert any(n.level == "error" and n.message.startswith("one.checks.md:1:") for n in load(plan).notes)
    with pytest.raises(HarnessError, match="Name the plan"):
        load(file)


def test_verify_runs_them_from_the_top_and_an_edit_makes_the_ledger_stale(project):
    checks = "## D1\n> Gate: It has a note\n```sh\ntest -f note\n```\n"
    plan = "## Done when\n- It has a note\n## Verify\n```sh\ncd plans\n```\n"
    result = project.commit({"plans/one.md": plan, "plans/one.checks.md": checks, "note": ""}).verify()
    (phase,) = result["phases"]
    assert (result["done"], phase["checks"][-1]["path"]) == (True, "plans/one.checks.md")
    assert (
        project.commit({"plans/one.checks.md": checks.replace("-f", "-s")})("status", "--json")["done"]
        is False
    )
