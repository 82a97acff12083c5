"""The one request, and what its failures mean."""

import ipaddress
import json
import urllib.error
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from urllib.parse import SplitResult, urlsplit

from harness.agents.chat.job import MORE_CONTEXT, Failed, TooLarge
from harness.agents.events import JsonObject, amount, at, items, words
from harness.agents.refusals import api_trouble, is_overflow, wait_asked
from harness.system.text import one_line

_ROUTE = "/chat/completions"
_LARGEST_RESPONSE = 32 << 20
_CHECK_ENDPOINT = "Set `endpoint` to the server's base URL for Chat Completions, which usually ends in /v1."


class WantsCompletionTokens(Exception):
    """The server knows `max_tokens` only as `max_completion_tokens`."""


def complete(endpoint: str, key: str | None, request: JsonObject) -> JsonObject:
    """A response that has a choice. It is not streamed, as some servers then leave out the token counts."""
    url = urlsplit(endpoint)
    url = url._replace(path=url.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE)
    headers = {"Content-Type": "application/json", "User-Agent": "gate-harness"}
    if key:
        headers["Authorization"] = f"Bearer {key.strip()}"
    post = urllib.request.Request(url.geturl(), json.dumps(request).encode(), headers)
    try:
        with _opener(url).open(post) as response:
            status = response.status
            wait = wait_asked(lambda name: response.headers.get(name, ""))
            text = response.read(_LARGEST_RESPONSE).decode(errors="replace")
            if response.length:
                raise HTTPException("the response broke off")
    except (OSError, HTTPException) as error:
        reason = error.reason if isinstance(error, urllib.error.URLError) else error
        raise Failed.of(
            "overload", f"no answer from {url.hostname}:{url.port or url.scheme}: {reason}"
        ) from None
    body = None
    with suppress(ValueError, RecursionError):
        body = json.loads(text)
    if status == 200 and isinstance(body, dict) and items(body, "choices") and not body.get("error"):
        return body
    if status in (400, 422) and "max_tokens" in request and "max_completion_tokens" in text:
        raise WantsCompletionTokens
    raise _failure(status, text, body, wait)


def _opener(url: SplitResult) -> urllib.request.OpenerDirector:
    """It follows no redirection, which would take the key elsewhere, and uses no proxy for this machine."""
    is_local = url.hostname == "localhost"
    with suppress(ValueError):
        is_local = ipaddress.ip_address(url.hostname or "").is_loopback
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({} if is_local else None))
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    return opener


def _failure(status: int, text: str, body: object, wait: float | None) -> Exception:
    said = words(body, "error", "message") or words(body, "error") or words(body, "message") or text
    message = f"HTTP {status}: {one_line(said, 400) or 'no text'}"
    if status == 200 and (at(body, "error") or not text.strip() or at(body, "choices") == []):
        status = int(amount(body, "error", "code") or 502)  # a gateway's failure after it had sent 200
    if status < 400 or status == 405:
        return Failed.of("auth", f"the answer is no chat completion. {message}", _CHECK_ENDPOINT)
    trouble = api_trouble(message, status, detail=text, retry_after=wait)
    if trouble.kind != "auth" and is_overflow(f"{said[:2000]} {words(body, 'error', 'code')}", status):
        return TooLarge(f"the server says {message}. {MORE_CONTEXT}")
    if trouble.kind in ("error", "no-start"):
        return Failed.of("no-start", f"the request was refused. {message}")
    return Failed(trouble)
