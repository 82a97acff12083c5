"""What works on this machine."""

from collections.abc import Sequence

from msgspec import Struct
from rich.console import Console
from rich.text import Text

from harness.report.console import hanging, text


class Diagnosis(Struct, frozen=True):
    name: str
    ok: bool
    needed: bool
    detail: str  # its version, or what is wrong and how to mend it


def show_diagnoses(found: Sequence[Diagnosis], out: Console) -> None:
    width = max(len(diagnosis.name) for diagnosis in found)
    for diagnosis in found:
        label = Text.assemble(text(f"{diagnosis.name:<{width}}  "), _state(diagnosis), "  ")
        hanging(out, label, text(diagnosis.detail))


def _state(diagnosis: Diagnosis) -> tuple[str, str]:
    if diagnosis.ok:
        return "ok     ", "green"
    if diagnosis.needed:
        return "MISSING", "bold red"
    return "missing", "yellow"
