"""Follows a source map from a place in the code that a browser ran, back to the source."""

import json
from collections.abc import Iterator

_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_CONTINUES = 32


def original_place(source_map: str | bytes, line: int, column: int) -> tuple[str, int] | None:
    """The source's name and line, all counted from 0. None if the map doesn't say, or is no map."""
    try:
        return _look_up(source_map, line, column)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _look_up(source_map: str | bytes, line: int, column: int) -> tuple[str, int] | None:
    document = json.loads(source_map)
    if sections := document.get("sections"):
        begun = [each for each in sections if (each["offset"]["line"], each["offset"]["column"]) <= (line, column)]
        section = begun[-1]
        offset = section["offset"]
        column -= offset["column"] if offset["line"] == line else 0
        return _look_up(json.dumps(section["map"]), line - offset["line"], column)
    found = None
    source = 0
    source_line = 0
    # Each number is a difference from the one before it.
    for number, segments in enumerate(document["mappings"].split(";")[: line + 1]):
        start = 0
        for segment in filter(None, segments.split(",")):
            differences = list(_numbers(segment))
            start += differences[0]
            if len(differences) > 1:
                source += differences[1]
                source_line += differences[2]
                if number == line and (start <= column or not found):
                    found = source, source_line
    if not found:
        return None
    root = document.get("sourceRoot") or ""
    return (root and root.removesuffix("/") + "/") + document["sources"][found[0]], found[1]


def _numbers(segment: str) -> Iterator[int]:
    """Decodes base 64 VLQ, in which the lowest bit is the sign."""
    value = 0
    shift = 0
    for digit in map(_DIGITS.index, segment):
        value += (digit % _CONTINUES) << shift
        shift += 5
        if digit < _CONTINUES:
            yield -(value >> 1) if value & 1 else value >> 1
            value = 0
            shift = 0
