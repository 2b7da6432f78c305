"""YAML, built from the parser's events: bounded, with no guess at a scalar's type and no object tags."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from arios.loading.limits import MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY
from arios.loading.problems import DocumentError, KeyPath, shorten
from arios.loading.values import Unquoted

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT_TAG = "tag:yaml.org,2002:str"
_TAGS = {None, _TEXT_TAG, *(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq"))}


@dataclass
class _Open:
    """A list or mapping whose end is yet to come."""

    value: list[object] | dict[str, object]
    anchor: str | None = None
    key: str | None = None
    merged: dict[str, object] = field(default_factory=dict)


class _Builder:
    def __init__(self) -> None:
        self.documents: list[object] = []
        self.stack = [_Open(self.documents)]
        self.anchors: dict[str, object] = {}
        self.values = 0

    def take(self, event: Any) -> None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            _check_tag(event)
            is_text = event.style or event.tag == _TEXT_TAG
            self._add(event.value if is_text else Unquoted(event.value), event.anchor, event)
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            _check_tag(event)
            if len(self.stack) > MAX_DEPTH:
                raise DocumentError(TOO_DEEP, _line(event))
            self.stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor))
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            done = self.stack.pop()
            self._add(done.merged | done.value if isinstance(done.value, dict) else done.value, done.anchor, event)
        elif kind is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                message = (
                    f"the alias `*{shorten(event.anchor)}` has no finished anchor before it; if it is text, quote it"
                )
                raise DocumentError(message, _line(event))
            self._add(self.anchors[event.anchor], None, event)

    def _add(self, value: object, anchor: str | None, event: Any) -> None:
        if anchor:
            self.anchors[anchor] = value
        parent = self.stack[-1]
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is None:
            if not isinstance(value, str):
                raise DocumentError("a key must be text; quote a value that starts with `{` or `[`", _line(event))
            if value in parent.value:
                raise DocumentError(f"duplicate key `{shorten(value)}`; keep one of the two", _line(event))
            parent.key = value
            return
        elif parent.key == "<<" and isinstance(parent.key, Unquoted):
            self._merge(parent, value, event)
        else:
            parent.value[str(parent.key)] = value
        parent.key = None
        self._count(1)

    def _merge(self, parent: _Open, value: object, event: Any) -> None:
        for mapping in value if isinstance(value, list) else [value]:
            if not isinstance(mapping, dict):
                raise DocumentError("`<<` needs the alias of a mapping; correct or remove it", _line(event))
            self._count(len(mapping) + 1)
            for key, item in mapping.items():
                parent.merged.setdefault(key, item)

    def _count(self, values: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise DocumentError(TOO_MANY)


def parse(text: str) -> object:
    """Scalars without quotes come back as `Unquoted`. An alias is the same object as its anchor."""
    builder = _Builder()
    try:
        for event in yaml.parse(text, _LOADER):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        # Newer versions of libyaml look ahead, and reach a limit of their own first.
        if "nesting depth" in str(error.problem):
            raise DocumentError(TOO_DEEP, line) from None
        remedy = "indent with spaces, and quote text that holds `: ` or starts with a symbol"
        raise DocumentError(f"is not valid YAML ({error.problem}); {remedy}", line) from None
    except yaml.YAMLError:
        raise DocumentError("is not valid YAML: it holds a control character; remove that") from None
    documents = [document for document in builder.documents if document != ""]
    if len(documents) > 1:
        raise DocumentError("holds several YAML documents; remove the `---` between them, or keep one")
    return documents[0] if documents else {}


def key_lines(text: str) -> Iterator[tuple[KeyPath, int]]:
    """The line of each key and list item of a text that parses."""
    builder = _Builder()
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.NodeEvent):
            *parents, last = (len(o.value) if isinstance(o.value, list) else o.key for o in builder.stack)
            path = tuple(key for key in (*parents, last)[1:] if key is not None)
            if last is None:
                yield (*path, getattr(event, "value", "")), _line(event)
            elif isinstance(last, int):
                yield path, _line(event)
        builder.take(event)


def _check_tag(event: Any) -> None:
    # YAML reads the `!` of `run: ! grep x` as a tag, which would silently invert the command.
    if event.tag not in _TAGS:
        raise DocumentError(
            f"the tag `{shorten(event.tag)}` is not supported; quote text that starts with `!`", _line(event)
        )


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
