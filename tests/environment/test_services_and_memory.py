import pytest

from harness.environment.errors import PreparationError
from harness.errors import HarnessError
from harness.system.threads import Stop
from tests.projects import plan, running, unique_sleep

SERVER = (
    "python -ISc 'import os, socket, time; "
    'server = socket.create_server(("127.0.0.1", int(os.environ["MY_DB_PORT"]))); '
    "time.sleep(600)' $MY_DB_PORT"
)
CONNECT = ": </dev/tcp/127.0.0.1/$MY_DB_PORT"


def test_a_service_runs_beside_the_checks_and_ends_with_them(site, sandbox):
    site.sandbox, sleep = sandbox, unique_sleep()
    services = {"my-db": {"run": SERVER}, "other": {"run": f"touch up; {sleep}", "ready": "test -f up"}}
    with site.shell(services=services) as run:
        assert run(f"wait; {CONNECT} && test $MY_DB_PORT != $OTHER_PORT").status == 0
        assert run("kill -9 $$").status is None
        assert run(CONNECT).status == 0
    assert not running(sleep)


@pytest.mark.parametrize(
    ("service", "not_found", "words"),
    [
        (
            {"run": "echo starting; sleep 60", "ready": "false", "timeout": 0.5},
            False,
            "still fails\nstarting",
        ),
        (
            {"run": "echo no such table >&2; exit 3", "ready": "false"},
            False,
            "(exit 3) before it was ready\nno such",
        ),
        ({"run": "rediss-server --port $DB_PORT"}, True, "rediss-server: command not found"),
        ({"run": "sleep 60", "ready": "rediss-cli ping"}, True, "`rediss-cli` was not found"),
    ],
)
def test_a_service_that_is_never_ready(site, service, not_found, words):
    with pytest.raises(PreparationError) as caught:
        site.environment(services={"db": service}).prepare(site.source, Stop())
    assert (caught.value.stage, caught.value.line, caught.value.not_found) == ("service", "db", not_found)
    assert "the service db" in str(caught.value) and words in str(caught.value)


def test_a_service_that_is_ready_too_soon(site):
    with pytest.raises(HarnessError, match="db is ready before it has started") as caught:
        site.prints("true", services={"db": {"run": "sleep 60", "ready": "true"}})
    assert not isinstance(caught.value, PreparationError)


def test_no_check_passes_without_its_service(project):
    services = {"db": {"run": "echo out of order; false", "ready": "false"}}
    result = project.commit({"plans/a.md": plan("false # D1: fails")}, services=services)("verify")
    assert result.status == 1 and "the service db ended" in result.stdout and "out of order" in result.stdout


def test_memory_counts_a_check_with_its_children_and_no_address_space(site, sandbox):
    site.sandbox = sandbox
    hog = "python -ISc 'import time; x = b\"x\" * 40_000_000; time.sleep({})'"
    with site.shell(memory="70MB") as run:
        ended = run(f"echo so far; {hog.format(60)} & {hog.format(60)}")
        assert (ended.status, ended.stdout) == (None, "so far\n") and "`memory: 70MB`" in ended.reason
        assert run(hog.format(0.1)).status == 0
        assert run("python -ISc 'import mmap, time; x = mmap.mmap(-1, 2**29); time.sleep(.1)'").status == 0
