"""Reads a file with tree-sitter, and turns its tree into neutral nodes."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from arios.project.ecosystem import Ecosystem, read_source
from arios.project.grammar import Grammar, Kind
from arios.project.source import Span
from arios.project.syntax.nodes import File, Node
from arios.project.syntax.timed_parser import parse_until

if TYPE_CHECKING:
    import tree_sitter

_DEEPEST = 120  # what lies deeper is left as one node
_LARGEST_FILE = 1_000_000
_OPERATOR_FIELDS = ("operator", "operators")


class TooLarge(Exception):
    """The file is too long, or could not be read in the time that was left."""


@dataclass
class Outline:
    """A file's product code, with its comments and the tests inside it set apart."""

    root: Node
    comments: list[Node] = field(default_factory=list)
    tests: list[Node] = field(default_factory=list)


class Reader:
    """Parses files, even broken ones, until its processor time is spent."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.thread_time() + seconds

    def outline(self, path: str, text: str, language: Ecosystem) -> Outline:
        """Parse a source file, and set apart the tests that stand in it."""
        assert language.grammar
        if len(text) > _LARGEST_FILE:
            raise TooLarge(path)
        spans = read_source(text, language).inline_tests()
        outline = self.parse(path, _without(text, spans), language.grammar)
        if spans:
            tests = "\n".join(span.of(text) for span in spans)
            outline.tests.append(self.parse(path, tests, language.grammar).root)
        return outline

    def parse(self, path: str, text: str, grammar: Grammar) -> Outline:
        file = File(path, text.encode(errors="replace"), grammar)
        loader = grammar.loaders.get(posixpath.splitext(path)[1], grammar.loader)
        root = parse_until(self._deadline, file.data, grammar.package, loader)
        return _Converter(file, self._deadline).outline(root)


def _without(text: str, spans: list[Span]) -> str:
    """Cut the spans out, and keep their line breaks."""
    for span in reversed(spans):
        text = text[: span.start] + "\n" * span.of(text).count("\n") + text[span.end :]
    return text


class _Converter:
    def __init__(self, file: File, deadline: float) -> None:
        self._file = file
        self._deadline = deadline
        self._kinds: dict[str, Kind] = {}
        for kind, types in file.grammar.kinds.items():
            self._kinds.update(dict.fromkeys(types.split(), kind))
        self._comments: list[Node] = []

    def outline(self, source: tree_sitter.Node) -> Outline:
        root = self._convert(source, "", 0)
        _name_scopes(root)
        return Outline(root, self._comments)

    def _convert(self, source: tree_sitter.Node, role: str, depth: int) -> Node:
        if time.thread_time() >= self._deadline:
            raise TooLarge(self._file.path)
        kind = self._kinds.get(source.type, "other")
        if kind == "name" and role in ("attribute", "method"):
            kind = "member"
        line = source.start_point[0] + 1
        last_line = source.end_point[0] + 1
        node = Node(self._file, kind, role, source.start_byte, source.end_byte, line, last_line)
        if source.child_count and depth < _DEEPEST:
            self._add_children(node, source, depth)
        if kind in ("string", "comment") or not node.children:
            node.shape = hash((kind == "string", node.value if kind == "string" else node.text))
        else:
            node.shape = hash((source.type, node.operator, *(child.shape for child in node.children)))
        return node

    def _add_children(self, node: Node, source: tree_sitter.Node, depth: int) -> None:
        roles = iter(self._file.grammar.fields.get(source.type, ()))
        cursor = source.walk()
        has_next = cursor.goto_first_child()
        while has_next and cursor.node:
            if cursor.node.is_named:
                self._add(node, self._convert(cursor.node, cursor.field_name or "", depth + 1), roles)
            elif cursor.field_name in _OPERATOR_FIELDS:
                node.operator = cursor.node.type
            has_next = cursor.goto_next_sibling()

    def _add(self, parent: Node, node: Node, roles: Iterator[str]) -> None:
        if node.kind == "comment":
            self._comments.append(node)
            return
        role = node.role or next(roles, "")
        for child in node.children if node.kind == "wrapper" else [node]:
            child.role = role
            child.parent = parent
            parent.children.append(child)


def _name_scopes(root: Node) -> None:
    for node in root.walk():
        outer = node.parent.scope if node.parent else ""
        names = [outer]
        if node.kind in ("function", "type"):
            receiver = node.child("receiver")
            names += [member.text for member in receiver.walk("member")] if receiver else []
            names.append(node.name)
        node.scope = ".".join(filter(None, names))
