"""What a reader must know beside the figures: cautions, what was left out, and how the run was made."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from harness.bench.run import Run
from harness.report.content.cells import NOT_MEASURED, Cell, Names, Section, code, trials_link
from harness.report.variants import Comparison
from harness.stats.intervals import ENOUGH_TRIALS
from harness.system.files import cache_root, scratch_root
from harness.system.text import count, one_line
from harness.trial.journal.summary import TrialSummary

_MOST_NAMES = 3
_MOST_WARNINGS = 10
OTHER_WARNINGS = "other"


def public(run: Run, content: str) -> str:
    """The harness's own text without this machine's folders, as the Markdown and CSV files get published."""
    for folder, stand_in in _own_folders(str(run.folder), run.manifest.origin.project):
        content = folder.sub(stand_in, content)
    return content


def public_detail(run: Run, trial: TrialSummary) -> str:
    """Why a trial ended. Unless the infrastructure failed, these are an agent's words, and stay unchanged."""
    if trial.infrastructure:
        return public(run, trial.detail)
    return trial.detail


@cache
def _own_folders(run: str, project: str) -> list[tuple[re.Pattern[str], str]]:
    """Inner ones first. A folder at the top, such as /app, could as well be a route in a gate's title."""
    folders = dict.fromkeys(map(str, (scratch_root(), cache_root(), sys.prefix, run)), "…") | {project: "."}
    folders = {folder: stand_in for folder, stand_in in folders.items() if folder.count("/") > 1}
    if (home := str(Path.home())) != "/":
        folders.setdefault(home, "~")
    return [
        (re.compile(rf"(?:(?<![\w./])|(?<=\s-\w)){re.escape(folder)}(?![\w-]|\.\w)"), folders[folder])
        for folder in sorted(folders, key=len, reverse=True)
    ]


def cautions(run: Run, comparison: Comparison) -> Iterator[Cell]:
    variants = comparison.variants
    approaches = [run.manifest.variants[variant.name] for variant in variants]
    agents = [agent for approach in approaches for agent in approach.agents]
    if agents and all(agent.is_scripted for agent in agents):
        yield Cell("The agents are scripted: no model ran. The results test the harness, not a model.")
    elif any(variant.scripted for variant in variants):
        yield Cell("Results marked as scripted involve an agent that has no model behind it.")
    if run.manifest.kind != "bench":
        return
    if excluded := sum(len(variant.excluded) for variant in variants):
        yield Cell(
            f"This run is unfinished: the figures leave out {excluded:,} of its "
            f"{count(len(run.manifest.trials), 'trial')}. `harness resume` carries on with it.",
            link=trials_link(result="left-out"),
        )
    if steered := sum(variant.steered for variant in variants):
        yield Cell(
            f"The figures take {count(steered, 'steered trial')} as things stood before the steering.",
            link=trials_link(result="steered"),
        )
    yield from map(Cell, _limits_of_the_figures(run, comparison))


def _limits_of_the_figures(run: Run, comparison: Comparison) -> Iterator[str]:
    variants = comparison.variants
    if few := sum(variant.too_few_trials for variant in variants):
        which = "each variant" if few == len(variants) else f"{few} of the variants"
        units = "problems" if comparison.problems > 1 else "trials"
        yield f"There are too few {units} to tell rates or differences: under {ENOUGH_TRIALS} for {which}."
    if len({variant.problems for variant in variants if variant.counted}) > 1:
        yield "The variants have not all tried the same problems. Differences use those that both have."
    if any(variant.scripted and variant.counted > variant.problems for variant in variants):
        yield "Repeating a script narrows its intervals, but adds no evidence about any agent."
    if not comparison.hidden_checks:
        yield "There are no hidden checks, so only visible checks can show a false DONE, and success is n/a."
    elif bare := sum(not problem.hidden for problem in run.manifest.problems.values()):
        yield f"Success and the ranking leave out {count(bare, 'problem')} without hidden checks."


def excluded_sections(run: Run, comparison: Comparison, *, published: bool) -> Iterator[Section]:
    variants = [variant for variant in comparison.variants if variant.excluded]
    names, rows = Names(variants), []
    for variant in variants:
        for failure in dict.fromkeys(trial.failure for trial in variant.excluded):
            trials = [trial for trial in variant.excluded if trial.failure == failure]
            listed = ", ".join(trial.trial for trial in trials[:_MOST_NAMES])
            more = ""
            if len(trials) > _MOST_NAMES:
                more = f"and {len(trials) - _MOST_NAMES:,} more"
            link = trials_link(variant=variant.name, result=f"left-out: {failure}")
            details = list(dict.fromkeys(trial.detail for trial in trials))
            why = "\n".join(details[:_MOST_NAMES])
            if published:
                why = public(run, why)
            rows.append(
                [
                    names.cell(variant),
                    Cell(listed, more, link=link),
                    Cell(str(failure), tone="warn"),
                    Cell(why),
                ]
            )
    if rows:
        intro = (
            "Infrastructure failures and unfinished trials say nothing about an agent, and are in no figure."
        )
        yield Section(
            "excluded", "Not carried out", intro, [names.heading(), "Trials", "Failure", "Why"], rows
        )


