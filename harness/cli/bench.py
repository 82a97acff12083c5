"""`harness bench`"""

import click

from harness.bench.approaches import bench_variants
from harness.bench.prepare import Proposal
from harness.cli.common import emit_json, json_option
from harness.cli.runs import carry_out, cluster_options, connection, invocation, jobs_option, publish_option
from harness.project import Project
from harness.report.console import console
from harness.report.gates import show_warnings
from harness.report.trial import show_dry_run


@click.command()
@click.option(
    "--variant", "patterns", multiple=True, metavar="NAME", help="A name or a pattern; may be repeated."
)
@click.option("--repeats", type=click.IntRange(1, 100_000), metavar="N", help="Trials of each variant.")
@jobs_option
@cluster_options
@publish_option
@click.option("--dry-run", is_flag=True, help="List the trials and their limits, and start nothing.")
@json_option
def command(
    patterns: tuple[str, ...],
    repeats: int | None,
    jobs: int | None,
    address: str | None,
    insecure: bool,
    publish: bool,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Run variants several times each, and compare them."""
    project = Project.find()
    proposal = Proposal(project, bench_variants(project, patterns), repeats or project.settings.repeats)
    show_warnings(proposal.warnings(), console(stderr=True))
    if not dry_run:
        with connection(address, insecure) as cluster:
            run = proposal.create(
                "bench", invocation(), jobs or 1, cluster.agent_versions if cluster else None
            )
            return carry_out(run, jobs, cluster, as_json=as_json, publish=publish)
    if as_json:
        variants = [
            {
                "name": name,
                "protocol": approach.protocol,
                "limits": approach.limits,
                "trials": [trial for trial in proposal.trials if trial.variant == name],
            }
            for name, approach in proposal.variants.items()
        ]
        emit_json({"run": None, "variants": variants, "order": [trial.name for trial in proposal.trials]})
    else:
        show_dry_run(proposal.variants, proposal.trials, console())
    return 0
