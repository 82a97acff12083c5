import pytest

from tests.plans.reading import read, read_checks


def ids(text):
    return " ".join(gate.id for gate in read(text).gates)


@pytest.mark.parametrize(
    "opening",
    [
        "## Definition of Done (all are gates)",
        "###### ACCEPTANCE CRITERIA:",
        "## 4. 🎯 Success criteria *(required)*",
        "##Exit Criteria",
        "Done When\n---------",
        "Some words.\n**Acceptance criteria:**",
        "✅ __Done when__:",
        "Exit criteria:",
        "<h2>Done when</h2>",
        "## Criterios de aceptación",
    ],
)
def test_what_opens_a_list_of_gates(opening):
    assert (
        ids(f"# Title\n\n- no gate\n\n{opening}\n- a\n  - part of a\n- b\n\n## Later\n- no gate\n") == "D1 D2"
    )


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        *[(f"{mark} a\n{mark} b", "D1 D2") for mark in ["*", "1.", "- [x]", "\t-", "–", "•", "✅", "[ ]"]],
        ("- **D4 — a.** x\n- [ ] d7: b", "D4 D7"),
        ("- **SC-001**: a\n- AC‑2 b", "SC-001 AC-2"),
        ("- T1: a\n- T2: b", "T1 T2"),
        ("- UTF-8: a\n- S3 uploads work\n- P0: c\n- P0: d", "D1 D2 D3 D4"),
        ("- a\n- D1: b", "D2 D1"),
        ("<!-- - x\n- y -->\n- [ ] #1 a\n<!-- end -->", "D1"),
        ("| # | What |\n|-|-|\n| 1 | a |\n| 2 | b |", "D1 D2"),
        ("| What | ID |\n|-|-|\n| a | AC-5 |", "AC-5"),
        ("### AC 1: a\n- given\n- then\n### AC 2: b", "AC1 AC2"),
        ("**AC1:** a\n**AC2:** b", "AC1 AC2"),
        ("It builds.", "D1"),
        ("In short.\n### Speed\n- a\n### Testing\n- [ ] b\n### Out of scope\n- c", "D1 D2"),
        ("- a\n- Testing:\n  - b\n  - c", "D1 D2"),
        ("- a\n```md\n- quoted\n```\n## Step 2\n### Exit criteria\n- b", "D1 D2"),
    ],
)
def test_gates_and_their_ids(body, wanted):
    assert ids(f"## Done when\n{body}\n") == wanted


def test_label_ends_at_the_next_one_and_tag_at_its_closer():
    assert ids("**Done when:**\n- a\n\n**Also touched**\n- b\n") == "D1"
    assert ids("**Done when:**\n\n**Speed**\n- a\n\n**Size**\n- b\n") == "D1 D2"
    assert ids("- **Done when:**\n  - a\n  - b\n- other\n") == "D1 D2"
    assert ids("<success_criteria>\n- a\n</success_criteria>\n- b\n") == "D1"


def test_manual_gates():
    body = (
        "### Automated verification\n- a\n- b (manual)\n- manually made users log in\n### Manual testing\n- c"
    )
    assert [gate.manual for gate in read(f"## Success criteria\n{body}").gates] == [False, True, False, True]


@pytest.mark.parametrize(
    "heading", ["Verify (cold)", "5. VALIDATION", "Manual testing", "Testing the parser"]
)
def test_headings_of_checks(heading):
    assert len(read(f"## Done when\n- a\n## {heading}\n```sh\nb\n```").checks) == 1


def test_commands_elsewhere_are_passed_over():
    phase = read("# Verify orders\n```sh\na\n```\n## Add validation\n```sh\nb\n```\n## Done when\n- c")
    assert not phase.checks
    assert [(note.level, note.line) for note in phase.notes] == [("skipped", 2), ("skipped", 6)]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# Notes\n", 1, "no gates"),
        ("## Done when\n- AC-1: a\n- ac1: b\n", 3, "used twice"),
        ("## Done when\n- a\n```sh\nb\n\n## Exit criteria\n- c\n", 3, "not closed"),
        ("## Done when\n" + "- " * 40 + "a\n- b", 2, "too deep"),
        ("---\na: 1\nparallel: often\n---\n## Done when\n- a\n", 3, "true or false"),
    ],
)
def test_errors(text, line, cause):
    assert any(
        (note.level, note.line) == ("error", line) and cause in note.message for note in read(text).notes
    )


def test_table_columns():
    rows = "| a | `frob 1` | `x` | 0 |\n| b | `make \\| wc` | 7 | 2 |\n| c | `make` | some rows | 0 |"
    first, second, third = read(f"## Done when\n|What|Command|Expected|Exit code|\n|-|-|-|-|\n{rows}").checks
    assert (first.command, first.gates, first.expect.stdout, first.line) == ("frob 1", ("D1",), "x", 4)
    assert (second.command, second.expect.stdout, second.expect.status) == ("make | wc", "7", 2)
    assert third.expect.unclear


def test_recorded_failure_is_not_a_wanted_one():
    (check,) = read("## Done when\n|Command|Result|\n|-|-|\n|`make`|FAIL|").checks
    assert check.expect.unclear


LENDING = "## Done when\n- a\n- b\n- c (manual)\n- {last}\n## Verify\n```sh\nown # D2\nsuite # D4\nloose\n```"


@pytest.mark.parametrize("words", ["covering D1–D2", "Covering D1 and D2", "covering D1D2"])
def test_covering_lends_only_to_gates_without_checks(words):
    phase = read(LENDING.format(last=f"Tests, {words}."))
    assert [gate.via for gate in phase.gates] == ["D4", None, None, None]
    assert [check.gates for check in phase.checks] == [("D2",), ("D4", "D1"), ()]
    assert any("Builder's own tests" in note.message for note in phase.notes)


@pytest.mark.parametrize("words", ["not covering D1", "covering D1–D3 except D1"])
def test_covering_with_a_catch_lends_nothing(words):
    assert not any(gate.via for gate in read(LENDING.format(last=f"Tests, {words}.")).gates)


def test_cover_leaves_manual_gates_unchecked():
    phase = read(LENDING.format(last="d"), cover=True)
    assert [gate.via for gate in phase.gates] == ["phase", None, None, None]
    assert phase.checks[2].gates == ("D1",)


def test_command_written_twice_runs_once_unless_the_shell_has_changed():
    plan = "## Done when\n- `make` passes\n## Verify\n```sh\n{}make\n```"
    assert [(check.line, check.gates) for check in read(plan.format("")).checks] == [(5, ("D1",))]
    assert [check.gates for check in read(plan.format("cd sub\n")).checks] == [("D1",), (), ()]


STATUS = """# Status
```sh
elsewhere
```
## Done when
- `make` passes
## Verify
```sh
a  # parse/D2: 7
```
- D1: `make b` fails
## Withdrawn
```sh
c  # D9
```
"""


def test_checks_of_a_ledger_file():
    checks, notes = read_checks(STATUS, phase="parse", gates=["D1", "D2"])
    assert [(check.command, check.gates, check.line) for check in checks] == [
        ("a", ("D2",), 9),
        ("make b", ("D1",), 11),
    ]
    assert not notes


def test_checks_under_another_heading():
    checks, notes = read_checks(STATUS, phase="parse", gates=["D1"], heading="Withdrawn")
    assert [check.command for check in checks] == ["c"]
    assert [(note.level, note.line) for note in notes] == [("error", 14)]
