"""Turns parsed data into a bounded tree of plain values, and gives YAML's unquoted scalars their types."""

import datetime
import re
from collections.abc import Mapping
from typing import Literal

from arios.loading.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_ENTRIES, MAX_VALUES, TOO_DEEP, TOO_MANY
from arios.loading.problems import DocumentError, valid_unicode

# "model": text, which a model converts where it wants a number; only `null` and `~` mean something.
# "text": exactly as typed. "typed": numbers, booleans and null as JSON spells them.
Reading = Literal["model", "text", "typed"]

_TEXT_KEYS = {"env", "vars", "id", "contains", "matches", "expect", "send"}
_TOOLS_THAT_TAKE_TEXT = ("shell", "filesystem", "system")
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})?\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?|[-+]?[1-9][eE][-+]?[0-9]{1,2}")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LONGEST_INTEGER_BITS = 4096


class Unquoted(str):
    """A YAML scalar without quotes, whose type depends on where it stands."""

    __slots__ = ()


def plain_values(data: object, reading: Reading = "model") -> object:
    """A copy with aliases expanded. Raises DocumentError past a limit, or for text that is not Unicode."""
    return _Copier().copy(data, reading, 0)


class _Copier:
    def __init__(self) -> None:
        self.values = 0
        self.characters = 0

    def copy(self, value: object, reading: Reading, depth: int) -> object:
        self.values += 1
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise DocumentError(TOO_MANY)
        if isinstance(value, str):
            return _scalar(self._text(value), reading) if isinstance(value, Unquoted) else self._text(value)
        if isinstance(value, dict | list | tuple):
            if depth >= MAX_DEPTH:
                raise DocumentError(TOO_DEEP)
            if len(value) > MAX_ENTRIES:
                raise DocumentError(TOO_MANY)
            return self._collection(value, reading, depth + 1)
        if isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER_BITS:
            raise DocumentError("holds a number that is too long; put it in quotes")
        return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value

    def _collection(
        self, value: dict[str, object] | list[object] | tuple[object, ...], reading: Reading, depth: int
    ) -> object:
        key: str | int = 0
        try:
            if not isinstance(value, dict):
                items = []
                for key, item in enumerate(value):  # noqa: B007 (the handler reads it)
                    items.append(self.copy(item, reading, depth))
                return items
            mapping = {}
            for name, item in value.items():
                key = str(name)
                inner = _reading_of(key, value) if reading == "model" else reading
                is_left_blank = reading == "model" and isinstance(item, Unquoted) and not item
                if not is_left_blank:
                    mapping[self._text(key)] = self.copy(item, inner, depth)
            return mapping
        except DocumentError as error:
            if error.message not in (TOO_DEEP, TOO_MANY):
                error.path = (key, *error.path)
            raise

    def _text(self, text: str) -> str:
        self.characters += len(text)
        if valid_unicode(text) != text:
            raise DocumentError("holds half of a surrogate pair, which is not a character; remove that \\u escape")
        return str(text)


def _reading_of(key: str, mapping: Mapping[str, object]) -> Reading:
    if key == "arguments":
        return "text" if mapping.get("tool") in _TOOLS_THAT_TAKE_TEXT else "typed"
    return "text" if key in _TEXT_KEYS else "model"


def _scalar(text: str, reading: Reading) -> object:
    if reading != "typed":
        return None if reading == "model" and text in ("null", "~") else text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return _WORDS.get(text.lower(), text)
