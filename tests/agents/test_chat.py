"""The `chat` agent through whole trials, against a scripted server."""

import subprocess

import pytest

from harness.agents.base import Finished, Turn
from harness.agents.refusals import ADD_CREDIT, CHECK_MODEL
from harness.system.files import cache_root
from tests.agents.chat_server import ChatServer, completion
from tests.agents.samples import agent
from tests.projects import plan
from tests.real_agents.offline import files_with

KEY = "made-up-key-5f0c1e7a9b3d"
STUB = "import sys\n"
QUICK = {"backoff_seconds": 0.01}


def adds(expression):
    return f"Here you are.\n```python\n{STUB}a, b = map(int, sys.argv[1:])\nprint({expression})\n```"


def refusal(status, message, **step):
    return {"status": status, "body": {"error": {"message": message}}, **step}


@pytest.fixture
def adder(project):
    return project.write({"add.py": STUB, "plans/add.md": plan("python add.py 2 2  # D1: prints 4")})


@pytest.mark.slow
def test_a_builder_is_sent_back_by_a_check_and_by_the_adversary(adder, sandbox):
    finding = "add/D1: FAIL\n\n## Verify\n\n```bash\npython add.py 2 3  # D1: prints 5\n```"
    with (
        ChatServer(adds("a - b"), adds("a * b"), adds("a + b")) as builder,
        ChatServer(finding, "add/D1: PASS") as adversary,
    ):
        settings = builder.settings(
            temperature=0.2,
            seed=7,
            max_tokens=300,
            system="Be brief.",
            args=["top_p=0.9"],
            env=["OPENAI_API_KEY"],
        )
        env = {"OPENAI_API_KEY": KEY, "http_proxy": "http://127.0.0.1:1"}
        result = adder.trial(settings, adversary=adversary.settings(), env=env, sandbox=sandbox)

    assert (result["outcome"], result["rounds"], result["false_claims"]) == ("complete", 3, 2)
    assert result["tokens"] == {"input": 5 * 60, "cache_read": 5 * 40, "cache_write": 0, "output": 5 * 7}
    first = builder.requests[0]
    wanted = {"model": "small", "temperature": 0.2, "max_tokens": 300, "top_p": 0.9, "key": f"Bearer {KEY}"}
    assert first.items() >= (wanted | {"path": "/v1/chat/completions"}).items()
    assert first["messages"][0] == {"role": "system", "content": "Be brief."}
    assert [request["seed"] for request in builder.requests] == [7, 10_007, 20_007]
    assert adversary.requests[0]["key"] is None
    assert "a - b" in builder.prompts[1] and "python add.py 2 3" in builder.prompts[2]
    assert "a * b" in adversary.prompts[0]
    assert len(builder.prompts[0]) < 400 and len(adversary.prompts[0]) < 900
    assert result.prompts("builder")[0].strip() in builder.prompts[0]
    assert files_with('"seed": 10007', result.folder) and not files_with(KEY, result.folder)


def test_repeats_use_different_seeds(adder):
    with ChatServer(adds("a + b")) as server:
        adder.commit(variants={"v": {"builder": server.settings()}}, repeats=2)("bench")
    assert sorted(request["seed"] for request in server.requests) == [1, 2]


def test_only_committed_text_is_sent_and_no_module_of_the_clone_is_imported(adder):
    files = {
        "json.py": "raise SystemExit",
        "logo.png": b"PNG\0pixels",
        "uv.lock": "pinned",
        "spec.txt": "rules",
    }
    adder.write(files | {".gitignore": ".env\n", ".env": "colour=teal\n"})
    (adder.root / "link").symlink_to(".env")
    with ChatServer(f"add.py\n{adds('a + b').partition('.')[2]}") as server:
        result = adder.trial(server.settings(), copy=[".env"], protected=["spec.txt"])
    assert result["outcome"] == "complete"
    assert (
        "json.py\n```\nraise SystemExit\n```" in server.prompts[0]
        and "spec.txt (read-only)" in server.prompts[0]
    )
    assert not [word for word in ("pixels", "pinned", "teal", "plans/add.md") if word in server.prompts[0]]


@pytest.mark.slow
def test_a_slow_reply_is_no_stall_and_a_rate_limit_costs_no_round(adder):
    steps = [refusal(429, "Slow down."), {"body": "{", "headers": {"content-length": 9}}]
    with ChatServer(*steps, {"body": completion(adds("a + b")), "seconds": 3}) as server:
        result = adder.trial(server.settings(), limits=QUICK | {"idle_seconds": 2})
    assert [turn["failure"] for turn in result.records("turn-ended")] == ["rate-limit", "overload", None]
    assert (result["outcome"], result["rounds"], result["tokens"]["output"]) == ("complete", 1, 7)
    assert {request["seed"] for request in server.requests} == {1}


