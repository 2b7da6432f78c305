"""Replaces secrets with `***`.

A secret may be split across writes, so the last word of an unfinished line is held back until that word has ended.
"""

import os
import re
import threading
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from arios.process.byte_search import occurs
from arios.process.masks import Fingerprints, unfinished_mask
from arios.process.secret_values import env_file_secrets, masked_secrets, printed_forms, variable_secrets
from arios.process.shortened_secrets import shortened_spans
from arios.process.text import ESCAPE
from arios.process.token_shapes import PREFIXES, token_spans

T = TypeVar("T")

MASK = b"***"
# How far to each side of a cut a secret is looked for.
CONTEXT = 16 << 10
_SHORT_TEXT = 512
_SHORTEST_SECRET_KEY = 20
_ESCAPE = re.compile(ESCAPE.encode())
_WHITESPACE = (b"\n", b" ", b"\r", b"\t")


class Redactor:
    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        # Replaced whole, never changed, since background threads read them.
        self._secrets: tuple[bytes, ...] = ()
        self._with_whitespace: tuple[bytes, ...] = ()
        self._hints: re.Pattern[str] | None = None
        self._last_learned: dict[str, str] = {}
        self._fingerprints: Fingerprints | None = None
        self._lock = threading.RLock()
        self.masks: frozenset[str] = frozenset()
        self.withheld: frozenset[bytes] = frozenset()
        """The secrets that nobody handed to arios: those of env files and masks. Agents and commits never get them."""
        self.cleared: set[Hashable] = set()
        """Where callers note large things in which they found no secret. It is emptied whenever one is learned."""
        self.learn(os.environ if environment is None else environment)

    def learn(self, environment: Mapping[str, str]) -> None:
        known = self._last_learned
        if environment == known:
            return
        self._last_learned = dict(environment)
        for name, value in environment.items():
            if known.get(name) != value:
                self._add(variable_secrets(name, value))

    def learn_env_file(self, variables: Iterable[tuple[str, str]]) -> None:
        """Learns every value but the ordinary ones, whatever its variable is called."""
        for name, value in variables:
            self._add(env_file_secrets(name, value), withhold=True)

    def learn_masks(self, values: Iterable[str]) -> None:
        """Learns values that a script asked to have hidden."""
        for value in values:
            for secret in masked_secrets(value) - self.masks:
                self.masks |= {secret}
                self._add([secret], withhold=True)
                if self._fingerprints is not None:
                    self._fingerprints.save(_encoded(secret))

    def remember_masks_in(self, path: Path) -> None:
        """Keeps fingerprints of masked values in this file, and looks out for those that it holds already."""
        self._fingerprints = Fingerprints(path)

    def _recognise_masks(self, data: bytes) -> None:
        if self._fingerprints:
            with self._lock:
                values = self._fingerprints.recognise(data)
                self._add([value.decode(errors="surrogateescape") for value in values], withhold=True)

    def _add(self, secrets: Iterable[str], withhold: bool = False) -> None:
        forms = {_encoded(form) for secret in secrets for form in printed_forms(secret)}
        if not forms:
            return
        with self._lock:
            if withhold:
                self.withheld |= forms
            if new := forms.difference(self._secrets):
                self._secrets += tuple(new)
                self._with_whitespace += tuple(form for form in new if len(form.split()) > 1)
                self._hints = None
                self.cleared = set()

    def text(self, text: str) -> str:
        is_quick_to_clear = len(text) < _SHORT_TEXT and not self._fingerprints
        if is_quick_to_clear and not (self._hints or self._compile_hints()).search(text):
            return text
        return self.data(_encoded(text)).decode(errors="surrogateescape")

    def holds_withheld(self, text: str) -> bool:
        return self.without_withheld(text) != text

    def without_withheld(self, text: str) -> str:
        """Hides only the withheld secrets, in text that is otherwise passed on exactly as it is."""
        self._recognise_masks(_encoded(text))
        for secret in sorted(self.withheld, key=len, reverse=True):
            text = text.replace(secret.decode(errors="surrogateescape"), MASK.decode())
        return text

    def data(self, data: bytes) -> bytes:
        return self.part(data, 0, len(data))

    def document(self, value: T) -> T:
        """Every string in JSON-like data. Short keys are field names, and stay."""
        return cast(T, self._walk(value))

    def part(self, data: bytes, start: int, end: int) -> bytes:
        """`data[start:end]`, redacted also where a secret reaches past either end."""
        origin = max(0, start - CONTEXT)
        data = data[origin : end + CONTEXT]
        position, end = start - origin, end - origin
        pieces = []
        for secret_start, secret_end in self._spans(data):
            if secret_end > position and secret_start < end:
                pieces += [data[position:secret_start], MASK]
                position = secret_end
        pieces.append(data[position:end])
        return b"".join(pieces)

    def settled(self, data: bytes) -> int:
        """How much of the data can be redacted without knowing what comes next."""
        end = max(map(data.rfind, _WHITESPACE)) + 1
        if (mask_start := unfinished_mask(data)) is not None:
            end = min(end, mask_start)
        if self._with_whitespace or b"-----" in data:
            visible = _Visible(data[:end])
            if starts := list(self._unfinished_secrets(visible.data)):
                return visible.raw_position(min(starts))
        return end

    def _unfinished_secrets(self, data: bytes) -> Iterator[int]:
        for secret in self._with_whitespace:
            first_word = secret[: len(secret.split(None, 1)[0]) + 1]
            start = max(0, len(data) - len(secret) + 1)
            while (start := data.find(first_word, start)) >= 0:
                if secret.startswith(data[start:]):
                    yield start
                    break
                start += 1
        begin = data.rfind(b"-----BEGIN ", -CONTEXT)
        if begin >= 0:
            label, newline, rest = data[begin:].partition(b"\n")
            is_key = b"PRIVATE KEY" in label or not newline
            if is_key and b"KEY-----" not in rest and b"BLOCK-----" not in rest and label.count(b"-----") < 4:
                yield begin

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {
                self._walk(key) if isinstance(key, str) and len(key) >= _SHORTEST_SECRET_KEY else key: self._walk(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        if isinstance(value, tuple):
            return tuple(self._walk(item) for item in value)
        return value

    def _compile_hints(self) -> re.Pattern[str]:
        """One search that clears nearly every short string."""
        with self._lock:
            beginnings = {secret.decode(errors="surrogateescape")[:8] for secret in self._secrets}
            self._hints = re.compile("|".join(map(re.escape, ["\x1b", "...", *PREFIXES, *beginnings])))
            return self._hints

    def _spans(self, data: bytes) -> list[tuple[int, int]]:
        """In order, with those that overlap or touch merged."""
        spans = list(self._find(data))
        if b"\x1b" in data:
            visible = _Visible(data)
            for start, end in self._find(visible.data):
                spans.append((visible.raw_position(start), visible.raw_position(end - 1) + 1))
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return merged

    def _find(self, data: bytes) -> Iterator[tuple[int, int]]:
        self._recognise_masks(data)
        yield from token_spans(data)
        if self.withheld:
            yield from shortened_spans(data, self.withheld)
        for secret in (secret for secret in self._secrets if occurs(secret, data)):
            end = 0
            while (start := data.find(secret, end)) >= 0:
                end = start + len(secret)
                yield start, end


class _Visible:
    """Data without its escape sequences, and the way back to positions in the original."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self.data = _ESCAPE.sub(b"", raw)
        self._positions: list[int] = []
        self._removed = [0]

    def raw_position(self, position: int) -> int:
        if not self._positions and len(self.data) < len(self._raw):
            for escape in _ESCAPE.finditer(self._raw):
                self._positions.append(escape.start() - self._removed[-1])
                self._removed.append(self._removed[-1] + len(escape[0]))
        return position + self._removed[bisect_right(self._positions, position)]


class RedactedStream:
    """Redacts data that comes in pieces, by holding back an end that may be the start of a secret."""

    # Enough to see the words that announce a secret, such as "Authorization: Bearer".
    _LOOK_BACK = 256

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._data = b""
        self._released = 0

    def add(self, data: bytes) -> bytes:
        self._data += data
        if len(self._data) - self._released > 3 * CONTEXT:
            end = self._redactor.settled(self._data)
            if len(self._data) - end > 2 * CONTEXT:
                return self._release(len(self._data) - CONTEXT, CONTEXT)
            return self._release(end, self._LOOK_BACK)
        if not any(space in data for space in _WHITESPACE):
            return b""
        return self._release(self._redactor.settled(self._data), self._LOOK_BACK)

    def finish(self) -> bytes:
        return self._release(len(self._data), 0)

    def hand_over(self) -> tuple[bytes, bytes]:
        """The unredacted end of what was released, and what is held back, for another to carry on with."""
        data, released = self._data, self._released
        self._data, self._released = b"", 0
        return data[:released], data[released:]

    def _release(self, end: int, look_back: int) -> bytes:
        if end <= self._released:
            return b""
        redacted = self._redactor.part(self._data, self._released, end)
        self._released = min(end, look_back)
        self._data = self._data[end - self._released :]
        return redacted


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")
