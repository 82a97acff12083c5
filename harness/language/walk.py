"""What a workflow's stages, repeats and branches mean, for `verify` and for trials alike."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from harness.language.model import Branch, Step, Workflow


class StepRunner(Protocol):
    def enter(self, step: Step) -> None:
        """The step is about to have its passes."""

    def begin_pass(self, step: Step) -> None: ...

    def attempt(self, step: Step) -> bool:
        """Try once, and say whether that ends the pass."""

    def holds(self, step: Step, branch: Branch) -> bool: ...

    def detour(self, step: Step, then: Step) -> bool:
        """Run the branch's step, and say whether that ends the first step's pass."""

    def side_by_side(self, number: int, steps: Sequence[Step]) -> None:
        """Call `walk_step` for each step of this stage."""

    @property
    def halted(self) -> bool:
        """Whether the later stages are to be left out."""


def walk(workflow: Workflow, runner: StepRunner) -> None:
    for number, stage in enumerate(workflow.stages, 1):
        if len(stage) == 1:
            walk_step(stage[0], runner)
        else:
            runner.side_by_side(number, stage)
        if runner.halted:
            return


def walk_step(step: Step, runner: StepRunner) -> None:
    """The step's passes. Its branch is taken the first time that it can be."""
    runner.enter(step)
    branch = step.branch
    for _ in range(step.repeat):
        runner.begin_pass(step)
        over = False
        while not over:
            over = runner.attempt(step)
            if branch and runner.holds(step, branch):
                over = runner.detour(step, branch.then)
                branch = None


def all_steps(workflow: Workflow) -> Iterator[Step]:
    for stage in workflow.stages:
        for step in stage:
            yield step
            if step.branch:
                yield step.branch.then