def test_tokens_that_the_server_does_not_give_are_unknown(adder):
    with ChatServer({"body": completion(adds("a + b"), usage=None)}) as server:
        result = adder.trial(server.settings())
    assert (result["outcome"], result["tokens"]) == ("complete", None)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"body": completion(adds("a + b"), "length")}, "cut off at `max_tokens` (300)"),
        ("I would rather not.", "holds no file"),
        ("add.py\n```\nprint(4)\n```\n../home/escaped\n```\nx\n```", "leads outside the clone"),
        ("add.py\n```\nprint(4)\n```\nup/escaped\n```\nx\n```", "leads outside the clone"),
        (".git/hooks/pre-commit\n```\nx\n```", "leads into .git"),
    ],
)
@pytest.mark.slow
def test_a_bad_reply_writes_nothing_and_is_asked_for_once_more(step, said, adder):
    (adder.root / "up").symlink_to("../home")
    with ChatServer(step) as server:
        result = adder.trial(server.settings(max_tokens=300))
    assert (result["outcome"], result["infrastructure"], result["false_claims"]) == ("agent-error", False, 0)
    assert said in result["detail"] and said in server.prompts[1]
    assert (result.read("add.py"), result["tokens"]["output"]) == (STUB, 14)


@pytest.mark.parametrize(
    ("step", "failure", "said"),
    [
        (refusal(401, "Who?"), "auth", "OPENAI_API_KEY"),
        (refusal(402, "Pay."), "auth", ADD_CREDIT),
        (refusal(404, "model 'small' not found"), "auth", CHECK_MODEL),
        ({"body": "<html>Welcome</html>"}, "auth", "ends in /v1"),
        (refusal(307, "Moved.", headers={"location": "/elsewhere"}), "auth", "ends in /v1"),
        (refusal(400, "This model's maximum context length is 64 tokens."), "no-start", "too large to send"),
        (refusal(400, "Unknown field: seed"), "no-start", "Unknown field: seed"),
    ],
)
@pytest.mark.slow
def test_a_refused_request_is_not_the_agents_fault(step, failure, said, adder):
    with ChatServer(step) as server:
        result = adder.trial(server.settings())
    assert (result["failure"], result["infrastructure"], len(server.requests)) == (failure, True, 1)
    assert said in result["detail"]


def test_a_server_that_gives_up_or_wants_another_field_costs_the_model_nothing(adder):
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_cache_hit_tokens": 30}
    steps = [
        {"body": completion("```python\npri", "abort")},
        refusal(429, "Slow down.", headers={"retry-after-ms": "20"}),
        refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        {"body": completion(adds("a + b"), usage=usage)},
    ]
    with ChatServer(*steps) as server:
        result = adder.trial(server.settings(max_tokens=300), limits=QUICK)
    turns = [(turn["failure"], turn["retry_after"]) for turn in result.records("turn-ended")]
    assert turns == [("overload", None), ("rate-limit", 0.02), (None, None)]
    assert (result["outcome"], result["tokens"]["cache_read"]) == ("complete", 40 + 30)
    last = server.requests[-1]
    assert (last["max_completion_tokens"], last["seed"], "max_tokens" in last) == (300, 1, False)


@pytest.mark.slow
@pytest.mark.parametrize(("counted", "failure"), [(1500, "no-start"), (4096, "no-start"), (4500, None)])
def test_a_prompt_that_the_server_cut_is_not_the_models_fault(counted, failure, adder):
    usage = {"prompt_tokens": counted, "completion_tokens": 7}
    with ChatServer({"body": completion(adds("a + b"), usage=usage)}) as server:
        result = adder.write({"notes.md": "several words " * 1800}).trial(server.settings())
    assert (result["failure"], "cut the prompt" in result["detail"]) == (failure, bool(failure))


def test_a_workspace_that_is_too_large_is_not_sent(adder):
    with ChatServer("") as server:
        result = adder.write({"data.csv": "1,2\n" * 1000}).trial(server.settings(max_bytes=1000))
    assert (result["infrastructure"], server.requests) == (True, [])
    assert "data.csv (4,000)" in result["detail"] and "`max_bytes` is 1,000" in result["detail"]


def test_bad_settings_are_named_before_anything_starts(adder):
    assert "Set `endpoint`" in agent("chat").problems({})[0]
    assert agent("chat").problems({"OPENAI_BASE_URL": "http://[::1]:8000/v1"}) == []
    assert len(agent("chat", endpoint="http://host:port", args=("--fast", "stream=true")).problems({})) == 3
    assert "would ignore `temperature`" in adder.trial({"agent": "claude", "temperature": 0}).stderr


@pytest.mark.parametrize("answer_file", ["plans/add.checks.md", None])
def test_a_turn_outside_a_trial_gives_its_reply_as_the_answer(answer_file, adder, tmp_path):
    with ChatServer("```markdown\nThe answer.\n```") as server:
        chat = agent("chat", endpoint=server.settings()["endpoint"])
        once = Turn("adversary", "add", 1, "Say.", adder.commit().root, tmp_path, {}, answer_file=answer_file)
        launch = chat.launch(once)
        done = subprocess.run(launch.argv, input=launch.stdin, cwd=once.clone, capture_output=True, text=True)
    assert chat.stream(once).feed(done.stdout.splitlines()[-1]) == [Finished("The answer.\n")]
    assert adder.git("status", "--short").split()[1:] == ([answer_file] if answer_file else [])


@pytest.mark.slow
def test_its_clone_gets_no_copy_of_the_dependencies(adder):
    seen = []

    class Watching(ChatServer):
        def process_request(self, *args):
            seen.extend(path.name for path in (cache_root() / "trials").glob("*/main/builder/work/*"))
            super().process_request(*args)

    with Watching(adds("a + b")) as builder:
        result = adder.trial(builder.settings(), install=["mkdir dependencies && touch dependencies/one"])
    assert result["outcome"] == "complete"
    assert "add.py" in seen and "dependencies" not in seen
