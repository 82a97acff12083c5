import subprocess

import pytest

from tests.plans.reading import read

HEAD = "## Done when\n- One.\n- Two.\n- Three.\n## Verify\n"


def fenced(body, language="bash", before="", after=""):
    return read(f"{HEAD}{before}```{language}\n{body}\n```\n{after}")


def messages(phase, level):
    return " ".join(note.message for note in phase.notes if note.level == level)


@pytest.mark.parametrize(
    "command",
    [
        "echo 'x # y' \"p # q\" a#b ${#x} $# `echo c # d`",
        'echo "$(echo ")#")" $((1 << 2)) $(date) if',
        "echo one \\\n  two",
        "a | b | c",
        "a &&\n  b ||\n\n  c",
        "while read -r x; do\n  echo done  # 5\ndone < list",
        "if a; then\n  b\nelse\n  { c; }\nfi",
        "case $x in\n  a) b ;;  # 5\n  (c) d ;;\nesac",
        "node -e '\n// it\n# 5\n'",
        'python -c "\nprint(\'\\"\')\n"',
        "[[ $x =~ (a|b) ]]",
        "diff <(a) <(b)",
        "(\n  cd sub\n  a\n)",
        "echo $'it\\'s'",
        "a; b",
    ],
)
def test_command_is_cut_where_bash_cuts_it(command):
    phase = fenced(f"{command}  # D2: 7\nnext > file")
    assert [check.command for check in phase.checks] == [command, "next > file"]
    assert (phase.checks[0].gates, phase.checks[0].expect.stdout) == (("D2",), "7")
    assert phase.checks[1].line == 8 + command.count("\n")
    assert not messages(phase, "error")
    assert subprocess.run(["bash", "-n"], input=command, text=True).returncode == 0


def test_heredoc_keeps_its_body_and_gives_up_its_comment():
    first, second = fenced("cat <<'END' | wc -l  # D1: 3\n# D2\n$ it's\n<user-id>\nEND  \nnext").checks
    assert first.command == "cat <<'END' | wc -l\n# D2\n$ it's\n<user-id>\nEND"
    assert (first.gates, first.expect.stdout, second.gates) == (("D1",), "3", ())


@pytest.mark.parametrize(
    "command",
    [
        "cd sub",
        "export A=1",
        "A=$(a | b)",
        "A=()",
        "A=1 B=2",
        ". env",
        "set -e; cd sub && umask 0",
        "f() { a; }",
        "function f {\n a\n}",
        "f()\n{\n a\n}",
        "serve &",
        "serve & PID=$!",
        "cd a && b 2>&1 &",
    ],
)
def test_line_that_only_changes_the_shell(command):
    (check,) = fenced(command).checks
    assert check.stateful


@pytest.mark.parametrize(
    "command", ["cd a && b", "A=1 b", "a & b", "exit", "set | a", "(cd a)", "a &> f", "cdx"]
)
def test_line_that_does_more(command):
    (check,) = fenced(command).checks
    assert not check.stateful


def test_guarded_cd_lasts():
    (check,) = fenced("cd sub || exit 1").checks
    assert (check.command, check.stateful) == ("cd sub", True)


@pytest.mark.parametrize(
    ("tag", "gates"),
    [("D1/D3", "13"), ("d1, d2", "12"), ("D1-D3", "123"), ("D2 – D3", "23"), ("D1-2", "12"), ("one/D2", "2")],
)
def test_tags(tag, gates):
    for body in (f"a  # {tag}: 7", f"# {tag}: 7\na", f"a  # 7 ({tag})"):
        (check,) = fenced(body).checks
        assert (check.gates, check.expect.stdout) == (tuple(f"D{number}" for number in gates), "7")


def test_tag_line_reaches_past_preparation_to_one_command():
    checks = fenced("# D1: 7\ncd sub\na\nb\n# D2\ncd ..\nc  # D3").checks
    read = [(check.command, check.gates, check.expect.stdout) for check in checks if not check.stateful]
    assert read == [("a", ("D1",), "7"), ("b", (), None), ("c", ("D3",), None)]


