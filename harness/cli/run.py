"""`harness run`"""

import click

from harness.bench.approaches import run_variant
from harness.bench.prepare import Proposal
from harness.cli.common import LanguageCommand, json_option
from harness.cli.runs import carry_out, invocation
from harness.project import Project
from harness.report.console import console
from harness.report.gates import show_warnings


@click.command(cls=LanguageCommand)
@click.argument("words", nargs=-1, metavar="[COMMAND]")
@click.option("--variant", metavar="NAME", help="A variant of harness.yaml. Default: the first.")
@click.option("--builder", metavar="AGENT[:MODEL]", help="The agent that writes the code.")
@click.option("--adversary", metavar="AGENT[:MODEL]", help="The agent that tries to refute it.")
@json_option
def command(
    words: tuple[str, ...], variant: str | None, builder: str | None, adversary: str | None, as_json: bool
) -> int:
    """Drive the agents through the plans once, in a repository of their own."""
    project = Project.find()
    proposal = Proposal(project, run_variant(project, variant, builder, adversary, " ".join(words)))
    show_warnings(proposal.warnings(), console(stderr=True))
    return carry_out(proposal.create("run", invocation()), 1, None, as_json=as_json)
