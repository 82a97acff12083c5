"""A catch must come from the fault: not from leftovers, the order of checks, a port or a busy machine."""

import os
import shutil

import pytest

from harness.challenge.snapshot import Snapshot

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


@pytest.mark.parametrize(
    ("limit", "runaway"),
    [
        ("time", "while True: pass"),
        # Bounded, so that a broken guard fails the test and does no harm.
        ("memory", "hoard = b'x' * 700_000_000; time.sleep(30)"),
    ],
)
def test_a_runaway_is_ended_and_the_other_checks_still_run(site, limit, runaway):
    check = f'python -c "import flag, time\nif flag.ON:\n    {runaway}"'
    found = site.build([check, "test -f flag.py"], {"flag.py": "ON = False\n"}).challenge("--full")
    # Filling memory takes processor time too, so either limit may come first.
    assert found["results"][0]["limit"] in {limit, "time"}
    assert (found["caught"], found["idle"]) == (1, ["p/D2"])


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
    snapshot = Snapshot(tmp_path, ["work"], store)
    before = (work / "same-size").stat()
    while (work / "same-size").stat().st_ctime_ns == before.st_ctime_ns:
        (work / "same-size").write_text("new")
        os.utime(work / "same-size", ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(work / "folder")
    (work / "folder").symlink_to(outside)
    (work / "replaced").unlink()
    (work / "replaced/deep").mkdir(parents=True)
    snapshot.restore()
    files = {str(file.relative_to(work)): file.read_text() for file in work.rglob("*") if file.is_file()}
    assert files == {"same-size": "old", "folder/inner": "old", "replaced": "old"}
    assert (outside / "inner").read_text() == "theirs"
