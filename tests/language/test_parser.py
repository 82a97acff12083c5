import pytest

from tests.language.lines import Branch, ExtraGate, Step, Workflow, parse


def only_step(line):
    ((step,),) = parse(line).stages
    return step


def test_every_operator_in_one_line():
    line = (
        '@Duo #Plain >>Scan + >>load *2 --> emit ? "D3 fails" : >>mend depth=2 slowly '
        ':: verify:"make lint" timeout:30 max:4 :: AC-1:"tidy" = \'small\''
    )
    assert parse(line) == Workflow(
        stages=(
            (Step("scan"), Step("load", repeat=2)),
            (Step("emit", branch=Branch("D3 fails", Step("mend", {"depth": "2"}, "slowly"))),),
        ),
        framework="duo",
        style="plain",
        gates=(
            ExtraGate("verify", "make lint", timeout=30, max_rounds=4),
            ExtraGate("criteria", "tidy", "AC-1"),
            ExtraGate("criteria", "small"),
        ),
    )


@pytest.mark.parametrize(
    "prose",
    [
        "is this right?",
        'is this right? "maybe"',
        "is this right ?",
        "port it to C++",
        "mind the +",
        "+ load",
        "5+6*7",
        "6 * 7",
        "(1 + 2) * 3 * 4",
        "a *3x speed-up of *.py",
        'why is "ab"*3 slow',
        "y = 4",
        'y == "a" or a==b',
        "use std::sort on ::1",
        "see #17 and F#",
        "ask bo@example.com",
        "read @notes/todo.md and @todo.md",
        "shift a >> 2",
        "the users' files aren't f()'s",
        "open https://example.com/a-->b?q=1&r=2#top",
        "pass --jobs=2",
        "Note: timeout:5",
        "call f('a --> b') and g(\" *2 \")",
        '"this" and "that"',
        "keep   the\nlayout",
        r"look in C:\temp\new",
    ],
)
def test_prose_stays_as_typed(prose):
    assert parse(f">>audit {prose}") == Workflow(((Step("audit", text=prose),),), strategy="simple")
    assert parse(f">>audit {prose} --> >>emit").stages == ((Step("audit", text=prose),), (Step("emit"),))


@pytest.mark.parametrize(
    ("tight", "spaced"),
    [
        ("a-->b", "a --> b"),
        (">>a-b-->>>c", ">>a-b --> >>c"),
        (">>a+>>b", ">>a + >> b"),
        (">>a go on+>>b", ">>a go on + >>b"),
        (">>a*2-->b*3", ">>a * 2 --> b *3"),
        ('>>a "go"*2', '>>a "go" *2'),
        ('>>a k:"v"*2', '>>a k="v" *2'),
        ('>>a?"fail":>>b', '>>a ? "fail" : b'),
        ('>>a::"x"::verify:"y"', '>>a :: "x" :: VERIFY:"y"'),
        ('>>a go::"x"', '>>a go :: "x"'),
        ('>>a="x"', '>>a = "x"'),
        ("@solo>>a", "@solo >>a"),
    ],
)
def test_operators_need_no_spaces(tight, spaced):
    assert parse(tight) == parse(spaced)
    assert parse(tight).strategy == "symbolic"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("k=", ""),
        ("k=2*3", "2*3"),
        ("k=a-->b", "a-->b"),
        ("k=https://example.com/?a=b#c", "https://example.com/?a=b#c"),
        ("k=it's", "it's"),
        ("k='a \"b\" c'", 'a "b" c'),
        ("k:'it's fine'", "it's fine"),
        (r'k="a \"b\" \\ \n"', r'a "b" \ \n'),
        (r"k='dir\'", "dir\\"),
        (r"k=5\"", '5"'),
    ],
)
def test_argument_values(written, value):
    assert only_step(f">>a {written}") == Step("a", {"k": value})


def test_keys_keep_their_case_and_belong_to_one_step():
    assert parse("a k=1 K=2 --> b k=3").stages == (
        (Step("a", {"k": "1", "K": "2"}),),
        (Step("b", {"k": "3"}),),
    )


def test_free_text_closes_up_around_arguments_and_operators():
    assert only_step(">>a one  k=v  two *2 #terse three").text == "one two three"


@pytest.mark.parametrize("name", ["01-setup", "v1.2", "phase_2", "étape"])
def test_names_are_what_a_plan_file_may_be_called(name):
    assert only_step(f">>{name.upper()} * 100") == Step(name, repeat=100)


def test_a_repeat_binds_to_the_step_before_it_in_a_branch_too():
    step = only_step('>>a *2 ? "fail" : >>b *3')
    assert step == Step("a", repeat=2, branch=Branch("fail", Step("b", repeat=3)))


def test_a_branch_ends_at_the_next_step_of_the_stage():
    assert parse('>>a ? "veto" : b + >>c').stages == (
        (Step("a", branch=Branch("veto", Step("b"))), Step("c")),
    )


def test_gates_are_never_split_or_merged():
    gates = parse(':: "a, b and c" >>a :: n:"x" --> b :: n:"x"').gates
    assert [(gate.name, gate.text) for gate in gates] == [(None, "a, b and c"), ("n", "x"), ("n", "x")]


def test_options_belong_to_the_gate_that_they_follow():
    workflow = parse('a :: verify:"x" max:2 timeout:9 :: verify:"y" --> b max:3')
    assert workflow.gates == (ExtraGate("verify", "x", timeout=9, max_rounds=2), ExtraGate("verify", "y"))
    assert workflow.stages[1] == (Step("b", text="max:3"),)


def test_json_keeps_the_types_of_its_values():
    line = '{"prompt": "Audit", "args": {"n": 1e+2, "all": [true, null, {"n": "it\'s --> \\ud83d\\ude00"}]}}'
    args = {"n": 100.0, "all": [True, None, {"n": "it's --> 😀"}]}
    assert parse(line) == Workflow(((Step("audit", args),),), strategy="json")
