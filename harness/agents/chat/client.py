"""The one request, and what its failures mean."""

import ipaddress
import json
import re
import urllib.error
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from urllib.parse import SplitResult, urlsplit

from harness.agents.chat.job import Failed, TooLarge
from harness.agents.events import JsonObject, amount, at, items, seconds_in, words
from harness.agents.refusals import api_trouble
from harness.system.text import one_line

_ROUTE = "/chat/completions"
_LARGEST_RESPONSE = 32 << 20
_TOO_LONG = re.compile(
    r"context[ _](length|window|size)|maximum (model|context) length|(prompt|input) is too long",
    re.IGNORECASE,
)
_CHECK_ENDPOINT = "Set `endpoint` to the server's base URL for Chat Completions, which usually ends in /v1."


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
            status, wait = response.status, seconds_in(response.headers.get("Retry-After", ""))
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
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return TooLarge(f"the server says {message}. Give the model a longer context, or narrow `workspace`.")
    trouble = api_trouble(message, status, detail=text, retry_after=wait)
    # The model has had no say in a request that the server will not take.
    return (
        Failed.of("no-start", f"the request was refused. {message}")
        if trouble.kind == "error"
        else Failed(trouble)
    )
