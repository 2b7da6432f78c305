"""Cuts files of tests down to the failing tests and what those need, so that they build in an older tree.

What goes is blanked, so every line that stays keeps its number.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from arios.project.source import Source, Span

_WORD = re.compile(r"[\w$]+")
_NAME = re.compile(r"(?<![\w$.])[\w$]+")
_DEEPEST_SUITE = 20


@dataclass(frozen=True)
class Wanted:
    """The tests to keep."""

    ids: Collection[str]
    lines: Mapping[str, Collection[int]]
    """By file, the lines at which they failed. These find a test whose name is computed."""


@dataclass(frozen=True)
class _Statement:
    path: str
    span: Span
    words: frozenset[str] = frozenset()
    name: str | None = None
    """What it defines, or adds to. None if it acts by just being there, as a hook does."""
    holds_tests: bool = False
    is_wanted: bool = False
    is_import: bool = False


def sliced(sources: Mapping[str, Source], wanted: Wanted, inline: Collection[str] = ()) -> dict[str, str]:
    """Return the new text of each file, or nothing if no file holds a wanted test.

    The files may use each other's definitions. Of those named in `inline`, only the inline tests are cut.
    """
    statements: list[_Statement] = []
    for path, source in sources.items():
        for region in source.inline_tests() if path in inline else [None]:
            statements += _statements(path, source, region, wanted)
    if not any(statement.is_wanted for statement in statements):
        return {}
    kept = _needed(statements, {word for test in wanted.ids for word in _WORD.findall(test)})
    cuts: dict[str, list[Span]] = {path: [] for path in sources}
    imports: dict[str, list[Span]] = {path: [] for path in sources}
    for statement in statements:
        if statement.is_import:
            imports[statement.path].append(statement.span)
        elif statement not in kept:
            cuts[statement.path].append(_with_its_trimmings(sources[statement.path], statement.span))
    texts = {}
    for path, source in sources.items():
        unused = _unused_imports(source, imports[path], cuts[path])
        texts[path] = _without(source.text, [*cuts[path], *unused])
    return texts


def _statements(path: str, source: Source, within: Span | None, wanted: Wanted, depth: int = 0) -> Iterator[_Statement]:
    """Yield a file's statements. A suite that holds a wanted test is opened, and any other counts as one."""
    for span in source.statements(within):
        if source.imported(span) is not None:
            yield _Statement(path, span, is_import=True)
            continue
        is_suite = depth < _DEEPEST_SUITE and re.match(source.suite, source.head(span).of(source.bare))
        body = source.body(span) if is_suite else span
        inside = list(_statements(path, source, body, wanted, depth + 1)) if body.start > span.start else []
        if any(statement.is_wanted for statement in inside):
            opening = Span(span.start, body.start)
            yield _Statement(path, opening, _words(opening.of(source.code)))
            yield from inside
        else:
            yield _statement(path, source, span, wanted)


def _statement(path: str, source: Source, span: Span, wanted: Wanted) -> _Statement:
    head = source.head(span)
    text = head.of(source.bare)
    defined = re.match(source.declaration, text) or re.match(source.addition, text)
    name = defined[1] if defined else None
    heading = source.bare[span.start : head.start] + re.split(r"[({=]", text)[0]
    is_hook = any(re.fullmatch(source.hook, word) for word in _WORD.findall(heading))
    holds_tests = type(source)(span.of(source.text)).count_tests() > 0
    is_wanted = holds_tests and _is_wanted(path, source, span, name, wanted)
    words = _words(span.of(source.code))
    return _Statement(path, span, words, None if is_hook and not holds_tests else name, holds_tests, is_wanted)


def _is_wanted(path: str, source: Source, span: Span, name: str | None, wanted: Wanted) -> bool:
    titles = [] if name else source.strings_in(span)[:1]
    if any(name in _WORD.findall(test) or any(title and title in test for title in titles) for test in wanted.ids):
        return True
    lines = wanted.lines.get(path, ())
    return any(source.line_of(span.start) <= line <= source.line_of(span.end) for line in lines)


