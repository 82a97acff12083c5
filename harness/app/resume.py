"""What `resume` may change in a run: its repeats, its caps, and a stopped trial's limits."""

from pathlib import Path

from msgspec.structs import replace

from harness.app.runs import warn
from harness.bench.caps import require_measurable
from harness.bench.manifest import FORMAT, Caps, Manifest, TrialName
from harness.bench.order import interleaved
from harness.bench.prepare import AgentCheck
from harness.bench.run import Run
from harness.bench.schedule import pending
from harness.errors import HarnessError
from harness.system.text import count
from harness.trial.journal.records import Steered, TrialEnded
from harness.trial.journal.summary import ending
from harness.trial.steering import obstacle, steer
from harness.trial.trial import is_over


def reopen(
    run: Run, named: Path, repeats: int | None, caps: Caps | None, steering: Steered, agents: AgentCheck
) -> Run:
    """Nothing is changed unless all of it can be. `named` is the folder that the user named.

    `caps` are those that are set anew. None lifts them all.
    """
    before = run.manifest
    manifest = replace(before, trials=_with_repeats(before, repeats), caps=_caps(before, caps))
    steered = _to_steer(run, named, steering) if steering != Steered() else []
    variants = {trial.variant for trial in (*steered, *pending(Run(run.folder, manifest)))}
    now, then = agents([manifest.variants[name] for name in variants]), manifest.agent_versions
    warn([f"{a} is now {now[a]}; the run began with {then.get(a)}" for a in now if now[a] != then.get(a)])
    for trial in steered:
        steer(run.trial_folder(trial.name), run.spec(trial), steering)
    # Its journals are about to get records of today's format, which an older release must not try to read.
    if manifest != before or (variants and manifest.format < FORMAT):
        return Run(run.folder, manifest).save()
    return run


def _with_repeats(manifest: Manifest, repeats: int | None) -> tuple[TrialName, ...]:
    if not repeats:
        return manifest.trials
    if manifest.kind == "run":
        raise HarnessError("--repeats is for the runs of `harness bench`")
    if repeats < (so_far := max(trial.repeat for trial in manifest.trials)):
        raise HarnessError(
            f"--repeats {repeats}: the run has {count(so_far, 'repeat')}, which can only be raised"
        )
    more = interleaved(list(manifest.problems), list(manifest.variants), repeats)
    return (*manifest.trials, *(trial for trial in more if trial.repeat > so_far))


def _caps(manifest: Manifest, given: Caps | None) -> Caps:
    """A cap stays until it is set anew, and so does the stop that it has caused."""
    if given is None:
        return Caps()
    if not given.by_flag:
        return manifest.caps
    require_measurable(given, manifest.variants.values(), manifest.settings.prices)
    return Caps(given.usd or manifest.caps.usd, given.tokens or manifest.caps.tokens)


def _to_steer(run: Run, named: Path, steering: Steered) -> list[TrialName]:
    """The trial that was named, or else each stopped one that this would carry on."""
    trials = run.manifest.trials
    asked = [t for t in trials if run.manifest.kind == "run" or run.trial_folder(t.name) == named.resolve()]
    asked = asked or [t for t in trials if _has_stopped(ending(run.records(t.name)), steering)]
    obstacles = {t: obstacle(run.records(t.name), run.manifest.approach(t), steering) for t in asked}
    if not (chosen := [trial for trial, reason in obstacles.items() if not reason]):
        raise HarnessError(next(iter(obstacles.values()), None) or "no trial of this run has stopped")
    return chosen


def _has_stopped(end: TrialEnded, steering: Steered) -> bool:
    if end.outcome == "needs-review":
        return bool(steering.accept)
    return is_over(end) and end.failure is not None
