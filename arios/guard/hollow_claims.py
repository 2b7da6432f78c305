"""Tells an assertion that was hollowed out from one that now expects something else."""

import re
from collections import Counter

from arios.project.source import Source, squeezed

_LONGEST_CLAIM = 300  # keeps the patterns cheap
_MOST_CLAIMS = 50
_ALWAYS_HOLDS = re.compile(
    r"(?:\bor|\|\|) (?:[tT]rue|1)\b(?! ?[=!<>])|(?:\bassert\S* |\()[tT]rue (?:or|\|\|) |&& false\b|\bif false\b"
    r"|^assert(?:True|\.ok|!)?[ (][tT]rue\)?(?:,|$)"
)
# The two sides are the same, and neither calls anything.
_COMPARES_WITH_ITSELF = re.compile(
    r"assert ([^()]+) == \1|assert[\w.!]*[( ]([^()]+), \2\)?|expect\(([^()]+)\)\.to(?:Be|\w*Equal| eq)\(\3\)"
)
# Ways to say no more than that there is a result.
_ANY_RESULT = re.compile(
    r"\b(?:self\.)?assert(?:True|IsNotNone|\.ok|\.NotNil|_not_nil)?\b(?!\.)!?|\bexpect\b(?!\.)|\brefute_nil\b"
    r"|(?: is not| !=) None\b|\.toBe(?:Defined|Truthy)\b|\.not\.toBe(?:Null|Undefined)\b|\.to be_truthy|\.not_to be_nil"
    r"|\.to\w+\(expect\.anything\b|== (?:mock\.)?ANY\b"
)
_EQUALITY = re.compile(r"==|[eE]qual|\beq\b|_eq\b|\.toBe\(")
_NO_VALUE = re.compile(r"""(?:==|,|\() ?(?:[fF]alse|None|null|nil|undefined|0|""|''|\[\]|\{\})\)*$""")
_TOKEN = re.compile(r"\w+")


def hollows_out(old: Source, new: Source) -> bool:
    """Say whether an assertion gave way to one that can't fail, or that takes any result where it took one value."""
    before = _claims(old)
    after = _claims(new)
    lost = list(before - after)[:_MOST_CLAIMS]
    gained = list(after - before)[:_MOST_CLAIMS]
    hollow = [claim for claim in gained if any(_is_hollow_form(claim, earlier) for earlier in lost)]
    # One assertion may become two, of which the first only makes sure that there is a result.
    return bool(hollow) and len(gained) - len(hollow) < len(lost)


def _claims(source: Source) -> Counter[str]:
    return Counter(squeezed(claim.text)[:_LONGEST_CLAIM] for claim in source.claims() if not claim.is_table)


def _is_hollow_form(claim: str, earlier: str) -> bool:
    if _cannot_fail(claim):
        return not _cannot_fail(earlier)
    subject = _ANY_RESULT.sub("", claim)
    took_one_value = _EQUALITY.search(earlier) and not _NO_VALUE.search(earlier)
    if not took_one_value or _EQUALITY.search(subject) or re.search(r"[<>!]|\.toBe", subject):
        return False
    return set(_TOKEN.findall(subject)) <= set(_TOKEN.findall(earlier))


def _cannot_fail(claim: str) -> bool:
    return bool(_ALWAYS_HOLDS.search(claim) or _COMPARES_WITH_ITSELF.fullmatch(claim))
