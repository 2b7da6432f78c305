"""A plan's front matter. Models write it, so it is often almost YAML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from arios.loading.limits import TOO_DEEP, TOO_MANY
from arios.loading.problems import DocumentError, shorten
from arios.loading.values import plain_values

_RULE = re.compile(r"^(?:---|\.\.\.)[ \t]*+$", re.MULTILINE)
_TOP_KEY = re.compile(r"^(?=[A-Za-z_][\w-]*+:)", re.MULTILINE)
_ENTRY = re.compile(r"(\s*+(?:- +)?(?:[\w-]++: +)?)(\S.*)")
_QUOTED_LIST = re.compile(r'"[^"]*+"(?:, *"[^"]*+")++')


@dataclass
class FrontMatter:
    """Every scalar is text as typed: `010` and `10.10` are ids."""

    values: dict[str, object] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """The line of each key in the file."""
    unreadable: list[str] = field(default_factory=list)
    """The keys whose values are not valid YAML."""


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Return the front matter, and the end of the text that follows it."""
    body = text.lstrip()
    opening = _RULE.match(body)
    closing = _RULE.search(body, opening.end()) if opening else None
    if not opening or not closing:
        return FrontMatter(), body
    header = body[opening.end() : closing.start()]
    if not _TOP_KEY.search(header) or "\n<task" in header:
        return FrontMatter(), body
    return _read(header, first_line=1 + text.count("\n", 0, len(text) - len(body))), body[closing.end() :]


def texts(value: object) -> list[str]:
    """Return a list's items, or the one value, as text."""
    return [_text(item).strip() for item in items(value)]


def items(value: object) -> list[object]:
    """Return a list's items, or the one value, without those that are empty."""
    listed = value if isinstance(value, list) else [value]
    return [item for item in listed if _text(item).strip() not in ("", "null", "~")]


def text_of(value: object) -> str:
    return " ".join(texts(value))


def names_in(value: object) -> list[str]:
    """Return the names in a list, or in a text that separates them with commas."""
    return texts(",".join(texts(value)).split(","))


def _text(value: object) -> str:
    """Write a value out again, since an unquoted sentence with a colon in it reads as a mapping."""
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(item)}" for key, item in value.items())
    return ", ".join(map(_text, value)) if isinstance(value, list) else str(value or "")


def _read(header: str, first_line: int) -> FrontMatter:
    entries = list(_entries(header, first_line))
    matter = FrontMatter(lines={key: line for key, line, _ in entries})
    whole = _parsed(header, first_line)
    if isinstance(whole, dict):
        return replace(matter, values=whole)
    for key, line, entry in entries:
        value = _parsed(entry, line) or _parsed("\n".join(map(_repaired, entry.expandtabs(2).split("\n"))), line)
        if not isinstance(value, dict) or key not in value:
            matter.unreadable.append(key)
            if key == "must_haves":
                # As plain text, they still reach the agent and the list of what is unverified.
                matter.values.setdefault(key, entry)
        elif matter.values.setdefault(key, value[key]) != value[key]:
            raise DocumentError(f"duplicate key `{shorten(key)}` in the front matter; keep one of the two", line)
    return matter


def _entries(header: str, first_line: int) -> Iterator[tuple[str, int, str]]:
    """Yield each top-level key with its line and its whole text."""
    before, *entries = _TOP_KEY.split(header)
    line = first_line + before.count("\n")
    for entry in entries:
        yield entry.partition(":")[0], line, entry
        line += entry.count("\n")


def _parsed(text: str, first_line: int | None = None) -> object:
    from arios.loading import yaml_syntax

    try:
        return plain_values(yaml_syntax.parse(text), "text")
    except DocumentError as error:
        if error.message in (TOO_DEEP, TOO_MANY):
            raise DocumentError(error.message, first_line and first_line + (error.line or 1) - 1) from None
        return None


def _repaired(line: str) -> str:
    """Quote a value that YAML can't read."""
    entry = _ENTRY.fullmatch(line.rstrip())
    if not entry or not entry[1].strip() or _parsed(line.strip()) is not None:
        return line
    value = entry[2]
    if _QUOTED_LIST.fullmatch(value):
        quoted = re.findall(r'"[^"]*+"', value)
        return f"{entry[1]}[{', '.join(map(_requoted, quoted))}]"
    return entry[1] + _requoted(value)


def _requoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] == '"':
        value = re.sub(r'\\([\\"])', r"\1", value[1:-1])
    return "'" + value.replace("'", "''") + "'"
