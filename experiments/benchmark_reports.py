"""Measures the reports of 1,000 trials: `scripts/benchmark reports [RUN]`.

With the folder of a benchmark, its journals are repeated. Without, the trials are made up, with tokens, and
with 100 kB of text each that no other trial shares.
"""

import random
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.agents.usage import Tokens
from harness.bench.manifest import TrialName
from harness.bench.run import MANIFEST_FILE, Run
from harness.report.results import HTML_FILE, write_reports
from harness.trial.journal.journal import JOURNAL_FILE
from tests.reports.runs import approach, inputs, journal, make_run

TRIALS = 1000


def make_up(folder):
    chance = random.Random(0)

    def trial():
        used = Tokens(*(chance.randint(1000, 90000) for _ in range(4)))
        said, hidden = chance.randbytes(5000).hex(), chance.choice([[], ["D1"]])
        return journal(hidden=hidden, rounds=2, tokens=used, review=used, usd=chance.random(), said=said)

    make_run(
        folder, {name: (approach("adversarial"), [trial() for _ in range(TRIALS // 4)]) for name in "abcd"}
    )


def repeat(folder, source):
    run = Run.open(source)
    trials = []
    for number in range(TRIALS):
        model = run.manifest.trials[number % len(run.manifest.trials)]
        trials.append(TrialName(f"{model.variant}-{number}", model.variant, model.problem, number))
        target = folder / "trials" / trials[-1].name
        target.mkdir(parents=True)
        shutil.copy(run.trial_folder(model.name) / JOURNAL_FILE, target)
    (folder / MANIFEST_FILE).write_bytes(msgspec.json.encode(replace(run.manifest, trials=tuple(trials))))


def report(folder):
    start, cpu = time.perf_counter(), time.process_time()
    write_reports(*inputs(Run.open(folder)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return (
        f"{time.perf_counter() - start:.1f} s ({time.process_time() - cpu:.1f} s of CPU), {peak / 1e6:.0f} MB"
    )


def browse(file):
    from playwright.sync_api import sync_playwright  # here, to keep it out of the measured process

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(file.as_uri())
        opened = time.perf_counter()
        page.locator("#grid-table a").first.click()
        page.locator(".events").wait_for()
        return f"opens in {opened - start:.1f} s, first timeline in {time.perf_counter() - opened:.1f} s"


def apart(function, *arguments):
    """In a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if sys.argv[1:]:
            repeat(folder, Path(sys.argv[1]))
        else:
            apart(make_up, folder)
        print(f"journals: {sum(f.stat().st_size for f in folder.rglob(JOURNAL_FILE)) / 1e6:.0f} MB")
        print(f"reports: {apart(report, folder)}")
        print(f"page: {(folder / HTML_FILE).stat().st_size / 1e6:.1f} MB, {browse(folder / HTML_FILE)}")
