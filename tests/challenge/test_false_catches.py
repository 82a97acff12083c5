"""A catch must come from the fault: not from leftovers, the order of checks, a port or a busy machine."""

import os
import shutil

import pytest

from harness.change.mutants.runner import Target
from harness.change.mutants.watch import UNLIMITED, Overrun
from harness.config import Settings
from harness.environment.environment import Environment
from harness.environment.snapshot import Snapshot
from harness.system.git.snapshot import snapshot as snapshot_of
from harness.system.sandbox import Sandbox
from harness.system.shell import Command
from harness.system.threads import Stop

WEAK = "python -c 'from sign import *; assert positive(5) and not positive(-5)'"
UNSEEN = ["return n > 1", "return n >= 0"]


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_nothing_is_left_for_the_next_mutant(site, sandbox):
    litter = (
        'mkdir made "$HOME/made" "$TMPDIR/made" && test ! -s data.txt && echo x > data.txt && rm gone.txt'
    )
    files = {"sign.py": "def positive(n):\n    return n > 0\n", "data.txt": "", "gone.txt": ""}
    found = site.build([litter, WEAK], files, f"sandbox: '{sandbox}'").challenge()
    assert (site.added(found["survivors"]), found["idle"]) == (UNSEEN, ["p/D1"])


def test_bytecode_of_the_clean_source_is_not_used(site):
    # Python never compares this kind of bytecode with its source.
    settings = 'setup: ["python -m compileall -q --invalidation-mode unchecked-hash ."]'
    assert site.added(site.build([WEAK], settings=settings).challenge()["survivors"]) == UNSEEN


def test_a_check_that_builds_stays_ahead_of_those_that_need_it(site):
    site.build(["cp sign.py built.py", WEAK.replace("sign", "built")])
    assert site.added(site.challenge()["survivors"]) == UNSEEN


def test_mutants_reach_a_copy_that_setup_makes(site):
    found = site.build([WEAK.replace("sign", "built")], settings='setup: ["cp sign.py built.py"]').challenge()
    assert site.added(found["survivors"]) == UNSEEN
    assert any("ran again for each mutant" in warning for warning in found["warnings"])


def test_a_check_that_fails_on_any_change_catches_nothing(site):
    found = site.build(["git diff --exit-code sign.py", WEAK]).challenge()
    assert site.added(found["survivors"]) == UNSEEN
    assert any("only a comment is added" in warning for warning in found["warnings"])


@pytest.mark.parametrize("settings", ["sandbox: 'off'", "network: true"])
def test_mutants_take_turns_on_a_shared_network(site, settings):
    site.build(["test -f many.py"], {"many.py": "x = [1, 2, 3, 4, 5]\n"}, settings)
    found = site.challenge("--jobs", "4")
    assert (found["mutants"], found["jobs"]) == (10, 1)


def test_a_server_is_started_anew_for_each_mutant(site):
    start = "python server.py &\nuntil test -e up; do sleep 0.01; done"
    server = (
        "import socket, sign\nlistener = socket.create_server(('127.0.0.1', 18631))\nopen('up', 'w')\n"
        "listener.accept()[0].send(b'%r %r' % (sign.positive(5), sign.positive(-5)))\n"
    )
    ask = "test -f sign.py && cat </dev/tcp/127.0.0.1/18631  # prints True False"
    files = {"sign.py": "def positive(n):\n    return n > 0\n", "server.py": server}
    found = site.build([ask], files, "timeout: 2", before=start).challenge("--only", "sign.py")
    assert site.added(found["survivors"]) == UNSEEN


@pytest.mark.parametrize("second", ["test -f flag.py", "cp flag.py copy"])
def test_a_loop_is_ended_and_the_other_checks_still_run(site, second):
    check = 'python -c "import flag\nwhile flag.ON: pass"'
    found = site.build([check, second], {"flag.py": "ON = False\n"}).challenge("--full")
    assert (found["results"][0]["limit"], found["idle"]) == ("time", ["p/D2"])


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize(
    ("command", "limit", "excess"),
    [
        (
            "python -c 'import time; x = b\"x\" * 90_000_000; time.sleep(20)'",
            {"memory": 8e7},
            "memory",
        ),
        ("for n in {1..20}; do sleep 20 & done; wait", {"processes": 15}, "memory"),
        ("while ((SECONDS < 20)); do :; done", {"cpu": 0.05}, "time"),
    ],
)
def test_each_limit_ends_a_check(tmp_path, sandbox, command, limit, excess):
    with Target(snapshot_of(tmp_path), Environment(Settings(), Sandbox.choose(sandbox))).runner(
        Stop()
    ) as runner:
        with pytest.raises(Overrun) as caught, runner.shell({}, Stop()) as shell:
            shell.within(Command(command, 30), UNLIMITED._replace(**limit))
        assert caught.value.excess == excess


def test_a_hang_is_a_catch_when_it_comes_again(site):
    check = "if grep -q True flag.py; then sleep 30; else test -f flag.py; fi"
    found = site.build([check], {"flag.py": "ON = False\n"}, "timeout: 1").challenge()
    assert [(result["fate"], result["limit"]) for result in found["results"]] == [("caught", "time")]


def test_one_slow_run_is_no_catch(site, tmp_path_factory):
    once = tmp_path_factory.mktemp("outside") / "once"
    check = f"if grep -q True flag.py && mkdir {once}; then sleep 30; else test -f flag.py; fi"
    found = site.build([check], {"flag.py": "ON = False\n"}, "timeout: 1\nsandbox: 'off'").challenge()
    assert once.exists()
    assert site.added(found["survivors"]) == ["ON = True"]


def test_a_time_out_counts_neither_way_when_the_clean_code_is_slow_too(site, tmp_path_factory):
    busy = tmp_path_factory.mktemp("outside") / "busy"
    check = f"grep -q True flag.py && touch {busy}; test -e {busy} && sleep 30; test -f flag.py"
    found = site.build([check], {"flag.py": "ON = False\n"}, "timeout: 0.5\nsandbox: 'off'").challenge()
    assert (found["mutants"], found["score"], found["results"][0]["fate"]) == (0, None, "undecided")


def test_a_snapshot_undoes_changes_that_hide_themselves(tmp_path):
    work, store, outside = tmp_path / "work", tmp_path / "store", tmp_path / "outside"
    for folder in (work / "folder", store, outside):
        folder.mkdir(parents=True)
    for name in ("same-size", "folder/inner", "replaced"):
        (work / name).write_text("old")
    (outside / "inner").write_text("theirs")
    snapshot = Snapshot(tmp_path)
    start = snapshot.keep(store)
    before = (work / "same-size").stat()
    while (work / "same-size").stat().st_ctime_ns == before.st_ctime_ns:
        (work / "same-size").write_text("new")
        os.utime(work / "same-size", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(work / "folder")
    (work / "folder").symlink_to(outside)
    (work / "replaced").unlink()
    (work / "replaced/deep").mkdir(parents=True)
    snapshot.restore(start)
    files = {str(file.relative_to(work)): file.read_text() for file in work.rglob("*") if file.is_file()}
    assert files == {"same-size": "old", "folder/inner": "old", "replaced": "old"}
    assert (outside / "inner").read_text() == "theirs"
