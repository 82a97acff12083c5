import base64
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace

import msgspec
import pytest

from harness.config import Settings
from harness.environment.errors import PreparationError
from harness.environment.manifests import selects
from harness.errors import HarnessError
from harness.ledger.freshness import fingerprints
from harness.plans.reader import load_plan
from harness.system.shell import Command
from harness.system.threads import Stop, side_by_side
from tests.projects import Project, plan, wait_for


@pytest.mark.slow
def test_install_runs_once_and_setup_once_for_each_commit(each):
    lines = {
        "install": [each.counting("install"), "test ! -e src; cp package.json installed"],
        "setup": [each.counting("setup"), "cp src/code built"],
    }

    def state():
        return each.prints("cat installed built", **lines), each.runs("install"), each.runs("setup")

    assert state() == state() == ("1old", 1, 1)
    each.project.commit({"src/code": "new"})
    assert state() == ("1new", 1, 2)
    each.project.git("tag", "v1")
    assert state() == ("1new", 1, 3)
    each.project.commit({"package.json": "2"})
    assert state() == ("2new", 2, 4)
    environment = each.environment(fresh=True, **lines)
    for _ in range(2):
        replace(environment).prepare(each.source, Stop())
    assert state() == ("2new", 3, 5)


def test_what_the_lines_leave_lasts_and_what_checks_do_does_not(each):
    lines = {
        "install": [
            "mkdir -p tools/bin gone; touch gone/a; echo home > ~/h; echo tmp > $TMPDIR/t; export A=a B=b",
            """printf '#!/bin/sh\\ncat "%s/src/code"' "$PWD" > tools/bin/show; chmod +x tools/bin/show""",
            'PATH="$PWD/tools/bin:$PATH"',
        ],
        "setup": ["rm -r gone; mkdir gone; unset B; export C=$A$A; git config a.b c"],
    }
    look = "echo $(show) $(cat ~/h $TMPDIR/t) $A ${B-unset} $C $(ls gone)"
    look += " $(git config a.b) $(git log --format=%s)"
    spoil = "echo x > src/code; echo x >> ~/h; rm -r tools $TMPDIR/t .git; touch gone/new"
    first = each.prints(f"{look}; git diff-index --quiet HEAD && {{ {spoil}; }}", **lines)
    assert first == each.prints(look, **lines) == "old home tmp a unset aa c A change"


def test_views_and_shells_that_are_open_together_work(each):
    environment = each.environment(install=['echo "$PWD" > where'])
    line = Command('test "$(cat where)" = "$PWD" && mkdir src/$NAME', 60)
    with environment.open(each.source, Stop()) as one, environment.open(each.source, Stop()) as two:
        one.env["NAME"] = two.env["NAME"] = "same"
        with one.shell(Stop()) as first, two.shell(Stop()) as second:
            one.env["NAME"] = "other"
            with one.shell(Stop()) as third:
                assert [shell.run(line).status for shell in (first, second, third)] == [0, 0, 0]


def test_git_works_after_the_repository_has_moved(each, tmp_path):
    lines = {"install": ["true"], "setup": [each.counting("setup")]}
    each.prints("true", **lines)
    each.project.root = each.project.root.rename(tmp_path / "moved")
    assert (each.prints("git show HEAD:src/code", **lines), each.runs("setup")) == ("old", 1)


def test_projects_with_the_same_manifests_share_an_install(site, tmp_path):
    install = [site.counting("install")]
    site.prints("true", install=install)
    site.project = Project(tmp_path / "other").commit({"package.json": "1", "other": "code"})
    assert (site.prints("ls", install=install).split(), site.runs("install")) == (
        ["other", "package.json"],
        1,
    )


