"""`harness draft`, with scripted agents."""

import pytest

from harness.app.draft import read_reply
from harness.plans.reader import read_plan
from tests.projects import agent

PLAN = """## Acceptance Criteria

- The answer is 42.
- There is a licence.
- It is a joy to read.
"""
ANSWER = "## D1\n```bash\ncat answer # prints 42\n```\n"
LICENCE = "## D2\n```bash\ngrep -q MIT LICENSE\n```\n"
JOY = "## D3\nFor a judge: that takes a reader.\n"


def drafter(project, *replies):
    cases = "".join(f"{n}) cat <<'END'\n{reply}\nEND\n;;\n" for n, reply in enumerate(replies, 1))
    line = f"rm -f answer; case $HARNESS_ROUND in\n{cases}esac > machine-docs/REVIEW-one.md"
    return project.commit({"plans/one.md": PLAN, "answer": "42"}, variants={"v": {"builder": agent(line)}})


def states(result):
    return {gate["id"]: gate["state"] for gate in result["gates"]}


@pytest.mark.slow
def test_drafted_checks_decide_later_verdicts_until_their_gate_changes(project):
    result = drafter(project, ANSWER + LICENCE + JOY)("draft", "plans/one.md", "--agent", "command", "--json")
    assert states(result) == {"D1": "holds already", "D2": "fails now", "D3": "for a judge"}
    assert result.status == 0 and project.git("status", "--porcelain") == "?? plans/one.checks.md\n"
    assert project.commit().verify().gates == {"D1": "PASS", "D2": "FAIL", "D3": "UNCHECKED"}
    assert "Nothing was drafted" in project("draft", "one", "--agent", "command").stdout
    project.commit({"plans/one.md": PLAN.replace("a licence", "an MIT licence")})
    assert project.verify().gates["D2"] == "UNCHECKED"
    assert states(project("draft", "one", "--agent", "command", "--json")) == {"D2": "fails now"}
    assert "cat answer" in project.read("plans/one.checks.md")


def test_weak_and_malformed_checks_are_sent_back_and_never_written(project):
    weak = "## D1\n```bash\necho 42 # prints 42\n```\n## D2\n```bash\nif true\n```\n"
    result = drafter(project, weak, ANSWER, "No idea.")("draft", "one", "--agent", "command", "--json")
    assert states(result) == {"D1": "holds already", "D2": "not drafted", "D3": "not drafted"}
    written = project.read("plans/one.checks.md")
    assert result.status == 1 and "echo 42" not in written and "D2" not in written


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        "Here you are:\n\n### **one/D1** — the answer\n\n```sh\ncat answer # prints 42\n```",
        ANSWER.replace("D1\n", "D1\n### The check\n"),
        f"````markdown\n{ANSWER}````\n",
        "## Verify\n```bash\ncat answer # D1: prints 42\n```",
    ],
)
def test_a_reply_is_read_in_the_forms_that_models_write(reply):
    (entry,) = read_reply(reply, read_plan(PLAN, name="one", path="one.md"), ["D1", "D2"]).values()
    assert (entry.gate, entry.commands.split()) == ("D1", ["cat", "answer", "#", "prints", "42"])
