"""From variants in the settings to approaches that are sure to be able to start and to finish."""

import hashlib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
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
from harness.project import Project
from harness.trial import briefing, templates
from harness.trial.library import Library
from harness.trial.spec import Approach
from harness.verify import conditions
from harness.verify.workflow import phases_for
from harness.yamlfile import load

_NO_VARIANTS = (
    "no agent is set. Name one with `harness run --builder AGENT`, or add `variants` to harness.yaml"
)


class _Framework(Struct):
    protocol: ProtocolName | None = None
    description: str = ""


def bench_variants(project: Project, patterns: tuple[str, ...]) -> dict[str, Variant]:
    """Those that the patterns name, or else the default ones."""
    variants = project.settings.variants
    if not variants:
        raise HarnessError(_NO_VARIANTS)
    patterns = tuple(part for text in patterns for part in ([text] if text in variants else text.split(",")))
    for pattern in patterns:
        if not any(name == pattern or fnmatchcase(name, pattern) for name in variants):
            raise HarnessError(f"unknown variant {pattern!r}. {suggest(pattern, variants)}")
    chosen = {
        name: variant
        for name, variant in variants.items()
        if (any(name == p or fnmatchcase(name, p) for p in patterns) if patterns else variant.default)
    }
    if not chosen:
        raise HarnessError(
            f"every variant has `default: false`; name one with --variant: {', '.join(variants)}"
        )
    return chosen


def run_variant(
    project: Project, name: str | None, builder: str | None, adversary: str | None, command: str | None
) -> dict[str, Variant]:
    """The one variant of `harness run`, with the command line's choices laid over it."""
    variants = project.settings.variants
    if name and name not in variants:
        raise HarnessError(f"unknown variant {name!r}. {suggest(name, variants)}")
    if not name and not builder:
        # A real agent that is kept out of `bench` is not started unasked either, unless it is the only one.
        free = (key for key, v in variants.items() if v.default or (v.builder and v.builder.is_scripted))
        name = next(free, None) or next(iter(variants if len(variants) == 1 else bench_variants(project, ())))
    variant = variants[name] if name else Variant()
    builders, adversaries = [v.builder for v in variants.values()], [v.adversary for v in variants.values()]
    variant = replace(
        variant,
        builder=_named(builder, variant.builder, builders),
        adversary=_named(adversary, variant.adversary, adversaries),
        protocol=None if adversary else variant.protocol,
        command=command or variant.command,
    )
    return {name or "+".join(filter(None, (builder, adversary))): variant}


def _named(
    choice: str | None, own: AgentSettings | None, others: list[AgentSettings | None]
) -> AgentSettings | None:
    if not choice:
        return own
    agent, _, model = choice.partition(":")
    # `command` and `replay` are nothing without their line or script, so they take any variant's.
    known = [own, *(other for other in others if other and (other.run or other.script))]
    settings = next((found for found in known if found and found.agent == agent), AgentSettings(agent))
    return replace(settings, model=model or settings.model)


@dataclass
class Resolver:
    """Looks names up, and gathers the prompts and scripts that the approaches use."""

    project: Project
    phases: list[Phase]
    prompts: dict[str, str] = field(default_factory=dict)
    scripts: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._library = Library.of(self.project.root)

    def approach(self, name: str, variant: Variant) -> Approach:
        try:
            return self._approach(variant)
        except HarnessError as error:
            if name not in self.project.settings.variants:
                raise
            raise HarnessError(f"{self.project.where('variants', name)}: variant {name}: {error}") from None

    def _approach(self, variant: Variant) -> Approach:
        if not variant.builder:
            raise HarnessError("it has no `builder`")
        in_order = Workflow(tuple((Step(phase.name.lower()),) for phase in self.phases))
        workflow = parse(variant.command) if variant.command else in_order
        protocol = (
            self._protocol(workflow)
            or variant.protocol
            or ("adversarial" if variant.adversary else "checked")
        )
        self._gather_prompts(workflow)
        asks = self._check_steps(workflow)
        if not variant.adversary and (asks or protocol == "adversarial" or variant.leads):
            need = (
                f"the question {asks!r}"
                if asks
                else "`leads`"
                if variant.leads
                else "the adversarial protocol"
            )
            raise HarnessError(f"{need} needs an Adversary; give `adversary` or --adversary AGENT")
        self._require_finishable(workflow, protocol)
        adversary = variant.adversary if asks or protocol == "adversarial" else None
        return Approach(
            protocol,
            self._agent(variant.builder),
            self._agent(adversary) if adversary else None,
            workflow,
            variant.limits or self.project.settings.limits,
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

    def _gather_prompts(self, workflow: Workflow) -> None:
        for brief in briefing.BRIEFS:
            name = briefing.template_name(brief.role, workflow, self._library.files)
            if name not in self.prompts:
                self.prompts[name] = self._library.read(name)
                templates.require_variables(name, self.prompts[name], [*brief.__struct_fields__, "style"])
        if style := workflow.style:
            if style not in self._library.styles():
                raise HarnessError(f"unknown style #{style}. {suggest(style, self._library.styles())}")
            self.prompts[f"styles/{style}.md"] = self._library.read(f"styles/{style}.md")

    def _check_steps(self, workflow: Workflow) -> str | None:
        """Refuse unknown steps, arguments and gates. Returns a question for the Adversary, if any."""
        phases, question = phases_for(workflow, self.phases), None
        for stage in workflow.stages:
            if len({step.name for step in stage}) < len(stage):
                raise HarnessError("a step cannot run beside itself; `*N` repeats it")
        seen = [] if any(step.name in phases for step in all_steps(workflow)) else list(phases.values())
        for step in all_steps(workflow):
            self._check_step(step, phases)
            seen += [phases[step.name]] if step.name in phases else []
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

    def _require_finishable(self, workflow: Workflow, protocol: ProtocolName) -> None:
        phases = phases_for(workflow, self.phases)
        named = [phases[step.name] for step in all_steps(workflow) if step.name in phases]
        for phase in named or phases.values():
            unclear = [
                c for c in phase.checks if c.expect.unclear and (not c.gates or protocol != "adversarial")
            ]
            for check in unclear:
                raise HarnessError(
                    f"{phase.path}:{check.line}: the expectation {check.expect.unclear!r} is not understood, "
                    "so this trial could never finish. Reword it; `harness plan` shows how it is read."
                )
            checked = phase.checked_gates
            for gate in (
                gate for gate in phase.gates if gate.id not in checked and protocol != "adversarial"
            ):
                place = f"{phase.path}:{gate.line}" if gate.line else f"the gate {gate.text!r}"
                raise HarnessError(
                    f"{place}: {phase.name}/{gate.id} has no check and no Adversary to judge it, so this "
                    "trial could never finish. Give it a check, or use the adversarial protocol."
                )

    def _agent(self, settings: AgentSettings) -> AgentSettings:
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
