import os
import shutil
import subprocess

import pytest

from tests.projects import HARNESS, finish, plan, wait_for


@pytest.mark.slow
def test_a_kill_leaves_nothing_that_is_trusted_or_stays(each, tmp_path):
    (tmp_path / "tmp").mkdir()
    env = {"TMPDIR": str(tmp_path / "tmp")}
    install = [
        each.counting("install"),
        'touch half; [ $(wc -l < "$npm_config_cache/runs") = 2 ] || sleep 60',
        "rm half",
    ]
    files = {"plans/a.md": plan("test ! -e half # D1")}
    process = each.project.commit(files, install=install, sandbox=each.sandbox).start("verify", env=env)
    wait_for(lambda: each.runs("install"))
    process.kill()
    finish(process)
    assert each.project.verify(env=env)["done"] and each.runs("install") == 2
    assert not list(tmp_path.rglob("half"))


@pytest.mark.slow
def test_the_next_run_removes_a_killed_checkout_but_not_a_live_one(project, tmp_path):
    (tmp_path / "tmp").mkdir()
    env = {"TMPDIR": str(tmp_path / "tmp")}
    process = project.commit({"plans/a.md": plan("touch started; sleep 60 # D1")}).start("verify", env=env)
    started = wait_for(lambda: list(tmp_path.glob("tmp/*/*/work/started")))[0]
    project.commit({"plans/a.md": plan("true # D1")})
    assert project.verify("--no-write", env=env).status == 0 and started.exists()
    process.kill()
    finish(process)
    assert project.verify(env=env).status == 0 and not started.exists()


@pytest.mark.slow
def test_two_processes_install_once(site, needs_sandbox):
    install = [site.counting("install"), "sleep 1; touch installed"]
    site.project.commit({"plans/a.md": plan("test -f installed # D1")}, install=install)
    processes = [site.project.start("verify", "--no-write") for _ in range(2)]
    assert [finish(process).status for process in processes] == [0, 0] and site.runs("install") == 1


@pytest.mark.slow
def test_the_entries_that_were_used_longest_ago_go_first(site, monkeypatch):
    monkeypatch.setenv("HARNESS_NO_OVERLAY", "1")
    monkeypatch.setenv("HARNESS_CACHE_GB", str(8 / 1024))
    lines = {"install": [site.counting("install")], "setup": ["head -c 2000000 /dev/urandom > big"]}
    for _ in range(5):
        site.project.commit()
        site.prints("test -s big", **lines)
    assert len(list(site.cache.glob("environments/*/work/big"))) <= 3 and site.runs("install") == 1


def test_package_caches_past_the_limit_go_with_all_that_rests_on_them(site, monkeypatch):
    install = ['mkdir -p "$CARGO_HOME"; echo crate > "$CARGO_HOME/crate"']
    site.prints("true", install=install)
    (site.cache / "packages/big").write_bytes(os.urandom(2_000_000))
    os.utime(site.cache / "packages/name", (0, 0), follow_symlinks=False)
    monkeypatch.setenv("HARNESS_CACHE_GB", "0.001")
    assert site.prints('cat "$CARGO_HOME/crate"', install=install) == "crate"
    assert not (site.cache / "packages/big").exists()


@pytest.mark.slow
def test_clean_keeps_what_is_in_use_and_unfinished_trials(each):
    for name in ("trials/over/ended", "trials/unfinished/clone", "tests/results"):
        (each.cache / name).parent.mkdir(parents=True)
        (each.cache / name).touch()
    with each.shell(install=["mkdir -p ~/m/n; touch ~/m/n/f; chmod -R a-w ~/m"]) as run:
        assert (
            each.project("clean", "--json")["in_use"]
            and run("test -f ~/m/n/f && cat src/code").stdout == "old"
        )
    cleaned = each.project("clean", "--json")
    assert (cleaned["in_use"], cleaned["unfinished_trials"]) == (0, 1) and cleaned["bytes"]
    assert [path.name for path in each.cache.rglob("*") if not path.is_dir()] == ["clone"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "setup"),
    [
        ("! head -c 9000000 /dev/zero > big", []),
        ("true", ["head -c 9000000 /dev/zero > big || { rm big; false; }"]),
    ],
)
def test_a_full_disk_is_no_verdict(project, tmp_path, check, setup):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("a small disk needs a mount namespace")
    project.commit({"plans/a.md": plan(f"{check} # D1")}, setup=setup, sandbox="off")
    (small := tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=4m small "$TMPDIR" && exec "$@"'
    line = ["unshare", "-rm", "sh", "-c", script, "sh", *HARNESS, "-C", project.root, "verify"]
    env = os.environ | {"TMPDIR": str(small), "XDG_CACHE_HOME": str(small)}
    done = subprocess.run(line, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "the disk is full" in done.stderr
    assert not (project.root / "machine-docs").exists()


def test_words_alone_make_no_full_disk(site):
    with site.shell() as run:
        assert "No space left" in run("echo x > /dev/full").stderr