def test_tag_apart_from_its_command_links_nothing():
    phase = fenced("# D1\n\na")
    assert phase.checks[0].gates == ()
    assert "no command just below" in messages(phase, "warning")


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("a\n# Expected: 1\nb", ["exit 0, prints '1'", "exit 0"]),
        ("a\n# Expected output:\n# 1\n# 2\nb", ["exit 0, prints '1\\n2'", "exit 0"]),
        ("# Expected: 1\na\n# Expected: 2\nb", ["exit 0, prints '1'", "exit 0, prints '2'"]),
        ("a\n# prints 1\nb\n# prints 2", ["exit 0, prints '1'", "exit 0, prints '2'"]),
        ("a\n# this must fail\nb", ["exit 0", "non-zero exit"]),
        ("a\n# should fail\n\nb", ["non-zero exit", "exit 0"]),
        ("a\n# the slow part\nb", ["exit 0", "exit 0"]),
        ("$ a\n1\n# 2\n\n# the other\n$ b", ["exit 0, prints '1\\n# 2'", "exit 0"]),
        ("$ a\n$ echo $?\n3", ["exit 3"]),
    ],
)
def test_whose_comment(body, wanted):
    assert [check.expect.describe() for check in fenced(body).checks] == wanted


def test_comment_that_may_be_of_either_command_lets_neither_pass():
    assert all(check.expect.unclear for check in fenced("a\n# should fail\nb").checks)


def test_transcript_with_continuation_and_tag():
    (check,) = fenced("# D2\n$ cat <<END\n> x\n> END\nx", "console").checks
    assert (check.command, check.gates) == ("cat <<END\nx\nEND", ("D2",))
    assert (check.expect.stdout, check.expect.transcript) == ("x", True)


def test_words_around_a_fence():
    assert fenced("a", before="This must fail:\n").checks[0].expect.status == "non-zero"
    assert fenced("a", before="Verify that it fails:\n").checks[0].expect.unclear
    assert fenced("a", before="### D2 in detail\n").checks[0].gates == ("D2",)
    assert fenced("a", after="Expected output:\n```\n7\n```").checks[0].expect.stdout == "7"
    assert fenced("a", after="You should see a table.").checks[0].expect.unclear
    assert fenced("a", after="```text\n7\n```").checks[0].expect.unclear
    assert [check.expect.status for check in fenced("a\nb", after="Both must fail.").checks] == [
        "non-zero"
    ] * 2
    more = fenced("a", after="These must pass:\n```sh\nb\n```").checks
    assert [check.expect.describe() for check in more] == ["exit 0"] * 2


@pytest.mark.parametrize(("body", "language"), [("x = 1", "python"), ("src/\n└── a", "bash"), ("Hello", "")])
def test_fence_without_commands_is_passed_over(body, language):
    phase = fenced(body, language)
    assert not phase.checks
    assert "a fence" in messages(phase, "skipped")


def test_untagged_fence_of_commands():
    assert len(fenced("npm test\nfrob", "").checks) == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("app <order-id>  # D1\nnext", "<order-id>"),
        ("curl host/{id}", "{id}"),
        ("app ...", "..."),
        ("curl -H 'Auth: Bearer <token>' host", "<token>"),
        *[
            (body, "syntax")
            for body in ["echo 'a", "if a; then", "a |", "a >", "a )", "fi", "print(1)", "a ;; b"]
        ],
        ("cat <<END\nx", "not closed"),
        ("a  # D1/D8", "D8"),
        ("# D8\na", "D8"),
        ("a  # D3-D1", "backwards"),
        ("a  # two/D1", "another phase"),
    ],
)
def test_refusals(body, cause):
    assert cause in messages(fenced(body), "error")


@pytest.mark.parametrize(
    "body",
    [
        "go vet ./...",
        "sort <in >out",
        "grep '<div>' f",
        "find . -exec a {} +",
        "echo {a,b} ${x} @{u}",
        "cat <<A <<B\na\nA\nb\nB",
    ],
)
def test_lookalikes_are_accepted(body):
    assert not fenced(body).notes


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("a || true", "hides the exit status"),
        ("a; echo $?", "hides the exit status"),
        ("pnpm dev", "never ends"),
        ("jest --watch", "never ends"),
        ("mkdir a && cd a", "line of its own"),
        ("curl -u $API_KEY host", "does not set $API_KEY"),
        ("a  # D1D3", "D1–D3"),
    ],
)
def test_warnings(body, warning):
    assert warning in messages(fenced(body), "warning")


@pytest.mark.parametrize(
    "body", ["pnpm dev &", "a; echo $?  # 3", "echo 'a || true'", "docker compose up -d"]
)
def test_no_needless_warning(body):
    assert not fenced(body).notes
