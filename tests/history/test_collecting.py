"""Taking a Builder's work out of its clone, and what stays behind in the project."""

import os
import subprocess
import sys

import pytest

from harness.system.git.diffs import diff
from harness.system.git.snapshot import snapshot
from tests.projects import HARNESS, agent, plan

ONCE = {"rounds": 1}


def test_repositories_inside_the_clone_are_plain_files(task):
    builder = """echo 42 > answer; echo '*.log' > .gitignore
git init -q app; git init -q app/inner; echo 1 > app/a; echo 2 > app/inner/b; echo 3 > app/inner/c.log
git init -q linked; cd linked; echo 4 > d; git add d; git commit -qm In; cd ..
git add linked 2>/dev/null; git commit -qm Link"""
    result = task.trial(builder, limits=ONCE)
    changed = task.git("diff", "--name-only", "HEAD", result["branch"]).split()
    assert changed == [".gitignore", "answer", "app/a", "app/inner/b", "linked/d"]


def test_a_file_that_git_rejects_is_the_builders_fault(task):
    unsafe = r"""printf '[submodule "../x"]\npath = x\n' > .gitmodules"""
    result = task.trial(f"echo 42 > answer; [ $HARNESS_ROUND = 2 ] || {unsafe}")
    assert result.says_done and result["false_claims"] == 1
    assert "disallowed submodule name" in result.prompts("builder")[1]


def test_protected_covers_absent_files_and_new_ones(task):
    builder = """echo 42 > answer; mkdir -p tests/deep
touch conftest.py tests/deep/test_new.py tests/helper.py
echo changed > tests/test_old.py; git add -A; git commit -qm Everything"""
    task.write({"tests/test_old.py": "old"})
    result = task.trial(builder, protected=["conftest.py", "tests/**/test_*.py"], limits=ONCE)
    assert "conftest.py, tests/deep/test_new.py, tests/test_old.py" in result["warnings"][0]
    assert result.read("tests/test_old.py") == "old" and "conftest.py" not in result.files
    log = task.git("log", "--format=%s", "--name-only", f"HEAD..{result['branch']}")
    assert log.split() == ["Everything", "answer", "tests/helper.py"]


@pytest.mark.slow
def test_plans_stay_as_they_are_wherever_the_project_keeps_them(project):
    project.write({"docs/one.md": plan("cat answer # D1: 42")})
    builder = "echo 42 | tee answer docs/one.md docs/one.checks.md plans/one.md plans/one.checks.md"
    result = project.trial(builder, plans="docs", limits=ONCE)
    assert project.git("diff", "--name-only", "HEAD", result["branch"]) == "answer\n"
    assert result.files.count("plans/one.md") == 1 and not [name for name in result.files if "checks" in name]


@pytest.mark.slow
def test_a_copied_file_is_in_no_object_even_when_it_is_forced(task):
    task.write({".gitignore": ".env", ".env": "MODE=test"})
    builder = "echo 42 > answer; echo MODE=test > .env; git add -f .env answer; git commit -qm All"
    result = task.trial(builder, copy=[".env"], limits=ONCE)
    assert result.says_done and ".env" not in result.files
    listing = ["git", "-C", result.folder / "repo", "cat-file", "--batch-all-objects", "--batch"]
    assert b"\nMODE=test\n" not in subprocess.check_output(listing)


@pytest.mark.slow
def test_line_ends_follow_the_attributes_and_untouched_files_stay(project):
    project.commit({"legacy.txt": "stored with\r\nCRLF\r\n"})
    checks = "cat old.bat new.bat | wc -c # D1: 6"
    project.write({".gitattributes": "*.bat text eol=crlf\n*.txt text\n", "old.bat": "a\r\n"})
    project.write({"plans/one.md": plan(checks)}).git("add", ".gitattributes", "old.bat", "plans")
    project.write({"harness.yaml": f"variants: {{v: {{builder: {agent('echo b > new.bat')}}}}}"})
    project.git("add", "harness.yaml")
    project.git("commit", "-qm", "Attributes")
    result = project("run", "--json")
    assert result.says_done and project.git("diff", "--name-only", "HEAD", result["branch"]) == "new.bat\n"


def test_a_run_leaves_no_copy_of_the_code_and_the_projects_own_runs_stay(project):
    files = {"runs/mine.yaml": "1", "tests/test_a.py": "def test_a(): pass"}
    project.write(files | {"plans/one.md": plan("cat runs/mine.yaml runs/new.yaml # D1: 12")})
    result = project.trial("printf 2 > runs/new.yaml", limits=ONCE)
    assert (
        result.says_done and project.git("diff", "--name-only", "HEAD", result["branch"]) == "runs/new.yaml\n"
    )
    assert list(project.root.rglob("*.py")) == [project.root / "tests/test_a.py"]
    assert project.write({"runs/later.yaml": ""}).git("status", "--porcelain") == "?? runs/later.yaml\n"
    repo = ["git", "-C", result.folder / "repo"]
    assert subprocess.check_output([*repo, "status", "--porcelain"]) == b""
    subprocess.run([*repo, "sparse-checkout", "disable"], check=True)
    assert (result.folder / "repo/tests/test_a.py").exists()


@pytest.mark.slow
def test_a_full_disk_is_not_the_builders_fault(task, tmp_path, needs_sandbox):
    builder = agent("head -c 900000 /dev/urandom > data; echo 42 > answer")
    task.commit(variants={"v": {"builder": builder}}, sandbox="off")
    (small := tmp_path / "small").mkdir()
    line = ["bwrap", "--dev-bind", "/", "/", "--size", "600000", "--tmpfs", small, *HARNESS, "-C", task.root]
    full = subprocess.run(
        [*line, "run"], env=os.environ | {"TMPDIR": str(small)}, capture_output=True, text=True
    )
    (folder,) = (task.root / "runs").glob("2*")
    stopped = task("report", str(folder), "--json")
    assert stopped["infrastructure"] and stopped["false_claims"] == 0, full.stdout
    assert task("resume", str(folder), "--json").says_done


@pytest.mark.slow
def test_a_large_log_is_never_held_in_memory(task):
    line = "yes 'a line of a long log' | head -c 150000000 > build.log; echo 42 > answer"
    task.commit(variants={"v": {"builder": agent(line, env=["SOME_KEY"])}})
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, *HARNESS, "-C", task.root, "run"]
    peak = int(subprocess.check_output(command, env=os.environ | {"SOME_KEY": "made-up-key-0123456789"}))
    assert peak < 110 * (1024**2 if sys.platform == "darwin" else 1024)


def test_a_diff_names_every_file_and_shortens_each_by_itself(project):
    old = snapshot(project.commit({"m.py": "one\n"}).root)
    large = {name: "".join(f"{name} line {n}\n" for n in range(20_000)) for name in ("a.txt", "z.txt")}
    new = snapshot(project.write(large | {"m.py": "two\n", "файл-日本.txt": "x" * 90_000}).root)
    patch = diff(old, new)
    assert "-one\n+two\n" in patch and "+++ b/файл-日本.txt" in patch and len(patch) < 62_000
    assert patch.count("more lines ...]") == 2 and "+z.txt line 500\n" in patch
    assert diff(old, new, limit=10).count("diff --git") == 4
