"""One reader for each kind of manifest. Each gives None for text that doesn't parse, and {} for an empty file."""

import json
import re
import tomllib
from typing import Any

Document = dict[str, Any]

JSON_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = rf"({JSON_STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = rf"({JSON_STRING})|,(?=\s*+[\]}}])"


def strict_json(text: str) -> str:
    """Blanks comments and trailing commas, so that lines and columns stay as they were."""
    return re.sub(_TRAILING_COMMA, _blank, re.sub(_COMMENT, _blank, text))


def _blank(match: re.Match[str]) -> str:
    is_unclosed = match[0].startswith("/*") and not match[0].endswith("*/")
    return match[0] if match[1] or is_unclosed else re.sub(".", " ", match[0])


def read_json(text: str) -> Document | None:
    try:
        document = json.loads(strict_json(text).strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def read_toml(text: str) -> Document | None:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return None


def read_yaml(text: str) -> Document | None:
    import yaml

    try:
        return table(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None


def read_ini(text: str) -> Document | None:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):  # the latter for a continuation of a key without a value
        return None
    return {name: dict(parser[name]) for name in parser.sections()}


def table(document: object, *keys: str) -> Document:
    """The table under those keys, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def values_at(document: Document, *paths: str) -> Document:
    """The values at dotted paths such as "workspace.lints", by path."""
    found = {}
    for path in paths:
        *tables, key = path.split(".")
        found[path] = table(document, *tables).get(key)
    return found


def normalised(package: str) -> str:
    """A package's name in one spelling, since registries and imports differ in case and separators."""
    return re.sub(r"[-_.]+", "-", package).lower()
