"""The findings that are open in a checkout, and those that its user has accepted. Neither is in the tree."""

import os
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.change.findings import Finding
from harness.change.rules import ALL
from harness.checks.kept import recall, remember
from harness.errors import HarnessError
from harness.system.digests import digest_of
from harness.system.files import locked, write_atomic
from harness.system.git.sources import Repository

_MOST_ACCEPTANCES = 5000


class Acceptance(Struct, frozen=True):
    id: str
    time: float
    text: str  # how the finding read


def acceptances(repository: Repository | None) -> list[Acceptance]:
    if not repository or not acceptance_file(repository).exists():
        return []
    try:
        return msgspec.json.decode(acceptance_file(repository).read_bytes(), type=list[Acceptance])
    except msgspec.DecodeError as error:
        raise HarnessError(
            f"{acceptance_file(repository)} is damaged ({error}); delete it, and accept again"
        ) from None


def accepted_ids(repository: Repository | None, for_this_run: Iterable[str] = ()) -> set[str]:
    """`for_this_run` are the values of `--accept`, each of which may list several."""
    named = _named(for_this_run)
    if named:
        refuse_in_a_trial()
    return named | {acceptance.id for acceptance in acceptances(repository)}


def unknown_ids(for_this_run: Iterable[str], findings: Iterable[Finding]) -> list[str]:
    """Warnings about values of `--accept` that accepted nothing."""
    unknown = _named(for_this_run) - {ALL} - {finding.id for finding in findings if finding.accepted}
    return [f"--accept {name}: no finding that can be accepted has this id" for name in sorted(unknown)]


def _named(values: Iterable[str]) -> set[str]:
    return {word for value in values for word in value.replace(",", " ").split()}


def note_as_shown(repository: Repository | None, findings: Iterable[Finding]) -> None:
    """These are what `harness accept` will take, so that it never accepts what the user has not seen."""
    if not repository:
        return
    still_open = [
        msgspec.structs.replace(finding, changed_tests=()) for finding in findings if finding.is_open
    ]
    if still_open != last_shown(repository):
        remember(_key(repository), still_open)


def last_shown(repository: Repository) -> list[Finding]:
    return recall(_key(repository), list[Finding]) or []


def accept(repository: Repository, ids: Collection[str]) -> tuple[list[Finding], list[Finding]]:
    """Accept these open findings, or else all that can be. Gives them, and those that stay open."""
    refuse_in_a_trial()
    known = accepted_ids(repository)
    shown = {finding.id: finding for finding in last_shown(repository) if finding.id not in known}
    chosen = [finding for finding in shown.values() if finding.can_be_accepted]
    if ids and ALL not in ids:
        chosen = [_acceptable(shown, name) for name in dict.fromkeys(ids) if name not in known]
    if chosen:
        _add(repository, chosen)
    taken = {finding.id for finding in chosen}
    return chosen, [finding for finding in shown.values() if finding.id not in taken]


def refuse_in_a_trial() -> None:
    if os.environ.get("HARNESS_ROLE"):
        raise HarnessError("an agent in a trial cannot accept findings. Mend them, or say why they must stay")


def _acceptable(shown: dict[str, Finding], name: str) -> Finding:
    if name not in shown:
        raise HarnessError(f"no open finding has the id {name}; `harness check` lists those that are open")
    if not shown[name].can_be_accepted:
        raise HarnessError(f"{name} is a {shown[name].kind}, which cannot be accepted: it has to be mended")
    return shown[name]


def _add(repository: Repository, findings: Sequence[Finding]) -> None:
    new = [Acceptance(finding.id, time.time(), finding.heading) for finding in findings]
    with locked(repository.own):
        kept = [*acceptances(repository), *new][-max(_MOST_ACCEPTANCES, len(new)) :]
        write_atomic(acceptance_file(repository), msgspec.json.encode(kept))


def acceptance_file(repository: Repository) -> Path:
    """In the git directory it moves with the checkout, and goes when that does."""
    return repository.own / "harness-accepted.json"


def _key(repository: Repository) -> str:
    return digest_of("shown", str(repository.own))