def test_a_new_toolchain_or_variable_installs_again(site, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (node := tmp_path / "bin/node").write_text("#!/bin/sh\necho 20")
    node.chmod(0o755)
    monkeypatch.setenv("PATH", f"{node.parent}:{os.environ['PATH']}")
    settings = {"install": ["echo $(node) $FLAVOUR > seen"], "env": ["FLAVOUR"]}
    assert site.prints("cat seen", **settings) == "20"
    node.write_text("#!/bin/sh\necho 22")
    assert site.prints("cat seen", **settings) == "22"
    monkeypatch.setenv("FLAVOUR", "sweet")
    assert site.prints("cat seen", **settings) == "22 sweet"


def test_another_path_to_the_same_programs_keeps_the_install(site, monkeypatch):
    install = [site.counting("install"), "PATH=/from/install:$PATH"]
    site.prints("true", install=install)
    monkeypatch.setenv("PATH", f"/this/terminal:{os.environ['PATH']}")
    path = site.prints("echo $PATH", install=install).split(":")
    assert path[0] == "/from/install" and "/this/terminal" in path and site.runs("install") == 1


def test_hidden_files_reach_one_view_only(each, tmp_path):
    (tmp_path / "hidden/src").mkdir(parents=True)
    (tmp_path / "hidden/src/code").write_text("the-hidden-text")
    lines = {"install": ["true"], "setup": ["cp src/code built"]}
    assert each.prints("cat src/code built; cp src/code x", **lines, overlay=tmp_path / "hidden") == (
        "the-hidden-text" * 2
    )
    assert not each.files_with("the-hidden-text")


def test_copied_files_are_never_kept(each, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".npmrc").write_text("//example.org/:_authToken=from-the-home-123\n")
    each.project.write({".env": 'export API_TOKEN="from-the-project-123" # ours\nMODE=development\n'})
    settings = {
        "copy": [".env", "~/.npmrc"],
        "install": ["grep -q home ~/.npmrc && test -f .env"],
        "setup": [each.counting("setup"), "grep -q home ~/.npmrc && . ./.env", "cp .env .env.local"],
    }
    line = "test ! -e ~/.npmrc && cmp .env .env.local && echo $API_TOKEN"
    assert each.prints(line, **settings) == each.prints(line, **settings) == "from-the-project-123"
    assert each.runs("setup") == 1
    assert not each.files_with("from-the-")
    records = [
        msgspec.json.decode(file.read_bytes()) for file in each.cache.glob("environments/*/record.json")
    ]
    assert records and not any(b"from-the" in base64.b64decode(record["exports"]) for record in records)
    redact = each.environment(**settings).secrets().redact
    assert (
        redact("from-the-home-123 from-the-project-123 development") == "[authToken] [API_TOKEN] development"
    )
    each.project.write({".env": "export API_TOKEN=another"})
    assert each.prints(line, **settings) == "another"


@pytest.mark.parametrize(
    "text",
    [
        '{"type": "account", "private_key": "s3cr3t-value"}',
        "machine example.org login me password s3cr3t-value",
        "<server><password>s3cr3t-value</password></server>",
        "registry:\n  token: s3cr3t-value\r\n",
        "DATABASE_URL=postgres://me:s3cr3t-value@localhost/db",
        "-----BEGIN KEY-----\nAAAAs3cr3t-valueAAAAAA==\n-----END KEY-----",
    ],
)
def test_secrets_are_found_in_the_usual_formats(site, text):
    site.project.write({"secrets/file": text})
    assert "s3cr3t" not in site.environment(copy=["secrets"]).secrets().redact(text)


@pytest.mark.parametrize("name", [".env", "~/.no-such-file", "../outside", "/etc/passwd"])
def test_a_file_that_cannot_be_copied_is_named(site, name):
    with pytest.raises(HarnessError, match=f"`copy` names {name}") as caught:
        site.environment(copy=[name]).prepare(site.source, Stop())
    assert not isinstance(caught.value, PreparationError)


@pytest.mark.parametrize(
    ("stage", "line", "not_found", "words"),
    [
        ("install", "cat src/code", False, "belong in `setup`\ncat: src/code"),
        ("install", "sh ./src/code", False, "add `install_from: [defaults, src/code]`"),
        ("install", "echo ERR_PNPM_OUTDATED_LOCKFILE; false", False, "out of date: run `pnpm install`"),
        ("install", "cd . && nmp ci", True, "`nmp` was not found"),
        ("setup", "./generate.sh", False, "setup failed (exit 127)"),
        ("setup", 'sh -c "$(echo t)sc"', False, "tsc: not found"),
        ("setup", "echo the end; sleep 60", False, "`setup_timeout`): echo the end; sleep 60\nthe end"),
    ],
)
def test_a_failure_says_what_failed(site, stage, line, not_found, words):
    environment = site.environment(**{stage: [line], "setup_timeout": 0.5 if "sleep" in line else 60})
    with pytest.raises(PreparationError) as caught:
        environment.prepare(site.source, Stop())
    assert (caught.value.stage, caught.value.line, caught.value.not_found) == (stage, line, not_found)
    assert words in str(caught.value)


def test_a_failure_is_not_kept_and_not_repeated_for_each_phase(site):
    environment = site.environment(setup=[site.counting("setup"), "false"])
    for _ in range(2):
        with environment.open(site.source, Stop()) as view:
            assert view.broken
    assert site.runs("setup") == 1
    with pytest.raises(PreparationError):
        environment.prepare(site.source, Stop())
    assert site.runs("setup") == 2


def test_only_the_wait_for_another_trial_counts_as_waiting(site):
    site.sandbox, waits, inside = "off", [], threading.Event()

    @contextmanager
    def waiting():
        waits.append(1)
        yield

    one, other = (replace(site.environment(), waiting=waiting) for _ in range(2))

    def turn(environment, stop):
        if environment is other:
            inside.wait()
        with environment.network_turn():
            inside.set()
            wait_for(lambda: waits)

    side_by_side(turn, [one, one, other], 3)
    assert 1 <= len(waits) <= 2  # the second turn of `one` may come after that of `other`
    waits.clear()
    environment, source = replace(site.environment(setup=["sleep 0.1"]), waiting=waiting), site.source
    side_by_side(lambda _, stop: environment.prepare(source, stop), range(2), 2)
    assert not waits


@pytest.mark.slow
def test_java_has_the_new_home(site, sandbox, needs):
    needs("java")
    site.sandbox = sandbox
    settings = site.prints("java -XshowSettings:properties -version 2>&1; echo $HOME").splitlines()
    assert f"    user.home = {settings[-1]}" in settings and not any("Picked up" in line for line in settings)


@pytest.mark.parametrize(
    ("patterns", "selected", "left"),
    [
        (None, ["package.json", "a/b/Cargo.toml", "requirements/dev.txt", ".yarn/releases/y.cjs"], ["a.py"]),
        (["package.json", "./vendor/"], ["package.json", "vendor/a/b"], ["a/package.json", "vendors"]),
        (["defaults", "*.whl", "**/x[12]"], ["go.mod", "a.whl", "x1", "a/x2"], ["a/a.whl", "x3"]),
        (["."], ["a", "a/b"], []),
        ([], [], ["package.json"]),
    ],
)
def test_install_from(patterns, selected, left):
    assert [path for path in selected + left if selects(patterns, path)] == selected


def test_each_new_setting_counts_for_freshness_once_it_is_set(tmp_path):
    (tmp_path / "a.md").write_text(plan("true # D1"))
    phases = [load_plan(tmp_path / "a.md", shown="a.md")]
    changes = [{"install": ["a"]}, {"install_from": []}, {"copy": ["a"]}, {"memory": "1GB"}, {"tests": "off"}]
    changes += [{"services": {"a": {"run": "a"}}}, {}, {"tests": "guarded", "install": []}]
    prints = [fingerprints({}, [], phases, msgspec.convert(change, Settings))["a"] for change in changes]
    assert len(set(prints)) == len(changes) - 1 and prints[-1] == prints[-2]


def test_install_sees_what_its_manifests_link_to_or_include(site):
    (site.project.root / "constraints.txt").symlink_to("deps/pins")
    files = {"requirements.txt": "-r deps/a.list", "deps/a.list": "a", "deps/pins": "b", "deps/other": ""}
    site.project.commit(files | {"pyproject.toml": '[project]\nlicense = {file = "MINE"}', "MINE": "c"})
    install = ["cat deps/a.list constraints.txt MINE > out; test ! -e deps/other"]
    assert site.prints("cat out", install=install) == "abc"
    site.project.commit({"deps/pins": "B"})
    assert site.prints("cat out", install=install) == "aBc"


def test_a_file_that_a_line_names_by_its_path_counts(site, tmp_path):
    site.sandbox = "off"
    for text in ("1", "22"):
        (tmp_path / "make.sh").write_text(f"echo {text} > out")
        assert site.prints("cat out", install=[f"sh {tmp_path}/make.sh"]) == text


def test_what_setup_puts_in_a_cache_never_reaches_another_commit(site):
    caches = '"${XDG_CACHE_HOME:-$HOME/.cache}" "$PIP_CACHE_DIR/wheels" "$UV_CACHE_DIR"'
    setup = [f'for c in {caches}; do mkdir -p "$c"; cp -n src/code "$c"; cat "$c/code" >> built; done']
    assert site.prints("cat built", setup=setup) == "old" * 3
    site.project.commit({"src/code": "new"})
    assert site.prints("cat built", setup=setup) == "new" * 3


def test_an_earlier_install_never_stands_in_for_the_commit(site, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "demo.py").write_text("print('installed')")
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    site.project.commit({"pyproject.toml": "", "src/demo.py": "print('committed')"})
    assert site.prints("python -c 'import demo'") == "committed"
