"""Finds the JSON objects in free text, in linear time and however deeply they nest."""

import json
import re
from collections.abc import Iterator
from typing import Any

Span = tuple[int, int]

# Models put raw line breaks in strings, so these may hold any character.
_OPENING = re.compile(r'\{\s*+(?:\}|"[^"]*+"\s*+:)')
# Bounded, since the engine keeps state for each repetition, and Python 3.11 mishandles possessive groups.
_TOKENS = re.compile(r'(?:[\s\[\],:0-9.eE+-]+|("[^"]*+")|true|false|null|NaN|Infinity){1,500}')
_DEEPEST = 50
_LONGEST_NUMBER = 100


def _object_spans(text: str) -> Iterator[Span]:
    """Where outermost braces enclose nothing but JSON tokens, in order."""
    # With escapes blanked out, a string simply ends at the next quote.
    text = text.replace("\\\\", "__").replace('\\"', "__")
    position = 0
    while opening := _OPENING.search(text, position):
        spans, position = _scan(text, opening.start())
        yield from spans


def _scan(text: str, position: int) -> tuple[list[Span], int]:
    """The whole objects from the brace at `position` until it closes or JSON ends, and where to look next."""
    opened: list[int] = []
    closed: list[Span] = []
    last_string = None
    while True:
        if text.startswith("{", position):
            opened.append(position)
            position, last_string = position + 1, None
        elif text.startswith("}", position):
            start = opened.pop()
            while closed and closed[-1][0] > start:
                closed.pop()
            position, last_string = position + 1, None
            closed.append((start, position))
            if not opened:
                return closed, position
        elif tokens := _TOKENS.match(text, position):
            position, last_string = tokens.end(), tokens.start(1) if tokens.lastindex else last_string
        else:
            # A string that was never closed has run on into whatever follows, which may be an object.
            return closed, last_string or position


_DECODER = json.JSONDecoder(
    strict=False, parse_int=lambda digits: int(digits) if len(digits) < _LONGEST_NUMBER else float(digits)
)


def parse_object(text: str) -> dict[str, Any] | None:
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def objects_from_last(text: str, unwrap: int = 2) -> Iterator[tuple[dict[str, Any], Span]]:
    """Braces that only look like an object, such as a log's, are looked into `unwrap` levels deep."""
    for start, end in reversed(list(_object_spans(text))):
        value = parse_object(text[start:end])
        if value is not None:
            yield value, (start, end)
        elif unwrap and text.find("{", start + 1, end) > 0:
            for inner, (inner_start, inner_end) in objects_from_last(text[start + 1 : end - 1], unwrap - 1):
                yield inner, (start + 1 + inner_start, start + 1 + inner_end)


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
