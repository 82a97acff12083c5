"""Small suites whose problems are a line of plain text and one hidden check."""

from tests.projects import plan


def problem(name, wanted=42, settings=""):
    files = {
        "harness.yaml": f"workspace: start\nreference: solution\n{settings}",
        "plans/task.md": "Write the answer into the file `answer`.\n",
        "plans/hidden/task.md": plan("cmp answer wanted # D1"),
        "plans/hidden/files/wanted": f"{wanted}\n",
        "start/name": f"{name}\n",
        "solution/answer": f"{wanted}\n",
    }
    return {f"suite/{name}/{path}": text for path, text in files.items()}


def write_suite(project, names):
    """Ignored by the project's repository, as a suite need not be committed."""
    for name in names:
        project.write(problem(name))
    return project.write({".gitignore": "suite/\n"})


def trials(result):
    return [trial for variant in result["variants"] for trial in variant["trials"]]


def passes(score):
    return score and score["passed"] == score["total"]


def solved(result):
    """The problems whose hidden checks pass, by variant."""
    return {
        variant["name"]: [t["problem"] for t in variant["trials"] if passes(t["hidden"])]
        for variant in result["variants"]
    }


def said(result):
    """Standard error, wherever its lines were wrapped."""
    return " ".join(result.stderr.split())
