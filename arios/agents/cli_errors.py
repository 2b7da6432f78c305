"""Why a CLI could not do its work. Only text from the CLI's own error channel may be judged here."""

import re
import time
from dataclasses import dataclass
from typing import Literal

from arios.agents.reset_times import seconds_until_reset

Kind = Literal[
    "login",
    "credit",
    "plan",
    "model",
    "version",
    "install",
    "sandbox",
    "settings",
    "unreachable",
    "rate_limit",
    "failed",
]

_STATUS = re.compile(r"""(?:\b(?:status|code|error)(?: ?code)?["':= ]{1,6}|\bHTTP |^)([45]\d\d)\b""", re.I)
_KIND_BY_STATUS: dict[int, Kind] = {
    401: "login",
    402: "credit",
    403: "login",
    404: "model",
    429: "rate_limit",
    503: "rate_limit",
    529: "rate_limit",
}
# Providers send these with any status, 429 included, though no short wait would help.
_KIND_WHATEVER_THE_STATUS: dict[Kind, re.Pattern[str]] = {
    "credit": re.compile(
        r"credit balance is too low|insufficient[_ ](?:\w+ )?(?:quota|credits?|balance|funds)|^quota exceeded\. check"
        r"|out of (?:\w+ )?(?:credits?|usage)|credits? (?:are|is) depleted|more credits, or|no payment method"
        r"|spend(?:ing)? (?:cap|limit)|billing.?(?:error|hard.limit)|exceeded your current quota(?!.*retry in)",
        re.I,
    ),
    "plan": re.compile(
        r"with your \w+ plan, upgrade|usage.not.included|(?:not available|not included) (?:with|on|in) .{0,30}plan"
        r"|(?:organization|account) (?:does not|doesn't) have access(?! to (?:the )?model)"
        r"|organization has (?:been )?disabled|disabled (?:organization|by your admin)"
        r"|ineligible|not eligible|subscription.required|location is not supported|quota exceeded .{0,200}limit: 0\b",
        re.I,
    ),
    "version": re.compile(r"needs an update|requires a newer version|(?:client|version) is no longer supported", re.I),
    "model": re.compile(r"model is not supported|access to (?:the )?model", re.I),
}
_KIND_BY_WORDING: dict[Kind, re.Pattern[str]] = {
    "login": re.compile(
        r"not logged in|/login|authentication.?(?:error|failed)|unauthori[sz]ed|unauthenticated|ProviderAuthError"
        r"|(?:invalid|incorrect|missing|no)[ _](?:x-)?api.?key"
        r"|api.?key[ _](?:is )?(?:not valid|invalid|missing|expired)"
        r"|missing environment variable|must specify the \w+_API_KEY|set an auth method"
        r"|(?:sign|log) in again|token (?:has )?expired",
        re.I,
    ),
    "rate_limit": re.compile(
        r"rate.?limit|too many requests|overloaded|resource.?exhausted|usage limit|hit your .{0,20}limit|quota"
        r"|at capacity",
        re.I,
    ),
    "model": re.compile(r"model.?not.?found|unknown model|LLM provider not provided", re.I),
    "unreachable": re.compile(
        r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|connection.?(?:refused|error|failed)|fetch failed"
        r"|(?:unable to|cannot|could not) connect|waiting for network|error sending request",
        re.I,
    ),
}
# What a CLI writes to stderr when it gives up before its first request.
_KIND_BY_COMPLAINT: dict[Kind, re.Pattern[str]] = {
    "version": re.compile(
        r"unknown (?:option|argument|flag)|unexpected argument|unrecognized (?:argument|option|subcommand)"
        r"|invalid (?:values?|choice)\b|argument .{1,40} is invalid|needs an update",
        re.I,
    ),
    "install": re.compile(
        r"^(?:ModuleNotFoundError|ImportError|SyntaxError): |^Error(?: \[\w+\])?: Cannot find (?:module|package)"
        r"|error while loading shared libraries|version `GLIBC\S+ not found|Missing optional dependency"
    ),
    "sandbox": re.compile(r"^bwrap: |sandbox required but|sandbox (?:command|image)|command for sandbox", re.I),
    "settings": re.compile(
        r"error (?:loading|parsing) .{0,30}config|couldn't parse config|YOLO mode is disabled"
        r"|config(?:uration)? .{0,200}(?:invalid|not valid)|invalid (?:configuration|settings)"
        r"|^error in \S+settings\.json",
        re.I,
    ),
}


@dataclass(frozen=True)
class CliError:
    kind: Kind
    message: str
    retry_after: float | None = None
    """Seconds until its limit lifts, if it said so."""
    is_final: bool = False
    """The CLI will now wait for a person."""


class Unusable(Exception):
    """Raised for an agent that must not, or can't, be started here."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}; {remedy}")
        self.cause = cause
        self.remedy = remedy


def classify(message: str, status: object = None) -> CliError:
    message = " ".join(message[:4000].split())
    if not isinstance(status, int):
        status = int(found[1]) if (found := _STATUS.search(message)) else 0
    kind = _kind_of(message, _KIND_WHATEVER_THE_STATUS) or _KIND_BY_STATUS.get(status)
    kind = kind or _kind_of(message, _KIND_BY_WORDING) or "failed"
    retry_after = seconds_until_reset(message, time.time())
    return CliError("rate_limit" if retry_after and kind == "credit" else kind, message[:500], retry_after)


def refusal_to_start(stderr: str) -> CliError | None:
    """Finds why a CLI that printed nothing else failed: its flags, install, sandbox or settings."""
    for line in stderr.splitlines():
        if kind := _kind_of(line[:1000], _KIND_BY_COMPLAINT):
            return CliError(kind, line.strip()[:500])
    return None


def _kind_of(message: str, patterns: dict[Kind, re.Pattern[str]]) -> Kind | None:
    return next((kind for kind, pattern in patterns.items() if pattern.search(message)), None)
