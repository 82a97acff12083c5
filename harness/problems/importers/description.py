"""A task that a model writes for a commit: what it is asked, and whether its answer will do."""

from msgspec.structs import replace

from harness.problems.folder import ProblemFolder
from harness.problems.imported import IMPORTED_FILE
from harness.problems.importers.draft import TASK_FILE, to_yaml
from harness.problems.importers.messages import Change, is_short, with_text
from harness.system.files import write_atomic
from harness.system.git.diffs import changed, diff

ANSWER_FILE = "TASK.md"
_REQUEST = """\
Write the file {file}: a task for a programmer who has this project as it was before the commit below, and who
will see neither the commit nor its tests. Those tests will judge the programmer's work.

- Say what is wrong or missing, and what must hold afterwards, as a good bug report or feature request does.
- Give each new name, signature and message that the tests depend on.
- Do not say how to make the change, and quote none of its code.

Write nothing else.

The commit's message:

{message}

Its change to the code:

{code}

Its change to the tests:

{tests}
"""


def request_for(problem: ProblemFolder) -> str:
    change = _change(problem)
    return _REQUEST.format(
        file=ANSWER_FILE,
        message=change.solution.git.show(change.solution.revision, "%B"),
        code=diff(change.start, change.solution, change.code, 20_000),
        tests=diff(change.start, change.solution, change.tests, 20_000),
    )


def use_description(problem: ProblemFolder, text: str, agent: str) -> str | None:
    """Make the text the problem's task, or say why it will not do."""
    change, root = _change(problem), problem.project.root
    if is_short(text):
        return "the agent wrote no task"
    if change.quoted_by(text):
        return "the agent's task quotes the fix"
    task = with_text(
        problem.phases[0].text, f"{text.strip()}\n\n(This task was written by a model: {agent}.)"
    )
    write_atomic(root / TASK_FILE, task)
    marks = {"remarks": change.remarks_on(text), "gives_away": change.given_away_by(text)}
    imported = replace(problem.imported, described_by=agent, **marks)
    write_atomic(root / IMPORTED_FILE, to_yaml(imported))
    return None


def _change(problem: ProblemFolder) -> Change:
    assert problem.commits and problem.imported.commits
    tests = problem.imported.commits.tests
    return Change(*problem.commits, [path for path in changed(*problem.commits) if path not in tests], tests)
