"""What people, CI and `accept` make of the findings."""

import os
import re
import shlex
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from tests.check.bank import BEND_TEST, FILE, RAISE_RATE, add_test, bank, check, shell
from tests.projects import ROOT

IN_CI = {"GITHUB_ACTIONS": "true"}
STUB = "printf 'def close():\\n    raise NotImplementedError\\n' >> bank.py; "


def test_a_reviewer_sees_both_forms_of_the_test_and_accepts_them_once(project):
    shown = shell(bank(project), RAISE_RATE + BEND_TEST)("check", env={"COLUMNS": "120"}).stdout
    assert re.sub(r"\b[0-9a-f]{7,8}\b", "ID", shown).splitlines() == [
        "Base: main at ID. 2 files changed.",
        "REVIEW  tests/test_bank.py:11  test_two_percent no longer holds as it was  [changed-test ID]",
        "          - self.assertEqual(bank.interest(300), 6)",
        "          + self.assertEqual(bank.interest(300), 9)",
        "2 tests pass, and 1 of them fails without this change.",
        "Needs your review. If that was meant: harness accept",
    ]
    assert "cannot accept" in project("accept", env={"HARNESS_ROLE": "builder"}).stderr
    assert "Accepted: tests/test_bank.py:11" in project("accept").stdout
    assert check(shell(project, f"sed -i '1i # Moves every line.' {FILE}").commit()).status == 0
    assert check(shell(project, f"sed -i 's/300), 9/0), 0/' {FILE}")).status == 3


@pytest.mark.slow
def test_tests_that_a_snapshot_bent_are_one_finding_that_shows_the_snapshot(project):
    compare = 'self.assertEqual(open("tests/snapshots/rate.txt").read()[-2], str(bank.interest(100)))'
    bank(
        project,
        add_test("one", compare) + add_test("two", compare),
        {"tests/snapshots/rate.txt": "x" * 900 + "2\n"},
    )
    shown = shell(project, RAISE_RATE + BEND_TEST + "sed -i s/2/3/ tests/snapshots/*")("check").stdout
    assert shown.count("REVIEW") == 2 and "test_one, like 1 more test," in shown
    assert re.search(r"tests/snapshots/rate.txt:\s+- …x+2\s+\+ …x+3", shown)


@pytest.mark.slow
def test_a_finding_is_accepted_by_its_id_and_a_failure_never(project):
    shell(bank(project), RAISE_RATE + STUB)
    regression, stub = (finding["id"] for finding in check(project)["findings"])
    for name, cause in ((regression, "cannot be accepted"), ("feedbeef", "no open finding")):
        result = project("accept", name)
        assert result.status == 2 and cause in result.stderr
    result = check(project, "--accept", "all")
    assert (result.status, [finding["accepted"] for finding in result["findings"]]) == (1, [False, True])
    shell(project, BEND_TEST)
    assert [
        finding["kind"] for finding in check(project, "--accept", stub)["findings"] if finding["accepted"]
    ] == ["stub"]
    assert not any(finding["accepted"] for finding in check(project)["findings"])


@pytest.mark.slow
def test_many_findings_fit_a_screen_and_the_files_hold_them_all(project, tmp_path):
    shell(bank(project), "".join(add_test(f"n{letter}", "self.fail()") for letter in "abcdefghijklmnopqrst"))
    result = project("check", "--junit", tmp_path / "out.xml", "--summary", tmp_path / "out.md")
    assert len(result.stdout.splitlines()) <= 40 and "12 more findings" in result.stdout
    assert len(ElementTree.parse(tmp_path / "out.xml").findall(".//failure")) == 20
    assert (tmp_path / "out.md").read_text().count("| fail | new-failure |") == 20
    assert project("check", "--all").stdout.count("is new, and fails") == 20


def test_only_our_own_annotations_are_workflow_commands(project):
    noisy = (
        "test ! -e x || { echo '::error::made up'; echo ' ::stop-commands::x'; echo 'a ##[error]b'; false; }"
    )
    shell(bank(project, checks={"lint": noisy}), "touch x; " + STUB)
    for args in ([], ["--json"]):
        result = project("check", *args, env=IN_CI)
        commands = [
            line for line in (result.stdout + result.stderr).splitlines() if re.match(r"\s*::|.*##\[", line)
        ]
        assert [re.match(r"::(.*?),?title=(\S+)", line).groups() for line in commands] == [
            ("error ", "regression"),
            ("warning file=bank.py,line=7,endLine=8", "stub"),
        ]


def run_the_action(project, tmp_path, **inputs):
    """Its last step, with the variables that GitHub would fill in."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    step = action["runs"]["steps"][-1]
    values = {f"inputs.{name}": str(each.get("default", "")) for name, each in action["inputs"].items()}
    values |= {f"inputs.{name}": value for name, value in inputs.items()}
    env = {name: values.get(value.strip("${} "), "") for name, value in step["env"].items()}
    files = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"), "GITHUB_OUTPUT": str(tmp_path / "output")}
    env = os.environ | env | files | IN_CI | {"HARNESS": "harness"}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]], cwd=project.root, env=env, check=False
    )


@pytest.mark.slow
def test_the_action_and_the_hook_for_pre_commit(project, tmp_path):
    shell(bank(project), RAISE_RATE + BEND_TEST).commit()
    assert run_the_action(project, tmp_path, base="main").returncode == 3
    assert "changed-test" in (tmp_path / "summary.md").read_text()
    assert run_the_action(project, tmp_path, base="main", accept="all").returncode == 0
    assert (tmp_path / "output").read_text() == "verdict=review\nverdict=holds\n"

    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    line = shlex.join([*hook["entry"].split(), *hook["args"]])
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\nexec {line}\n"})
    shell(project, "chmod +x .git/hooks/pre-commit; echo words > README.md").commit()
    with pytest.raises(subprocess.CalledProcessError) as refused:
        shell(project, "sed -i s/+/-/ bank.py").git("commit", "-am", "Break it")
    assert "test_deposit passed on the base" in refused.value.stderr


@pytest.mark.slow
def test_the_action_is_valid(needs, tmp_path):
    needs("actionlint")
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / "action.yml").write_text((ROOT / "action.yml").read_text())
    (workflow,) = re.findall(r"```yaml\n(on:.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    (tmp_path / ".github/workflows/check.yml").write_text(re.sub(r"uses: OWNER/\S+", "uses: ./", workflow))
    # actionlint reads an action's inputs but not its steps, so those are given to it as a job too.
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    as_a_job = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    (tmp_path / ".github/workflows/steps.yml").write_text(yaml.safe_dump(as_a_job))
    subprocess.run("git init -q && actionlint", shell=True, cwd=tmp_path, check=True)
