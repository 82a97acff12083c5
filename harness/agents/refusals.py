"""What an API's error means, whichever CLI passed it on.

Only errors come here, never the model's words. Vendors give a spent balance as HTTP 400, 402, 403 or 429,
and some CLIs drop the status, so the error's code and wording decide before its status does.
"""

import re
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz

from harness.agents.base import Trouble, TroubleKind
from harness.system.text import one_line

ADD_CREDIT = "Add credit to the account, or use another account's key."
RAISE_CAP = "Raise the spending cap of the key or its account, or wait until the cap is reset."
CHECK_MODEL = "Check the spelling of `model`, that the key may use that model, and any `endpoint`."

# Google words its per-minute limits as OpenAI words a spent balance.
_PASSING = r"RESOURCE_EXHAUSTED|ai\.google\.dev|(retry|try again) in"
_WORDINGS = {
    RAISE_CAP: r"spend(ing)?[ _](cap|limit)|API usage limit|billing[ _]hard[ _]limit|key limit exceeded"
    r"|budget[ _]?(has been )?exceeded|exceeded[ _]?budget",
    ADD_CREDIT: r"credit balance|insufficient[ _](account )?(credit|balance|funds|quota)|out of credits"
    r"|credits (are )?(depleted|exhausted)|billing_(error|not_active)|enable billing"
    rf"|\A(?!.*({_PASSING})).*check your plan and billing",
    CHECK_MODEL: r"model[ _]?not[ _]?found|(unknown|unsupported|no such|not a valid) model\b"
    r"|invalid model( name| id|:)|model identifier is invalid"
    r"|\bmodels?[ /]?\S{0,200} (is |was )?(not found|not supported|(does )?not exist)",
}
_REMEDY_OF_STATUS: dict[float | None, str] = {402: ADD_CREDIT, 404: CHECK_MODEL}

# Vendors share no code or phrase for an overflow, but each names what was sent and says that it is too much.
_WHAT_WAS_SENT = (
    r"context|prompt|input|\bmessages\b|conversation|\btokens?\b|\blength\b|request (entity )?too"
)
_TOO_MUCH = (
    r"exceed|overflow|too (long|large|big|many)|(longer|larger|greater|more) than|maximum|\blimit"
    r"|\breduce|\bfit\b|(must|should) (be|have) (<|\[|less|at most|smaller)"
)
_ABOUT_TIME = r"deadline|timed? ?out|rate.?limit|per (minute|day)|\bwait\b|(retry|try again) (in|later|after)"
_ABOUT_THE_REPLY = r"\A(?!.*(context|prompt|input|\bmessages\b)).*max_(\w+_)?tokens"


def is_overflow(message: str, status: float | None) -> bool:
    """Whether the error says that the request is more than the model can take."""
    if status == 413:
        return True
    if status in (401, 402, 403, 429):
        return False
    if _says(_ABOUT_TIME, message) or _says(_ABOUT_THE_REPLY, message):
        return False
    return _says(_WHAT_WAS_SENT, message) and _says(_TOO_MUCH, message)


def api_trouble(
    message: str,
    status: float | None = None,
    *,
    kind: TroubleKind | None = None,
    detail: str = "",
    retry_after: float | None = None,
) -> Trouble:
    """`kind` is the CLI's own reading, if it has one, and `detail` any code or body that came with it."""
    remedy = _remedy(f"{message[:2000]} {detail[:2000]}", status)
    if remedy:
        kind = "auth"
    elif kind in (None, "overload") and is_overflow(message[:2000], status):
        kind = "error"
    message = one_line(message, 500) or "the CLI reported an error"
    return Trouble(kind or _kind_of(status), message, retry_after, remedy)


def wait_asked(header: Callable[[str], str]) -> float | None:
    """The seconds for which a response asks us to wait. `header` gives a header's value, or ""."""
    for name, each in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", header(name).strip()):
            return float(header(name)) * each
    date = parsedate_tz(header("retry-after"))
    if date is None or date[0] > 9999:
        return None
    return max(0.0, mktime_tz(date) - time.time())


def _remedy(text: str, status: float | None) -> str:
    for remedy, wording in _WORDINGS.items():
        if _says(wording, text):
            return remedy
    return _REMEDY_OF_STATUS.get(status, "")


def _kind_of(status: float | None) -> TroubleKind:
    if not status:
        return "error"
    if status in (401, 403):
        return "auth"
    if status == 429:
        return "rate-limit"
    if status == 408 or 500 <= status < 600:
        return "overload"
    if 400 <= status < 500:  # the model has had no say in a request that the server will not take
        return "no-start"
    return "error"


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL) is not None
