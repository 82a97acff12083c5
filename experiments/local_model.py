"""Benchmark a small local model on HumanEval, under each protocol. Run it again to resume."""

import os
import random
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import click
import yaml

from harness.bench.manifest import Caps, TrialName
from harness.bench.order import interleaved
from harness.bench.prepare import Proposal
from harness.bench.run import MANIFEST_FILE, Run
from harness.errors import HarnessError
from harness.problems.folder import ProblemFolder
from harness.problems.suite import Suite
from harness.project.project import Project
from harness.system.files import locked, remove
from harness.system.threads import cores

HARNESS = [sys.executable, "-m", "harness"]
MODEL = "HuggingFaceTB/SmolLM3-3B"
SEED = 1  # of the model, and of the order in which `adversarial` takes the problems
CONTEXT = 4096
STARTUP_SECONDS = 300
BRIEFLY = "Write short code, without docstrings or comments."  # which saves half of each reply


def short_name(model: str) -> str:
    """Without its owner: the name of its weights, of its results' folder, and in requests."""
    return model.rpartition("/")[2]


def settings(model: str) -> dict[str, object]:
    """The plan of the experiment. The endpoint is left to the environment, as its port changes."""
    agent = {"agent": "chat", "model": model, "temperature": 0.2, "seed": SEED, "max_tokens": 768}
    sampling = ["repeat_penalty=1"]  # the server's default of 1.1 punishes code for repeating a name
    no_reasoning = ["/no_think"] if model.startswith("SmolLM3") else []

    def role(*advice: str) -> dict[str, object]:
        return agent | {"args": list(sampling), "system": " ".join([*no_reasoning, *advice]) or None}

    return {
        "baseline": "solo",
        "limits": {"rounds": 3, "turn_seconds": 600},
        "variants": {
            "solo": {"protocol": "solo", "builder": role(BRIEFLY)},
            "checked": {"protocol": "checked", "builder": role(BRIEFLY)},
            "adversarial": {"protocol": "adversarial", "builder": role(BRIEFLY), "adversary": role()},
        },
    }


def prepared_server(folder: Path, model: str) -> str:
    """The command that serves the model, once the engine and the weights are ready."""
    prepare: list[str | Path] = [Path(__file__).with_name("prepare-model"), folder, model]
    subprocess.run(prepare, env=os.environ | {"PYTHON": sys.executable}, check=True)
    name = short_name(model)
    options = {"model": folder / f"{name}-Q4_0.gguf", "model_alias": name, "n_ctx": CONTEXT}
    options |= {"n_threads": cores(), "n_threads_batch": cores(), "logits_all": "false", "host": "127.0.0.1"}
    command = [str(folder / "engine/bin/python"), "-m", "llama_cpp.server"]
    return shlex.join([*command, *(f"--{key}={value}" for key, value in options.items())]) + " --port={port}"


