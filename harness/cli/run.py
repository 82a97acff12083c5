"""`harness run`"""

import click

from harness.app.runs import carry_out, warn, working_on
from harness.bench.manifest import Caps
from harness.bench.prepare import Proposal
from harness.bench.variants import run_variant
from harness.cli.common import LanguageCommand, json_option
from harness.cli.runs import fresh_option, invocation, report
from harness.problems.suite import Suite
from harness.project.project import Project
from harness.report.console import console


@click.command(cls=LanguageCommand)
@click.argument("words", nargs=-1, metavar="[COMMAND]")
@click.option("--variant", metavar="NAME", help="A variant of harness.yaml. Default: the first default one.")
@click.option("--builder", metavar="AGENT[:MODEL]", help="The agent that writes the code.")
@click.option("--adversary", metavar="AGENT[:MODEL]", help="The agent that tries to refute it.")
@fresh_option
@json_option
def command(
    words: tuple[str, ...],
    variant: str | None,
    builder: str | None,
    adversary: str | None,
    fresh: bool,
    as_json: bool,
) -> int:
    """Drive the agents through the plans once, in a repository of their own."""
    project = Project.find()
    variants = run_variant(project, variant, builder, adversary, " ".join(words))
    proposal = Proposal(project, Suite.read((), project), variants, 1, Caps())
    warn(proposal.suite.warnings())
    run = proposal.create("run", invocation())
    warn(proposal.notes)
    with working_on(run):
        return report(*carry_out(run, console(stderr=as_json), 1, fresh=fresh), as_json=as_json)
