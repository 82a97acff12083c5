import pytest

from tests.plans.reading import read


def with_front(front, body="## Done when\n- a\n", **options):
    return read(f"---\n{front}\n---\n{body}", **options)


@pytest.mark.parametrize(
    "front",
    [
        "may_change: [tests/a.py, 'spec/*.js']",
        "title: a: [b\nmay_change:\n  - ./tests/a.py\n\n  # why\n  - spec/*.js\nother: 1",
        "# a comment\nMay-Change:\n– tests/a.py\n– spec/*.js",
        "may_change: [\n\ttests/a.py,\n\tspec/*.js\n]\nparallel: true",
    ],
)
def test_paths_that_may_change(front):
    phase = with_front(front)
    assert (phase.may_change, phase.notes) == (("tests/a.py", "spec/*.js"), ())


def test_one_path_needs_no_list():
    assert with_front("may_change: tests/").may_change == ("tests",)


@pytest.mark.parametrize("value", ["", "true", "[a, [b]]", "[../a]", "/etc", "[a", "{a: b}", "['']"])
def test_bad_paths_are_refused_with_their_line(value):
    (note,) = with_front(f"a: 1\nmay_change: {value}").notes
    assert (note.level, note.line) == ("error", 3)


def test_plain_text_is_a_plan_only_when_asked():
    body = "Write `add`.\n## Testing\n```sh\nmake <target>\n```\n"
    phase = with_front("may_change: t", body, needs_gates=False)
    assert (phase.gates, phase.checks, phase.notes, phase.may_change) == ((), (), (), ("t",))
    assert any("no gates" in note.message for note in with_front("a: 1", "Write `add`.").notes)
