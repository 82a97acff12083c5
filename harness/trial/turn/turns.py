"""What an adapter is told of a turn."""

import os

from harness.agents.base import Turn
from harness.ledger.names import LEDGER_FOLDER, review_path
from harness.problems.start import plan_files
from harness.system.git.trees import covered
from harness.system.sandbox import SandboxDirs
from harness.trial.context import Context
from harness.trial.journal.records import TurnEnded, TurnStarted


def turn_for(context: Context, start: TurnStarted, dirs: SandboxDirs) -> Turn:
    problem = context.problem
    earlier = [t for t in context.journal.all(TurnEnded) if (t.role, t.phase) == (start.role, start.phase)]
    last = next((turn for turn in reversed(earlier) if turn.key.startswith(f"{start.lane}/")), None)
    # After a crash the conversation itself may be at fault, so the next try starts a new one.
    resumes = last and start.role == "builder" and last.failure != "error"
    return Turn(
        role=start.role,
        phase=start.phase,
        round=start.round,
        prompt=start.prompt,
        clone=dirs.work,
        home=dirs.home,
        environ=os.environ,
        session=last.session if last and resumes else None,
        number=1 + sum(turn.failure is None for turn in earlier),
        repeat=context.spec.repeat,
        answer_file=review_path(start.phase) if start.role == "adversary" else None,
        read_only=tuple(path for path in context.repo.tree(start.commit) if covered(path, problem.protected)),
        withheld=(LEDGER_FOLDER, *plan_files(problem.phases), *problem.settings.copy),
    )
