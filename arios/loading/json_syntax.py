"""JSON, with comments and trailing commas."""

import json
import re
from collections.abc import Iterator

from arios.loading.limits import MAX_VALUES, TOO_DEEP, TOO_MANY
from arios.loading.problems import DocumentError, KeyPath, shorten
from arios.project.manifests import JSON_STRING, strict_json

_TOKEN = rf'{JSON_STRING}|[{{}}\[\],:\n]|[^\s{{}}\[\],:"]+'


def parse(text: str) -> object:
    # Taking the strings out is slow, so it is done only for a text that may be over the limit.
    if _most_values(text) > MAX_VALUES and _most_values(re.sub(JSON_STRING, "", text)) > MAX_VALUES:
        raise DocumentError(TOO_MANY)
    try:
        try:
            return json.loads(text, object_pairs_hook=_mapping)
        except json.JSONDecodeError:
            return json.loads(strict_json(text), object_pairs_hook=_mapping)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise DocumentError(
            f"is not valid JSON ({cause}); correct it near column {error.colno}", error.lineno
        ) from None
    except RecursionError:
        raise DocumentError(TOO_DEEP) from None
    except ValueError:
        raise DocumentError("holds a number that is too long; put it in quotes") from None


def _most_values(text: str) -> int:
    return sum(map(text.count, ",[{"))


def key_lines(text: str) -> Iterator[tuple[KeyPath, int]]:
    """The line of each key and list item of a text that parses."""
    for path, line, _, previous in _tokens(text):
        if previous in ("{", "[", ","):
            yield path, line


def value_places(text: str) -> Iterator[tuple[KeyPath, int, str]]:
    """The offset and the first token of each value of a text that parses."""
    for path, _, match, previous in _tokens(text):
        if previous in ("", ":") or isinstance(path[-1], int):
            yield path, match.start(), match[0]


def _tokens(text: str) -> Iterator[tuple[KeyPath, int, re.Match[str], str]]:
    """Each token that starts a key or a value, with its path, its line and the token before it."""
    path: list[str | int] = []
    line, previous = 1, ""
    for match in re.finditer(_TOKEN, strict_json(text)):
        token = match[0]
        if token == "\n":
            line += 1
            continue
        if previous in ("{", "[", ",") and token not in ("}", "]"):
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else json.loads(token)
        if token not in ("}", "]", ",", ":"):
            yield tuple(path), line, match, previous
        if token in ("{", "["):
            path.append("" if token == "{" else -1)
        elif token in ("}", "]"):
            path.pop()
        previous = token


def _mapping(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key in mapping:
            raise DocumentError(f"duplicate key `{shorten(key)}` in one object; keep one of the two")
        mapping[key] = value
    return mapping
