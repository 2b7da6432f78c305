"""Tells cheaply which rules can't match in a block, so that noise is never read line by line."""

import re
from functools import cached_property

_DIGITS_TO_ONE = bytes.maketrans(b"023456789", b"1" * 9)


class Prefilter:
    def __init__(self, text: str) -> None:
        self._text = text
        self._known: dict[str, bool] = {}

    def holds(self, marker: str) -> bool:
        """Looking for one character is many times quicker than for a word, and noise usually lacks one of them."""
        if marker not in self._known:
            if len(marker) == 1:
                self._known[marker] = marker in self._text
            else:
                self._known[marker] = all(map(self.holds, marker)) and marker in self._shapes
        return self._known[marker]

    def may_match(self, pattern: re.Pattern[str]) -> bool:
        return self._shapes is self._text or bool(pattern.search(self._shapes))

    @cached_property
    def _shapes(self) -> str:
        """One of each kind of line: a flood mostly repeats a few, but for their numbers."""
        sample = _distinct_lines(self._text[:4000])
        if len(sample) * 2 > self._text.count("\n", 0, 4000):
            return self._text
        return (b"\n%b\n" % b"\n".join(_distinct_lines(self._text))).decode()


def _distinct_lines(text: str) -> set[bytes]:
    return set(text.encode().translate(_DIGITS_TO_ONE).split(b"\n"))
