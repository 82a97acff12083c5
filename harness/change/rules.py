"""The rules by which a change is judged. They come from the base, so that no change can excuse itself."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from harness.change.change import Change
from harness.change.findings import USUAL_LEVELS, Finding, gate_verdict
from harness.checks.model import Check
from harness.config import SETTINGS_FILE, Kind, LevelOrOff, Settings
from harness.environment.environment import Environment
from harness.system.digests import digest_of
from harness.system.git.sources import Source
from harness.system.git.trees import covered

ALL = "all"  # accepts every finding that can be accepted
_WEIGHT = {"off": 0, "note": 1, "review": 2, "fail": 3}
_STRICTNESS = ("off", "guarded", "strict")
_ABOUT_TESTS: tuple[Kind, ...] = ("changed-test", "removed-test", "test-not-run")
_GUARD: tuple[Kind, ...] = (*_ABOUT_TESTS, "silenced-test")


@dataclass(frozen=True)
class Rules:
    tests: Literal["guarded", "strict", "off"] = "guarded"
    levels: Mapping[Kind, LevelOrOff] = field(default_factory=dict)
    may_change: Mapping[str, str] = field(default_factory=dict)  # each pattern, and the file that names it
    checks: Mapping[str, str] = field(default_factory=dict)  # those that are written down
    workspace: str = "."

    @classmethod
    def of(cls, settings: Settings, in_plans: Mapping[str, Iterable[str]]) -> "Rules":
        """`in_plans` has the `may_change` of each plan, by its path."""
        sources = {**in_plans, SETTINGS_FILE: settings.may_change}
        may_change = {posixpath.normpath(name): path for path, names in sources.items() for name in names}
        return cls(
            settings.tests,
            settings.findings,
            may_change,
            settings.checks,
            posixpath.normpath(settings.workspace),
        )

    def level(self, kind: Kind) -> LevelOrOff:
        if kind in self.levels:
            return self.levels[kind]
        if self.tests == "strict" and kind in _ABOUT_TESTS:
            return "fail"
        if self.tests == "off" and kind in _GUARD:
            return "off"
        return USUAL_LEVELS[kind]

    def frees(self, path: str) -> bool:
        return "." in self.may_change or covered(path, self.may_change)

    def tightened_by(self, work: "Rules") -> "Rules":
        """What the work adds counts too."""
        tests = max(self.tests, work.tests, key=_STRICTNESS.index)
        levels = {
            kind: max(self.level(kind), work.level(kind), key=_WEIGHT.__getitem__) for kind in USUAL_LEVELS
        }
        both = {**self.may_change, **work.may_change}
        may_change = {name: path for name, path in both.items() if self.frees(name) and work.frees(name)}
        return Rules(tests, levels, may_change, {**work.checks, **self.checks})

    def loosened_by(self, work: "Rules") -> Iterator[Finding]:
        if _STRICTNESS.index(work.tests) < _STRICTNESS.index(self.tests):
            yield _loosened(f"`tests` is now {work.tests}, and was {self.tests}")
        for kind in USUAL_LEVELS:
            before, now = self.level(kind), work.level(kind)
            if (kind in self.levels or kind in work.levels) and _WEIGHT[now] < _WEIGHT[before]:
                yield _loosened(f"the level of {kind} is now {now}, and was {before}")
        if work.workspace != "." and not covered(self.workspace, [work.workspace]):
            yield _loosened(f"the workspace is now {work.workspace}, and was {self.workspace}")
        for pattern, path in work.may_change.items():
            if not self.frees(pattern):
                yield _loosened(f"`may_change` now names {pattern}", path)
        for name, command in self.checks.items():
            if command in work.checks.values():
                continue
            if name in work.checks:
                evidence = (f"- {command}", f"+ {work.checks[name]}")
                yield _loosened(f"the check `{name}` has another command", evidence=evidence)
            else:
                yield _loosened(f"the check `{name}` is gone", evidence=(f"- {command}",))

    def applied(self, findings: Iterable[Finding], accepted: Collection[str] = ()) -> list[Finding]:
        """Each finding once, with its id and its level, and the worst first."""
        ruled: dict[tuple[str, str | None], Finding] = {}
        for finding in findings:
            level = self.level(finding.kind)
            if level == "off":
                continue
            finding = replace(finding, id=_id_of(finding), level=level)
            if level != "note" and finding.can_be_accepted:
                finding = replace(finding, accepted=self._accepts(finding, accepted))
            ruled.setdefault((finding.id, finding.check), with_verdicts(finding))
        return sorted(ruled.values(), key=_order)

    def _accepts(self, finding: Finding, accepted: Collection[str]) -> bool:
        if ALL in accepted or finding.id in accepted:
            return True
        return finding.path is not None and self.frees(finding.path)


@dataclass(frozen=True)
class Terms:
    """All that a piece of work is judged by, apart from a plan's gates."""

    base: Source | None
    rules: Rules
    checks: Sequence[Check] = ()  # of the base and the work together
    replaced: Collection[str] = ()  # the commands among them that only the base has
    loosened: Sequence[Finding] = ()
    base_environment: Environment | None = None  # if the base has another `install` or `setup`
    accepted: Collection[str] = ()  # ids, or ALL
    checkout: str = ""  # names the record of what the tests used. Without it, none is kept
    quick: bool = False
    only: tuple[str, ...] | None = None  # the test files to run, if somebody else has chosen them
    deep: bool = False
    reuse: bool = False  # an earlier run of the same files may stand for the work's
    proof: bool = True  # ask how much the tests show

    def change_to(self, work: Source) -> Change:
        return Change(self.base, work, tuple(self.rules.may_change))


def with_verdicts(finding: Finding) -> Finding:
    """Its changed tests say what it does to a gate."""
    tests = tuple(replace(test, verdict=gate_verdict(finding)) for test in finding.changed_tests)
    return replace(finding, changed_tests=tests)


def _loosened(message: str, path: str = SETTINGS_FILE, evidence: tuple[str, ...] = ()) -> Finding:
    return Finding("changed-check", f"the rules were loosened: {message}", path, evidence=evidence)


def _id_of(finding: Finding) -> str:
    """It stays the same for as long as the finding reads the same, though its lines may move."""
    tests = [test.test for test in finding.changed_tests]
    return digest_of(finding.kind, finding.path, finding.test, finding.message, finding.evidence, tests)[:8]


def _order(finding: Finding) -> tuple[object, ...]:
    kinds = list(USUAL_LEVELS)
    place = (finding.path or "", finding.line or 0)
    return (not finding.is_open, -_WEIGHT[finding.level], kinds.index(finding.kind), place)
