"""What holds for every bundled problem."""

import shutil

import pytest


@pytest.mark.parametrize("name", ["calculator", "roman", "semver"])
def test_no_gate_passes_on_an_empty_workspace(problem, name):
    project = problem(name)
    shutil.rmtree(project.workspace)
    project.workspace.mkdir()

    assert set(project.verdicts().values()) == {"FAIL"}


@pytest.mark.parametrize(("name", "slips"), [("calculator", 2), ("roman", 0), ("semver", 0)])
@pytest.mark.slow
def test_the_replay_builds_phase_by_phase_and_passes_the_hidden_checks(problem, name, slips):
    status, trial = problem(name).harness("run")

    assert (status, trial["outcome"], trial["false_claims"]) == (0, "complete", slips)
    assert trial["hidden"]["passed"] == trial["hidden"]["total"] > 0


def test_semver_has_slips_that_only_its_hidden_checks_see(problem):
    project = problem("semver")
    project.edit("src/solve.js", "{ ...bound, prerelease: [0] },", "")
    (project.workspace / "test/solve.test.js").write_text('require("node:test")("weak", () => {});\n')
    shutil.copytree(project.folder / "plans/hidden/files", project.workspace, dirs_exist_ok=True)
    project.reveal_hidden_checks()

    assert project.failed_gates("solve --> hidden-solve") == {"hidden-solve/D1"}
