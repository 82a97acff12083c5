"""Write the reference in docs/commands.md from the command line itself. The text above the mark stays."""

from collections import Counter
from pathlib import Path

import click

from harness.cli.main import JOBS, cli

PAGE = Path(__file__).parent.parent / "docs/commands.md"
MARK = "<!-- scripts/write_commands.py writes what follows. -->\n"
# An option that this many commands describe in the same words is explained only once.
SHARED_FROM = 3


def commands_below(parent, name):
    """The context of this command, or those of its subcommands."""
    command = parent.command.get_command(parent, name)
    context = click.Context(command, parent, name)
    if not isinstance(command, click.Group):
        return [context]
    return [found for sub in command.list_commands(context) for found in commands_below(context, sub)]


def options(context):
    """How each option is written, and what it does."""
    described = []
    for option in context.command.params:
        if not isinstance(option, click.Option) or option.hidden:
            continue
        written, _ = option.get_help_record(context)
        words = option.help
        if option.show_default:
            words += f" Default: {option.default}."
        if option.required:
            words += " It is required."
        described.append((written, words))
    return described


def as_list(described):
    return "\n".join(f"- `{written}`: {words}" for written, words in described)


def entry(context, shared):
    command = context.command
    arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    usage = " ".join([context.command_path, *arguments])
    words = " ".join(command.help.split())
    described = options(context)
    borrowed = [f"`{written.split()[0]}`" for written, _ in filter(shared.__contains__, described)]
    if borrowed:
        words += f" Shared options: {', '.join(borrowed)}."
    own = [option for option in described if option not in shared]
    return f"### `{usage}`\n\n{words}\n\n{as_list(own)}".strip()


def page():
    top = click.Context(cli, info_name="harness")
    jobs = {}
    for job, names in JOBS.items():
        jobs[job] = [context for name in names for context in commands_below(top, name)]
    uses = Counter(
        option for contexts in jobs.values() for context in contexts for option in options(context)
    )
    shared = [option for option, count in uses.items() if count >= SHARED_FROM]

    parts = ["## Options", "These stand before the command:", as_list(options(top))]
    parts += ["These are shared by the commands that name them below:", as_list(shared)]
    for job, contexts in jobs.items():
        parts.append(f"## {job}")
        parts += [entry(context, shared) for context in contexts]
    introduction, _ = PAGE.read_text().split(MARK)
    return introduction + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
