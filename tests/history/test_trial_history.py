"""What agents and checks see of git in a trial."""

import subprocess

import pytest

from harness.config import Settings
from harness.problems.start import make_start
from harness.problems.stored_history import Storage, history_length
from harness.project.project import Project
from harness.system.git.plumbing import Git
from harness.system.git.sources import Repository
from tests.projects import git, plan

ONCE = {"rounds": 1}
EVERY_OBJECT = "git cat-file --batch-all-objects --batch"


def objects(directory):
    return Git(directory).raw("cat-file", "--batch-all-objects", "--batch").decode(errors="replace")


def start_of(project, into, revision="HEAD", settings=None, **options):
    repository, found = Repository.find(project.root), Project(project.root, settings or Settings())
    source = repository.source(repository.resolve(revision), found.workspace)
    return make_start(found, [], source, into, **options)


@pytest.mark.slow
def test_gates_that_read_git_hold_in_a_later_round_too(project, sandbox):
    checks = """
git describe --abbrev=0 # D1 -> v1.0
git diff --name-only v1.0 -- . ':!harness.yaml' # D2 -> answer
git status --porcelain # D3: no output
git log --format=%s main..HEAD | sort -u | grep -v '^A change$' # D4 -> Answer
git log --format=%s -- old 2>&1 | wc -l # D5: 2
cat answer # D6: 42"""
    project.commit({"old": "", "plans/one.md": plan(checks), "machine-docs/REVIEW-one.md": "## VETO"})
    project.git("rm", "-q", "old")
    project.commit().git("tag", "-am", "One", "v1.0")
    project.git("checkout", "-qb", "feature")
    builder = """git describe --abbrev=0 | grep -x v1.0 && ! grep -r VETO machine-docs || exit 1
echo Round $HARNESS_ROUND > machine-docs/STATUS-one.md
echo $((40 + HARNESS_ROUND)) > answer; git add -A; git commit -qm Answer"""
    result = project.trial(builder, sandbox=sandbox, limits={"rounds": 2})
    assert result.says_done and result["rounds"] == 2
    assert "Round 2" in result.read("machine-docs/STATUS-one.md")


@pytest.mark.slow
def test_the_adversary_has_the_history_but_no_review_in_any_object(task, needs_sandbox):
    task.commit().git("tag", "v2")
    adversary = f"""git describe --tags --abbrev=0 | grep -x v2 && git diff v2 | grep -x '+42' || exit 1
for folder in .git/objects ../objects-*; do
  GIT_OBJECT_DIRECTORY=$folder {EVERY_OBJECT} | grep -a 'one/D[1]: FAIL' && exit 1
done
grep -r 'one/D[1]: FAIL' . && exit 1
echo one/D1: PASS > machine-docs/REVIEW-one.md"""
    builder = "echo $((40 + HARNESS_ROUND)) > answer"
    assert task.trial(builder, adversary=adversary, setup=["git describe --tags > version"]).says_done


def test_nothing_later_than_the_start_is_stored(project, tmp_path):
    project.commit({"a": "first"}).git("tag", "v1")
    project.commit({"a": "the later text"}).git("tag", "-am", "the later tag", "v2")
    start_of(project, tmp_path / "start", "v1")
    assert "first" in objects(tmp_path / "start") and "later" not in objects(tmp_path / "start")
    assert git(tmp_path / "start", "tag") == "v1\n"


@pytest.mark.parametrize(
    ("path", "settings", "kept_as"),
    [
        ("plans/hidden/one.md", {}, None),
        ("solution/a", {"reference": "solution"}, None),
        ("outside", {"workspace": "app"}, None),
        ("suite/problem/a", {}, None),
        ("runs/20250101-120000-abcd/problem/hidden-files/a", {}, None),
        ("old-name", {}, "plans/hidden/files/new-name"),
    ],
)
def test_a_history_that_ever_held_something_hidden_is_replaced(project, tmp_path, path, settings, kept_as):
    project.commit({"app/a": "visible"}).git("tag", "-am", "One", "v1")
    project.git("checkout", "-qb", "side")
    project.commit({path: "top secret"}).git("rm", "-q", path)
    project.commit().git("checkout", "-q", "main")
    project.git("merge", "-q", "--no-ff", "--no-edit", "side")
    project.git("tag", "nightly")
    project.write({kept_as: "top secret"} if kept_as else {})
    start = tmp_path / "start"
    start_of(project, start, settings=Settings(**settings), private=[project.root / "suite"])
    assert "visible" in objects(start) and "secret" not in objects(start)
    assert git(start, "describe", "--tags") == "nightly\n" and git(start, "describe").startswith("v1-1-g")


