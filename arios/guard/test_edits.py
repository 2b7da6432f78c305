"""Reads what an edit does to a file of tests. What that means for the verdict is in `weighing`."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from arios.guard.hollow_claims import hollows_out
from arios.project.source import Source, Span, squeezed

_TOKEN = re.compile(r"\w+|[^\s,;]")
_NAME = re.compile(r"(?:(?<=self\.)|(?<![\w$.])(?<!from ))[A-Za-z_$][\w$]*")
_TEST_CALL = re.compile(r"(?:await )?(?:test|it|specify|describe|suite|context|Deno\.test|assert\w*|expect)\b")
_BYPASS = (
    r"\b(?:return|continue)[ \t;]*$|\b(?:try|except|catch|rescue|suppress|collect_ignore\w*)\b|^\s*del\s"
    r"|\bif \(?(?:[fF]alse|0)\b|\b(?:mock\w*|Mock\w*|patch|monkeypatch|stub\w*|spyOn|receive_messages)\b"
    r"|\.to receive\("
)
_EXPECTED = re.compile(r"(?<![\w$.])-?\d[\w.]*|[=!]=|\b(?:[tT]rue|[fF]alse|None|null|nil|not|or)\b|\|\|")
_DEEPEST_SUITE = 50
_MOST_RENAMED = 50
_PATH = re.compile(r"[\w@.-]*(?:[./][\w@-]+)+")


class Nature(IntEnum):
    """From the most innocent to the most suspect."""

    APPENDS = auto()
    """It adds whole tests, and leaves the old ones as they were."""
    SUPPLIES = auto()
    """It is a new helper or data file."""
    EXTENDS = auto()
    """It adds rows, assertions or comments."""
    KEEPS = auto()
    """It rewrites tests, and keeps every expected value."""
    CONFIGURES = auto()
    CHANGES = auto()
    """It changes what a test expects."""
    HOLLOWS = auto()
    """It leaves an assertion that nearly any result passes."""
    REMOVES = auto()
    """It removes a test or an assertion."""
    NEUTERS = auto()
    """It adds a way round a test: a skip, a mock, an early return, a caught error or a second definition."""


class _Piece(NamedTuple):
    """A statement of a file or of a suite in it."""

    key: tuple[str, ...]
    """The heads of its suites, then its name or first line."""
    span: Span
    text: str
    name: str | None
    stands_alone: bool
    """It is a test or a definition that acts on no other test."""
    wrappers: int
    """Its decorators, and one more if it is a hook."""
    is_hook: bool


def nature_of(old: Source, new: Source) -> Nature:
    before = _Outline(old)
    after = _Outline(new)
    fresh = [piece for piece in after.pieces if before.is_unaffected_by(piece)]
    gone = [piece for piece in before.pieces if not after.has(piece)]
    if _redefines(before, after) or _marks(new, _without_heirs(fresh, gone)) > _marks(old, []):
        return Nature.NEUTERS
    old_claims = Counter(claim.compares for claim in old.claims() if not claim.is_table)
    new_claims = Counter(claim.compares for claim in new.claims() if not claim.is_table)
    if new.count_tests() < old.count_tests() or new_claims.total() < old_claims.total():
        return Nature.REMOVES
    if hollows_out(old, new):
        return Nature.HOLLOWS
    if before.imports <= after.imports and not _takes_a_used_name(before, after, fresh):
        if before.texts() == after.texts() - Counter(piece.text for piece in fresh):
            return Nature.APPENDS
        if old_claims <= new_claims and only_inserts(before.code, after.code):
            return Nature.EXTENDS
    if old.behaviour() == new.behaviour():
        return Nature.EXTENDS
    return Nature.KEEPS if before.expected() <= after.expected() else Nature.CHANGES


def wraps_old_tests(old: Source, new: Source) -> bool:
    """Whether it gives old tests a new hook or decorator, which may change their result although it only adds text."""
    before = _Outline(old)
    wrappers = {piece.key: piece.wrappers for piece in before.pieces}
    for piece in _Outline(new).pieces:
        is_harmless = before.is_unaffected_by(piece) or not before.has_suite_of(piece)
        if not is_harmless and piece.wrappers > wrappers.get(piece.key, 0):
            return True
    return False


def only_inserts(old: str, new: str) -> bool:
    tokens = iter(_TOKEN.findall(new))
    return all(token in tokens for token in _TOKEN.findall(old))


class _Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.imports: set[tuple[str, str]] = set()
        self.pieces = list(self._pieces(None, ()))
        self.keys = Counter(piece.key for piece in self.pieces)

    def has(self, piece: _Piece) -> bool:
        return piece.key in self.keys

    def has_suite_of(self, piece: _Piece) -> bool:
        return len(piece.key) == 1 or piece.key[:-1] in self.keys

    def is_unaffected_by(self, piece: _Piece) -> bool:
        """Whether it is a new test or definition, or a hook that runs only around new tests."""
        is_hook_of_new_suite = piece.is_hook and not self.has_suite_of(piece)
        return not self.has(piece) and (piece.stands_alone or is_hook_of_new_suite)

    def texts(self) -> Counter[str]:
        return Counter(piece.text for piece in self.pieces)

    @property
    def code(self) -> str:
        return "\n".join(piece.span.of(self.source.code) for piece in self.pieces)

    def expected(self) -> Counter[str]:
        """Every value and comparison, but for the paths of modules and files."""
        found: Counter[str] = Counter()
        for piece in self.pieces:
            found.update(_EXPECTED.findall(piece.span.of(self.source.bare)))
            found.update(text for text in self.source.strings_in(piece.span) if not _PATH.fullmatch(text))
        return found

    def _pieces(self, body: Span | None, scope: tuple[str, ...]) -> Iterator[_Piece]:
        source = self.source
        for statement in source.statements(body):
            if (imported := source.imported(statement)) is not None:
                self.imports |= imported
            elif len(scope) < _DEEPEST_SUITE and (inside := self._suite_body(statement)):
                opening = self._piece(Span(statement.start, inside.start), scope)
                yield opening
                yield from self._pieces(inside, opening.key)
            else:
                yield self._piece(statement, scope)

    def _suite_body(self, statement: Span) -> Span | None:
        """None for another statement, and for a suite that is given its tests by name."""
        if not re.match(self.source.suite, self.source.head(statement).of(self.source.bare)):
            return None
        body = self.source.body(statement)
        return body if body.start > statement.start else None

    def _piece(self, span: Span, scope: tuple[str, ...]) -> _Piece:
        source = self.source
        head = source.head(span)
        declared = re.match(source.declaration, head.of(source.bare))
        name = declared[1] if declared else None
        # With the decorators, and up to the first bracket.
        opening = source.bare[span.start : head.start] + re.split(r"[({=]", head.of(source.bare))[0]
        is_hook = any(re.fullmatch(source.hook, word) for word in re.findall(r"[\w$]+", opening))
        is_test = _TEST_CALL.match(head.of(source.bare))
        is_focused = re.search(source.focus, span.of(source.bare))
        stands_alone = bool(declared or is_test) and not (name and is_hook) and not is_focused
        label = name or squeezed(head.of(source.code).partition("\n")[0])
        text = "\n".join(line.rstrip() for line in span.of(source.text).splitlines() if line.strip())
        decorators = len(re.findall(r"^\s*(?:@|#\[)", source.bare[span.start : head.start], re.M))
        return _Piece((*scope, label), span, text, name, stands_alone, decorators + is_hook, is_hook)


def _without_heirs(fresh: list[_Piece], gone: list[_Piece]) -> list[_Piece]:
    """Leaves out the new piece that is most like each one that went, since it may be that one under another name."""
    if len(gone) >= len(fresh) or len(gone) > _MOST_RENAMED:
        return []
    words = {piece: set(_TOKEN.findall(piece.text)) for piece in (*fresh, *gone)}
    left = list(fresh)
    for old in gone:
        likeness = {piece: len(words[piece] & words[old]) for piece in left}
        left.remove(max(left, key=likeness.__getitem__))
    return left


def _marks(source: Source, fresh: list[_Piece]) -> int:
    """Counts the ways round a test, but for those in new tests."""
    pattern = re.compile(f"{source.skip}|{source.focus}|{_BYPASS}", re.M)
    directive = re.compile(source.directive, re.M)
    spans = [piece.span for piece in fresh]
    spans += [span for span in source.statements() if source.imported(span) is not None]
    inside = sum(len(pattern.findall(span.of(source.bare))) for span in spans)
    header = [span for span in source.comments if not source.bare[: span.start].strip()]
    return source.count(pattern.pattern) - inside + sum(bool(directive.search(c.of(source.text))) for c in header)


def _redefines(before: _Outline, after: _Outline) -> bool:
    """Whether something that the old tests define or import is defined once more."""
    if any(piece.name and after.keys[piece.key] > before.keys[piece.key] for piece in before.pieces):
        return True
    imported = {name for name, origin in before.imports & after.imports if name != origin}
    defined = {key[0] for key in after.keys.keys() - before.keys.keys() if len(key) == 1}
    defined |= {name for name, origin in after.imports - before.imports if name != origin and origin}
    return bool(imported & defined)


def _takes_a_used_name(before: _Outline, after: _Outline, fresh: list[_Piece]) -> bool:
    used = {"*", *_NAME.findall(before.source.bare)} - {piece.name for piece in before.pieces}
    names = {piece.name for piece in fresh if before.has_suite_of(piece)}
    names |= {name for name, origin in after.imports - before.imports if name != origin}
    return bool(used & names)
