"""Small transcripts in each CLI's form. Reply `n` always costs `cost(n)`."""

import json

from harness.agents import registry
from harness.agents.base import Turn
from harness.agents.usage import Tokens
from harness.config import AgentSettings

AGENTS = ("claude", "codex", "gemini", "opencode", "mini-swe-agent")


def agent(name, **settings):
    return registry.create(AgentSettings(name, **settings))


def turn(folder, environ=None, **fields):
    fields = {"role": "builder", "phase": "lex", "round": 1, "prompt": "Write the lexer.", **fields}
    return Turn(clone=folder / "clone", home=folder / "home", environ=environ or {}, **fields)


def count(name, path):
    return agent(name).meter(path).read()


def cost(*numbers):
    """Powers of two, so that a sum tells which replies are in it."""
    return sum((Tokens(11 * 2**n, 500 * 2**n, 0, 7 * 2**n) for n in numbers), Tokens())


def write(file, *records):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as out:
        out.writelines(record if isinstance(record, str) else json.dumps(record) + "\n" for record in records)
    return file


CLAUDE_PROMPT = {"type": "user", "sessionId": "s", "message": {"role": "user", "content": "Go."}}


def claude(n, model="big", **usage):
    got = cost(n)
    usage = {
        "input_tokens": got.input,
        "cache_read_input_tokens": got.cache_read,
        "output_tokens": got.output,
        **usage,
    }
    message = {"id": f"m{n}", "model": model, "usage": usage}
    return {"type": "assistant", "sessionId": "s", "message": message}


def codex_meta(thread, parent=None):
    return {"type": "session_meta", "payload": {"id": thread, "parent_thread_id": parent}}


def codex(n, **usage):
    got = cost(n)
    usage = {
        "input_tokens": got.input + got.cache_read,
        "cached_input_tokens": got.cache_read,
        "output_tokens": got.output,
        "reasoning_output_tokens": 2,
        **usage,
    }
    payload = {"response_id": "same", "turn_id": f"t{n}", "model": "big", "usage": usage}
    return {"type": "token_usage_record", "payload": payload}


GEMINI_HEAD = {"sessionId": "12345678-abcd", "projectHash": "p"}


def gemini(n):
    got = cost(n)
    tokens = {
        "input": got.input + got.cache_read - 1,
        "tool": 1,
        "cached": got.cache_read,
        "output": got.output - 2,
        "thoughts": 2,
    }
    return {"id": f"m{n}", "type": "gemini", "model": "big", "tokens": tokens}


def opencode_tokens(*numbers):
    got = cost(*numbers)
    reasoning = 2 * len(numbers)
    cache = {"read": got.cache_read, "write": 0}
    return {"input": got.input, "output": got.output - reasoning, "reasoning": reasoning, "cache": cache}


def opencode(n, session="top", model="big"):
    """It is written at time 10 + n."""
    time = {"created": 10 + n, "completed": 11 + n}
    return {
        "role": "assistant",
        "sessionID": session,
        "modelID": model,
        "time": time,
        "tokens": opencode_tokens(n),
    }


def export(session, *numbers, created=1, parts=()):
    info = {"id": session, "model": {"id": "big"}, "time": {"created": created}}
    messages = [{"info": opencode(n, session), "parts": list(parts)} for n in numbers]
    return {"info": {**info, "tokens": opencode_tokens(*numbers)}, "messages": messages}


def mini(n, role="assistant", usd=0.0):
    got = cost(n)
    usage = {
        "prompt_tokens": got.input + got.cache_read,
        "prompt_tokens_details": {"cached_tokens": got.cache_read},
        "completion_tokens": got.output,
    }
    return {"role": role, "extra": {"response": {"model": "big", "usage": usage}, "cost": usd}}


def trajectory(*messages, ending="Submitted"):
    last = [{"role": "exit", "content": "why", "extra": {"exit_status": ending}}] if ending else []
    return {"info": {"mini_version": "2", "exit_status": ending}, "messages": [*messages, *last]}
