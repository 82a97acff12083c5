"""Whatever is kept, and however it is opened, a check must fare as it would in a new clone."""

from contextlib import nullcontext

import pytest

from harness.environment.agent_folders import AgentFolders
from harness.errors import HarnessError
from harness.system.shell import Command
from harness.system.threads import Stop
from tests.projects import plan

RENAME = """python -c 'import os; os.rename("{}", "moved")'"""


def test_without_install_folders_can_be_renamed_and_shells_share_them(site):
    environment = site.environment(setup=["true"])
    with environment.open(site.source, Stop()) as view, view.shell(Stop()) as one, view.shell(Stop()) as two:
        assert one.run(Command("git mv src moved", 60)).status == 0
        assert two.run(Command("cat moved/code", 60)).stdout == "old"


def test_setup_can_rename_a_folder_of_install(site):
    lines = {"install": ["mkdir deps; echo a > deps/a"], "setup": [RENAME.format("deps")]}
    assert site.prints("cat moved/a", **lines) == "a"


@pytest.mark.slow
@pytest.mark.parametrize("command", ["verify", "challenge"])
def test_a_check_can_rename_a_folder(site, command):
    checks = "git mv src moved && python -c 'import flag; assert flag.ON' # D1"
    site.project.commit({"plans/a.md": plan(checks), "flag.py": "ON = True\n"}, install=["true"])
    assert site.project(command, "--json").status == 0


@pytest.mark.parametrize(
    "file", ["$CARGO_HOME/bin/tool", "${MAVEN_OPTS##*=}/a/b/maven-metadata-local.xml"], ids=["cargo", "maven"]
)
def test_a_project_that_installs_itself_in_a_package_cache_gets_its_own_commit(site, file):
    setup = [site.counting("setup"), f'install -D src/code "{file}"']
    assert site.prints(f'cat "{file}"', setup=setup) == "old"
    site.project.commit({"src/code": "new"})
    assert site.prints(f'cat "{file}"', setup=setup) == "new"
    site.project.git("reset", "--hard", "HEAD~")
    assert [site.prints(f'cat "{file}"', setup=setup) for _ in range(2)] == ["old", "old"]
    assert site.runs("setup") == 3


@pytest.mark.parametrize("setup", [[], ["grep -q old src/code"]])
def test_a_copied_folder_brings_no_uncommitted_change(site, setup):
    site.project.write({"src/code": "uncommitted", "src/key": "+key"})
    assert site.prints("cat src/code src/key", copy=["src"], setup=setup) == "old+key"


def test_an_agent_has_the_copied_files_only_during_its_turn(site):
    site.project.write({".env": "API_TOKEN=never-in-a-cache-123"})
    folders = AgentFolders(site.environment(copy=[".env"]), site.cache / "trials/one", cold=False)
    with folders.open(site.source, nullcontext, Stop()):
        assert site.files_with("never-in-a-cache") == [folders.dirs.work / ".env"]
    assert not site.files_with("never-in-a-cache")


def test_what_a_service_printed_is_not_kept(site):
    site.project.write({".env": "API_TOKEN=never-in-a-cache-123"})
    services = {"db": {"run": "cat .env; touch up", "ready": "test -f up"}}
    site.prints("true", setup=["true"], copy=[".env"], services=services)
    assert not site.files_with("never-in-a-cache")


def test_a_mistake_in_memory_is_found_before_any_check(site):
    with pytest.raises(HarnessError, match="`memory: lots` is not a size"):
        site.environment(memory="lots").prepare(site.source, Stop())


def test_the_adversary_gets_its_dependencies_back_and_only_what_changed_is_copied(site):
    environment = site.environment(install=["mkdir -p deps/a; echo 1 | tee deps/a/{same,changed,gone} loose"])
    folders = AgentFolders(environment, site.cache / "trials/one", cold=True)
    deps, seen = folders.dirs.work / "deps/a", []
    for _ in range(2):
        folders.set_aside()
        folders.dirs.work.mkdir(exist_ok=True)
        with folders.open(site.source, nullcontext, Stop()):
            found = {file.name: file.read_text() for file in (*deps.iterdir(), folders.dirs.work / "loose")}
            assert found == dict.fromkeys(["same", "changed", "gone", "loose"], "1\n")
            seen.append((deps / "same").stat().st_ctime_ns)
            (deps / "changed").write_text("2\n")
            (deps / "gone").rename(deps / "new")
    assert seen[0] == seen[1]


def test_the_checkout_lies_below_no_dot_folder(project, tmp_path, needs_sandbox):
    project.commit({"plans/a.md": plan("pwd # D1: matches /^(\\/[^.\\/][^\\/]*)+$/")}, setup=["true"])
    assert project.verify(env={"XDG_CACHE_HOME": str(tmp_path / ".cache")}).gates == {"D1": "PASS"}
