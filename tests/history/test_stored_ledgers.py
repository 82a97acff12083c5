"""Verdicts that were recorded under earlier rules."""

import pytest

from harness.ledger.ledger import Verdicts
from harness.project.project import Project
from harness.project.state import ProjectState
from harness.verify.results import GateResult, PhaseResult


def standing_after(project, gate):
    state = ProjectState(Project.find(project.root))
    prints = state.fingerprints(state.source())
    state.ledger.write(Verdicts([PhaseResult("one", "PASS", (gate,), ())], state.head, prints, "none"))
    return state.ledger.standing()


@pytest.mark.parametrize("judged", [False, True])
def test_a_pass_that_no_check_could_have_shown_stands_only_if_it_was_judged(project, judged):
    project.commit({"plans/one.md": "## Definition of Done\n\n- **D1 — a gate.** It reads well.\n"})
    standing = standing_after(project, GateResult("D1", "a gate", "PASS", judged=judged))
    assert standing.done == judged and ("D1 was not shown" in standing.phases[0].remark) != judged
