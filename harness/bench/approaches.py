"""From variants in the settings to approaches that are sure to be able to start and to finish."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from harness.agents import registry
from harness.agents.replay import freeze
from harness.config import AgentSettings, ProtocolName, Variant
from harness.errors import HarnessError, suggest
from harness.language.model import Step, Workflow
from harness.language.parser import parse
from harness.language.walk import all_steps
from harness.plans.model import Phase
from harness.problems.folder import ProblemFolder
from harness.project.project import Project
from harness.system.yamlfile import load
from harness.trial.rounds import briefing
from harness.trial.spec import Approach
from harness.trial.turn import templates
from harness.trial.turn.library import Library
from harness.verify import conditions
from harness.verify.workflow import phases_for


class _Framework(Struct):
    protocol: ProtocolName | None = None
    description: str = ""


@dataclass
class Resolver:
    """Looks names up, and gathers the prompts and scripts that the approaches use."""

    project: Project
    prompts: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._library = Library.of(self.project.root)
        self._agents: dict[AgentSettings, AgentSettings] = {}

    def approach(self, name: str, variant: Variant, problem: ProblemFolder) -> Approach:
        try:
            return self._approach(variant, problem)
        except HarnessError as error:
            if name not in self.project.settings.variants:
                raise
            raise HarnessError(f"{self.project.where('variants', name)}: variant {name}: {error}") from None

    def _approach(self, variant: Variant, problem: ProblemFolder) -> Approach:
        if not variant.builder:
            raise HarnessError("it has no `builder`")
        in_order = Workflow(tuple((Step(phase.name.lower()),) for phase in problem.phases))
        workflow = parse(variant.command) if variant.command else in_order
        protocol = (
            self._protocol(workflow)
            or variant.protocol
            or ("adversarial" if variant.adversary else "checked")
        )
        builder = self.agent(variant.builder)
        with problem.naming():
            phases = phases_for(workflow, problem.phases)
            asks = self._check_steps(workflow, phases)
            _require_finishable(workflow, phases, protocol)
        need = _need_for_an_adversary(variant, protocol, asks)
        if need and not variant.adversary:
            raise HarnessError(f"{need} needs an Adversary; give `adversary` or --adversary AGENT")
        adversary = None
        if variant.adversary and (asks or protocol == "adversarial"):
            adversary = self.agent(variant.adversary)
        if adversary and adversary.agent in ("reference", "idle"):
            raise HarnessError(
                f"the `{adversary.agent}` agent writes no review, so it cannot be the Adversary"
            )
        for agent in filter(None, (builder, adversary)):
            self.gather_prompts(workflow, agent.agent)
        return Approach(
            protocol,
            builder,
            adversary,
            workflow,
            self.project.limits(variant, problem.project.settings.limits),
            variant.command,
            variant.description,
            variant.leads,
        )

    def _protocol(self, workflow: Workflow) -> ProtocolName | None:
        name, built_in = workflow.framework, get_args(ProtocolName)
        if name and name not in (known := [*built_in, *self._library.frameworks()]):
            raise HarnessError(f"unknown framework @{name}. {suggest(name, known)}")
        if (file := f"frameworks/{name}/framework.yaml") in self._library.files:
            framework: _Framework = load(self._library.read(file), _Framework, f"prompts/{file}")
            return framework.protocol
        return next((protocol for protocol in built_in if protocol == name), None)

    def gather_prompts(self, workflow: Workflow, agent: str) -> None:
        for brief in briefing.BRIEFS:
            name = briefing.template_name(brief.role, workflow, self._library.files, agent)
            if name not in self.prompts:
                self.prompts[name] = self._library.read(name)
                templates.require_variables(name, self.prompts[name], [*brief.__struct_fields__, "style"])
        if style := workflow.style:
            if style not in self._library.styles():
                raise HarnessError(f"unknown style #{style}. {suggest(style, self._library.styles())}")
            self.prompts[f"styles/{style}.md"] = self._library.read(f"styles/{style}.md")

    def _check_steps(self, workflow: Workflow, phases: dict[str, Phase]) -> str | None:
        """Refuse unknown steps, arguments and gates. Returns a question for the Adversary, if any."""
        question = None
        for stage in workflow.stages:
            if len({step.name for step in stage}) < len(stage):
                raise HarnessError("a step cannot run beside itself; `*N` repeats it")
        seen = [] if any(step.name in phases for step in all_steps(workflow)) else list(phases.values())
        for step in all_steps(workflow):
            self._check_step(step, phases)
            if step.name in phases:
                seen.append(phases[step.name])
            if step.branch and conditions.is_question(step.branch.condition):
                question = step.branch.condition
            elif step.branch:
                conditions.require_known(step.branch.condition, seen)
        return question

    def _check_step(self, step: Step, phases: dict[str, Phase]) -> None:
        if step.name in phases:
            for key in step.args:
                raise HarnessError(
                    f">>{step.name} is a phase, so it has no argument {key!r}. "
                    "To pass that on to the Builder, put it in quotes as free text."
                )
        elif step.name in self._library.steps():
            source = self.prompts[f"{step.name}.md"] = self._library.read(f"{step.name}.md")
            templates.instruction(step, source)
        else:
            raise HarnessError(
                f"unknown step {step.name!r}. {suggest(step.name, [*phases, *self._library.steps()])}"
            )

    def agent(self, settings: AgentSettings) -> AgentSettings:
        if settings not in self._agents:
            self._agents[settings] = self._resolved(settings)
        return self._agents[settings]

    def _resolved(self, settings: AgentSettings) -> AgentSettings:
        settings = replace(settings, agent=settings.agent.lower())
        registry.create(settings)
        expose = [str(self.project.root / Path(path).expanduser()) for path in settings.expose]
        settings = replace(settings, expose=tuple(expose))
        if not settings.script:
            return settings
        frozen = freeze(self.project.path(settings.script))
        name = f"{Path(settings.script).stem}-{hashlib.sha256(frozen).hexdigest()[:8]}.json"
        self.scripts[name] = frozen
        return replace(settings, script=name)


def _need_for_an_adversary(variant: Variant, protocol: ProtocolName, question: str | None) -> str | None:
    if question:
        return f"the question {question!r}"
    if variant.leads:
        return "`leads`"
    if protocol == "adversarial":
        return "the adversarial protocol"
    return None


def _require_finishable(workflow: Workflow, phases: dict[str, Phase], protocol: ProtocolName) -> None:
    named = [phases[step.name] for step in all_steps(workflow) if step.name in phases]
    for phase in named or phases.values():
        unclear = [c for c in phase.checks if c.expect.unclear and (not c.gates or protocol != "adversarial")]
        for check in unclear:
            raise HarnessError(
                f"{phase.path}:{check.line}: the expectation {check.expect.unclear!r} is not understood, "
                "so this trial could never finish. Reword it; `harness plan` shows how it is read."
            )
        checked = phase.checked_gates
        for gate in (gate for gate in phase.gates if gate.id not in checked and protocol != "adversarial"):
            place = f"{phase.path}:{gate.line}" if gate.line else f"the gate {gate.text!r}"
            raise HarnessError(
                f"{place}: {phase.name}/{gate.id} has no check and no Adversary to judge it, so this "
                "trial could never finish. Give it a check, or use the adversarial protocol."
            )
