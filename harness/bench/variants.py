"""Which variants a run has: those of the settings, with the command line's choices laid over them."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import cast, get_args

from msgspec.structs import replace

from harness.config import AgentSettings, ProtocolName, Variant
from harness.config.matrix import parse_agent
from harness.errors import HarnessError, suggest
from harness.project.project import Project


def bench_variants(
    project: Project,
    patterns: Sequence[str],
    builders: Sequence[str] = (),
    adversaries: Sequence[str] = (),
    protocols: Sequence[str] = (),
) -> dict[str, Variant]:
    """One for each combination. Each of the lists may also hold several values with commas between."""
    builders, adversaries, protocols = map(_split, (builders, adversaries, [p.lower() for p in protocols]))
    for word in protocols:
        if word not in (known := get_args(ProtocolName)):
            raise HarnessError(f"unknown protocol {word!r}. {suggest(word, known)}")
    bases = {"": Variant()} if builders and not patterns else _chosen(project, patterns)
    variants = {}
    for base, builder, adversary, protocol in product(
        bases, builders or [""], adversaries or [""], protocols or [""]
    ):
        variant = _with_agents(project, bases[base], builder, adversary)
        if protocol:
            variant = replace(variant, protocol=cast(ProtocolName, protocol))
        if protocol in ("solo", "checked") and not variant.command:
            adversary = ""  # it has no part, so one such variant is enough
        words = (base, "+".join(filter(None, (builder, adversary))), protocol if len(protocols) > 1 else "")
        variants["-".join(filter(None, words))] = variant
    return variants


def run_variant(
    project: Project, name: str | None, builder: str | None, adversary: str | None, command: str | None
) -> dict[str, Variant]:
    """The one variant of `harness run`."""
    variants = project.settings.variants
    if name and name not in variants:
        raise HarnessError(f"unknown variant {name!r}. {suggest(name, variants)}")
    if not name and not builder:
        name = _unasked(project)
    variant = _with_agents(project, variants[name] if name else Variant(), builder, adversary)
    name = name or "+".join(filter(None, (builder, adversary)))
    return {name: replace(variant, command=command or variant.command)}


def _unasked(project: Project) -> str:
    """A real agent that is kept out of `bench` is not started unasked either, unless it is the only one."""
    variants = project.settings.variants
    for name, variant in variants.items():
        if len(variants) == 1 or variant.default or (variant.builder and variant.builder.is_scripted):
            return name
    return next(iter(_chosen(project, ())))  # which says how to name one


def _split(texts: Sequence[str]) -> list[str]:
    words = [word.strip() for text in texts for word in text.split(",")]
    if texts and not any(words):
        raise HarnessError("--builder, --adversary and --protocol need at least one name")
    return list(dict.fromkeys(filter(None, words)))


def _chosen(project: Project, patterns: Sequence[str]) -> dict[str, Variant]:
    """Those that the patterns name, or else the default ones."""
    variants = project.settings.variants
    if not variants:
        raise HarnessError(
            "no agent is set. Name one with `--builder AGENT`, or add `variants` to harness.yaml"
        )
    given, patterns = patterns, []
    for text in given:
        if text in variants:  # a name may hold a comma
            patterns.append(text)
        else:
            patterns += text.split(",")
    for pattern in patterns:
        if not any(_matches(name, pattern) for name in variants):
            raise HarnessError(f"unknown variant {pattern!r}. {suggest(pattern, variants)}")
    if patterns:
        return {name: v for name, v in variants.items() if any(_matches(name, p) for p in patterns)}
    chosen = {name: variant for name, variant in variants.items() if variant.default}
    if not chosen:
        raise HarnessError(
            f"every variant has `default: false`; name one with --variant: {', '.join(variants)}"
        )
    return chosen


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _with_agents(project: Project, variant: Variant, builder: str | None, adversary: str | None) -> Variant:
    others = project.settings.variants.values()
    return replace(
        variant,
        builder=_named(builder, variant.builder, [other.builder for other in others]),
        adversary=_named(adversary, variant.adversary, [other.adversary for other in others]),
        protocol=None if adversary else variant.protocol,
    )


def _named(
    choice: str | None, own: AgentSettings | None, others: list[AgentSettings | None]
) -> AgentSettings | None:
    if not choice:
        return own
    # Some agents are nothing without their line, script or endpoint, so they take any variant's.
    needy = (o for o in others if o and (o.run or o.script or (o.agent == "chat" and o.endpoint)))
    return chosen_agent(choice, [own, *needy])


def chosen_agent(choice: str, known: Iterable[AgentSettings | None]) -> AgentSettings:
    """`choice` is AGENT[:MODEL]. Its other settings are those of the first known one of that agent."""
    named = parse_agent(choice)
    for settings in known:
        if settings and settings.agent.lower() == named.agent.lower():
            return replace(settings, model=named.model or settings.model)
    return named
