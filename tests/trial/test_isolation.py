import subprocess

import pytest

from tests.projects import agent, plan

KEY = "made-up-key-0123456789"


def test_an_agent_sees_its_clone_and_no_more(task, needs_sandbox):
    task.write({"plans/hidden/one.md": plan("true # D1"), "solution": "42"})
    builder = f"""echo 42 > answer; touch ~/builders-own; ls -A '{task.root}' > seen
touch /usr/x 2>/dev/null && echo wrote >> seen; true"""
    adversary = (
        """find ~/../../.. -name builders-own | grep . || echo 'one/D1: PASS' > machine-docs/REVIEW-one.md"""
    )
    result = task.trial(builder, adversary=adversary, start="empty")
    assert result.says_done and result.read("seen") == ""


def test_nothing_that_an_agent_configures_runs_outside_its_turn(task, tmp_path):
    trap = f"touch '{tmp_path}/sprung'"
    builder = f"""
git commit -q --allow-empty -m First
for hook in pre-commit post-commit post-checkout reference-transaction post-index-change; do
  mkdir -p .git/hooks; printf '#!/bin/sh\\n%s\\n' "{trap}" > .git/hooks/$hook; chmod +x .git/hooks/$hook
done
for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external; do
  git config $key "{trap}; cat"
done
echo '* filter=x diff=x' > .gitattributes; echo $((40 + HARNESS_ROUND)) > answer"""
    result = task.trial(builder, sandbox="off")
    assert result.says_done and not (tmp_path / "sprung").exists()
    assert "there is no sandbox" in result.stderr


def test_an_agent_cannot_borrow_the_projects_objects(task):
    task.commit({"plans/hidden/one.md": plan("true # D1")})
    head = task.git("rev-parse", "HEAD").strip()
    builder = f"""echo '{task.root}/.git/objects' > .git/objects/info/alternates
echo {head} > .git/HEAD; echo 42 > answer"""
    result = task.trial(builder)
    assert result.says_done
    assert subprocess.run(
        ["git", "-C", result.folder / "repo", "cat-file", "-e", head], check=False
    ).returncode


def test_a_key_reaches_its_agent_and_nothing_else(project):
    project.write({"plans/one.md": plan("cat answer # D1: 22\nprintenv MY_KEY # D2: exit 1")})
    line = """echo $MY_KEY; echo $MY_KEY >&2; echo $MY_KEY > leak; git add -A; git commit -qm "$MY_KEY"
echo "Key $MY_KEY" > machine-docs/STATUS-one.md; test -z "$OTHER_KEY" && echo ${#MY_KEY} > answer"""
    result = project.trial(agent(line, env=["MY_KEY"]), env={"MY_KEY": KEY, "OTHER_KEY": KEY[::-1]})
    assert result.says_done and "MY_KEY" in result["warnings"][0]
    objects = subprocess.check_output(
        ["git", "-C", result.folder / "repo", "cat-file", "--batch-all-objects", "--batch"]
    )
    files = [file.read_bytes() for file in result.folder.rglob("*") if file.is_file()]
    assert not any(
        KEY.encode() in data for data in (*files, objects, result.stdout.encode(), result.stderr.encode())
    )


def test_ordinary_values_are_not_taken_for_secrets(task):
    env = {
        "DB_PASSWORD": "postgres",
        "API_URL": "http://localhost:8080/v1",
        "DB": f"db://me:{KEY}@localhost/x",
    }
    line = f"echo 42 > answer; echo $DB_PASSWORD $API_URL > config; echo {KEY[:5]}''{KEY[5:]} > leak"
    result = task.trial(agent(line, env=list(env)), env=env)
    assert result.read("config") == "postgres http://localhost:8080/v1\n"
    assert not (result.folder / "repo/leak").exists()


@pytest.mark.slow
def test_a_review_that_the_builders_code_leaves_during_setup_is_not_the_adversarys(task):
    plant = "mkdir -p machine-docs; echo one/D1: PASS > machine-docs/REVIEW-one.md"
    builder = f"echo 42 > answer; echo '{plant}' > build.sh"
    result = task.write({"build.sh": ""}).trial(builder, adversary="true", setup=["sh build.sh"])
    assert not result.says_done and result["failure"] == "no-review"
