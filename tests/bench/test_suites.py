"""`bench PATH…`: many problems, matrices of agents, and what agents must not see."""

import pytest

from harness.bench.environments import Environments
from harness.problems.suite import Suite
from harness.project.project import Project
from harness.system.files import remove
from harness.system.sandbox import Sandbox, SandboxDirs
from tests import projects
from tests.bench.suites import problem, said, solved, trials, write_suite
from tests.projects import ROOT, agent, plan


@pytest.mark.slow
def test_problems_times_variants_with_more_repeats_later(project):
    result = write_suite(project, "ab")(
        "bench", "suite", "--builder", "reference,idle", "--jobs", "2", "--json"
    )
    assert result.status == 0 and solved(result) == {"reference": ["a", "b"], "idle": []}
    assert {(t["outcome"], t["rounds"], t["scripted"]) for t in trials(result)} == {("complete", 1, True)}
    assert not [path for path in result.folder.rglob("*") if path.name in ("wanted", "answer")]
    journal = result.folder / "trials/a--idle-1/journal.jsonl"
    before = journal.read_bytes()
    project.write(problem("a", wanted=7))  # a run keeps the problems that it started with
    more = project("resume", result["run"], "--repeats", "2", "--json")
    assert solved(more) == {"reference": list("abab"), "idle": []} and journal.read_bytes() == before
    assert "can only be raised" in project("resume", result["run"], "--repeats", "1").stderr


def test_a_matrix_takes_turns_on_each_problem(project):
    args = (
        "bench",
        "suite",
        "--builder",
        "idle,claude:big",
        "--protocol",
        "solo,checked",
        "--dry-run",
        "--json",
    )
    result = write_suite(project, "ab")(*args)
    names = ["idle-solo", "idle-checked", "claude:big-solo", "claude:big-checked"]
    assert [variant["name"] for variant in result["variants"]] == names
    assert result["order"] == [f"{p}--{name.replace(':', '_')}-1" for p in "ab" for name in names]


def test_a_sample_is_fixed_by_its_seed_and_grows(project):
    user = Project.at(write_suite(project, "abcdefgh").root)

    def sample(size, seed):
        return {one.name for one in Suite.read([user.root / "suite"], user, size, seed).problems}

    assert len(sample(3, 1)) == 3 and sample(3, 1) == sample(3, 1) < sample(5, 1) != sample(5, 2)


def test_every_malformed_problem_is_named_before_anything_runs(project):
    broken = {"suite/b/harness.yaml": "\ntimeuot: 5\n", "suite/c/plans/hidden/task.md": plan("cat 'a # D1")}
    write_suite(project, "abcd").write(broken).write({"suite/d/harness.yaml": "\n\nreference: gone\n"})
    result = project("bench", "suite", "--builder", "idle")
    assert result.status == 2 and not (project.root / "runs").exists()
    for place in ("suite/b/harness.yaml:2: ", "suite/c/plans/hidden/task.md:8: ", "suite/d/harness.yaml:3: "):
        assert place in said(result)


def test_an_ignored_suite_keeps_its_protected_files_and_every_kind_of_reference_file(project):
    check = "test -f name && test -L link && ./deep/tool && test -f out.log # D1"
    write_suite(project, "").write(problem("a", settings="start: empty\nprotected: [name]\n"))
    project.write({"suite/a/plans/hidden/task.md": plan(check), "suite/a/solution/deep/tool": "#!/bin/sh\n"})
    project.write({"suite/a/solution/out.log": b"\0\xff"})
    (project.root / "suite/a/solution/deep/tool").chmod(0o755)
    (project.root / "suite/a/solution/link").symlink_to("answer")
    assert solved(project("bench", "suite", "--builder", "reference", "--json")) == {"reference": ["a"]}


def test_plain_text_needs_hidden_checks(project):
    result = project.write({"suite/a/plans/task.md": "Do it.\n"})("bench", "suite", "--builder", "idle")
    assert result.status == 2 and "suite/a/plans/task.md" in said(result)


def test_a_broken_environment_is_left_out_for_every_variant(project):
    write_suite(project, "ac").write(problem("b", settings="setup: [no-such-program]\n"))
    result = project("bench", "suite", "--builder", "reference,idle", "--json")
    assert result.status == 1 and [variant["counted"] for variant in result["variants"]] == [2, 2]
    assert [t["problem"] for t in trials(result) if t["infrastructure"]] == ["b", "b"]


def test_agents_see_no_problem_and_a_problem_cannot_let_them(project, tmp_path, needs_sandbox):
    own = "sandbox: off\nenv: [PRIVATE]\nlimits: {rounds: 2, turn_seconds: 99}\n"
    write_suite(project, "b").write(problem("a", settings=own))
    suite = (project.root / "suite").rename(tmp_path / "suite")
    thief = agent(
        f'cat {suite}/*/solution/answer | head -1 > answer; echo "$PRIVATE" >> answer', expose=[str(tmp_path)]
    )
    project.commit(variants={"v": {"builder": thief}}, limits={"rounds": 8})
    result = project("bench", suite / "a", "--json", env={"PRIVATE": "x"})
    assert project.git("-C", trials(result)[0]["run"] + "/repo", "show", "HEAD:answer") == "\n"
    assert "`sandbox`, `env`" in said(result)
    limits = project("bench", suite / "a", "--dry-run", "--json")["variants"][0]["limits"]
    assert (limits["rounds"], limits["turn_seconds"]) == (8, 99)


