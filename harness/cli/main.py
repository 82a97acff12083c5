"""The `harness` command: finds the subcommand, and turns errors into exit statuses."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from pathlib import Path

import click

from harness.errors import HarnessError, suggest
from harness.report import github

# The commands by job, the daily one first. The summaries stand here so that `--help` imports no command.
JOBS = {
    "Check a change": {
        "check": "Say whether a change fails, needs your review, or holds.",
        "accept": "Accept the findings that wait for your review.",
        "hook": "Check each change of the agent in your own session.",
    },
    "Set up": {
        "init": "Write a harness.yaml with the project's checks.",
        "doctor": "Say what works on this machine, and how to mend the rest.",
        "clean": "Empty the caches of environments and packages.",
    },
    "Hold the work to a plan": {
        "plan": "Show how each gate, command and comment was read.",
        "verify": "Run the checks on a cold checkout and write the ledger.",
        "status": "Show what the ledger records, and whether it is fresh.",
        "draft": "Have an agent write checks for the gates that have none.",
        "challenge": "Find gates that cannot fail and bugs that no check sees.",
    },
    "Have agents carry out a plan": {
        "run": "Drive agents through the plans: one trial.",
        "resume": "Carry on with a run that stopped.",
        "explain": "Show how a line of the command language is parsed.",
    },
    "Benchmark agents": {
        "import": "Make problems from a git history or a public set.",
        "validate": "Check that each reference passes and each start fails.",
        "bench": "Compare variants on one problem, or on a suite of them.",
        "regrade": "Score a run's commits again with today's hidden checks.",
    },
    "Read the results": {
        "report": "Render a run's reports again from its journals.",
        "compare": "Compare two runs, problem by problem.",
        "export": "Write a run as a Harbor job, with a trajectory for each trial.",
        "tokens": "Count the tokens in an agent's transcripts.",
    },
}
COMMANDS = [name for commands in JOBS.values() for name in commands]


class LazyGroup(click.Group):
    """Imports `harness.cli.<name>` only when that command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(f"No such command {cmd_name!r}. {suggest(cmd_name, COMMANDS)}", ctx)
        command: click.Command = importlib.import_module(f"harness.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in commands.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.version_option(package_name="gate-harness")
def cli(directory: Path | None) -> None:
    """Find out whether a coding agent's work is really done."""
    if directory:
        os.chdir(directory)


def _guard_the_output() -> None:
    if not (isinstance(sys.stdout, io.TextIOWrapper) and isinstance(sys.stderr, io.TextIOWrapper)):
        return
    sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    if github.is_reading():
        sys.stdout, sys.stderr = map(github.HarmlessOutput.around, (sys.stdout, sys.stderr))


def main() -> int:
    """Each command returns its exit status."""
    # Imports make many objects and no garbage; looking through them is a tenth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(0.0005)  # or a thread that imports holds up each wait for git by 5 ms
    _guard_the_output()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:  # nohup's choice stands
            signal.signal(ending, signal.default_int_handler)
    try:
        return int(cli.main(prog_name="harness", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return 2
    except (HarnessError, OSError) as error:
        from harness.system.text import printable

        print(f"harness: {printable(str(error))}", file=sys.stderr)
        return 2
    except (click.Abort, KeyboardInterrupt):
        print("harness: interrupted", file=sys.stderr)
        return 130
