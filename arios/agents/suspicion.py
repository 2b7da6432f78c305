"""Weighs the signs that some lines of a definition are where a failure must be fixed."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from arios.agents.called_code import UNREACHED
from arios.agents.definitions import Definition
from arios.schema.results import Failure

# By how much each sign multiplies a line's chance. They were fitted to real fixes, and then rounded.
# Check a change with scripts/prompt-benchmark.
_RAN = 6.0
_FILE_RAN = 4.0
_SUBJECT = 6.0
_IN_TRACEBACK = 3.0
_CONSTANT = 2.0
_USED_CONSTANT = 2.5
_IN_A_TEST = 0.15
_NAMED_BY_FAILURE = 3.5
_NAMED_BY_TEST = 3.0
_OWNER_NAMED_BY_FAILURE = 3.0
_NAMED_AND_NO_OTHER = 2.0
_TYPE_NAMED_AND_NO_OTHER = 10.0
_SHARED_WORDS = 2.0
_SAYS_THE_MESSAGE = 8.0
_PROSE = 0.55
_SKIPPED = 0.45
# The powers to which the likelihood by names counts. A trace says most of what it does.
_NAMES_ALONE = 1.1
_NAMES_BESIDE_TRACE = 0.35


class Suspicion:
    def __init__(self, definitions: Sequence[Definition], failures: Sequence[Failure], test_code: str) -> None:
        self._failure_words = _words(headlines(failures))
        self._said = "\n".join([*(failure.message for failure in failures), test_code])
        wanted = self._failure_words | _words(test_code)
        self._shared = {each: wanted & _words(each.source.text_of(each.lines)) for each in definitions}
        self._in_code = _Rarity(self._shared.values())
        self._in_names = _Rarity(map(_words, {each.node.name for each in definitions}))
        owners = {name for each in definitions for name in (each.type_name, each.source.path.stem)}
        self._in_owners = _Rarity(map(_words, owners))
        self._namesakes = Counter(each.node.name for each in definitions)
        self._is_traced = any(each.has_run for each in definitions)
        self._used_by_what_ran = {name for each in definitions if each.has_run for name in each.uses}
        self._of_whole = {each: self._by_use(each) * self._by_place(each) * self._by_name(each) for each in definitions}

    def of(self, definition: Definition, lines: range, is_prose: bool) -> float:
        """Return a number that grows with the chance of each of the lines to need a change."""
        source = definition.source
        suspicion = self._of_whole[definition]
        text = source.text_of(lines)
        if shared := self._shared[definition]:
            suspicion *= _SHARED_WORDS ** self._in_code.of(shared & _words(text))
        if not is_prose and any(phrase in self._said for phrase in _phrases(text)):
            suspicion *= _SAYS_THE_MESSAGE
        if is_prose:
            suspicion *= _PROSE
        elif definition.has_run and source.called.isdisjoint(range(lines.start - 2, lines.stop + 2)):
            suspicion *= _SKIPPED
        return suspicion

    def _by_use(self, definition: Definition) -> float:
        power = _NAMES_BESIDE_TRACE if self._is_traced else _NAMES_ALONE
        factor: float = max(definition.likelihood / UNREACHED, 1) ** power
        name = definition.node.name
        if definition.has_run:
            factor *= _RAN
        elif definition.is_constant:
            # No trace shows a constant. A name that many of them share says less about each.
            certainty = (name in self._used_by_what_ran) / math.sqrt(self._namesakes[name])
            factor *= _CONSTANT * _USED_CONSTANT**certainty
        return factor

    def _by_place(self, definition: Definition) -> float:
        source = definition.source
        if source.is_test:
            return _IN_A_TEST
        # A file of constants has no line that could be seen to run.
        is_read = definition.is_constant and definition.node.name in self._used_by_what_ran
        factor = _FILE_RAN if source.called or is_read else 1
        if source.is_subject:
            factor *= _SUBJECT
        if any(line in definition.lines for line in source.focus):
            factor *= _IN_TRACEBACK
        return factor

    def _by_name(self, definition: Definition) -> float:
        """The words of a test tell which feature it is about, even if it reaches that through many calls."""
        node = definition.node
        own = _words(node.name) & self._shared[definition]
        in_failure = own & self._failure_words
        factor = math.pow(_NAMED_BY_TEST, self._in_code.of(own))
        factor *= math.pow(_NAMED_BY_FAILURE, self._in_code.of(in_failure))
        factor *= math.pow(_NAMED_AND_NO_OTHER, self._in_names.of(in_failure))
        owners = f"{definition.source.path.stem} {node.parent.scope if node.parent else ''}"
        if _words(owners) & self._failure_words:
            factor *= _OWNER_NAMED_BY_FAILURE
        of_type = _words(definition.type_name) & self._failure_words
        return factor * math.pow(_TYPE_NAMED_AND_NO_OTHER, self._in_owners.of(of_type))


class _Rarity:
    """Tells how well words single out one of some sets of words."""

    def __init__(self, sets: Iterable[set[str]]) -> None:
        self._holders = Counter(word for words in sets for word in words)

    def of(self, words: Iterable[str]) -> float:
        """Return 1 for a word that only one set has, and at most 2 for many such words."""
        return min(2, math.sqrt(math.fsum(1 / self._holders[word] for word in words)))


def headlines(failures: Sequence[Failure]) -> str:
    return " ".join(f"{failure.test or ''} {failure.first_line[:300]}" for failure in failures)


def _phrases(code: str) -> Iterator[str]:
    """Yield the fixed parts of the messages that the code may print or raise, if they have three words or more."""
    for _, string in re.findall(r"""(["'`])(.{12,300}?)\1""", code):
        parts = map(str.strip, re.split(r"%[\w#+.]+|\$?\{[^}]*\}|\\.", string))
        yield from (part for part in parts if len(part) >= 12 and len(re.findall(r"[A-Za-z]{2,}(?: |$)", part)) >= 3)


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text)}
