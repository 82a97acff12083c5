"""`harness bench`"""

from collections.abc import Mapping
from pathlib import Path

import click

from harness.app.runs import carry_out, connection, warn, working_on
from harness.bench.manifest import Caps
from harness.bench.prepare import Proposal
from harness.bench.variants import bench_variants
from harness.cli import runs
from harness.cli.common import emit_json, json_option
from harness.config import Variant
from harness.problems.predictions import Predictions
from harness.problems.suite import Suite
from harness.project.project import Project
from harness.report.console import console, text
from harness.report.trial import show_dry_run
from harness.report.variants import problems_for_gaps

_MANY_HISTORIES = 30


@click.command()
@runs.paths_argument
@click.option(
    "--variant", "patterns", multiple=True, metavar="NAME", help="A name or a pattern; may be repeated."
)
@click.option("--builder", multiple=True, metavar="AGENT[:MODEL],...", help="A variant for each of these.")
@click.option("--adversary", multiple=True, metavar="AGENT[:MODEL],...", help="And for each of these.")
@click.option(
    "--protocol", multiple=True, metavar="NAME,...", help="And for each: solo, checked, adversarial."
)
@click.option(
    "--predictions",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Grade these SWE-bench patches, and start no agent; may be repeated.",
)
@click.option("--beyond", is_flag=True, help="On SWE-bench, also find the other tests that a patch breaks.")
@runs.repeats_option("Trials of each variant on each problem.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only this many of the problems.")
@click.option("--seed", type=int, metavar="N", help="Chooses the sample. Default: 0.")
@runs.cap_options
@runs.jobs_option
@runs.cluster_options
@runs.fresh_option
@runs.publish_option
@click.option("--dry-run", is_flag=True, help="List the trials and their limits, and start nothing.")
@json_option
def command(
    paths: tuple[Path, ...],
    patterns: tuple[str, ...],
    builder: tuple[str, ...],
    adversary: tuple[str, ...],
    protocol: tuple[str, ...],
    predictions: tuple[Path, ...],
    beyond: bool,
    repeats: int | None,
    sample: int | None,
    seed: int | None,
    max_usd: float | None,
    max_tokens: int | None,
    jobs: int | None,
    address: str | None,
    insecure: bool,
    fresh: bool,
    publish: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Run variants on problems, and compare them.

    Each PATH is a problem, or a folder of problems. Without one, the project is the problem.
    """
    if sample and not paths:
        raise click.UsageError("--sample chooses among problems, so name a folder of them")
    if predictions and (patterns or builder or adversary or protocol):
        raise click.UsageError("--predictions starts no agent, so it takes no option that chooses one")
    project = Project.find()
    suite = Suite.read(paths, project, sample, seed or 0)
    if beyond:
        suite.instances("--beyond")
    work: Mapping[str, Variant] | Predictions
    if predictions:
        work, repeats = Predictions.read(predictions, set(suite.instances("--predictions"))), repeats or 1
        warn(work.warnings)
    else:
        work = bench_variants(project, patterns, builder, adversary, protocol)
    caps = Caps(max_usd, max_tokens)
    proposal = Proposal(project, suite, work, repeats or project.settings.repeats, caps, beyond=beyond)
    warn(suite.warnings() + ["--seed does nothing without --sample"] * (seed is not None and not sample))
    if dry_run:
        _show(proposal, as_json=as_json)
        return 0
    if sum(bool(problem.imported.commits) for problem in suite.problems) > _MANY_HISTORIES:
        console(stderr=True).print(text("Copying each problem's history, which can take minutes", "dim"))
    with connection(address, insecure=insecure) as cluster:
        run = proposal.create(
            "bench", runs.invocation(), jobs or 1, cluster.agent_versions if cluster else None
        )
        warn(proposal.notes)
        with working_on(run):
            ending = carry_out(run, console(stderr=as_json), jobs, cluster, fresh=fresh)
            return runs.report(*ending, as_json=as_json, publish=publish)


def _show(proposal: Proposal, *, as_json: bool) -> None:
    if not as_json:
        show_dry_run(proposal.variants, proposal.trials, console())
        return
    variants = [
        {
            "name": name,
            "protocol": approach.protocol,
            "limits": approach.limits,
            "trials": [trial for trial in proposal.trials if trial.variant == name],
        }
        for name, approach in proposal.variants.items()
    ]
    emit_json(
        {
            "run": None,
            "problems": [problem.name for problem in proposal.suite.problems],
            "variants": variants,
            "order": [trial.name for trial in proposal.trials],
            "problems_needed": problems_for_gaps(proposal.trials[-1].repeat),
        }
    )
