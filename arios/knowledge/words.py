"""Cuts text into the words that the keyword index holds. SQLite then stems them and folds case and accents."""

import re
import unicodedata
from collections.abc import Iterator

MOST_TERMS = 64

_LONGEST_WORD = 80
_ASCII_WORD = r"[A-Za-z0-9]+"
# Unlike \w this keeps combining marks, without which Indic words fall apart.
_ANY_WORD = r"[^\s\x00-/:-@\[-`{-\xbf\u0964\u2000-\u2bff\u3000-\u3004\u3008-\u303f\u30fb\ud800-\udfff]+"
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces don't separate the units of meaning.
_UNSPACED = "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+)"
_IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_STOP_WORDS = frozenset(
    """a about an and any are as at be been but by can could did do does for from had has have how i if in into is it
    its me my no not of on or our s should so t than that the their them then there these they this those to us was we
    were what when where which while who why will with would you your""".split()  # noqa: SIM905
)


def index_text(text: str) -> str:
    return " ".join(_words(text, single_characters=True))


def query_terms(text: str) -> list[str]:
    """The distinct words worth searching for. None holds a quote, so none can be read as query syntax."""
    words = list(dict.fromkeys(_words(text[:20_000], single_characters=False)))
    return ([word for word in words if word not in _STOP_WORDS] or words)[:MOST_TERMS]


def _words(text: str, single_characters: bool) -> Iterator[str]:
    for word in re.findall(_ASCII_WORD if text.isascii() else _ANY_WORD, unicodedata.normalize("NFKC", text)):
        if max(word) < "\u0e00":
            yield from _with_parts(word)
            continue
        for number, run in enumerate(re.split(_UNSPACED, word)):
            if number % 2 == 0:
                yield from _with_parts(run)
                continue
            yield from (run[start : start + 2] for start in range(len(run) - 1))
            if single_characters or len(run) == 1:
                yield from run


def _with_parts(word: str) -> list[str]:
    """`parseConfig` is found by "parseconfig" and by "parse config"."""
    if not 0 < len(word) <= _LONGEST_WORD:
        return []
    is_compound = word.isascii() and not word[1:].islower() and not word.isupper()
    parts = _IDENTIFIER_PART.findall(word) if is_compound else []
    words = [part.casefold() for part in [word, *(parts if len(parts) > 1 else [])]]
    # Porter's stemmer makes "deploi" of "deploy", but "deploy" of "deployment".
    return [word[: word.rindex("ment")] if word.endswith(("yment", "yments")) else word for word in words]
