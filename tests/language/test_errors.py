import pickle

import pytest

from tests.language.lines import LanguageError, parse

MAX_BYTES = 64 * 1024


def refusal(line):
    with pytest.raises(LanguageError) as caught:
        parse(line)
    return caught.value


# The sign ‸ marks the place that the error must point at.
@pytest.mark.parametrize(
    ("marked", "reason"),
    [
        ("‸  ", "empty"),
        (">>‸", "expected a step"),
        ("‸>a", "expected a step"),
        ("‸[1]", "expected a step"),
        ("‸k=v", "before its arguments"),
        (">>a‸/b", "step's name"),
        ("@solo #terse‸", "no step"),
        ("a ‸-->", "each side"),
        ("‸--> a", "each side"),
        ("a --> ‸--> b", "each side"),
        ("a ‸--> @solo", "each side"),
        ("‸+ >>a", "each side"),
        ("a ‸+", "each side"),
        ("a + >>‸", "expected a step"),
        (">>a ‸>>b", "no operator"),
        (">>a ? fail : ‸>>b", "no operator"),
        ("a ‸*0", "1 to 100"),
        ("a ‸*101", "1 to 100"),
        ("a ‸*-1", "1 to 100"),
        ("a ‸*1.5", "1 to 100"),
        ("a ‸*", "1 to 100"),
        pytest.param("a ‸*" + "9" * 9000, "1 to 100", id="huge repeat"),
        ("‸*2 a", "step before"),
        ("a *1 ‸*2", "already"),
        ("a ‸?", "condition"),
        ('a ‸? "fail"', "condition"),
        ('a ‸? "fail" :', "condition"),
        ('a ‸? "fail" >>b', "condition"),
        ('a ‸? "" : b', "empty"),
        ('a ? "fail" : b ‸? "pass" : c', "one condition"),
        ("a ‸::", "needs"),
        ("a ‸:: tidy", "needs"),
        ("a ‸:: verify:make", "needs"),
        ('a ‸:: " "', "empty"),
        ("a ‸=", "needs"),
        ('a :: verify:"x" ‸timeout:0', "whole number"),
        ('a :: verify:"x" ‸timeout:soon', "whole number"),
        ('a :: verify:"x" max:1 ‸max:2', "twice"),
        ('a :: "x" ‸max:2', "only follow"),
        ('a ‸"open --> b', "never closed"),
        ("a k:‸'open", "never closed"),
        ('a :: ‸"open\\"', "never closed"),
        ('a k=1 *2 ‸k:"2"', "twice"),
        ("@solo a ‸@checked", "one framework"),
        ("#terse a ‸#terse", "one style"),
        ("a ‸\udc80", "UTF-8"),
        ("a ‸\0", "NUL"),
        ("‸{}", "prompt"),
        ('{"prompt": "a"‸', "bad JSON"),
        ('{"prompt": "a"} ‸b', "bad JSON"),
        ('{‸"prompt": 3}', "name of one step"),
        ('{‸"prompt": "a --> b"}', "name of one step"),
        ('{"prompt": "a", ‸"args": null}', "an object"),
        ('{"prompt": "a", ‸"arg": {}}', "Did you mean 'args'"),
        ('{"prompt": "a", ‸"prompt": "b"}', "twice"),
        ('{"prompt": "a", "args": {"k": 1, ‸"\\u006b": 2}}', "twice"),
        ('{"prompt": "a", "args": {"k": ‸"\\ud800"}}', "surrogate"),
        ('{"prompt": "a", "args": {"k": ‸NaN}}', "finite"),
        ('{"prompt": "a", "args": {"k": ‸1e999}}', "finite"),
        pytest.param('{"args": ‸' + "9" * 9000 + "}", "64 bits", id="huge number"),
        pytest.param('{"args": ' + "[" * 31 + "‸" + "[" * 50_000, "deep", id="deep nesting"),
    ],
    ids=ascii,
)
def test_each_mistake_is_explained_at_its_place(marked, reason):
    error = refusal(marked.replace("‸", ""))
    assert error.position == marked.index("‸")
    assert reason in str(error)


def test_the_limit_counts_bytes():
    assert parse("a " + "x" * (MAX_BYTES - 2))
    assert refusal("a " + "x" * (MAX_BYTES - 1)).position == MAX_BYTES
    assert "64 KB" in refusal("a " + "é" * (MAX_BYTES // 2)).reason


def test_the_caret_stands_under_the_place_on_its_own_line():
    assert str(refusal("a -->\nb\t*0\n--> c")).splitlines()[1:] == ["  b *0", "    ^"]


def test_the_caret_allows_for_wide_characters():
    assert str(refusal("a 字字 *0")).splitlines()[2] == " " * 9 + "^"


def test_a_long_line_is_windowed():
    _, line, caret = str(refusal("a " + "word " * 500 + "*0" + " word" * 500)).splitlines()
    assert len(line) <= 80
    assert line.startswith("  …") and line.endswith("…")
    assert line[caret.index("^") :].startswith("*0")


def test_control_characters_are_not_echoed():
    assert "\x1b" not in str(refusal("a \x1b[2J *0"))


def test_an_error_can_cross_to_another_process():
    error = refusal("a -->")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
