"""The agent answers for its own change, and for nothing else."""

import os
import random
import re
import time

import pytest

from tests.hook.sessions import (
    ADD,
    BROKEN,
    README,
    SUB,
    SUITE,
    AgentSession,
    calc,
    colleague,
    install,
    told,
    unit,
)
from tests.projects import Project, git

slow = pytest.mark.slow
BREAK_ADD = "sed -i.old 's/a + b/a % b/' calc.py"


def blamed(answer):
    return set(re.findall(r"^test_(\w+)\.py", answer.get("reason", ""), re.MULTILINE))


@slow
@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_a_pull_into_the_same_file_is_not_the_agents_though_it_has_pushed_since(session, project, how):
    colleague(project)(BREAK_ADD)
    project.commit(unit("div", 1))
    session.prompt()
    project.commit(BROKEN).git("pull", "-q", "--no-edit", how)
    project.git("push", "-q")
    assert blamed(session.stop()) == {"sub"}


@slow
def test_a_work_tree_is_judged_from_where_it_stood_at_the_prompt(session, project, tmp_path):
    project.git("worktree", "add", "-q", other := tmp_path / "other")
    (other / "test_add.py").write_text(unit("add", 0)["test_add.py"])
    session.prompt()
    (other / "calc.py").write_text(BROKEN["calc.py"])
    git(other, "commit", "-qm", "Work", "calc.py")
    assert blamed(session.stop(cwd=str(other))) == {"sub"}


@slow
def test_a_change_is_judged_though_the_agent_has_left_its_folder(session, project, tmp_path):
    session.prompt()
    project.git("worktree", "add", "-q", inner := project.root / "trees/job")
    assert blamed(session.stop(BROKEN, cwd=str(inner))) == {"sub"}
    assert "FAILS" in told(session.stop(cwd=str(tmp_path)))


@slow
def test_the_transcript_says_when_an_interrupted_turn_ended(session, project, tmp_path):
    session.prompt(transcript_path=str(transcript := tmp_path / "transcript"))
    project.write(BROKEN)
    transcript.touch()
    time.sleep(1.2)
    project.write(unit("add", 0))
    assert blamed(session.turn()) == {"sub"}


@slow
def test_commits_that_were_left_unjudged_on_a_branch_are_judged_on_coming_back(session, project):
    project.git("branch", "other")
    session.prompt()
    project.commit(BROKEN).git("checkout", "-q", "other")
    assert session.turn(README) == {}
    project.git("checkout", "-q", "main")
    assert blamed(session.turn()) == {"sub"}


@slow
def test_a_workspace_in_a_subfolder_with_settings_that_git_ignores(project):
    install(project, "claude")
    files = {f"app/{name}": text for name, text in (calc(ADD, SUB) | unit("sub", 1)).items()}
    session = AgentSession(project.commit(files | {".gitignore": "harness.yaml"}, workspace="app", **SUITE))
    assert session.turn(README) == {}
    assert blamed(session.turn({"app/calc.py": BROKEN["calc.py"]})) == {"sub"}


@slow
@pytest.mark.parametrize("hiding", ["assume-unchanged", "submodule", "same-time"])
def test_no_change_slips_past_the_quick_look(session, project, tmp_path, hiding):
    file = project.root / "calc.py"
    if hiding == "assume-unchanged":
        project.git("update-index", "--assume-unchanged", "calc.py")
    if hiding == "submodule":
        inner = Project(tmp_path / "inner").commit(calc(ADD, SUB))
        project.git("submodule", "add", "-q", inner.root, "inner")
        project.commit({"calc.py": "from inner.calc import *\n"})
        file = project.root / "inner/calc.py"
    assert session.turn() == session.turn() == {}
    session.prompt()
    before = file.stat()
    file.write_text(BROKEN["calc.py"])
    if hiding == "same-time":
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + 10**9))
    assert blamed(session.stop()) == {"sub"}