@contextmanager
def serving(command: str, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{port}/v1"
    os.environ.pop("OPENAI_API_KEY", None)
    env = os.environ | {"HOST": "127.0.0.1", "PORT": str(port)}  # llama-cpp-python prefers these to its flags
    with log.open("ab") as out:
        argv = shlex.split(command.replace("{port}", str(port)))
        server = subprocess.Popen(argv, env=env, stdout=out, stderr=out, start_new_session=True)
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while not answers(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise HarnessError(f"the model server did not start; see {log}")
            time.sleep(0.1)
        yield server
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # asked politely, it would first finish its reply
        server.wait()


def answers(port: int) -> bool:
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection,
    ):
        connection.request("GET", "/v1/models")
        return connection.getresponse().status != 503  # llama.cpp's own server says so while it loads
    return False


def imported(source: Path, folder: Path) -> Path:
    """The suite, which is put in its place only when it is whole."""
    suite, partial = folder / "humaneval", folder / "humaneval.partial"
    if not suite.exists():
        remove(partial)
        command = [*HARNESS, "-C", str(folder), "import", "humaneval", str(source), "--into", str(partial)]
        subprocess.run(command, stdout=sys.stderr, check=True)
        partial.rename(suite)
    return suite


def has_doctests(problem: ProblemFolder) -> bool:
    """Problems whose examples are in free form are left out, as the prompts were tried on those."""
    return any(phase.checks and ">>>" in phase.text for phase in problem.phases)


def open_run(folder: Path, source: Path, model: str, sample: int | None) -> Run:
    for manifest in sorted(folder.glob(f"runs/*/{MANIFEST_FILE}")):
        return Run.open(manifest.parent)
    (folder / "harness.yaml").write_text(yaml.safe_dump(settings(short_name(model)), sort_keys=False))
    project = Project.find(folder)
    every = Suite.read([imported(source, folder)], project, None, SEED).problems
    chosen = [problem.project.root for problem in every if has_doctests(problem)]
    suite = Suite.read(chosen, project, sample, SEED)
    proposal = Proposal(project, suite, project.settings.variants, 1, Caps())
    options = ["--model", model] * (model != MODEL) + ["--sample", str(sample)] * bool(sample)
    return proposal.create("bench", shlex.join(["scripts/local-model", source.name, *options]))


def finish(run: Run, trials: Sequence[TrialName], server: "subprocess.Popen[bytes]") -> Run:
    """Make these the run's trials, and carry out those that are open, one at a time."""
    run = run.changed(trials=tuple(trials))
    resume = [*HARNESS, "resume", str(run.folder), "--jobs", "1", "--json"]  # its progress goes to stderr
    with subprocess.Popen(resume, stdout=subprocess.DEVNULL) as child:
        try:
            while child.poll() is None:
                if server.poll() is not None:
                    raise HarnessError("the model server has stopped; see server.log, and run this again")
                time.sleep(0.2)
        finally:
            child.terminate()
            child.wait()
    if child.returncode not in (0, 1) or all(run.summary(trial).infrastructure for trial in trials[-2:]):
        raise HarnessError(f"the run stopped early; see {run.folder / 'RESULTS.md'}, and run this again")
    return run


def benchmark(run: Run, minutes: float, server: "subprocess.Popen[bytes]") -> Run:
    """`solo` and `checked` on every problem. Then `adversarial` is given problems until its time is spent.

    All are trials of one run, so that the report pairs them by problem. None is cut short, which would
    leave out the long ones.
    """
    problems = list(run.manifest.problems)
    reviewed = sorted(interleaved(problems, ["adversarial"], 1), key=lambda trial: trial.problem)
    random.Random(SEED).shuffle(reviewed)
    taken = reviewed[: max((n for n, trial in enumerate(reviewed, 1) if run.records(trial.name)), default=0)]
    # The server keeps the last prompt, which speeds up an equal one. So each goes first in turn.
    pairs = iter(interleaved(problems, ["solo", "checked"], 1))
    others = [trial for n, pair in enumerate(zip(pairs, pairs, strict=True)) for trial in pair[:: (-1) ** n]]
    run = finish(run, [*others, *taken], server)
    for trial in reviewed[len(taken) :]:
        if sum(run.summary(earlier).seconds for earlier in taken) >= 60 * minutes:
            break
        taken.append(trial)
        run = finish(run, [*others, *taken], server)
    return run


@click.command(help=__doc__)
@click.argument("humaneval", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--model", default=MODEL, show_default=True, help="On Hugging Face.")
@click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=Path.home() / ".cache/gate-harness-local-model",
    help="Holds the engine, the weights and the results. Default: ~/.cache/gate-harness-local-model.",
)
@click.option("--minutes", type=click.FloatRange(0), default=60, show_default=True, help="For `adversarial`.")
@click.option("--sample", type=click.IntRange(1), help="Only this many problems, in a run of their own.")
@click.option("--server", metavar="COMMAND", help="Start this server, on {port}, and prepare none.")
@click.option("--prepare-only", is_flag=True, help="Stop once the engine and the weights are ready.")
def main(
    humaneval: Path,
    model: str,
    folder: Path,
    minutes: float,
    sample: int | None,
    server: str | None,
    prepare_only: bool,
) -> None:
    name = short_name(model)
    results = folder / (f"{name}-sample-{sample}" if sample else name)
    results.mkdir(parents=True, exist_ok=True)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    try:
        with locked(folder, f"{folder} is in use by another run of this script"):
            command = server or prepared_server(folder, model)
            if prepare_only:
                return
            with serving(command, results / "server.log") as process:
                run = benchmark(open_run(results, humaneval, model, sample), minutes, process)
    except (HarnessError, OSError, subprocess.CalledProcessError) as error:
        raise click.ClickException(str(error)) from None
    except KeyboardInterrupt:
        click.echo("Interrupted. Run the same command to resume.", err=True)
        sys.exit(130)
    click.echo(run.folder)


if __name__ == "__main__":
    main(prog_name="scripts/local-model")
