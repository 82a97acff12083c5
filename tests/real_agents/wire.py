"""One scripted reply, spelled in each vendor's protocol.

Each function returns a JSON body, or a list of server-sent events.
"""

import json
from typing import NamedTuple

REASONING = 3  # of each reply's output tokens


class Reply(NamedTuple):
    id: str
    model: str
    text: str
    tool: str | None
    arguments: dict
    input: int
    cache_read: int
    cache_write: int
    output: int

    @property
    def prompt(self):
        return self.input + self.cache_read + self.cache_write


def messages(reply, request):
    usage = {
        "input_tokens": reply.input,
        "cache_read_input_tokens": reply.cache_read,
        "cache_creation_input_tokens": reply.cache_write,
        "output_tokens": 1,  # the true count comes last
    }
    opening = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": reply.model}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})]
    if reply.tool:
        call = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": reply.tool, "input": {}}
        blocks.append((call, {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}))
    events = [{"type": "message_start", "message": {**opening, "content": [], "usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    closing = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply.output}}
    return [*events, closing, {"type": "message_stop"}]


def responses(reply, request):
    content = [{"type": "output_text", "text": reply.text}]
    items = [{"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": content}]
    if reply.tool:
        namespace, _, name = reply.tool.rpartition(".")
        call = {"call_id": f"call_{reply.id}", "name": name, "arguments": json.dumps(reply.arguments)}
        items.append({"type": "function_call", **call, **({"namespace": namespace} if namespace else {})})
    usage = {
        "input_tokens": reply.prompt,
        "input_tokens_details": {"cached_tokens": reply.cache_read, "cache_write_tokens": reply.cache_write},
        "output_tokens": reply.output,
        "output_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": reply.prompt + reply.output,
    }
    return [
        {"type": "response.created", "response": {"id": f"resp_{reply.id}"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": f"resp_{reply.id}", "usage": usage}},
    ]


def completions(reply, request):
    message = {"role": "assistant", "content": reply.text}
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{reply.id}", "type": "function", "function": function}
        message["tool_calls"] = [call]
    usage = {
        "prompt_tokens": reply.prompt,
        "prompt_tokens_details": {"cached_tokens": reply.cache_read},
        "completion_tokens": reply.output,
        "completion_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": reply.prompt + reply.output,
    }
    head = {"id": f"chatcmpl-{reply.id}", "created": 1, "model": reply.model}
    end = {"index": 0, "finish_reason": "tool_calls" if reply.tool else "stop"}
    if not request.get("stream"):
        return {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage}
    return [
        {**head, "choices": [{"index": 0, "delta": message}]},
        {**head, "choices": [{**end, "delta": {}}], "usage": usage},
    ]


def gemini(reply, request):
    parts = [{"text": reply.text}]
    if reply.tool:
        parts.append({"functionCall": {"name": reply.tool, "args": reply.arguments}})
    usage = {
        "promptTokenCount": reply.prompt,
        "cachedContentTokenCount": reply.cache_read,
        "candidatesTokenCount": reply.output - REASONING,
        "thoughtsTokenCount": REASONING,
        "totalTokenCount": reply.prompt + reply.output,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage, "responseId": reply.id}]


class Protocol(NamedTuple):
    spell: object
    shell_tool: str
    shell_argument: str
    has_cache_write: bool


ROUTES = {
    "/v1/messages": Protocol(messages, "Bash", "command", True),
    "/responses": Protocol(responses, "exec_command", "cmd", True),
    "/chat/completions": Protocol(completions, "bash", "command", False),
    ":streamGenerateContent": Protocol(gemini, "run_shell_command", "command", False),
}
