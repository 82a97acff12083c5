import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.plans.reading import HarnessError, load_plan, read, read_checks, shown

PLAN = """---
parallel: true
---
## Definition of Done
- **D1 — sums.** `python sum.py 1 2` prints `3`
- **D2 — café.** It is open.
- **D3 — tests.** Green, covering D1–D2.
- **D4 — looks.** It is [bold]pretty[/bold].

## Verify
```bash
make a \\
  b  # D3: non-zero exit
make loose
```
"""


def meaning(phase):
    checks = [(check.command.split(), check.gates, check.expect) for check in phase.checks]
    return [(gate.id, gate.via) for gate in phase.gates], checks


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n- ", "\n-\t").replace("  #", "\t#\t").replace("## ", "##\t"),
        lambda text: text.replace("\n- ", "\n– ").replace("D1–D2", "D1—D2").replace("non-", "non‑"),
        lambda text: text.replace("—", "-").replace("–", "-"),
        lambda text: text.replace("Definition of Done", "DEFINITION OF DONE").replace("bash", "Bash"),
        lambda text: text.replace("D1", "d1").replace("D3", "d3").replace("prints", "Prints"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("---\n##", "---\nQuarterly plan\nBy: someone\n\n##"),
    ],
)
def test_typed_another_way(change):
    phase = read(change(PLAN))
    assert meaning(phase) == meaning(read(PLAN))
    assert phase.parallel


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_saved_another_way(tmp_path, encoding):
    file = tmp_path / "one.md"
    file.write_text(PLAN, encoding=encoding, newline="\r\n")
    assert load_plan(file, shown="plans/one.md") == read(PLAN)


def test_front_matter_keeps_line_numbers():
    assert [gate.line for gate in read(PLAN).gates] == [5, 6, 7, 8]
    assert not read(PLAN.replace("parallel: true", "title: a: [b")).parallel


@pytest.mark.parametrize("blank", ["<target>", "THE_COMMAND"])
def test_refusal_names_file_line_and_cause(project, blank):
    result = project.commit({"plans/one.md": PLAN.replace("make loose", blank)}).verify()
    assert result.status == 2 and f"plans/one.md:14: {blank} is a placeholder" in result.stderr


def test_limits():
    with pytest.raises(HarnessError, match="5 MB"):
        read("é" * 3_000_000)
    with pytest.raises(HarnessError, match="20,000 checks"):
        read(PLAN.replace("make loose\n", "true\n" * 20_000))


def test_report_shows_every_reading_within_80_columns():
    text = shown(read(PLAN.replace("make loose", "echo '[/red] \x1b[2J' " + "long " * 30 + "|| true")))
    for part in [
        "prints '3'",
        "via D3",
        "`# D4`",
        "hides the exit status",
        "[/red] \\x1b[2J",
        "1 of 4 gates",
    ]:
        assert part in " ".join(text.split())
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 80


def test_following_the_hint_links_the_gate():
    hint = " ".join(shown(read(PLAN)).split())
    assert "the one at plans/one.md:14 checks it, put the line `# D4` just above" in hint
    lines = PLAN.split("\n")
    lines.insert(13, "# D4")
    assert read("\n".join(lines)).checks[-1].gates == ("D4",)


PIECES = [
    *PLAN.splitlines(keepends=True),
    *"`#|->$()'\"\\E:.,;&{}/\x00\ufffd\n \t",
    *["``", "```", "<<E", "D1", "D2", "->", "**", "<!--", "-->", "<verify>", "</verify>", "\n\n", "  ", "$ "],
    *["`make`", "Expected:", "prints ", "matches /", "exit ", "covering ", "[!] ", " and ", "[[ ", "2>&"],
    *["**Done when:** ", "Verify: ", "| Command | Expected |\n|-|-|\n", "### AC1\n", "```sh\n", "echo $?\n"],
]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.sampled_from(["", "## Done when\n- ", "## Done when\n- a\n## Verify\n", PLAN[:-4]]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30),
)
def test_any_text_gives_a_phase(start, pieces):
    text = start + "".join(pieces)
    phase = read(text)
    names = {gate.id for gate in phase.gates}
    assert names or any(note.level == "error" for note in phase.notes)
    for check in phase.checks:
        assert set(check.gates) <= names
        assert 1 <= check.line <= phase.text.count("\n") + 1
    assert shown(phase)
    read_checks(text, phase="one", gates=["D1"])
