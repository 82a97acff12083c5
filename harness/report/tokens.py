"""`harness tokens` in the terminal."""

from rich import box
from rich.table import Table

from harness.agents.usage import Tokens, Usage
from harness.report.console import console, text


def show_usage(usage: Usage) -> None:
    if usage.models is None or usage.tokens is None:
        console().print("tokens: n/a")
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("Model", overflow="fold")
    for heading in ("Input", "Cache read", "Cache write", "Output", "Total"):
        table.add_column(heading, justify="right", no_wrap=True)
    for model, tokens in sorted(usage.models.items()):
        table.add_row(text(model or "(unnamed)"), *_figures(tokens))
    if len(usage.models) != 1:
        table.add_row("all", *_figures(usage.tokens), style="bold")
    console().print(table)


def show_warnings(usage: Usage) -> None:
    for warning in usage.warnings:
        console(stderr=True).print(text(f"warning: {warning}", "yellow"), soft_wrap=True)


def _figures(tokens: Tokens) -> list[str]:
    counts = (tokens.input, tokens.cache_read, tokens.cache_write, tokens.output, tokens.total)
    return [f"{count:,}" for count in counts]
