import os
import subprocess

from tests.projects import HARNESS, agent, plan


def test_a_benchmark_goes_on_when_nobody_reads_its_output(project):
    project.commit(
        {"plans/one.md": plan("test -f made # D1")}, variants={"v": {"builder": agent("touch made")}}
    )
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*HARNESS, "-C", project.root, "bench", "--repeats", "2"], stdout=writer, check=False
    )
    os.close(writer)
    assert done.returncode == 0 and len(list(project.root.glob("runs/*/trials/*/SEQUENCE-COMPLETE"))) == 2


def test_unchecked_gates_end_the_report_with_the_ways_forward(project):
    project.commit({"plans/my plan.md": plan("true # D1", ["D1", "D2"])})
    ways = [line.partition(":  ")[2] for line in project("verify").stdout.splitlines()[-3:]]
    assert ways == [
        "harness plan 'plans/my plan.md'",
        "harness draft 'plans/my plan.md' --agent claude",
        "harness verify --plan 'plans/my plan.md' --adversary claude",
    ]
