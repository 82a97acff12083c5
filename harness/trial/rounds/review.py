"""Reading the Adversary's REVIEW, and what stands of its reviews of a phase."""

import re
from dataclasses import dataclass, field

from harness.checks.model import Check
from harness.checks.results import CheckResult, Verdict
from harness.ledger.headings import section
from harness.ledger.names import review_path
from harness.plans.model import Phase
from harness.trial.journal.records import Reviewed
from harness.verify.agent_checks import AgentChecks

Identity = tuple[str, str]  # a reproducer's command and expectation
_VERDICT = re.compile(
    r"^[^\w\n]*(?:(?P<phase>[^/\n*`]+)/)?(?P<gate>\w[\w.-]*?)[*_` ]*[:|]"
    r"[^\w\n]*(?P<word>PASS|FAIL)(?:ED)?\b(?P<rest>.*)",
    re.MULTILINE | re.IGNORECASE,
)
_LOOSE_VETO = re.compile(r"^[*_]*VETO[*_]*:(?![\W_]*(?i:none|no|not|n/a)\b)[^\w\n]*\w", re.MULTILINE)


def mentions_veto(text: str) -> bool:
    """Whether a line such as `VETO: it cheats` may be meant as one, although it is no heading."""
    return bool(_LOOSE_VETO.search(text))


def verdicts(text: str, phase: Phase) -> dict[str, Verdict]:
    """Where a gate has both verdicts, FAIL stands. A hedged or quoted PASS is none."""
    gates = {gate.id.lower(): gate.id for gate in phase.gates}
    found: dict[str, Verdict] = {}
    for line in _VERDICT.finditer(text):
        gate = gates.get(line["gate"].lower())
        if not gate or (line["phase"] or phase.name).strip().lower() != phase.name.lower():
            continue
        if line["word"].upper() == "FAIL":
            found[gate] = "FAIL"
        elif (
            not re.match(r"\s*(\?|(\||/|or)\s*FAIL)", line["rest"], re.IGNORECASE)
            and line[0].lstrip()[0] != ">"
        ):
            found.setdefault(gate, "PASS")
    return found


def identity(check: Check | CheckResult) -> Identity:
    if isinstance(check, Check):
        return check.command, check.expect.describe()
    return check.command, check.expect


@dataclass
class ReviewState:
    """The Adversary's standing findings on one phase."""

    last: Reviewed | None = None
    code: str | None = None  # what the last review was of
    ids: dict[Identity, str] = field(default_factory=dict)  # of the reproducers that stand
    groups: list[tuple[Check, ...]] = field(default_factory=list)  # one for each review that added some
    issued: int = 0

    @property
    def veto(self) -> bool:
        return bool(self.last and self.last.veto)

    @property
    def objects(self) -> bool:
        return bool(self.last and self.last.objects)

    def reproducers(self, phase: str) -> list[AgentChecks]:
        return [AgentChecks("reproducer", review_path(phase), group) for group in self.groups]

    def withdrawn_in(self, text: str) -> list[str]:
        """The ids of the reproducers that a review lists under `## Withdrawn`, by id or by command."""
        listed = re.sub(r"[ \t]+", " ", section(text, "Withdrawn") or "")
        names = []
        for (command, _), name in self.ids.items():
            quoted = re.escape(re.sub(r"[ \t]+", " ", command))
            if re.search(rf"\b{name}\b|(^|`|[-*$] ){quoted} ?(`|#|$)", listed, re.MULTILINE):
                names.append(name)
        return names

    def accept(self, review: Reviewed, code: str) -> None:
        self.last, self.code = review, code
        self.ids = {key: name for key, name in self.ids.items() if name not in review.withdrawn}
        kept = (tuple(c for c in group if c.stateful or identity(c) in self.ids) for group in self.groups)
        self.groups = [group for group in (*kept, review.reproducers) if not all(c.stateful for c in group)]
        for check in review.reproducers:
            if not check.stateful and identity(check) not in self.ids:
                self.issued += 1
                self.ids[identity(check)] = f"R{self.issued}"
