"""A run's opening lines, a single trial's report, and the list of `--dry-run`."""

from collections.abc import Mapping, Sequence

from msgspec.structs import asdict
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.bench.manifest import TrialName
from harness.bench.run import Run
from harness.config import Limits
from harness.report.console import hanging, text
from harness.report.content.cells import dollars, duration, measured
from harness.report.content.ranking import problems_note
from harness.report.content.single import PROOFS, other_warnings, trial_status
from harness.report.findings import show_findings
from harness.report.gates import show_phases, show_warnings, tally
from harness.report.sample import examined
from harness.report.story import token_count
from harness.report.variants import problems_for_gaps
from harness.system.text import count, one_line
from harness.trial.journal.summary import TrialSummary, ending
from harness.trial.spec import Approach

_TRIALS_LISTED = 40
_OPEN_SHOWN, _OTHERS_SHOWN = 8, 3  # findings
_LIMIT_WORDS = {
    "rounds": "{:g} rounds a phase",
    "turn_seconds": "{:g} s a turn",
    "idle_seconds": "{:g} s idle",
    "seconds": "{:g} s",
    "tokens": "{:,} tokens",
    "usd": "${:g}",
}


def cast(approach: Approach) -> str:
    adversary = ""
    if approach.adversary:
        adversary = f", Adversary {approach.adversary.label}"
    return f"{approach.protocol}: Builder {approach.builder.label}{adversary}"


def show_trial(run: Run, trial: TrialSummary, out: Console) -> None:
    end = ending(run.records(trial.name))
    show_phases(end.visible, out, {})
    out.print()
    if trial.findings or trial.unmeasured:
        _show_findings(trial, out)
        out.print()
    if trial.spending and any(part.tokens for part in trial.spending):
        out.print(_spending(trial))
        out.print()
    show_warnings(other_warnings(trial), out)
    facts = {
        "agents": text(cast(run.manifest.variants[trial.variant])),
        "gates": tally(end.visible) or text("not scored"),
        "hidden": text(_hidden(trial), "red" if trial.hidden_fail else ""),
        "effort": text(_effort(run, trial)),
        "outcome": text(": ".join(filter(None, (_outcome(trial), trial.detail))), "bold"),
    }
    if trial.proof:
        facts = {"proof": text(f"{trial.proof}: {PROOFS[trial.proof]}"), **facts}
    if trial.changed_tests:
        facts = {"changed": text(one_line(", ".join(trial.changed_tests), 400), "yellow"), **facts}
    for label, fact in facts.items():
        hanging(out, text(f"{label:<9}", "dim"), fact)
    if trial.outcome == "complete":
        caveat = Text()
        if trial.hidden_fail:
            caveat = text("  but hidden checks fail: a false DONE", "bold red")
        out.print(Text.assemble("\n", ("SEQUENCE-COMPLETE", "bold green"), caveat))


def _show_findings(trial: TrialSummary, out: Console) -> None:
    still_open = [finding for finding in trial.findings if finding.is_open]
    others = [finding for finding in trial.findings if not finding.is_open]
    first = [*still_open[:_OPEN_SHOWN], *others[:_OTHERS_SHOWN]]
    show_findings(first, out)
    if rest := len(trial.findings) - len(first):
        out.print(text(f"…       and {count(rest, 'more finding')}, which the report shows", "dim"))
    if trial.unmeasured:
        out.print(text(f"Not measured: {'; '.join(trial.unmeasured)}.", "dim"))


def _hidden(trial: TrialSummary) -> str:
    if not trial.hidden:
        return "n/a"
    score = f"{trial.hidden.passed} of {trial.hidden.total} pass"
    failed = [gate for gate, verdict in trial.hidden_gates.items() if verdict == "FAIL"]
    if failed:
        return f"{score}; failing: {', '.join(failed)}"
    return score


def _effort(run: Run, trial: TrialSummary) -> str:
    parts = [count(trial.rounds, "round")]
    if examined("false_claims", run.manifest, trial):
        parts.append(count(trial.false_claims, "false claim"))
    if trial.unconfirmed_findings:
        parts.append(count(trial.unconfirmed_findings, "unconfirmed finding"))
    cost = measured(trial.usd(), dollars).text
    return ", ".join(
        [*parts, duration(trial.seconds), f"tokens {token_count(trial.tokens())}", f"cost {cost}"]
    )


def _outcome(trial: TrialSummary) -> str:
    if trial.infrastructure:
        return trial.outcome
    status = trial_status(trial)
    if status.aside:
        return f"{status.text} ({status.aside})"
    return status.text


def _spending(trial: TrialSummary) -> Table:
    table = Table(
        "Role", "Phase", "Round", "Input", "Cache read", "Cache write", "Output", box=None, pad_edge=False
    )
    for column in table.columns[2:]:
        column.justify = "right"
    for part in trial.spending:
        figures = [f"{number:,}" for number in asdict(part.tokens).values()] if part.tokens else ["n/a"] * 4
        table.add_row(part.role, text(part.phase), str(part.round), *figures)
    return table


def show_dry_run(variants: Mapping[str, Approach], trials: Sequence[TrialName], out: Console) -> None:
    for name, approach in variants.items():
        out.print(text(name, "bold"))
        for line in filter(None, (cast(approach), approach.command, f"limits: {_limits(approach.limits)}")):
            hanging(out, text("  "), text(line))
    problems = len({trial.problem for trial in trials})
    on = f" on {problems:,} problems" if problems > 1 else ""
    out.print(f"\n{count(len(trials), 'trial')}{on}, in this order. Nothing was started.")
    out.print(text("\n".join(f"  {trial.name}" for trial in trials[:_TRIALS_LISTED])), soft_wrap=True)
    if (rest := len(trials) - _TRIALS_LISTED) > 0:
        out.print(text(f"  … and {rest:,} more; --json lists them all", "dim"))
    if problems > 1:
        repeats = max(trial.repeat for trial in trials)
        out.print()
        hanging(out, text(""), text(problems_note(problems_for_gaps(repeats), repeats, assumed=True)))


def _limits(limits: Limits) -> str:
    words = [form.format(value) for key, form in _LIMIT_WORDS.items() if (value := getattr(limits, key))]
    return ", ".join(words) + ("" if limits.tokens or limits.usd else "; none on tokens or money")
