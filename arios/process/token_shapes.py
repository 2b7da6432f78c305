"""Secrets known by their looks."""

import re
from collections.abc import Iterator
from functools import cache

from arios.process.byte_search import occurs

# Prefixes that also occur inside words and base64 must start a word, or follow an escaped or encoded character.
_AMBIGUOUS = (b"sk-", b"sk_", b"rk_", b"hf_", b"eyJ", b"AIza", b"ASIA")
_WORD_START = rb"(?:(?<![A-Za-z0-9]%(p)s)|(?<=\\[nrt]%(p)s)|(?<=%%[0-9A-F]{2}%(p)s))"
_HAS_DIGIT = rb"(?=[A-Za-z_.~+/-]{0,64}+\d)"
_CREDENTIAL = rb"[\w.~+/-]{8,8192}+=*"
_HEADER = rb"""["']?[:=] ?["']?(?i:bearer|basic|token) +(?!undefined\b)(?P<secret>%s)""" % _CREDENTIAL
_BEARER = rb" (?:%s|(?=[A-Za-z]{20}))(?=[\w.~+/-]{12})(?P<secret>%s)" % (_HAS_DIGIT, _CREDENTIAL)
_KEY_LABEL = rb"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
# All up to its end line; or, if that never comes, the base64 that follows.
_PRIVATE_KEY = rb"%s(?:(?:[^-]|-(?!----)){16,12000}+-----END %s|(?:(?:\s|\\[rn]){1,64}+[A-Za-z0-9+/=]{16,}+)++)" % (
    _KEY_LABEL,
    _KEY_LABEL,
)

# A literal prefix, which is cheap to look for, and what follows it.
_TOKENS = {
    **dict.fromkeys((b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_"), rb"[A-Za-z0-9]{20}\w*"),
    b"github_pat_": rb"\w{20,}",
    b"glpat-": rb"[\w-]{20,}(?:\.\w{2}\.\w{9})?",
    b"sk-ant-": rb"[\w-]{16,}",
    b"sk-": rb"(?:(?:proj|svcacct|admin|or)-[\w-]{16,}|[A-Za-z0-9]{20}[\w-]*)",
    **dict.fromkeys((b"AKIA", b"ASIA"), rb"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    b"xox": rb"[abeoprs]-[A-Za-z0-9-]{10,}",
    b"xapp-": rb"\d-[A-Za-z0-9-]{10,}",
    b"npm_": rb"[A-Za-z0-9]{30,}",
    b"pypi-": rb"AgE[\w-]{40,}",
    b"hf_": rb"[A-Za-z0-9]{30,}",
    b"AIza": rb"[\w-]{30,}",
    b"ya29.": rb"[\w.-]{20,}",
    b"GOCSPX-": rb"[\w-]{20,}",
    **dict.fromkeys((b"sk_", b"rk_"), rb"(?:live|test)_[A-Za-z0-9]{16,}"),
    b"whsec_": rb"[A-Za-z0-9+/]{24,}=*",
    b"eyJ": rb"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
_SHAPES = {
    **_TOKENS,
    **{prefix: _WORD_START % {b"p": re.escape(prefix)} + _TOKENS[prefix] for prefix in _AMBIGUOUS},
    b"-----BEGIN ": _PRIVATE_KEY,
    b"hooks.slack.com/": rb"(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})",
    b"://": rb"""[^\s/:@"'<>]{0,256}+:(?!\$?\{|\$[A-Z_]+@|%s@)(?P<secret>[^\s/"'<>?#]{1,512})@""",
    b"uthorization": _HEADER,
    b"Bearer": _BEARER,
    b"bearer": _BEARER,
}
PREFIXES = [prefix.decode() for prefix in _SHAPES]


@cache
def _pattern(prefix: bytes) -> re.Pattern[bytes]:
    return re.compile(re.escape(prefix) + _SHAPES[prefix])


def token_spans(data: bytes) -> Iterator[tuple[int, int]]:
    for prefix in _SHAPES:
        if occurs(prefix, data):
            for match in _pattern(prefix).finditer(data, data.find(prefix)):
                yield match.span(match.lastgroup or 0)
