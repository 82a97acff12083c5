"""The options and the ending that `run`, `bench`, `resume`, `regrade` and `report` share."""

import math
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from harness.app.results import Results
from harness.bench.run import Run
from harness.cli.common import emit_json
from harness.report.console import console


class Amount(click.FloatRange):
    """Dollars or seconds."""

    def __init__(self) -> None:
        super().__init__(0, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


Command = TypeVar("Command", bound=Callable[..., Any])
COUNT = click.IntRange(1, 2**62)
jobs_option = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Trials at a time.")
publish_option = click.option("--publish", is_flag=True, help="Also write the project's RESULTS.md.")
fresh_option = click.option(
    "--fresh", is_flag=True, help="Run `install` and `setup` again, whatever is kept."
)
paths_argument = click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]...")


def repeats_option(text: str) -> Callable[[Command], Command]:
    return click.option("--repeats", type=click.IntRange(1, 100_000), metavar="N", help=text)


def cap_options(function: Callable[..., int]) -> Any:
    usd = click.option(
        "--max-usd", type=Amount(), metavar="USD", help="The most that the whole run may cost."
    )
    tokens = click.option("--max-tokens", type=COUNT, metavar="N", help="The most tokens that it may use.")
    return usd(tokens(function))


def cluster_options(function: Callable[..., int]) -> Any:
    waiver = click.option("--insecure", is_flag=True, help="Allow a scheduler off loopback without TLS.")
    address = click.option(
        "--cluster", "address", metavar="ADDRESS", help="Run the trials on this Dask scheduler."
    )
    return address(waiver(function))


def invocation() -> str:
    words = sys.argv[1:]
    return shlex.join(["harness", *(words[2:] if words[:1] == ["-C"] else words)])


def report(run: Run, interrupted: bool = False, *, as_json: bool, publish: bool = False) -> int:
    """Write and show the reports, after Ctrl-C too. Returns the exit status."""
    results = Results.write(run, publish=publish and not interrupted)
    if as_json:
        emit_json(results.as_json())
    else:
        results.show(console())
    return 130 if interrupted else results.status
