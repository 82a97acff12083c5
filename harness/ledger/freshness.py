"""What a verdict rests on, as one digest. The verdict is fresh for as long as that stays the same."""

import hashlib
from collections.abc import Iterable, Sequence

import msgspec

from harness.config import Settings
from harness.plans.model import Phase
from harness.system.digests import digest
from harness.system.git.plumbing import Tree

_COUNT_WHERE_SET = (
    "install",
    "install_from",
    "copy",
    "services",
    "memory",
    "tests",
    "toolchain",
    "checks",
    "findings",
    "may_change",
    "expose",
)
_DEFAULTS = Settings()


def fingerprints(
    tree: Tree, left_out: Iterable[str], phases: Sequence[Phase], settings: Settings
) -> dict[str, str]:
    """Each phase's fingerprint. `left_out` names files and folders of the tree that do not count."""
    prefixes = tuple(f"{path}/" for path in left_out)
    content = hashlib.sha256()
    for path, entry in sorted(tree.items()):
        if not f"{path}/".startswith(prefixes):
            content.update(f"{entry.mode} {entry.id} {path}\0".encode(errors="surrogateescape"))
    relevant = (
        settings.workspace,
        settings.setup,
        float(settings.timeout),
        settings.network,
        sorted(settings.env),
        settings.sandbox,
        settings.unlinked,
        *_where_set(settings),
    )
    return {
        phase.name: json_digest([content.hexdigest(), relevant, phase.text, *filter(None, [phase.drafted])])
        for phase in phases
    }


def _where_set(settings: Settings) -> list[tuple[str, object]]:
    """These count only when they are used, so that a ledger from before they existed stays fresh."""
    values = ((name, getattr(settings, name)) for name in _COUNT_WHERE_SET)
    return [(name, value) for name, value in values if value != getattr(_DEFAULTS, name)]


def json_digest(value: object) -> str:
    return digest(msgspec.json.encode(value))
