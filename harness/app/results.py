"""A run's results, all from its journals: as reports in its folder, as JSON, and on the terminal."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict
from rich.console import Console

from harness.app.runs import shown, warn
from harness.bench.branch import branch_of
from harness.bench.run import Run, is_writable
from harness.problems.instance import Beyond
from harness.project.project import Project
from harness.report.comparison import show_comparison
from harness.report.console import text
from harness.report.results import results_markdown, write_reports
from harness.report.sample import as_counted, known, resolved
from harness.report.trial import show_trial
from harness.report.variants import Comparison, compare
from harness.system.digests import digest
from harness.system.files import write_atomic
from harness.trial.journal.summary import TrialSummary
from harness.trial.steering import way_on

_STATUSES = {"complete": 0, "partial": 0, "needs-review": 3}


@dataclass(frozen=True)
class Results:
    run: Run
    trials: list[TrialSummary]
    comparison: Comparison

    @classmethod
    def write(cls, run: Run, *, publish: bool = False) -> "Results":
        trials = run.summaries()
        comparison = compare(run.manifest, trials)
        if is_writable(run.folder):
            write_reports(run, trials, comparison)
        else:
            warn([f"{shown(run.folder)} cannot be written, so the reports in it are not made again"])
        if publish:
            _publish(results_markdown(run, trials, comparison))
        return cls(run, trials, comparison)

    @property
    def status(self) -> int:
        """A single trial must succeed. Of many, each must only have been carried out."""
        if self.run.manifest.kind != "run":
            return int(any(trial.infrastructure for trial in self.trials))
        (trial,) = self.trials
        if trial.hidden_fail:
            return 1
        return _STATUSES.get(trial.outcome, 1)

    def as_json(self) -> dict[str, object]:
        run = self.run
        counted = as_counted(run.manifest, self.trials)
        fields = [self._fields(*pair) for pair in zip(self.trials, counted, strict=True)]
        if run.manifest.kind == "run":
            return fields[0] | {"branch": branch_of(run)}
        variants = [
            asdict(variant) | {"trials": [trial for trial in fields if trial["variant"] == variant.name]}
            for variant in self.comparison.variants
        ]
        return {
            "run": str(run.folder),
            **asdict(self.comparison),
            "variants": variants,
            "caps": run.manifest.caps,
        }

    def show(self, out: Console) -> None:
        run = self.run
        if run.manifest.kind == "run":
            show_trial(run, self.trials[0], out)
        else:
            out.print()
            show_comparison(run, self.trials, self.comparison, out)
        if (page := run.folder / "report.html").exists():
            out.print(text(f"\nReport: {shown(page)}", "dim"), soft_wrap=True)
        if branch := branch_of(run):
            out.print(text(f"The work is on the branch {branch}"), soft_wrap=True)
        if (options := self._way_on()) is not None:
            command = f"harness resume {shlex.quote(shown(run.folder))} {options}".strip()
            lead = "Carry on with"
            if run.manifest.kind == "run" and self.trials[0].outcome == "needs-review":
                lead = "If what was found was meant"
            out.print(text(f"{lead}: {command}"), soft_wrap=True)

    def _way_on(self) -> str | None:
        """The options with which `resume` has something to do."""
        manifest = self.run.manifest
        if any(trial.infrastructure for trial in self.trials):
            if not manifest.caps.reached:
                return ""
            return " ".join(f"{flag} {2 * cap:.12g}" for flag, cap in manifest.caps.by_flag.items())
        if manifest.kind != "run":
            return None
        (only,) = manifest.trials
        return way_on(self.run.records(only.name), manifest.approach(only))

    def _fields(self, trial: TrialSummary, counted: TrialSummary) -> dict[str, object]:
        run = self.run
        return {
            "run": str(run.trial_folder(trial.name)),
            "problem": trial.problem,
            "variant": trial.variant,
            "repeat": trial.repeat,
            "scripted": run.manifest.variants[trial.variant].scripted,
            "outcome": trial.outcome,
            "failure": trial.failure,
            "detail": trial.detail,
            "infrastructure": counted.infrastructure,
            "false_done": trial.false_done,
            "rounds": known("rounds", run.manifest, trial),
            "false_claims": trial.false_claims,
            "unconfirmed_findings": trial.unconfirmed_findings,
            "seconds": known("seconds", run.manifest, trial),
            "tokens": trial.tokens(),
            "usd": trial.usd(),
            "spending": trial.spending,
            "gates": trial.gates,
            "hidden": trial.hidden,
            "resolved": resolved(run.manifest, trial),
            "broken_tests": trial.beyond.broken_tests if trial.beyond else None,
            "beyond": _scope_of(trial.beyond) if trial.beyond else None,
            "earlier_hidden": run.earlier_scores(trial.name),
            "findings": trial.findings,
            "proof": trial.proof,
            "changed_tests": trial.changed_tests,
            "guard_stops": trial.guard_stops,
            "steered": trial.steered,
            "hints": trial.hints,
            "unsteered_outcome": trial.unsteered.outcome,
            "commit": trial.commit,
            "warnings": trial.warnings,
        }


def _scope_of(beyond: Beyond) -> dict[str, object]:
    names = ("scope", "files", "related", "tests", "fail_with_gold", "unmeasured")
    return {name: getattr(beyond, name) for name in names}


def _publish(markdown: str) -> None:
    """Only what was published before, and has not been edited since, is ever replaced."""
    root = Project.find().root
    file, number = root / "RESULTS.md", 1
    while not _is_replaceable(file):
        number += 1
        file = root / f"RESULTS-{number}.md"
    write_atomic(file, markdown + _seal(markdown.encode()))
    if number > 1:
        warn([f"RESULTS.md holds text of your own, so the results are in {shown(file)}"])


def _is_replaceable(file: Path) -> bool:
    if file.is_symlink() or file.is_dir():
        return False
    if not file.exists():
        return True
    content = file.read_bytes().replace(b"\r\n", b"\n")  # git may have converted it
    body = content.rpartition(b"\n<!-- ")[0]
    return content == body + _seal(body).encode()


def _seal(body: bytes) -> str:
    return f"\n<!-- harness may replace this file unless it is edited. {digest(body)[:16]} -->\n"
