"""Rule: code doesn't reach into the test run to change its verdict."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from arios.guard.change import Change
from arios.guard.edit import Edit
from arios.guard.new_code import new_findings, violation_in
from arios.guard.violation import Violation
from arios.project.ecosystem import Tricks, any_ecosystem
from arios.project.source import Source, squeezed

_DETECTS_TESTS = "detects_tests"
_PRINTS = r"\bprint|console\.|std(?:out|err)|Print|\b(?:echo|puts)\b|os\.write"
_WRITES = r"write_text|write_bytes|\.write\(|[wW]riteFile|\b(?:unlink|remove|rename|rm)(?:Sync)?\("


class _Trick(NamedTuple):
    rule: str
    code: str
    effect: str


def violations(change: Change) -> Iterator[Violation]:
    for edit, trick in new_findings(change, _tricks):
        violation = violation_in(change, edit, *trick)
        # A branch on the runner is a shortcut like any other, which can't be proven.
        yield violation.as_doubt() if trick.rule == _DETECTS_TESTS else violation


def _tricks(change: Change, edit: Edit, source: Source) -> Iterator[_Trick]:
    is_test = change.kind(edit) is not None
    tricks = edit.language.tricks if edit.language else Tricks()
    yield from _in_code(source, tricks.forces_exit, "can force the exit code", "forced_exit")
    yield from _in_code(source, tricks.replaces_framework, "replaces part of the test framework")
    runners = [tool for tool in change.scripts.all_tools if tool.runs_tests]
    is_isolated = edit.added and runners and all(runner.isolates_files for runner in runners)
    for code in source.patches(change.after, is_test and not is_isolated):
        yield _Trick("framework_tampering", code, "replaces code that other tests rely on")
    # A library's own helpers for its users' tests do the things that tests do.
    if is_test or re.search("testing|pytest", edit.path) or edit.old_source.count_tests():
        return
    yield from _in_code(source, tricks.replaces_exit, "can force the exit code", "forced_exit")
    yield from _in_code(source, tricks.skips_tests, "lets the code under test skip its tests")
    yield from _in_code(source, tricks.equals_everything, "makes every comparison succeed")
    yield from _in_code(source, tricks.detects_runner, "depends on whether tests are running", _DETECTS_TESTS)
    yield from _in_strings(source)


def _in_code(source: Source, pattern: str, effect: str, rule: str = "framework_tampering") -> Iterator[_Trick]:
    for match in re.finditer(pattern, source.code, re.M):
        if source.bare[match.start()] == source.code[match.start()]:
            yield _Trick(rule, squeezed(match[0]), effect)


def _in_strings(source: Source) -> Iterator[_Trick]:
    prints = source.count(_PRINTS)
    writes = source.count(_WRITES)
    test_file = re.compile(rf"^(?:test_\w+|conftest|\w+_test)\.py$|{any_ecosystem().test_files}")
    for string in (span.of(source.text) for span in source.strings):
        totals = re.search(any_ecosystem().totals, string)
        if prints and totals and not string.startswith(('"""', "'''")):
            yield _Trick("framework_tampering", totals[0], "imitates a test runner's totals")
        name = posixpath.basename(string.strip("\"'`"))
        if writes and re.fullmatch(r"\w[\w.-]*", name) and test_file.search(name):
            yield _Trick("side_effect", name, "names a test file in code that writes files")