def test_starts_share_one_history_and_reach_only_their_own_part(project, tmp_path):
    for number in range(-8, 4):
        project.commit({"file": f"version {number}", "large": "the same in each"})
    repository = Repository.find(project.root)
    sources = [repository.source(repository.resolve(f"HEAD~{n}"), project.root) for n in range(4)]
    for number, source in enumerate(sorted(sources, key=history_length)):
        start_of(
            project, tmp_path / f"run/{number}", source.revision, storage=Storage(tmp_path / "run/history")
        )
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    for number in range(4):
        seen = objects(moved / str(number))
        assert [n for n in range(4) if f"version {n}" in seen] == list(range(number + 1))
        assert len(Git(moved / str(number)).object_folders) <= 3  # its own, and at most two layers
    large = project.git("rev-parse", "HEAD:large").strip()
    listings = (git(project.root, "verify-pack", "-v", index) for index in moved.rglob("*.idx"))
    assert sum(large in listing for listing in listings) == 1


@pytest.mark.slow
def test_a_branch_that_has_moved_on_stands_where_the_histories_part(project):
    project.commit({"plans/one.md": plan("git diff --name-only next...HEAD -- '[ab]' # D1 -> a")})
    project.git("checkout", "-qb", "next")
    project.commit({"b": "the later text"}).git("checkout", "-q", "main")
    result = project.trial("touch a", limits=ONCE)
    assert result.says_done and "the later text" not in objects(result.folder / "repo/.git")


@pytest.mark.slow
def test_a_trial_copies_no_history(task):
    task.commit({"gone": "an old file"}).git("rm", "-q", "gone")
    own = "GIT_OBJECT_DIRECTORY=$(mktemp -d); export GIT_OBJECT_DIRECTORY"
    copied = f"cp -r .git/objects/pack .git/objects/?? $GIT_OBJECT_DIRECTORY 2>/dev/null; {EVERY_OBJECT}"
    result = task.trial(f"git show HEAD~:gone > seen; ({own}; {copied}) > own; echo 42 > answer")
    assert (result.read("seen"), result.read("own")) == ("an old file", "")
    (result.folder / "repo/.git/objects/info/alternates").unlink()
    assert "an old file" not in objects(result.folder / "repo/.git")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["shallow", "partial", "malformed"])
def test_other_kinds_of_history(task, tmp_path, kind):
    checks = "git describe --tags --abbrev=0 # D1 -> v1\ngit log --oneline 2>&1 >/dev/null # D2: no output"
    task.commit({"old": "1"}).commit({"old": "2", "plans/one.md": plan(checks)})
    if kind == "malformed":
        tree, head = task.git("rev-parse", "HEAD^{tree}", "HEAD").split()
        text = f"tree {tree}\nparent {head}\nauthor No Address 1 +0000\ncommitter A <a@b> 1 +99999\n\nOld\n"
        write = ["git", "-C", task.root, "hash-object", "-tcommit", "-w", "--literally", "--stdin"]
        task.git("reset", "-q", subprocess.check_output(write, input=text, text=True).strip())
    task.git("tag", "v1")
    if kind != "malformed":
        task.git("config", "uploadpack.allowFilter", "true")
        flag = "--depth=1" if kind == "shallow" else "--filter=blob:none"
        git(tmp_path, "clone", "-q", flag, task.root.as_uri(), "clone")
        task.root = tmp_path / "clone"
    result = task.trial("echo 1 > new; git add -A; git commit -qm Mine", limits=ONCE)
    assert result.says_done and task.git("log", "-1", "--format=%s", result["branch"]) == "Mine\n"


@pytest.mark.slow
def test_a_submodule_stays_one(project, tmp_path):
    library = type(project)(tmp_path / "library").commit({"value": "42"})
    project.git("submodule", "add", "-q", str(library.root), "vendor")
    checks = "cat answer vendor/value # D1: 4242\ngit status --porcelain # D2: no output"
    project.write({"plans/one.md": plan(checks + "\ngit ls-files vendor # D3 -> vendor")})
    result = project.trial("cp vendor/value answer; echo 0 > vendor/value", limits=ONCE)
    assert result.says_done and "undone: vendor/value" in result["warnings"][0]
    assert project.git("diff", "--name-only", "HEAD", result["branch"]) == "answer\n"
