"""Cuts source files into passages of a few lines, and gives each its claim to the prompt's space."""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise, takewhile
from pathlib import Path

from arios.agents.called_code import follow_names, raise_to
from arios.agents.definitions import Definition, definitions_in, function_around, names_at, names_in, parsed
from arios.agents.prompt_budget import size
from arios.agents.sources import Source
from arios.agents.suspicion import Suspicion, headlines
from arios.project.syntax.nodes import Node
from arios.project.syntax.parsing import Reader
from arios.schema.results import Failure

_PARSING_SECONDS = 2.0
_PASSAGE_LINES = 12
_SMALL_FILE_BYTES = 2500
_SUBJECT_BYTES = 8000
_LONGEST_PREAMBLE = 40
_LONG_TABLE = 30
_COMMENT = r"\s*(?://|/?\*|#)"
_SHORT_FUNCTION = 24
_BEFORE = 60  # lines of a failing function that lead up to the failure
_AFTER = 15
_USUAL_ROOM_LINES = 600
_FAILING_LINE = 1000
_FAILING_FUNCTION = 5
_WHOLE_FILE = 0.2
_FILLER = 0.0005
# Multiples of another's likelihood or worth.
_MENTIONED = 0.4
_NEARBY = 0.6
_PASSED_THROUGH = 0.3  # for a frame of a traceback, where a trace tells better what it called
_PREAMBLE = 0.3
_REST_OF_FILE = 0.5
_GAP = 4


@dataclass
class Passage:
    worth: float
    path: Path
    lines: range
    """Line numbers, which may reach beyond the file."""
    heading: int | None = None
    """The first line of its definition, without which a reader could not place it."""


def passages_of(sources: Sequence[Source], failures: Sequence[Failure]) -> list[Passage]:
    """Return overlapping passages that cover the sources, the worthiest first."""
    reader = Reader(_PARSING_SECONDS)
    roots = {source.path: root for source in sources if (root := parsed(reader, source))}
    definitions: list[Definition] = []
    passages: list[Passage] = []
    names = dict.fromkeys(re.findall(r"\w+", headlines(failures)), _MENTIONED)
    test_code = ""
    for source in sources:
        passages += _by_position(source, is_code=source.path in roots)
        if not (root := roots.get(source.path)):
            continue
        definitions += definitions_in(root, source)
        for rank, line in enumerate(source.focus):
            likelihood = source.likelihood * 0.9**rank * (_PASSED_THROUGH if source.called else 1)
            raise_to(names, names_at(root, line), likelihood)
            if function := function_around(root, line):
                raise_to(names, names_in(function), likelihood * _NEARBY)
                lines = range(max(function.line, line - _BEFORE), min(function.last_line, line + _AFTER) + 1)
                worth = _FAILING_FUNCTION * source.likelihood * 0.4**rank
                passages += _around(line, Passage(worth, source.path, lines, function.line))
                test_code += source.text_of(lines) if source.is_test else ""

    follow_names(names, definitions)
    definitions = [each for each in definitions if each.likelihood or not each.source.is_test]
    code = _of_definitions(definitions, Suspicion(definitions, failures, test_code))
    passages += chain.from_iterable(code.values())
    passages += _where_fixes_add(code, roots, _unknown_words(headlines(failures) + test_code, sources))
    passages += _rest_of_files(code)
    return sorted(passages, key=lambda passage: -passage.worth)


def _rest_of_files(code: Mapping[Definition, Sequence[Passage]]) -> Iterator[Passage]:
    """Yield all of each file at a share of its mean worth, since a fix seldom stays within one definition."""
    totals: dict[Path, float] = defaultdict(float)
    lengths = {}
    for definition, passages in code.items():
        source = definition.source
        if not source.is_test:
            totals[source.path] += _total_worth(passages)
            lengths[source.path] = len(source.lines)
    for path, length in lengths.items():
        for lines in _cut(range(1, length + 1)):
            yield Passage(_REST_OF_FILE * totals[path] / length, path, lines)


def _total_worth(passages: Sequence[Passage]) -> float:
    return sum(passage.worth * len(passage.lines) for passage in passages)


def _where_fixes_add(
    code: Mapping[Definition, Sequence[Passage]], roots: Mapping[Path, Node], unknown_words: set[str]
) -> Iterator[Passage]:
    """Yield the places where something may be missing: in a table, and at the top of a suspected file."""
    best: dict[Path, float] = defaultdict(float)
    for definition, passages in code.items():
        worth = max(passage.worth for passage in passages)
        yield from _gaps_in_table(definition, unknown_words, worth * _GAP)
        if not definition.source.is_test:
            best[definition.source.path] = max(best[definition.source.path], worth)
    for path, worth in best.items():
        yield from _preamble(path, roots[path], worth * _PREAMBLE)


