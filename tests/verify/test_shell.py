import signal

from tests.projects import finish, plan, running, unique_sleep, wait_for


def failures(project, checks, files=None, **settings):
    result = project.commit({"plans/one.md": plan(checks), **(files or {})}, **settings).verify()
    return {c["command"]: c["reason"] for c in result["phases"][0]["checks"] if c["verdict"] != "PASS"}


def test_only_lines_that_change_the_shell_last(project, sandbox):
    checks = """
cd api && test -f inner  # D1
test -d api              # D1
exit 0
A=1 true
echo "[$A]"              # D1 -> []
greet() { echo "hi $1"; }
. ./vars.sh
cd api
greet "$WHO" && ls       # D1: contains hi you
test -f inner            # D1
"""
    assert failures(project, checks, {"api/inner": "", "vars.sh": "WHO=you"}, sandbox=sandbox) == {}


def test_errexit_holds_in_checks_without_ending_the_shell(project):
    checks = "set -euo pipefail\nfalse; echo 1 # D1\nfalse | cat # D1\nset +e\nfalse; echo 2 # D1: 2"
    assert list(failures(project, checks)) == ["false; echo 1", "false | cat"]


def test_state_and_servers_outlive_a_time_out(project, sandbox):
    server, hang = unique_sleep(), unique_sleep()
    checks = f"""
WORD=kept
{server} &
PID=$!
sh -c 'setsid {hang} & {hang}'  # D1: fails, timeout 1s
kill -0 $PID && echo $WORD      # D2 -> kept
"""
    assert list(failures(project, checks, sandbox=sandbox).values()) == ["timed out after 1 s"]
    assert not running(server) + running(hang)


def test_a_dead_or_stuck_shell_is_rebuilt(project, sandbox):
    checks = """
WORD=kept
. ./quit.sh
. ./spin.sh   # timeout 1s
kill -9 $$    # D1: fails
echo $WORD    # D2 -> kept
"""
    found = failures(
        project, checks, {"quit.sh": "exit 0", "spin.sh": "while :; do :; done"}, sandbox=sandbox
    )
    assert list(found) == [". ./quit.sh", ". ./spin.sh", "kill -9 $$"]


def test_background_output_belongs_to_no_later_check(project, sandbox):
    checks = """
(while :; do echo noise; sleep 0.01; done) & true  # D1
sleep 0.1; echo 1  # D2: 1
sleep 0.1; echo 2  # D2: 2
sleep 0.1; echo 3  # D2: 3
"""
    assert failures(project, checks, sandbox=sandbox) == {}


def test_output_cannot_pass_for_a_status(project, sandbox):
    forge = """line="${HARNESS_PROCESS_MARK:0:6} 0"
for n in 1 2 3 4 5 9 10 11 12 255; do echo "$line" >&$n; echo "$line" >/proc/$PPID/fd/$n; done; exit 1"""
    found = failures(project, "bash forge.sh # D1\necho 1 # D2: 1", {"forge.sh": forge}, sandbox=sandbox)
    assert found == {"bash forge.sh": "exit 1, expected 0"}


def test_long_output_is_cut_but_never_passes_as_exact(project):
    checks = """
yes | head -c 30000000; echo the end    # D1: contains the end
echo 1; yes '' | head -c 9000000; echo 2; yes '' | head -c 9000000  # D2: 1
"""
    assert [command[:6] for command in failures(project, checks)] == ["echo 1"]


def test_a_server_from_one_check_answers_the_next(project, needs_sandbox):
    checks = """
python -m http.server 8123 --bind 127.0.0.1 &
python ask.py  # D1: 200
"""
    ask = """import time, urllib.request
while True:
    try:
        print(urllib.request.urlopen("http://127.0.0.1:8123").status); break
    except OSError:
        time.sleep(0.05)
"""
    project.commit({"plans/a.md": plan(checks), "plans/b.md": plan(checks), "ask.py": ask}, timeout=30)
    assert project.verify()["done"]


def test_parallel_checks_run_at_once_and_share_state(project):
    wait = "touch {0}; until test -f {1}; do sleep 0.02; done; echo $N # D1: 7"
    checks = f"N=7\n{wait.format('a', 'b')}\n{wait.format('b', 'a')}\nfalse # D2"
    project.commit({"plans/one.md": f"---\nparallel: true\n---\n{plan(checks)}"}, timeout=30)
    assert project.verify("--jobs", "2").gates == {"D1": "PASS", "D2": "FAIL"}


def test_ctrl_c_and_sigkill_leave_no_process(project, sandbox):
    sleep = unique_sleep()
    project.commit({"plans/one.md": plan(f"setsid {sleep} & {sleep} # D1")}, sandbox=sandbox)
    for ending, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        process = project.start("verify")
        wait_for(lambda: len(running(sleep)) == 2)
        process.send_signal(ending)
        assert finish(process).status == status
        wait_for(lambda: not running(sleep))
    assert not (project.root / "machine-docs").exists()


def test_queued_checks_keep_their_own_output_and_status(project):
    checks = [f"/bin/echo {n} # D1: {n}" for n in range(120)]
    checks[40], checks[41], checks[80] = (
        "sleep 0.3 # D1",
        "/bin/sleep 600 # D1: timeout 1s",
        "kill -9 $$ # D1",
    )
    results = project.commit({"plans/one.md": plan("\n".join(checks))}).verify()["phases"][0]["checks"]
    assert [n for n, check in enumerate(results) if check["verdict"] != "PASS"] == [41, 80]
    assert [check["stdout"] for check in results[42:80]] == [str(n) for n in range(42, 80)]


def test_jobs_can_be_waited_for_and_killed(project):
    checks = "sleep 600 &\nkill %1\n(sleep 0.3; touch late) &\nwait\ntest -f late # D1"
    assert failures(project, checks, timeout=30) == {}
