"""What an API's error means, whichever CLI passed it on.

Only errors come here, never the model's words. Vendors give a spent balance as HTTP 400, 402, 403 or 429,
and some CLIs drop the status, so the error's code and wording decide before its status does.
"""

import re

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


def _kind_of(http_status: float | None) -> TroubleKind:
    if http_status in (401, 403):
        return "auth"
    if http_status == 429:
        return "rate-limit"
    return "overload" if http_status and (http_status == 408 or 500 <= http_status < 600) else "error"


def api_trouble(
    message: str,
    status: float | None = None,
    *,
    kind: TroubleKind | None = None,
    detail: str = "",
    retry_after: float | None = None,
) -> Trouble:
    """`kind` is the CLI's own reading, if it has one, and `detail` any code or body that came with it."""
    text = f"{message[:2000]} {detail[:2000]}"
    worded = (remedy for remedy, words in _WORDINGS.items() if re.search(words, text, re.I | re.S))
    remedy = next(worded, _REMEDY_OF_STATUS.get(status, ""))
    message = one_line(message, 500) or "the CLI reported an error"
    return Trouble("auth" if remedy else kind or _kind_of(status), message, retry_after, remedy)
