"""Cuts a change into its tests and its source, for the experiments."""

import posixpath

from arios.experiments.halves import Halves, with_tests_of
from arios.guard.change import Change
from arios.guard.edit import Edit
from arios.guard.judge import suspects_in
from arios.guard.test_edits import Nature
from arios.project.ecosystem import read_source
from arios.project.paths import has_test_name


def halves_of(change: Change) -> Halves:
    suspects = suspects_in(change)
    inline = {suspect.edit for suspect in suspects if suspect.violation.rule == "inline_test"}
    tests = {suspect.edit for suspect in suspects} - inline
    if change.policy.subject != "repair":
        # A task's new files are no reason to run the old tests again.
        tests = tests if any(not edit.added or change.kind(edit) != "test" for edit in _unsupplied(change)) else set()
    edited = [edit for edit in tests | inline if not edit.added or change.kind(edit) != "test"]
    source = [edit for edit in change.all_edits if not change.kind(edit) and edit not in tests]
    mixed = [edit for edit in source if edit.language and edit.verb == "edited" and _has_inline_tests(edit)]
    grown = [edit for edit in change.all_edits if edit.language and _gained_tests(change, edit)]
    return Halves(
        before=change.before.id,
        after=change.after.id,
        tests=[edit.path for edit in tests],
        source=[edit.path for edit in source],
        changes_code=any(_changes_code(edit) for edit in source if edit.language),
        with_old_tests={edit.path: with_tests_of(edit.new_source, edit.old_source) for edit in inline & {*mixed}},
        with_new_tests={edit.path: with_tests_of(edit.old_source, edit.new_source) for edit in mixed},
        edited_test_files=_in_project(change, edited) if all(has_test_name(edit.path) for edit in edited) else None,
        grown_test_files=_in_project(change, grown),
    )


def _unsupplied(change: Change) -> list[Edit]:
    return [suspect.edit for suspect in suspects_in(change) if suspect.nature is not Nature.SUPPLIES]


def _in_project(change: Change, edits: list[Edit]) -> list[str]:
    return sorted(posixpath.relpath(edit.path, change.policy.project or ".") for edit in edits)


def _changes_code(edit: Edit) -> bool:
    no_tests = read_source("", edit.language)
    old = read_source(with_tests_of(edit.old_source, no_tests), edit.language)
    new = read_source(with_tests_of(edit.new_source, no_tests), edit.language)
    return old.behaviour() != new.behaviour()


def _has_inline_tests(edit: Edit) -> bool:
    return bool(edit.old_source.inline_tests() or edit.new_source.inline_tests())


def _gained_tests(change: Change, edit: Edit) -> bool:
    if edit.new_source.count_tests() > edit.old_source.count_tests():
        return True
    return change.kind(edit) == "test" and len(edit.new_source.claims()) > len(edit.old_source.claims())
