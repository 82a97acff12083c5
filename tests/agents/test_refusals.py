"""A spent balance, a spending cap and an unknown model, as each CLI passes them on."""

import json

import pytest

from harness.agents.refusals import ADD_CREDIT, CHECK_MODEL, RAISE_CAP, api_trouble, wait_asked
from tests.agents.samples import AGENTS, agent, trajectory, turn, write

QUOTA = "You exceeded your current quota, please check your plan and billing details."
REFUSALS = [
    (402, "Pay up.", ADD_CREDIT),
    (400, "Your credit balance is too low to access the Anthropic API.", ADD_CREDIT),
    (429, QUOTA, ADD_CREDIT),
    (429, "Your prepayment credits are depleted. RESOURCE_EXHAUSTED", ADD_CREDIT),
    (400, "You have reached your specified workspace API usage limits.", RAISE_CAP),
    (429, "Your project has exceeded its monthly spending cap. RESOURCE_EXHAUSTED", RAISE_CAP),
    (400, "Budget has been exceeded! Current cost: 5.1, Max budget: 5.0", RAISE_CAP),
    (403, "Key limit exceeded", RAISE_CAP),
    (404, "model: claude-sonet", CHECK_MODEL),
    (400, "The model `gpt-9` does not exist or you do not have access to it.", CHECK_MODEL),
    (400, "acme/gpt-9 is not a valid model ID", CHECK_MODEL),
    (400, "The 'gpt-9' model is not supported when using Codex with a ChatGPT account.", CHECK_MODEL),
]
OTHERS = [
    (
        429,
        f"{QUOTA} See https://ai.google.dev/gemini-api/docs/rate-limits. Please retry in 7s.",
        "rate-limit",
    ),
    (429, "Rate limit reached. Add a payment method at /account/billing to raise it.", "rate-limit"),
    (400, "This model's maximum context length is 4096 tokens.", "error"),
    (400, "The tool `bash` was not found, and images are not supported with this model.", "no-start"),
    (503, "The model is overloaded.", "overload"),
]


def reported(name, status, message, folder):
    """The last event when the API's answer ends the CLI's turn."""
    adapter = agent(name, model="a/b")
    lines = {
        "claude": [{"type": "result", "is_error": True, "api_error_status": status, "result": message}],
        "codex": [{"type": "turn.failed", "error": {"message": f"unexpected status {status}: {message}"}}],
        "gemini": [{"type": "result", "status": "error", "error": {"message": f"[API Error: {message}]"}}],
        "opencode": [{"type": "error", "error": {"data": {"message": message, "statusCode": status}}}],
    }.get(name, [])
    if name == "mini-swe-agent":
        traceback = f"openai.APIStatusError: Error code: {status} - no\nlitellm.exceptions.APIError: no"
        last = {"content": message, "extra": {"exit_status": "APIError", "traceback": traceback}}
        write(adapter.transcripts(folder / "home") / "1.json", trajectory() | {"messages": [last]})
    stream = adapter.stream(turn(folder))
    return [
        *(event for line in lines for event in stream.feed(json.dumps(line))),
        *stream.close(status % 256),
    ][-1]


@pytest.mark.parametrize("name", AGENTS)
def test_a_refusal_stops_the_run_with_its_own_remedy(name, tmp_path):
    for number, (status, message, remedy) in enumerate(REFUSALS):
        event = reported(name, status, message, tmp_path / str(number))
        assert (event.kind, event.remedy) == ("auth", remedy), message


@pytest.mark.parametrize("name", AGENTS)
def test_errors_that_only_sound_like_one_do_not(name, tmp_path):
    for number, (status, message, kind) in enumerate(OTHERS):
        event = reported(name, status, message, tmp_path / str(number))
        assert (event.kind, event.remedy) == (kind, ""), message


def test_a_code_counts_where_the_wording_is_new():
    assert api_trouble("No.", 403, detail='{"code": "model_not_found"}').remedy == CHECK_MODEL
    assert api_trouble("No.", 403).remedy == ""  # the agent's advice on keys fits


def test_claudes_own_words_are_no_refusal(tmp_path):
    result = {"type": "result", "subtype": "error_max_turns", "result": "The model User does not exist."}
    assert agent("claude").stream(turn(tmp_path)).feed(json.dumps(result))[0].kind == "error"


def test_opencode_names_an_unknown_model_only_in_its_log(tmp_path):
    stream = agent("opencode").stream(turn(tmp_path))
    stream.feed(json.dumps({"type": "error", "error": {"data": {"message": "See the log.", "ref": "err_1"}}}))
    for reference, error in (("err_1", "Model not found: a/b."), ("err_2", "Something else.")):
        stream.feed_stderr(
            f'timestamp=1 level=ERROR run=r message=failed ref={reference} error="{error}" cause="x"'
        )
    [event] = stream.close(1)
    assert (event.message, event.remedy) == ("Model not found: a/b.", CHECK_MODEL)


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize(
    "message",
    [
        "The input token count (34000) exceeds the maximum number of tokens allowed (32768).",
        "This model's maximum prompt length is 32768 but the request contains 34000 tokens.",
        "Range of input length should be [1, 32768]",
        "`inputs` tokens + `max_new_tokens` must be <= 32768",
        "Please reduce the length of the messages or completion.",
        "Your request exceeded model token limit: 8192",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "the request exceeds the available context size, try increasing it",
    ],
)
def test_an_overflow_is_the_same_in_any_vendors_words(message, status):
    assert api_trouble(message, status).kind == "error"


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        ("context deadline exceeded", 500, "overload"),
        ("Too many tokens", 429, "rate-limit"),
        ("max_tokens is too large: this model supports at most 4096 completion tokens", 400, "no-start"),
        ("this model does not support tools", 400, "no-start"),
    ],
)
def test_other_limits_are_no_overflow(message, status, kind):
    assert api_trouble(message, status).kind == kind


def test_a_wait_may_be_a_fraction_or_a_date():
    def asked(value):
        return wait_asked(lambda name: value if name == "retry-after" else "")

    assert [asked(value) for value in ("2.5", "Wed, 21 Oct 2015 07:28:00 GMT", "soon", "")] == [
        2.5,
        0,
        None,
        None,
    ]
    assert asked("Fri, 01 Jan 2100 00:00:00 GMT") > 3600
