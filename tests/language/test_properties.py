import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.language.lines import Branch, ExtraGate, LanguageError, Step, Workflow, parse, quote, unparse

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)

# Random characters almost never spell an operator, so most of each text is made of these.
FRAGMENTS = [
    *"\"'\\*?:=+@#{}[],-\n",
    *[" ", " ", ">>", "-->", " --> b", " + >>c", "::", " *2", ' ? "fail" : d', ' :: verify:"x"', ' = "y"'],
    *[" @f", " #s", " k=", "k:", " max:3", "a", "7", "İ", "it's", "http://", '"prompt"', '"args"', '"q"'],
]
characters = st.characters(codec="utf-8", exclude_characters="\0")
texts = st.lists(st.sampled_from(FRAGMENTS) | characters, max_size=10).map("".join)
lines = st.builds(str.__add__, st.sampled_from(["", ">>a", "a ", "{", '{"prompt": "a"']), texts)

names = st.sampled_from(["a", "lex-2", "x_y", "étape", "verify", "max"])
filled = texts.filter(str.strip)
counts = st.none() | st.integers(1, 1000)
step_parts = (names, st.dictionaries(names, texts, max_size=2), texts, st.integers(1, 100))
steps = st.builds(Step, *step_parts, st.none() | st.builds(Branch, filled, st.builds(Step, *step_parts)))
gates = st.builds(ExtraGate, st.just("criteria"), filled, st.sampled_from([None, "D1", "AC-2"])) | st.builds(
    ExtraGate, st.just("verify"), filled, st.none(), counts, counts
)
workflows = st.builds(
    Workflow,
    st.lists(st.lists(steps, min_size=1, max_size=2).map(tuple), min_size=1, max_size=2).map(tuple),
    st.none() | names,
    st.none() | names,
    st.lists(gates, max_size=2).map(tuple),
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e300, 1e300) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


@quick
@given(lines | st.text(st.characters(exclude_categories=())))
def test_any_text_gives_a_workflow_or_a_positioned_error(line):
    try:
        workflow = parse(line)
    except LanguageError as error:
        assert 0 <= error.position <= len(line)
        assert not line.strip() or any(row.strip() == "^" for row in str(error).splitlines())
    else:
        assert workflow.stages and all(workflow.stages)
        assert parse(unparse(workflow)) == workflow


@quick
@given(texts, st.booleans())
def test_quoted_text_never_becomes_an_operator(text, single):
    quoted = quote(text)
    if single:
        text = text.replace("'", "")
        quoted = f"'{quote(text)[1:-1]}'"
    for line, step in (
        (f"a {quoted}", Step("a", text=text)),
        (f"a k={quoted}", Step("a", {"k": text})),
        (f"a call f({quoted}) now", Step("a", text=f"call f({quoted}) now")),
    ):
        assert parse(line) == Workflow(((step,),), strategy="simple")


@quick
@given(workflows)
def test_printing_and_parsing_gives_the_workflow_back(workflow):
    assert parse(unparse(workflow)) == workflow


@quick
@given(names, st.dictionaries(texts, json_values, max_size=2))
def test_json_arguments_survive_parsing_and_printing(name, args):
    workflow = parse(json.dumps({"prompt": name, "args": args}))
    assert workflow == Workflow(((Step(name, args),),), strategy="json")
    assert parse(unparse(workflow)) == workflow


def test_a_lone_step_keeps_its_strategy():
    for line in ("a", "a *1", '{"prompt": "a"}'):
        assert parse(unparse(parse(line))) == parse(line)
