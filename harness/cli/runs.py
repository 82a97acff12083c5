"""What `run`, `bench`, `resume` and `report` share: carrying a run out, and reporting on it."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from harness.bench.branch import branch_of, make_branch
from harness.bench.run import MANIFEST_FILE, Run
from harness.bench.schedule import pending, run_here, sandbox_of
from harness.cli.common import emit_json
from harness.errors import HarnessError
from harness.project import Project
from harness.report.comparison import show_comparison
from harness.report.console import console, hanging, text
from harness.report.gates import show_warnings
from harness.report.live import LiveView
from harness.report.results import results_markdown, write_reports
from harness.report.trial import cast, show_trial
from harness.report.variants import compare
from harness.system.files import locked, write_atomic
from harness.system.git import GitError
from harness.trial.summary import TrialSummary

if TYPE_CHECKING:
    from harness.bench.cluster import Cluster

jobs_option = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Trials at a time.")
publish_option = click.option("--publish", is_flag=True, help="Also write the project's RESULTS.md.")


def cluster_options(function: Callable[..., int]) -> Any:
    waiver = click.option("--insecure", is_flag=True, help="Allow a scheduler off loopback without TLS.")
    address = click.option(
        "--cluster", "address", metavar="ADDRESS", help="Run the trials on this Dask scheduler."
    )
    return address(waiver(function))


@contextmanager
def connection(address: str | None, insecure: bool) -> Iterator["Cluster | None"]:
    if not address:
        yield None
        return
    try:
        from harness.bench.cluster import Cluster
    except ImportError:
        raise HarnessError(
            "--cluster needs Dask: install the harness with its extra, `pip install '.[cluster]'`"
        ) from None
    with Cluster(address, insecure=insecure) as cluster:
        yield cluster


def invocation() -> str:
    words = sys.argv[1:]
    return shlex.join(["harness", *(words[2:] if words[:1] == ["-C"] else words)])


def find_run(name: str) -> Run:
    """By its folder, by the folder of one of its trials, or by its name under runs/."""
    folder = Path(name).resolve()
    for candidate in (folder, folder.parent.parent if folder.parent.name == "trials" else folder):
        if (candidate / MANIFEST_FILE).exists():
            return Run.open(candidate)
    named = Project.find().runs / name
    return Run.open(named if named.is_dir() else folder)


def carry_out(
    run: Run, jobs: int | None, cluster: "Cluster | None", *, as_json: bool, publish: bool = False
) -> int:
    """Run what is left, and report. Ctrl-C still gives a report."""
    out = console(stderr=as_json)
    with locked(run.folder, f"another process is working on {_shown(run.folder)}"):
        interrupted = False
        if left := pending(run):
            show_warnings([] if cluster else _cautions(run), console(stderr=True))
            if run.manifest.kind == "run":
                hanging(out, text(""), text(cast(run.manifest.variants[left[0].variant]), "dim"))
            try:
                with LiveView(run, len(left), out) as view:
                    if cluster:
                        cluster.run(run, left, jobs, view)
                    else:
                        run_here(run, left, jobs or run.manifest.jobs, view)
            except KeyboardInterrupt:
                interrupted = True
        if run.manifest.kind == "run":
            _deliver(run)
        status = report(run, as_json=as_json, publish=publish and not interrupted)
    return 130 if interrupted else status


def report(run: Run, *, as_json: bool, publish: bool) -> int:
    """Write and show the reports, all from the journals. Returns the exit status."""
    summaries = run.summaries()
    comparison = compare(run.manifest, summaries)
    write_reports(run, summaries, comparison)
    if publish:
        write_atomic(Project.find().root / "RESULTS.md", results_markdown(run, summaries, comparison))
    single, first = run.manifest.kind == "run", summaries[0]
    branch = branch_of(run)
    unfinished = any(trial.infrastructure for trial in summaries)
    if as_json and single:
        emit_json(_fields(run, first) | {"branch": branch})
    elif as_json:
        trials: dict[str, list[object]] = {variant.name: [] for variant in comparison.variants}
        for trial in summaries:
            trials[trial.variant].append(_fields(run, trial))
        variants = [asdict(variant) | {"trials": trials[variant.name]} for variant in comparison.variants]
        emit_json({"run": str(run.folder), **asdict(comparison), "variants": variants})
    else:
        out = console()
        if single:
            show_trial(run, first, out)
        else:
            out.print()
            show_comparison(run, summaries, comparison, out)
        out.print(text(f"\nReport: {_shown(run.folder / 'report.html')}", "dim"), soft_wrap=True)
        if branch:
            out.print(text(f"The work is on the branch {branch}"), soft_wrap=True)
        if unfinished:
            out.print(
                text(f"Carry on with: harness resume {shlex.quote(_shown(run.folder))}"), soft_wrap=True
            )
    return (
        int(first.outcome not in ("complete", "partial") or first.hidden_fail) if single else int(unfinished)
    )


def _deliver(run: Run) -> None:
    (trial,) = run.summaries()
    try:
        if trial.commit and not trial.infrastructure:
            make_branch(run, trial.commit)
    except GitError as error:
        warning = f"the branch could not be made ({error}); the work is in {_shown(run.folder)}/repo"
        show_warnings([warning], console(stderr=True))


def _fields(run: Run, trial: TrialSummary) -> dict[str, object]:
    return {
        "run": str(run.trial_folder(trial.name)),
        "variant": trial.variant,
        "scripted": run.manifest.variants[trial.variant].scripted,
        "outcome": trial.outcome,
        "failure": trial.failure,
        "detail": trial.detail,
        "infrastructure": trial.infrastructure,
        "false_done": trial.false_done,
        "rounds": trial.rounds,
        "false_claims": trial.false_claims,
        "seconds": trial.seconds,
        "tokens": trial.tokens(),
        "usd": trial.usd(),
        "spending": trial.spending,
        "gates": trial.gates,
        "hidden": trial.hidden,
        "commit": trial.commit,
        "warnings": trial.warnings,
    }


def _cautions(run: Run) -> list[str]:
    problem, cautions = run.manifest.problem, []
    approaches = run.manifest.variants.values()
    if not sandbox_of(run).active and any(agent.agent != "replay" for a in approaches for agent in a.agents):
        cautions.append(
            "there is no sandbox, so the agents can read and change all that you can, the hidden checks too. "
            "`harness doctor` says how to get one; `sandbox: required` refuses to start without."
        )
    limited = [agent for a in approaches if a.limits.tokens or a.limits.usd for agent in a.agents]
    if any(agent.agent == "command" for agent in limited):
        cautions.append(
            "the `command` agent reports no usage, so the limits on tokens and money do not hold for it."
        )
    if any(a.limits.usd for a in approaches) and not problem.settings.prices:
        cautions.append(
            "without `prices`, the limit on money holds only between turns, and only if the CLI gives a cost."
        )
    return cautions


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
