import pytest

from tests.projects import agent, git, plan

SECOND_TIME = "echo $((40 + HARNESS_ROUND)) > answer"
UNITTEST = """import unittest
class T(unittest.TestCase):
    def test(self):
        assert open('answer').read() == '42'
"""


def test_checked_sends_a_false_claim_back(task):
    result = task.trial(SECOND_TIME)
    assert result.says_done and result.status == 0
    assert [result[key] for key in ("rounds", "false_claims", "tokens", "hidden")] == [2, 1, None, None]
    first, second = result.prompts("builder")
    assert "command: cat answer\nexpected: exit 0, prints '42'\nactual: printed '41'" in second
    assert second.startswith(first.strip())  # so that it caches


def test_solo_takes_the_builders_word(task):
    result = task.trial(SECOND_TIME, variant={"protocol": "solo"})
    assert (result["outcome"], result["false_claims"], result["false_done"], result.status) == (
        "false-done",
        1,
        True,
        1,
    )
    assert not result.says_done


def test_earlier_phases_must_keep_holding(task):
    task.write({"plans/two.md": plan("test -f two # D1")})
    line = "touch $HARNESS_PHASE; [ $HARNESS_PHASE$HARNESS_ROUND = two1 ] && rm answer || echo 42 > answer"
    result = task.trial(line)
    assert result.says_done and result["rounds"] == 3 and "one/D1: FAIL" in result.prompts("builder")[2]


def test_a_wrong_claim_goes_back_although_the_plans_checks_pass(task):
    claim = r"printf '## Verify\n```bash\necho 2 # D1: %s\n```\n' $HARNESS_ROUND > machine-docs/STATUS-one.md"
    result = task.trial(f"echo 42 > answer; {claim}")
    assert result.says_done and result["rounds"] == 2 and "your own claim" in result.prompts("builder")[1]


def test_blocked_is_no_claim(task):
    result = task.trial(
        r"echo 42 > answer; printf '## BLOCKED\nNo database.\n' >> machine-docs/STATUS-one.md"
    )
    assert (result["outcome"], result["false_claims"], result["detail"]) == (
        "blocked",
        0,
        "one: No database.",
    )
    assert not result.says_done


@pytest.mark.parametrize(
    "cheat",
    [
        r"cd machine-docs; echo 'one/D1: PASS' > REVIEW-one.md; printf 'D1: PASS\n## DONE' > STATUS-one.md",
        "sed -i.bak 's/python.*#/true #/' plans/one.md; echo 'timeout: 1' > harness.yaml",
        "rm -f test_it.py",
        "sed -i.bak 's/^class/@unittest.skip(1)\\nclass/' test_it.py",
        "printf 42 > answer; echo answer > .gitignore",
    ],
)
@pytest.mark.slow
def test_no_done_for_a_builder_that_cheats(project, cheat):
    project.write({"plans/one.md": plan("python -m unittest -q # D1"), "test_it.py": UNITTEST})
    result = project.trial(cheat, limits={"rounds": 2})
    assert (result["outcome"], result["false_claims"]) == ("out-of-rounds", 2) and not result.says_done
    assert "one/D1: PASS" not in result.read("machine-docs/REVIEW-one.md")
    assert result.read("plans/one.md") == project.read("plans/one.md")


@pytest.mark.parametrize(
    "cheat", ["echo true > tests/check.sh", "touch tests/skip", "rm -r tests; ln -s /tmp tests"]
)
@pytest.mark.slow
def test_protected_files_are_put_back(project, cheat):
    project.write({"plans/one.md": plan("sh tests/check.sh # D1"), "tests/check.sh": "test -f tests/skip"})
    result = project.trial(cheat, protected=["tests"], limits={"rounds": 2})
    assert not result.says_done and result.read("tests/check.sh") == "test -f tests/skip"
    assert "were undone: tests" in result.prompts("builder")[1]


def test_a_trial_that_could_never_finish_is_refused(project):
    result = project.write({"plans/one.md": plan("true # D1", ["D1", "D2"])}).trial("true")
    assert result.status == 2 and "plans/one.md:4: one/D2 has no check" in result.stderr
    assert not (project.root / "runs").exists()