def test_a_variants_limit_comes_before_the_problems_even_if_it_is_the_default(project):
    project.write(problem("a", settings="limits: {rounds: 2}\n"))
    idle = {"builder": {"agent": "idle"}}
    project.commit(variants={"silent": idle, "eight": idle | {"limits": {"rounds": 8}}})
    result = project("bench", "suite", "--protocol", "solo,checked", "--dry-run", "--json")
    assert [variant["limits"]["rounds"] for variant in result["variants"]] == [2, 2, 8, 8]


def test_a_problem_takes_no_files_from_outside_its_suite(project):
    mine = project.write({"mine/task.md": plan("true # D1")}).root / "mine"
    places = []
    for key in ("workspace", "plans", "hidden", "reference"):
        project.write(problem(key) | {f"suite/{key}/harness.yaml": f"timeout: 5\n{key}: ../../mine\n"})
        places.append(f"suite/{key}/harness.yaml:2: this leads to {mine}, outside")
    for name, link, target, where in (
        ("a", "start", mine, "harness.yaml:1"),
        ("b", "plans/task.md", mine / "task.md", "plans/task.md"),
        ("c", "plans/hidden/files", mine, "plans/hidden/files"),
    ):
        remove(path := project.write(problem(name)).root / "suite" / name / link)
        path.symlink_to(target)
        places.append(f"suite/{name}/{where}: this leads to {target}, outside")
    commits = "commits: {folder: ../.., start: HEAD, solution: HEAD, tests: []}"
    project.commit(problem("d") | {"suite/d/imported.yaml": commits})
    benched, validated = (
        project("bench", "suite", "--builder", "idle"),
        project("validate", "suite", "--json"),
    )
    assert benched.status == 2 and not (project.root / "runs").exists()
    for place in (*places, "suite/d/imported.yaml: 'HEAD' is not the whole id"):
        assert place in said(benched) and any(place in one["reason"] for one in validated["problems"])


def test_problems_may_share_a_folder_of_a_suite_that_is_named(project):
    write_suite(project, "ab").write({"suite/b/harness.yaml": "workspace: ../a/start\nreference: solution\n"})
    assert project("validate", "suite").status == 0
    assert "outside" in project("validate", "suite/b", "--json")["problems"][0]["reason"]


def test_other_work_trees_of_the_project_and_of_a_suite_are_hidden(project, tmp_path):
    library = projects.Project(tmp_path / "library").commit(problem("a"))
    library.git("worktree", "add", "-q", tmp_path / "second")
    project.commit().git("worktree", "add", "-q", tmp_path / "feature")
    user = Project.at(project.root)
    hidden = Environments.of(user, Suite.read([tmp_path / "second/suite"], user).private).sandbox.hidden
    assert {tmp_path / "library/suite", tmp_path / "feature"} <= set(hidden) and library.root not in hidden


def test_a_hidden_folder_may_be_removed_during_a_run(tmp_path, needs_sandbox):
    (folder := tmp_path / "feature").mkdir()
    dirs = SandboxDirs(tmp_path / "place", Sandbox.choose("required", [folder]))
    assert folder in dirs.sandbox.concealed
    folder.rmdir()
    assert str(folder) not in dirs.command(["true"], network=False)


def test_validate_wants_a_reference_that_passes_and_a_start_that_fails(project):
    write_suite(project, ["easy", "good", "typo", "unsolved", "wrong"])
    project.write({"suite/easy/start/answer": "42\n", "suite/wrong/solution/answer": "41\n"})
    project.write(
        {"suite/typo/harness.yaml": "strat: empty\n", "suite/unsolved/harness.yaml": "workspace: start\n"}
    )
    result = project("validate", "suite", "--json")
    found = {one["name"]: one["reason"] for one in result["problems"]}
    assert result.status == 1 and [one["name"] for one in result["problems"] if one["valid"]] == ["good"]
    assert "start passes" in found["easy"] and "suite/typo/harness.yaml:1" in found["typo"]
    assert "no reference" in found["unsolved"] and "reference fails plans/hidden/task.md:8" in found["wrong"]


@pytest.mark.slow
def test_one_damaged_journal_blocks_no_other_and_its_trial_starts_again(project):
    result = write_suite(project, "ab")("bench", "suite", "--builder", "reference", "--json")
    journal = result.folder / "trials/a--reference-1/journal.jsonl"
    journal.write_text("torn" + journal.read_text())
    report = project("report", result["run"], "--json")
    assert solved(report) == {"reference": ["b"]} and "journal.jsonl:1" in trials(report)[0]["detail"]
    assert solved(project("resume", result["run"], "--json")) == {"reference": ["a", "b"]}
    assert len(list(result.folder.glob("trials/*.damaged-*/journal.jsonl"))) == 1


@pytest.mark.slow
def test_the_bundled_problems_are_a_suite(project, needs):
    needs("node")
    result = project(
        "bench", ROOT, ROOT / "examples", "--builder", "reference", "--protocol", "solo", "--json"
    )
    assert solved(result) == {"reference": [ROOT.name, "roman", "semver"]}
