"""`harness resume`"""

import click

from harness.bench.prepare import require_agents
from harness.bench.schedule import pending
from harness.cli.common import json_option
from harness.cli.runs import carry_out, cluster_options, connection, find_run, jobs_option, publish_option
from harness.errors import HarnessError
from harness.report.console import console
from harness.report.gates import show_warnings


@click.command()
@click.argument("name", metavar="RUN")
@jobs_option
@cluster_options
@publish_option
@json_option
def command(
    name: str, jobs: int | None, address: str | None, insecure: bool, publish: bool, as_json: bool
) -> int:
    """Carry on with a run, from the plans, settings and prompts that it started with."""
    run = find_run(name)
    if address and run.manifest.kind == "run":
        raise HarnessError("--cluster is for the runs of `harness bench`")
    with connection(address, insecure) as cluster:
        approaches = [run.manifest.variants[v] for v in dict.fromkeys(t.variant for t in pending(run))]
        now, then = (
            (cluster.agent_versions if cluster else require_agents)(approaches),
            run.manifest.agent_versions,
        )
        changed = [
            f"{agent} is now {now[agent]}; the run began with {then.get(agent)}"
            for agent in now
            if now[agent] != then.get(agent)
        ]
        show_warnings(changed, console(stderr=True))
        return carry_out(run, jobs, cluster, as_json=as_json, publish=publish)