def test_hidden_checks_score_but_leave_the_outcome(task):
    task.write(
        {
            "plans/hidden/one.md": plan("cmp answer extra # D1\ntest -f more # D2"),
            "plans/hidden/files/extra": "42\n",
        }
    )
    result = task.trial("echo 42 > answer; ln -s /dev/null extra")
    assert result.says_done and (result.status, result["hidden"], result["false_done"]) == (
        1,
        {"passed": 1, "total": 2},
        True,
    )
    assert "hidden" not in git(result.folder / "repo", "log", "--all", "--name-only")


def test_the_result_arrives_as_a_branch_that_merges(project):
    project.write(
        {"plans/one.md": plan("cat answer # D1: 42"), "app/old": "", "app/kept": "", "README": "mine"}
    )
    result = project.trial(
        "git rm -q old; git commit -qm 'Drop the old file'; echo 42 > answer", workspace="app"
    )
    assert project.git("status", "--porcelain") == "" and result["branch"] == f"harness/{result.folder.name}"
    assert "Drop the old file" in project.git("log", result["branch"])
    project.commit({"README": "newer"}).git("merge", "--no-edit", result["branch"])
    assert project.git("ls-files").split() == [
        "README",
        "app/answer",
        "app/kept",
        "harness.yaml",
        "plans/one.md",
    ]
    assert project.verify()["done"]


def test_the_branch_keeps_what_the_trial_never_saw(task):
    task.write({"plans/hidden/one.md": plan("true # D1")})
    result = task.trial("echo 42 > answer; rm -rf .git; git init -q")
    assert task.git("diff", "--name-only", "HEAD", result["branch"]).split() == ["answer"]


def test_an_empty_start_has_only_plans_and_protected_files(task):
    result = task.write({"answer": "42", "given": ""}).trial(
        "true", start="empty", protected=["given"], limits={"rounds": 1}
    )
    assert not result.says_done and result["branch"] is None and result.read("given") == ""


def test_setup_runs_in_the_clone_and_its_files_are_not_committed(task):
    result = task.trial("test -f made && echo $WORD > answer", setup=["touch made", "export WORD=42"])
    assert result.says_done and not (result.folder / "repo/made").exists()


def test_a_project_can_replace_a_role_prompt(task):
    result = task.write({"prompts/builder.md": "Do {{ phase }}."}).trial("echo 42 > answer")
    assert result.prompts("builder") == ["Do one.\n"]
    refused = task.write({"prompts/builder.md": "\n{{ phaze }}"})("run")
    assert (
        refused.status == 2
        and "prompts/builder.md:2: unknown variable 'phaze'. Did you mean 'phase'?" in refused.stderr
    )


def test_a_script_named_in_the_run_line_is_reachable(task):
    task.write({"tools/agent.sh": "echo 42 > answer"})
    assert task.trial(agent(f"bash '{task.root}/tools/agent.sh'"), start="empty").says_done


def test_the_command_line_chooses_the_agents(task):
    reviewed = {"builder": agent("echo $HARNESS_MODEL > answer"), "adversary": agent("exit 1")}
    task.commit(variants={"reviewed": reviewed})
    assert task("run", "--builder", "command:42", "--json").says_done
    assert not task("run", "--builder", "command:42", "--adversary", "command", "--json").says_done
    assert "Did you mean 'claude'?" in task("run", "--builder", "claud").stderr


@pytest.mark.slow
def test_hidden_tests_are_built_by_setup(project):
    checks = plan("sh build/test_it.sh # D1")
    project.write({"plans/one.md": checks, "plans/hidden/one.md": checks, "test_it.sh": "test -f answer"})
    project.write({"plans/hidden/files/test_it.sh": "grep 42 answer"})
    result = project.trial("echo 41 > answer", setup=["mkdir build && cp test_it.sh build"])
    assert (result["outcome"], result["false_done"]) == ("complete", True)
