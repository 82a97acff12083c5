"""`harness resume`"""

from pathlib import Path

import click

from harness.app.resume import reopen
from harness.app.runs import carry_out, connection, find_run, working_on
from harness.bench.manifest import Caps
from harness.bench.prepare import require_agents
from harness.cli import runs
from harness.cli.common import json_option
from harness.errors import HarnessError
from harness.project.acceptance import accepted_ids
from harness.report.console import console
from harness.system.text import printable
from harness.trial.journal.records import Steered


@click.command()
@click.argument("name", metavar="RUN")
@runs.repeats_option("Raise the repeats of a benchmark to N.")
@runs.cap_options
@click.option("--no-caps", is_flag=True, help="Lift the caps on the whole run.")
@click.option("--hint", metavar="TEXT", help="An answer or advice for the agents of a stopped trial.")
@click.option("--rounds", type=runs.COUNT, metavar="N", help="A stopped trial's new limit on rounds.")
@click.option("--usd", type=runs.Amount(), metavar="USD", help="Its new limit on money.")
@click.option("--tokens", type=runs.COUNT, metavar="N", help="Its new limit on tokens.")
@click.option("--seconds", type=runs.Amount(), metavar="N", help="Its new limit on time.")
@click.option("--accept", multiple=True, metavar="ID|all", help="Accept a trial's open finding, or all.")
@runs.jobs_option
@runs.cluster_options
@runs.fresh_option
@runs.publish_option
@json_option
def command(
    name: str,
    repeats: int | None,
    max_usd: float | None,
    max_tokens: int | None,
    no_caps: bool,
    hint: str | None,
    rounds: int | None,
    usd: float | None,
    tokens: int | None,
    seconds: float | None,
    accept: tuple[str, ...],
    jobs: int | None,
    address: str | None,
    insecure: bool,
    fresh: bool,
    publish: bool,
    as_json: bool,
) -> int:
    """Carry on with a run, from the plans, settings and prompts that it started with."""
    run = find_run(name)
    if address and run.manifest.kind == "run":
        raise HarnessError("--cluster is for the runs of `harness bench`")
    if hint is not None and not hint.strip():
        raise HarnessError("--hint is blank")
    if no_caps and (max_usd or max_tokens):
        raise HarnessError("--no-caps cannot go with --max-usd or --max-tokens")
    caps = None if no_caps else Caps(max_usd, max_tokens)
    accepted = tuple(sorted(accepted_ids(None, accept)))
    steering = Steered(printable(hint or ""), rounds, usd, tokens, seconds, accepted)
    with connection(address, insecure=insecure) as cluster, working_on(run):
        agents = cluster.agent_versions if cluster else require_agents
        run = reopen(run, Path(name), repeats, caps, steering, agents)
        ending = carry_out(run, console(stderr=as_json), jobs, cluster, fresh=fresh)
        return runs.report(*ending, as_json=as_json, publish=publish)