class Day:
    """Everyone edits one file, in which each function has a test. A fault says in a comment who made it."""

    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.names = {who: [f"{who}{n}" for n in range(3)] for who in ("agent", "user", "mate")}
        names = [name for some in self.names.values() for name in some]
        files = calc(*(f"def {name}(a, b):\n    return 1  # {name}\n" for name in names))
        for name in names:
            files |= unit(name, 1)
        install(project, "claude")
        project.commit(files | {".gitignore": "__pycache__/\n*.old\n"}, **SUITE)
        self.push = colleague(project)
        project.git("branch", "-q", "--track", "side", "origin/main")
        self.session, self.judged, self.story = AgentSession(project), set(), []

    def play(self, turns):
        is_interrupted = False
        for _ in range(turns):
            # With no event or transcript, the user's edits cannot be told from the broken-off turn's.
            edits = [] if is_interrupted else [self.user_breaks, self.user_retires, self.user_mends]
            self.some([*edits, self.pull, self.commit, self.switch, self.new_session], 2)
            self.session.prompt()
            self.some([self.agent_breaks, self.agent_breaks, self.agent_writes, self.pull, self.commit], 3)
            ending = self.random.choice(["stop", "stop", "stop", "aborted", "interrupted"])
            self.story.append(ending)
            is_interrupted = ending == "interrupted"
            if ending == "aborted":
                assert "decision" not in self.session.stop(status="aborted")
            if ending == "stop":
                self.stop()
        self.session.prompt()
        self.stop()

    def some(self, steps, most):
        for step in self.random.choices(steps, k=self.random.randint(0, most)):
            self.story.append(step.__name__)
            step()

    def stop(self):
        answer = self.session.stop()
        branch = self.project.git("branch", "--show-current")
        own = set(re.findall(r"return 0  # (agent\d)", self.project.read("calc.py")))
        new = {name for name in own if (branch, name) not in self.judged}
        assert blamed(answer) == new, (self.story, answer)
        if new:
            if self.random.random() < 0.4:
                self.set(own.pop() if len(own) == 1 else new.pop(), 1)
                self.stop()
                return
            answer = self.session.stop()
        assert set(re.findall(r"test_(agent\d)", told(answer))) == own, (self.story, answer)
        self.judged = {pair for pair in self.judged if pair[0] != branch} | {(branch, name) for name in own}

    def set(self, name, value):
        code = re.sub(rf"return \d  # {name}", f"return {value}  # {name}", self.project.read("calc.py"))
        self.project.write({"calc.py": code})

    def agent_breaks(self):
        """Each function once, so that a fault is never made twice."""
        if self.names["agent"]:
            self.set(self.names["agent"].pop(), 0)

    def agent_writes(self):
        self.project.write({"README.md": str(self.random.random())})

    def user_breaks(self):
        self.set(self.random.choice(self.names["user"]), 0)

    def user_mends(self):
        self.set(self.random.choice(["agent0", "agent1", "agent2", *self.names["user"]]), 1)

    def user_retires(self):
        (self.project.root / f"test_{self.random.choice(self.names['user'])}.py").unlink(missing_ok=True)

    def pull(self):
        name = self.random.choice(self.names["mate"])
        self.push(
            self.random.choice([f"sed -i.old 's/1  # {name}/0  # {name}/' calc.py", f"rm -f test_{name}.py"])
        )
        self.project.git(
            "pull", "-q", "--autostash", "--no-edit", self.random.choice(["--rebase", "--no-rebase"])
        )

    def commit(self):
        self.project.commit()

    def switch(self):
        is_on_main = "main" in self.project.commit().git("branch", "--show-current")
        self.project.git("checkout", "-q", "side" if is_on_main else "main")

    def new_session(self):
        self.session = self.session.another(str(self.random.random()))
        self.session.start("clear")


def test_a_short_random_day(project):
    Day(project, seed=16).play(turns=1)


@slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("HARNESS_RANDOM_DAYS", "4"))))
def test_random_days(project, seed):
    Day(project, seed).play(turns=8)