def _needed(statements: Sequence[_Statement], names: set[str]) -> set[_Statement]:
    """Return the wanted tests, what runs with every test, and all the definitions that these lead to."""
    mentions = Counter(word for statement in statements for word in statement.words - {statement.name})
    by_name: dict[str | None, list[_Statement]] = {}
    for statement in statements:
        by_name.setdefault(statement.name, []).append(statement)

    def stays(statement: _Statement) -> bool:
        if statement.holds_tests:
            return statement.is_wanted
        # A definition that no test mentions is there for the runner, or for another folder.
        return not statement.name or not mentions[statement.name]

    kept: set[_Statement] = set()
    pending = [statement for statement in statements if stays(statement) or statement.name in names]
    while pending:
        statement = pending.pop()
        if statement not in kept:
            kept.add(statement)
            pending += chain.from_iterable(by_name.get(word, ()) for word in statement.words)
    return kept


def _unused_imports(source: Source, imports: Sequence[Span], cuts: Sequence[Span]) -> Iterator[Span]:
    """Yield the imports, or the entries of their lists, that only the cut statements used.

    An older tree may lack what they name, and some compilers refuse an import that is not used.
    """
    cut = "\n".join(span.of(source.code) for span in cuts)
    rest_code = _without(source.code, [*imports, *cuts])
    rest_bare = _without(source.bare, [*imports, *cuts])
    used_by_cut = _words(cut)
    used_by_rest = _words(rest_code)

    def is_unused(entry: Span, statement: Span) -> bool:
        bound = {name for name, _ in source.imported(statement) or ()} - {"_"}
        if names := [word for word in _NAME.findall(entry.of(source.bare)) if word in bound]:
            return names[-1] in used_by_cut and names[-1] not in used_by_rest
        # A package that is imported by its path alone goes by a word of that path, and a dot follows each use.
        for word in reversed(_WORD.findall(entry.of(source.code))):
            use = rf"(?<![\w.]){re.escape(word)}\."
            if re.search(use, cut) or re.search(use, rest_bare):
                return not re.search(use, rest_bare)
        return False

    for statement in imports:
        entries = _entries(source, statement)
        unused = [entry for entry in entries if is_unused(entry, statement)]
        has_more = "," in source.bare[statement.start : entries[0].start] if entries else True
        if unused == entries and not has_more:
            yield _with_its_trimmings(source, statement)
        else:
            yield from _with_their_commas(entries, unused, source.bare)


def _entries(source: Source, statement: Span) -> list[Span]:
    """Return the entries of an import's list. One without a list is its own entry."""
    text = statement.of(source.bare)
    listed = re.search(r"\{([^{}]*)\}|\bimport\s*\(([^()]*)\)\Z|\bimport\s([^\"]*)\Z", text)
    if not listed:
        return [] if "," in text else [statement]
    assert listed.lastindex
    start, end = (statement.start + offset for offset in listed.span(listed.lastindex))
    return [Span(*entry.span()) for entry in re.compile(r"[^\s,\\][^,\n]*").finditer(source.bare, start, end)]


def _with_their_commas(entries: Sequence[Span], unused: Collection[Span], text: str) -> Iterator[Span]:
    """Each entry goes with the comma before it, but those at the start of the list go with the comma after."""
    is_at_start = True
    for entry in entries:
        if entry not in unused:
            is_at_start = False
        elif is_at_start:
            yield Span(entry.start, entry.end + text.startswith(",", entry.end))
        else:
            before = text[: entry.start].rstrip()
            yield Span(len(before) - 1 if before.endswith(",") else entry.start, entry.end)


def _with_its_trimmings(source: Source, statement: Span) -> Span:
    """Add the statement's semicolon and the comments above it, which some languages don't allow on their own."""
    code_before = len(source.bare[: statement.start].rstrip())
    line_end = source.bare.find("\n", code_before, statement.start)
    start = line_end if code_before and line_end >= 0 else statement.start
    return Span(start, statement.end + source.bare.startswith(";", statement.end))


def _without(text: str, spans: Iterable[Span]) -> str:
    pieces = []
    position = 0
    for span in sorted(spans):
        pieces += [text[position : span.start], re.sub(r"[^\r\n]", "", text[max(position, span.start) : span.end])]
        position = max(position, span.end)
    return "".join(pieces) + text[position:]


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))