def listed_warnings(summaries: Sequence[TrialSummary]) -> dict[str, str]:
    """The commonest warnings, each with the number by which a link chooses its trials."""
    trials = Counter(warning for summary in summaries for warning in summary.warnings)
    return {warning: str(place) for place, (warning, _) in enumerate(trials.most_common(_MOST_WARNINGS), 1)}


def warning_sections(summaries: Sequence[TrialSummary]) -> Iterator[Section]:
    listed, rows = listed_warnings(summaries), []
    for warning, number in listed.items():
        trials = sum(warning in summary.warnings for summary in summaries)
        rows.append([Cell(warning), Cell(f"{trials:,}", link=trials_link(warning=number))])
    if others := {warning for summary in summaries for warning in summary.warnings} - listed.keys():
        trials = sum(not others.isdisjoint(summary.warnings) for summary in summaries)
        link = trials_link(warning=OTHER_WARNINGS)
        rows.append([Cell(count(len(others), "other warning"), tone="faint"), Cell(f"{trials:,}", link=link)])
    if rows:
        yield Section("warnings", "Warnings", "", ["Warning", "Trials"], rows)


def origin_sections(run: Run, summaries: Sequence[TrialSummary], comparison: Comparison) -> Iterator[Section]:
    manifest, problems = run.manifest, run.manifest.problems.values()
    visible = [phase for problem in problems for phase in problem.phases]
    gates = sum(len(phase.gates) for phase in visible)
    hidden = sum(not c.stateful for problem in problems for phase in problem.hidden for c in phase.checks)
    what = count(len(problems), "problem") if len(problems) > 1 else ", ".join(p.name for p in visible)
    facts = [
        ("Started", manifest.created),
        (
            "Suite" if len(problems) > 1 else "Problem",
            f"{what}: {count(gates, 'gate')}, {count(hidden, 'hidden check')}",
        ),
        ("Project commit", (manifest.origin.commit or NOT_MEASURED)[:12]),
        ("Machine", manifest.machine),
        ("Sandbox", ", ".join(sorted({name for t in summaries for name in t.sandboxes})) or NOT_MEASURED),
        ("Trials at once", str(manifest.jobs)),
        ("harness version", manifest.harness),
        *(
            (f"{agent} version", version or NOT_MEASURED)
            for agent, version in manifest.agent_versions.items()
        ),
    ]
    rows = [[Cell(label), Cell(value)] for label, value in facts]
    command = one_line(public(run, manifest.invocation), 4000)
    yield Section("origin", "How this run was made", "", ["Item", "Value"], rows, command=command)
    yield _setups(run, comparison)
    if len(problems) == 1 and all(variant.scripted for variant in comparison.variants):
        yield _live_run(run)


def _setups(run: Run, comparison: Comparison) -> Section:
    """Variants that differ only in name, as scripted ones do, share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for variant in comparison.variants:
        approach = run.manifest.variants[variant.name]
        adversary = "none"
        if approach.adversary:
            adversary = approach.adversary.label
        remark = " ".join(filter(None, (approach.description, approach.command)))
        setup = (approach.protocol, approach.builder.label, adversary, remark)
        groups.setdefault(setup, []).append(variant.name)
    width = 5 if any(setup[-1] for setup in groups) else 4
    rows = [[Cell(", ".join(names)), *map(Cell, setup)][:width] for setup, names in groups.items()]
    return Section(
        "setups", "Variants", "", ["Variants", "Protocol", "Builder", "Adversary", "Notes"][:width], rows
    )


def _live_run(run: Run) -> Section:
    live = [
        name
        for name, variant in run.manifest.settings.variants.items()
        if variant.builder and not any(a and a.is_scripted for a in (variant.builder, variant.adversary))
    ]
    if live:
        intro = "This runs real agents on the same problem. It needs their CLIs and keys, and it costs money."
    else:
        example = code("live: {builder: {agent: claude}}")
        intro = f"To measure a real agent, add a variant such as {example} to `harness.yaml`. It costs money."
    options = [word for name in live or ["live"] for word in ("--variant", name)]
    command = shlex.join(["harness", "bench", *options, "--repeats", str(2 * ENOUGH_TRIALS)])
    return Section("live", "A live run", intro, command=one_line(command, 4000))
