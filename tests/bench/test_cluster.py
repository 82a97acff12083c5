"""A real scheduler and real workers, all on loopback."""

import io
import json
import os
import signal
import subprocess
import sys
import tarfile
from contextlib import contextmanager

import psutil
import pytest
from distributed import Security

from harness.bench.cluster import require_safe
from harness.bench.worker import unpack
from harness.errors import HarnessError
from tests.bench.suites import solved, write_suite
from tests.bench.test_bench import VARIANTS, outcomes
from tests.projects import agent, finish, git, plan, running, unique_sleep, wait_for
from tests.trial.metered import install, metered

FILES = {"plans/one.md": plan("cat answer # D1: 42"), "plans/hidden/one.md": plan("cat more # D1: 42")}


@contextmanager
def cluster(folder, keys, scheme="tcp", env=None):
    """A scheduler, and a worker for each key, each with a temporary folder and a cache of its own."""
    processes = []

    def start(name, *args, **more):
        (folder / name).mkdir()
        own = {"TMPDIR": str(folder / name), "XDG_CACHE_HOME": str(folder / name)}
        options = [
            "--host",
            "127.0.0.1",
            "--protocol",
            scheme,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        with (folder / f"{name}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *args, *options]
            processes.append(
                subprocess.Popen(
                    command, env=os.environ | own | (env or {}) | more, stderr=log, cwd=folder / name
                )
            )

    try:
        info = folder / "scheduler.json"
        start("scheduler", "scheduler", "--port", "0", "--scheduler-file", info)
        wait_for(lambda: info.exists() and info.read_text().endswith("}"))
        address = json.loads(info.read_text())["address"]
        for key in keys:
            start(key, "worker", address, "--nthreads", "1", "--no-nanny", WORKER_KEY=key)
        wait_for(lambda: all("Registered to" in (folder / f"{key}.log").read_text() for key in keys))
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_every_trial_arrives_once_although_a_worker_dies(project, tmp_path, sandbox):
    sleep = unique_sleep()
    variants = {
        name: VARIANTS[name]
        | {
            "builder": agent(
                f'[ "$WORKER_KEY" != doomed ] || {sleep}; {VARIANTS[name]["builder"]["run"]}',
                env=["WORKER_KEY"],
            )
        }
        for name in ("good", "narrow", "liar")
    }
    project.commit(FILES, variants=variants, sandbox=sandbox)
    with cluster(tmp_path, ["doomed", "sound"]) as (address, (doomed, sound)):
        process = project.start("bench", "--repeats", "2", "--cluster", address, "--json")
        wait_for(lambda: running(sleep))
        doomed.kill()
        result = finish(process)
        wait_for(lambda: not running(sleep))
        assert not psutil.Process(sound.pid).children()
    assert result.status == 0 and outcomes(result) == outcomes(project("bench", "--repeats", "2", "--json"))
    journals = [file.read_text() for file in result.folder.glob("trials/*/journal.jsonl")]
    assert [(text.count('"trial-started"'), text.count('"trial-ended"')) for text in journals] == [(1, 1)] * 6
    assert git(result.folder / "trials/good-1/repo", "show", "HEAD:answer") == "42\n"


@pytest.mark.slow
def test_ctrl_c_stops_trials_over_tls_and_resume_carries_on(project, tmp_path):
    security, sleep = Security.temporary(), unique_sleep()
    (tmp_path / "cert.pem").write_text(security.tls_ca_file)
    (tmp_path / "key.pem").write_text(security.tls_client_key)
    env = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(tmp_path / "cert.pem")}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        env |= {
            f"DASK_DISTRIBUTED__COMM__TLS__{role}__{part.upper()}": str(tmp_path / f"{part}.pem")
            for part in ("cert", "key")
        }
    project.commit(
        FILES, variants={"v": {"builder": agent(f"test -f answer || {{ echo 42 > answer; {sleep}; }}")}}
    )
    with cluster(tmp_path, ["only"], "tls", env) as (address, _):
        process = project.start("bench", "--cluster", address, "--json", env=env)
        wait_for(lambda: running(sleep))
        process.send_signal(signal.SIGINT)
        stopped = finish(process)
        assert address.startswith("tls://") and stopped.status == 130 and not running(sleep)
        result = project("resume", stopped["run"], "--cluster", address, "--json", env=env)
    assert outcomes(result) == {"v": [("complete", True)]}


@pytest.mark.slow
def test_a_suite_runs_on_workers_and_a_cap_stops_it(project, tmp_path):
    env = install(tmp_path)
    write_suite(project, "abc").commit(variants={"v": {"builder": metered("use 10; echo 42 > answer")}})
    with cluster(tmp_path, ["only"], env=env) as (address, _):
        options = ("--cluster", address, "--json")
        stopped = project(
            "bench", "suite", "--builder", "metered,reference", "--max-tokens", "90", *options, env=env
        )
        result = project("resume", stopped["run"], "--no-caps", *options, env=env)
    assert [variant["counted"] for variant in stopped["variants"]] == [2, 2]
    assert solved(result) == {"metered": list("abc"), "reference": list("abc")}


def test_tls_is_required_off_loopback_unless_waived():
    for address in ("127.0.0.1:1", "tcp://localhost:1", "tcp://[::1]:1", "tls://scheduler.invalid:1"):
        assert require_safe(address, insecure=False).endswith(address)
    for address in ("scheduler.invalid:1", "tcp://127.0.0.1.invalid:1", "ws://0.0.0.0:1"):
        with pytest.raises(HarnessError, match="needs TLS"):
            require_safe(address, insecure=False)
        assert require_safe(address, insecure=True).endswith(address)


def test_an_archive_writes_nothing_outside_its_folder(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for member in (link, tarfile.TarInfo("link/through"), tarfile.TarInfo("../beside")):
            archive.addfile(member)
    with pytest.raises(HarnessError, match="leads out"):
        unpack(data.getvalue(), tmp_path / "trial")
    assert [path.name for path in tmp_path.iterdir()] == ["trial"]
