"""What a release has stored must keep opening. These samples are never made again; new formats add theirs."""

import shutil
from pathlib import Path

HERE = Path(__file__).parent


def test_a_ledger_of_format_1_is_still_fresh_and_done(project):
    shutil.copytree(HERE / "ledger-1", project.root, dirs_exist_ok=True)
    result = project.commit()("status", "--json")
    assert result["done"] and result["phases"][0]["gates"] == {"D1": "PASS"}


def test_a_run_of_format_1_reports_and_resumes(project):
    shutil.unpack_archive(HERE / "run-1.tar.xz", project.root)

    def trials(command):
        found = [
            trial for variant in project(command, "run", "--json")["variants"] for trial in variant["trials"]
        ]
        return [
            (trial["outcome"], trial["rounds"], trial["false_claims"], trial["hidden"]) for trial in found
        ]

    whole = ("complete", 6, 2, {"passed": 1, "total": 1})
    assert trials("report") == [whole, ("interrupted", 5, 2, None)]
    assert trials("resume") == [whole, whole]


def test_a_run_of_format_2_reports_resumes_and_takes_a_hint(project):
    shutil.unpack_archive(HERE / "run-2.tar.xz", project.root)

    def trials(*command):
        found = [trial for variant in project(*command, "--json")["variants"] for trial in variant["trials"]]
        return [(trial["outcome"], trial["guard_stops"], trial["false_done"]) for trial in found]

    whole, blocked = ("complete", 1, False), ("blocked", 0, False)
    assert trials("report", "run") == [whole, blocked, ("interrupted", 1, False)]
    assert trials("resume", "run") == [whole, blocked, whole]
    assert trials("resume", "run", "--hint", "B is two") == [whole, ("complete", 0, False), whole]


def test_a_run_of_format_3_resumes_at_a_question_and_takes_an_acceptance(project):
    shutil.unpack_archive(HERE / "run-3.tar.xz", project.root)

    def trials(*command):
        (variant,) = project(*command, "--json")["variants"]
        return [(t["outcome"], t["rounds"], t["findings"][0]["kind"]) for t in variant["trials"]]

    waits, whole = ("needs-review", 1, "changed-test"), ("complete", 1, "changed-test")
    assert trials("report", "run") == [waits, ("interrupted", 1, "changed-test")]
    assert trials("resume", "run") == [waits, waits]
    assert trials("resume", "run", "--accept", "all") == [whole, whole]


def test_a_run_of_format_3_with_published_patches_reports_and_resumes(project):
    shutil.unpack_archive(HERE / "run-3-graded.tar.xz", project.root)

    def trials(command):
        found = [variant["trials"][0] for variant in project(command, "run", "--json")["variants"]]
        return [(trial["resolved"], trial["broken_tests"]) for trial in found]

    breaks = (True, ["tests/labels/tests.py::Tests::test_label"])
    assert trials("report") == [breaks, (None, None)]
    assert trials("resume") == [breaks, (True, [])]