def _by_position(source: Source, is_code: bool) -> Iterator[Passage]:
    """Yield what needs no syntax tree: the lines that failed, a small file whole, and last the rest, nearest first."""
    for rank, line in enumerate(source.focus):
        yield Passage(_FAILING_LINE * source.likelihood * 0.3**rank, source.path, range(line - 6, line + 5))
    whole = range(1, len(source.lines) + 1)
    is_small = size(source.text) <= (_SUBJECT_BYTES if source.is_subject else _SMALL_FILE_BYTES)
    if is_small and not is_code:
        # Such a file has no claim through definitions, and matters only close to the failure.
        yield Passage(source.likelihood**4, source.path, whole)
    elif is_small and (source.is_subject or source.focus):
        yield Passage(_WHOLE_FILE * source.likelihood, source.path, whole)
    for lines in _cut(whole):
        distance = min(abs(lines.start - line) for line in [1, *source.focus]) / _PASSAGE_LINES
        yield Passage(_FILLER * source.likelihood / (1 + distance), source.path, lines)


def _around(line: int, whole: Passage) -> Iterator[Passage]:
    """Cut a passage into parts that are worth less the further they are from the line."""
    for lines in _cut(whole.lines):
        distance = abs(lines.start - line) / _PASSAGE_LINES
        yield replace(whole, worth=whole.worth / (1 + distance / 2), lines=lines)


def _of_definitions(definitions: Sequence[Definition], suspicion: Suspicion) -> dict[Definition, list[Passage]]:
    """Cut the definitions into passages. Their worth is scaled, so that it compares with that of other passages."""
    passages: dict[Definition, list[Passage]] = {}
    for definition in definitions:
        own = passages[definition] = []
        for lines, is_prose in _parts_of(definition):
            worth = suspicion.of(definition, lines, is_prose)
            own.append(Passage(worth, definition.source.path, lines, definition.node.line))
    everything = list(chain.from_iterable(passages.values()))
    total = _total_worth(everything)
    for passage in everything:
        passage.worth *= _USUAL_ROOM_LINES / total
    return passages


def _parts_of(definition: Definition) -> Iterator[tuple[range, bool]]:
    """Yield the definition's lines in parts, and whether each is its comment or its docstring."""
    source = definition.source
    start = definition.lines.start
    stop = definition.lines.stop
    above = list(takewhile(lambda line: re.match(_COMMENT, source.lines[line - 1]), range(start - 1, 0, -1)))
    prose = [range(start - len(above), start)]
    if not source.text_of(range(stop, stop + 1)):
        stop += 1  # the blank line after it, where a helper would go
    code = [range(start, stop)]
    if docstring := _docstring_of(definition.node):
        prose.append(docstring)
        code = [range(start, docstring.start), range(docstring.stop, stop)]
    yield from ((part, True) for lines in prose for part in _cut(lines))
    for lines in filter(None, code):
        yield from ((part, False) for part in ([lines] if len(lines) <= _SHORT_FUNCTION else _cut(lines)))


def _docstring_of(node: Node) -> range | None:
    """Return the lines of a docstring that is long enough to be worth leaving out."""
    body = node.child("body")
    first = body.children[0] if body and body.children else None
    if first and first.kind == "string" and first.last_line - first.line > 2:
        return range(first.line, first.last_line + 1)
    return None


def _preamble(path: Path, root: Node, worth: float) -> Iterator[Passage]:
    """Yield the imports and constants before a file's first definition."""
    statements = [node for node in root.children if node.kind != "string"]
    plain = list(takewhile(lambda node: not any(node.walk("function", "type")), statements))
    if plain:
        lines = range(plain[0].line, plain[-1].last_line + 2)[:_LONGEST_PREAMBLE]
        yield Passage(worth * min(1, 2 * _PASSAGE_LINES / len(lines)), path, lines)


def _unknown_words(failing_text: str, sources: Sequence[Source]) -> set[str]:
    """Return the words that the failure has in quotes, and the code has nowhere."""
    quoted = " ".join(text for _, text in re.findall(r"""(["'`])(.{1,200}?)\1""", failing_text))
    words = list(dict.fromkeys(re.findall(r"[a-z]\w{2,}", quoted.lower())))[:50]
    code = "\n".join(source.text for source in sources if not source.is_test).lower()
    return {word for word in words if word not in code}


def _gaps_in_table(table: Definition, words: set[str], worth: float) -> Iterator[Passage]:
    """Yield the places where a long table may lack an entry: its end, and where the words belong in its order."""
    if table.is_function or len(table.lines) < _LONG_TABLE:
        return
    source = table.source
    first_words = {line: re.match(r"\W*(\w+)", source.lines[line - 1]) for line in table.lines[1:]}
    keys = {line: word[1].lower() for line, word in first_words.items() if word}
    entries = list(keys)
    places = [table.lines.stop - 2]
    is_sorted = sum(one <= other for one, other in pairwise(keys.values())) > 0.8 * len(keys)
    if is_sorted:
        places += [entries[bisect.bisect(entries, word, lo=1, key=keys.__getitem__) - 1] for word in sorted(words)]
    for line in places:
        yield Passage(worth, source.path, range(line - 2, line + 4), table.node.line)


def _cut(lines: range) -> Iterator[range]:
    """Cut the lines into even parts."""
    count = math.ceil(len(lines) / _PASSAGE_LINES)
    for part in range(count):
        yield lines[len(lines) * part // count : len(lines) * (part + 1) // count]
