"""Ranks items by their words and, with the `semantic` extra, by their meaning too."""

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from arios.knowledge.store import Entry, Store
from arios.knowledge.words import query_terms

if TYPE_CHECKING:
    from arios.knowledge.semantic import Embeddings

MODEL_VARIABLE = "ARIOS_EMBEDDINGS"

_CANDIDATES = 30
_FUSION_OFFSET = 10
_NEAR = 0.2
_RELEVANT = 0.4
"""Cosine similarities: below the first, texts are unrelated; from the second, one is worth a place in a prompt."""
_TELLING_LENGTH = 9
_PREFIX_LENGTH = 6
_COMMON = 1000
# Every failure's text has some of these, so sharing them shows nothing.
_COMMONPLACE = frozenset(
    """check checkpoint checks code command default error errors exit exited expected fail failed failing fails failure
    file fix line main run src status step test tests unknown""".split()  # noqa: SIM905
)


class Search:
    def __init__(self, store: Store, notify: Callable[[str], None] | None) -> None:
        self._store = store
        self._notify = notify

    @property
    def is_semantic(self) -> bool:
        return self._embeddings is not None

    def find(self, text: str, limit: int, *, keywords_only: bool = False) -> list[Entry]:
        """The best matches, best first."""
        depth = max(limit, _CANDIDATES)
        by_words = self._matching(self._phrases(query_terms(text), depth), depth)
        by_meaning = {} if keywords_only else self._similar(text, depth)
        found = self._store.numbered(_fuse(by_words, list(by_meaning))[:limit])
        named = self._store.get(text.strip())
        return [named, *(entry for entry in found if entry.id != named.id)][:limit] if named else found

    def relevant(self, text: str, limit: int) -> list[Entry]:
        """The best matches among those that share more with `text` than a stray word."""
        terms = query_terms(text)
        by_words = self._matching([f'"{term}"' for term in terms], _CANDIDATES)
        by_meaning = self._similar(text, _CANDIDATES)
        telling = [term for term in terms if term not in _COMMONPLACE and len(term) > 1 and not term.isdigit()]
        shared = self._shared_words(telling, by_words)
        needed = 1 if len(telling) <= 3 else 2
        ranked = _fuse(by_words, list(by_meaning))
        kept = [number for number in ranked if shared[number] >= needed or by_meaning.get(number, 0) >= _RELEVANT]
        return self._store.numbered(kept[:limit])

    def _phrases(self, terms: list[str], wanted: int) -> list[str]:
        """What to ask the index for, to find `wanted` items by `terms`."""
        holders = {}
        for term in terms:
            phrase = f'"{term}"'
            holders[phrase] = self._count(phrase)
            # A word that no item holds may be short for one, or another form of it: "auth", "configuration".
            if not holders[phrase] and len(term) > 2 and term.isalpha():
                phrase = f'"{term[:_PREFIX_LENGTH]}"*'
                holders[phrase] = self._count(phrase)
        # Ranking takes time for each item matched. If enough hold a rare word, the common ones only order those.
        rare = [phrase for phrase, count in holders.items() if count < _COMMON]
        if any(holders[phrase] >= wanted for phrase in rare) and len(rare) < len(holders):
            return [f"({' OR '.join(rare)}) AND ({' OR '.join(holders)})"]
        return list(holders)

    def _count(self, phrase: str) -> int:
        """How many items hold `phrase`, up to the number from which it is common."""
        counting = "SELECT count(*) FROM (SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT ?)"
        return sum(count for (count,) in self._store.query(counting, phrase, _COMMON))

    def _matching(self, phrases: list[str], limit: int) -> list[int]:
        if not phrases:
            return []
        rows = self._store.query(
            "SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY bm25(keywords, 3, 1, 1) LIMIT ?",
            " OR ".join(phrases),
            limit,
        )
        return [number for (number,) in rows]

    def _shared_words(self, terms: list[str], numbers: list[int]) -> Counter[int]:
        """How many of `terms` each item holds. A long word, or one in the title, counts twice."""
        shared: Counter[int] = Counter()
        among = f"SELECT rowid FROM keywords WHERE keywords MATCH ? AND +rowid IN ({','.join(map(str, numbers))})"
        for term in terms if numbers else []:
            for match in (f'"{term}"', f'"{term}"' if len(term) >= _TELLING_LENGTH else f'title: "{term}"'):
                shared.update(number for (number,) in self._store.query(among, match))
        return shared

    def _similar(self, text: str, limit: int) -> dict[int, float]:
        if not text.strip() or not self._store.query("SELECT 1 FROM items LIMIT 1") or not self._embeddings:
            return {}
        return {number: score for number, score in self._embeddings.nearest(text, limit) if score >= _NEAR}

    @cached_property
    def _embeddings(self) -> "Embeddings | None":
        model = os.environ.get(MODEL_VARIABLE)
        if model == "off":
            return None
        if not find_spec("fastembed"):
            self._mention_the_extra(always=bool(model))
            return None
        from arios.knowledge.semantic import DEFAULT_MODEL, Embeddings, ModelUnavailable

        try:
            return Embeddings(self._store, model or DEFAULT_MODEL)
        except ModelUnavailable as error:
            remedy = f'Set {MODEL_VARIABLE} to a folder that holds one, or to "off"'
            if self._notify:
                self._notify(f"Falling back to keyword search: the semantic model can't be loaded ({error}). {remedy}.")
            return None

    def _mention_the_extra(self, always: bool) -> None:
        """Going without the extra is a choice, not a fault, so a project hears of it only once."""
        mentioned = self._store.path.with_suffix(".keywords-only")
        if self._notify and (always or not mentioned.exists()):
            self._notify("Falling back to keyword search: the extra arios[semantic] is not installed.")
            with suppress(OSError):
                mentioned.touch()


def _fuse(*rankings: list[int]) -> list[int]:
    """Reciprocal rank fusion, which needs no common scale for the scores."""
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, number in enumerate(ranking):
            scores[number] = scores.get(number, 0) + 1 / (_FUSION_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)
