"""What each role is told. The fields of a brief are the variables of its template."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from harness.change.findings import Finding
from harness.checks.results import CheckResult
from harness.language.model import Workflow
from harness.plans.model import Phase
from harness.system.text import excerpt
from harness.trial.turn.templates import render


class BuilderBrief(Struct, kw_only=True):
    role: ClassVar[str] = "builder"
    phase: str  # the step's name
    round: int
    plan_phase: str  # the same, unless the step is a template
    plan: str
    has_gates: bool  # else the plan is a task in plain text
    extra_gates: Sequence[str]
    status_file: str
    protected: Sequence[str]
    instruction: str
    findings: Sequence[str]


class AdversaryBrief(Struct, kw_only=True):
    role: ClassVar[str] = "adversary"
    phase: str
    round: int
    plan: str
    extra_gates: Sequence[str]
    review_file: str
    gates: Sequence[str]
    unchecked: Sequence[str]
    earlier: str
    reproducers: Sequence[str]
    leads: Sequence[str]
    problem: str
    failing: Sequence[str]  # checks of the plan; only outside a trial can there be any
    diff: str  # of all the work since the start
    changed_tests: Sequence[str]  # tests of the start that no longer pass or run as they were
    test_diff: str  # of their files
    findings: Sequence[str]  # that need a review, which its verdicts decide


class QuestionBrief(Struct, kw_only=True):
    role: ClassVar[str] = "question"
    phase: str
    plan: str
    review_file: str
    question: str
    problem: str


class DraftBrief(Struct, kw_only=True):
    role: ClassVar[str] = "draft/checks"
    phase: str
    plan: str
    answer_file: str
    network: bool
    gates: Sequence[str]
    faults: Sequence[str]


Brief = BuilderBrief | AdversaryBrief | QuestionBrief | DraftBrief
BRIEFS: tuple[type[Brief], ...] = (BuilderBrief, AdversaryBrief, QuestionBrief)  # those of a trial


def template_name(role: str, workflow: Workflow, available: Mapping[str, object], agent: str = "") -> str:
    """The framework's own template, or else the agent's own, or else the usual one."""
    own = (f"frameworks/{workflow.framework}/{role}.md", f"{agent}/{role}.md")
    return next((name for name in own if name in available), f"{role}.md")


class Prompter(NamedTuple):
    """Fills the templates in."""

    templates: Mapping[str, str]  # by their paths below prompts/
    workflow: Workflow = Workflow(())
    hints: Sequence[str] = ()

    def prompt(self, brief: Brief, agent: str) -> str:
        name = template_name(brief.role, self.workflow, self.templates, agent)
        style = ""
        if self.workflow.style:
            style = self.templates[f"styles/{self.workflow.style}.md"].strip()
        parts = [render(name, self.templates[name], asdict(brief) | {"style": style})]
        # A template that has no place for the style must not make two styles measure the same.
        if style not in parts[0] and brief.role != "question":
            parts.insert(0, style)
        # Nor may the Adversary decide a finding that its template does not show.
        if isinstance(brief, AdversaryBrief):
            parts += [f"<finding>\n{text}\n</finding>" for text in brief.findings if text not in parts[0]]
        # Hints follow any template, because a run's templates are fixed when it starts.
        parts += [f"<hint>\n{hint}\n</hint>" for hint in self.hints]
        return "\n\n".join(parts) + "\n"


def plan_text(phase: Phase | None) -> str:
    """With the checks that were drafted for it."""
    if not phase:
        return ""
    return f"{phase.text.strip()}\n\n{phase.drafted}".strip()


def extra_gates(phase: Phase | None) -> list[str]:
    """The gates that came from the command, which the plan's text does not show."""
    if not phase:
        return []
    lines, checked = [], phase.checked_gates
    for gate in phase.gates:
        if gate.line:
            continue
        if gate.id in checked:
            lines.append(f"{gate.id}: `{gate.text}` must exit 0")
        else:
            lines.append(f"{gate.id}: {gate.text}")
    return lines


def finding(phase: str, check: CheckResult) -> str:
    """A failed check: the command, what was expected, and what happened."""
    gates = ", ".join(f"{phase}/{gate}" for gate in check.gates) or phase
    kind = {"plan": "the plan's check", "claim": "your own claim", "reproducer": "the Adversary's reproducer"}
    fields = {
        "command": check.command,
        "expected": check.expect,
        "actual": check.reason,
        "stdout": check.stdout,
        "stderr": check.stderr,
    }
    lines = [f"{gates}: {check.verdict}, {kind[check.origin]} in {check.path}"]
    return "\n".join(lines + [f"{label}: {content}" for label, content in fields.items() if content])


def refusal(found: Finding) -> str:
    """For the Builder, of a finding that fails."""
    advice = "If the plan cannot be met in any other way, say so under `## BLOCKED`."
    return f"FAIL: {_described(found)}\nThe work cannot pass like this. {advice}"


def question(found: Finding) -> str:
    """For the Builder, of a finding that needs a review."""
    advice = "If the plan calls for it, leave it and say why in your notes. If not, mend it."
    return f"REVIEW: {_described(found)}\nThis is no failure, and you are asked only once. {advice}"


def decision(found: Finding) -> str:
    """For the Adversary, of a finding that needs a review."""
    advice = "If the plan does not call for this, fail a gate or write a VETO. Otherwise you accept it."
    return f"{_described(found)}\n{advice}"


def _described(found: Finding) -> str:
    return excerpt(found.describe(30), 4000)
