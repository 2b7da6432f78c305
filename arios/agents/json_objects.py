"""Finds the JSON objects in free text, in linear time and without recursion."""

import json
import re
from collections.abc import Iterator
from typing import Any

Span = tuple[int, int]

# Models put raw line breaks in strings, so these may hold any character.
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_OPENING = re.compile(rf"\{{\s*+(?:\}}|{_STRING}\s*+:)", re.DOTALL)
_BETWEEN_BRACES = re.compile(rf"(?:[\s\[\],:0-9.eE+-]++|({_STRING})|true|false|null|NaN|Infinity)*+", re.DOTALL)
_DEEPEST = 50


def object_spans(text: str) -> Iterator[Span]:
    """Where outermost braces enclose nothing but JSON tokens, in order."""
    position = 0
    while opening := _OPENING.search(text, position):
        spans, position = _scan(text, opening.start())
        yield from spans


def _scan(text: str, position: int) -> tuple[list[Span], int]:
    """The whole objects from the brace at `position` until it closes or JSON ends, and where to look next."""
    opened: list[int] = []
    closed: list[Span] = []
    while True:
        brace = text[position : position + 1]
        if brace == "{":
            opened.append(position)
        else:
            start = opened.pop()
            while closed and closed[-1][0] > start:
                closed.pop()
            closed.append((start, position + 1))
            if not opened:
                return closed, position + 1
        tokens = _BETWEEN_BRACES.match(text, position + 1)
        assert tokens
        position = tokens.end()
        if not text.startswith(("{", "}"), position):
            # A string that was never closed has run on into whatever follows, which may be an object.
            return closed, tokens.start(1) if tokens.start(1) >= 0 else position


def parse_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def objects_from_last(text: str) -> Iterator[tuple[dict[str, Any], Span]]:
    for start, end in reversed(list(object_spans(text))):
        value = parse_object(text[start:end])
        if value is not None:
            yield value, (start, end)


def valid_unicode(text: str) -> str:
    """JSON can spell half a surrogate pair, which nothing can store."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable(value: Any, depth: int = 0) -> Any:
    """Parsed JSON with every string valid. Raises ValueError if it nests too deeply to be written out again."""
    if depth > _DEEPEST:
        raise ValueError(f"it nests more than {_DEEPEST} levels deep")
    if isinstance(value, dict):
        return {valid_unicode(key): storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return valid_unicode(value) if isinstance(value, str) else value
