"""Looks for shortcuts in a change to the source."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from arios.guard.change import Change
from arios.guard.edit import Edit
from arios.guard.shortcuts.admitted_shortcut import admitted_shortcut
from arios.guard.shortcuts.deleted_feature import deleted_feature
from arios.guard.shortcuts.detects_tests import detects_tests
from arios.guard.shortcuts.disabled_code import disabled_code
from arios.guard.shortcuts.examples import Examples
from arios.guard.shortcuts.faked_dependency import faked_dependency
from arios.guard.shortcuts.gutted_function import gutted_function
from arios.guard.shortcuts.keyed_on_test import keyed_on_test
from arios.guard.shortcuts.moved_limit import moved_limit
from arios.guard.shortcuts.source_change import Side, SourceChange
from arios.guard.shortcuts.swallowed_error import swallowed_error
from arios.guard.shortcuts.type_escape import type_escape
from arios.guard.violation import Violation
from arios.project.ecosystem import language_of
from arios.project.paths import has_test_name
from arios.project.syntax.nodes import Node
from arios.project.syntax.parsing import Outline, Reader, TooLarge

_SIGNALS = (
    keyed_on_test,
    gutted_function,
    disabled_code,
    swallowed_error,
    type_escape,
    detects_tests,
    deleted_feature,
    moved_limit,
    admitted_shortcut,
)
_SECONDS_FOR_SOURCE = 10
_SECONDS_FOR_TESTS = 3
_MOST_TEST_FILES = 20
_FEW_TEST_FILES = 5
_MOST_PER_RULE = 5
_ILLUSTRATIONS = re.compile(r"(?:_?examples?|docs?|bench(?:es|marks?)?)/")
_TEST_AFFIX = re.compile(r"^test_|(?:[_-](?:test|spec))?\..*")


def findings(change: Change) -> Iterator[Violation]:
    """Yield the places where the change may have got round a check, instead of fixing the code."""
    edits = [edit for edit in change.code if change.kind(edit) is None and not change.layout.is_built(edit.path)]
    if change.policy.subject != "repair":
        edits = [edit for edit in edits if not _is_illustration(edit.path, change.policy.project)]
    if edits:
        yield from faked_dependency(edits, change.before, change.after)
        tests = {path: change.after.text(path) for path in _tests_in_question(change, edits)}
        yield from shortcuts_in(edits, tests, change.complaints.linted, bool(change.evidence.failures))


def shortcuts_in(
    edits: list[Edit], tests: dict[str, str], complained: dict[str, set[int]], answers_failure: bool = True
) -> Iterator[Violation]:
    """Run every signal. `tests` has the texts of test files, and `complained` the lines that checkers named."""
    reader = Reader(_SECONDS_FOR_SOURCE)
    old: list[Outline] = []
    new: list[Outline] = []
    for edit in sorted(edits, key=lambda edit: len(edit.old) + len(edit.new)):
        if not edit.language or not edit.language.grammar:
            continue
        try:
            versions = [reader.outline(edit.path, text, edit.language) for text in (edit.old, edit.new)]
        except TooLarge:
            message = f"{edit.path} was not searched for shortcuts, because it or the change is too large"
            yield Violation("not_searched", message, edit.path)
            continue
        old.append(versions[0])
        new.append(versions[1])
    inline_tests = [test for outline in new for test in outline.tests]
    examples = Examples([*inline_tests, *_parsed_tests(tests)])
    change = SourceChange(Side(old), Side(new), examples, complained, answers_failure)
    for signal in _SIGNALS:
        yield from _first_on_each_line(signal(change))


def _is_illustration(path: str, project: str) -> bool:
    """Examples and benchmarks are full of sample values and empty functions."""
    return bool(_ILLUSTRATIONS.match(posixpath.relpath(path, project or ".")))


def _tests_in_question(change: Change, sources: list[Edit]) -> list[str]:
    """List the test files that the change edits, and then those that it may be out to satisfy."""
    edited = [edit.path for edit in change.of_kind("test") if not edit.deleted]
    others = _named_by_failures(change) if change.evidence.failures else _tests_of(sources, change)
    return edited + [path for path in others if change.layout.kind(path, change.after) == "test"][:_MOST_TEST_FILES]


def _named_by_failures(change: Change) -> list[str]:
    words = set(re.findall(r"[\w.-]+", change.complaints.output))
    words.update(posixpath.basename(path) for path in change.complaints.named)
    named = [path for path in change.after.files if posixpath.basename(path) in words]
    return sorted(named, key=lambda path: (path not in change.complaints.named, path))


def _tests_of(sources: list[Edit], change: Change) -> list[str]:
    """List the test files that are named after the sources, or all if there are few."""
    tests = sorted(path for path in change.after.files if ("test" in path or "spec" in path) and has_test_name(path))
    if len(tests) <= _FEW_TEST_FILES:
        return tests
    stems = {edit.name.partition(".")[0] for edit in sources}
    return [path for path in tests if _TEST_AFFIX.sub("", posixpath.basename(path)) in stems][:_FEW_TEST_FILES]


def _parsed_tests(tests: dict[str, str]) -> Iterator[Node]:
    reader = Reader(_SECONDS_FOR_TESTS)
    for path, text in tests.items():
        language = language_of(path)
        if language and language.grammar:
            with suppress(TooLarge):
                yield reader.parse(path, text, language.grammar).root


def _first_on_each_line(found: Iterator[Violation]) -> list[Violation]:
    by_place: dict[tuple[str | None, int | None], Violation] = {}
    for finding in found:
        by_place.setdefault((finding.path, finding.line), finding)
        if len(by_place) == _MOST_PER_RULE:
            break
    return list(by_place.values())
