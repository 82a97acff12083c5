"""The data behind the gate-by-trial grid and the timelines."""

from collections.abc import Iterator, Sequence

import msgspec

from harness.bench.run import Run
from harness.report.content.single import trial_facts, trial_status
from harness.report.html.pool import Pool, embeddable
from harness.report.html.timeline import Timeline
from harness.system.text import printable
from harness.trial.summary import TrialSummary

# Bytes of timelines. The trials share them evenly, so that the last are as well served as the first.
TEXT_BUDGET = 24_000_000


def trial_data(run: Run, summaries: Sequence[TrialSummary]) -> Iterator[bytes]:
    """Two script elements. The browser parses the second, which is large, only when a trial is opened."""
    problem, pool = run.manifest.problem, Pool()
    visible = list(dict.fromkeys(gate for trial in summaries for gate in trial.gates))
    hidden = list(dict.fromkeys(gate for trial in summaries for gate in trial.hidden_gates))
    titles = {f"{p.name}/{g.id}": g.title for p in (*problem.hidden, *problem.phases) for g in p.gates}
    order = {name: place for place, name in enumerate(problem.variants)}
    rows = []
    for number, trial in enumerate(sorted(summaries, key=lambda trial: order[trial.variant]), 1):
        pool.shorten, cuts = pool.size > TEXT_BUDGET * number / len(summaries), pool.shortened
        timeline = Timeline(pool).add(run.records(trial.name))
        verdicts = [*map(trial.gates.get, visible), *map(trial.hidden_gates.get, hidden)]
        rows.append(
            {
                "name": printable(trial.name),
                "variant": printable(trial.variant),
                "scripted": problem.variants[trial.variant].scripted,
                "status": trial_status(trial)[:3],
                "falseDone": trial.false_done,
                "marks": "".join(word[0] if word else "-" for word in verdicts),
                "facts": pool.add(
                    *(part for name, fact in trial_facts(trial).items() for part in (name, fact.text))
                ),
                "timeline": timeline,
                "shortened": pool.shortened > cuts,
            }
        )
    gates = [
        {"level": level, "id": printable(gate), "title": printable(titles.get(gate, ""))}
        for level, listed in (("visible", visible), ("hidden", hidden))
        for gate in listed
    ]
    yield b'<script type="application/json" id="index-data">'
    yield embeddable(msgspec.json.encode({"gates": gates, "trials": rows}))
    yield b'</script>\n<script type="application/json" id="pool-data">'
    yield from pool.json()
    yield b"</script>"
