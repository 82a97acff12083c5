"""The `usage` of a response in OpenAI's protocols, which most other servers speak too."""

import msgspec
from msgspec import Struct

from harness.agents.counting.reader import Count, UnknownShape, split_cache
from harness.agents.usage import Tokens


class _Cache(Struct):
    cached_tokens: Count | None = None
    cache_creation_tokens: Count | None = None
    cache_write_tokens: Count | None = None


class _Usage(Struct):
    """Chat completions have the first three fields, and the Responses API the next three."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    prompt_tokens_details: _Cache | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    input_tokens_details: _Cache | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None


def completion_tokens(reported: object) -> Tokens:
    usage = msgspec.convert(reported, _Usage)
    prompt = usage.input_tokens if usage.prompt_tokens is None else usage.prompt_tokens
    output = usage.output_tokens if usage.completion_tokens is None else usage.completion_tokens
    if prompt is None or output is None:
        raise UnknownShape("it has no token counts")
    cache = usage.prompt_tokens_details or usage.input_tokens_details or _Cache()
    read = cache.cached_tokens or usage.cache_read_input_tokens or 0
    written = cache.cache_creation_tokens or cache.cache_write_tokens or usage.cache_creation_input_tokens
    return split_cache(prompt, read, written or 0, output)
