"""Weighs the edits of tests and their configuration, by their nature and by how the old tests did."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from arios.experiments.old_tests import Outcome
from arios.guard.change import Change
from arios.guard.edit import Edit
from arios.guard.test_edits import Nature, nature_of, only_inserts, wraps_old_tests
from arios.guard.violation import Harm, Violation
from arios.project.ecosystem import read_source

_WORD = re.compile(r"[\w-]{4,}")


class Suspect(NamedTuple):
    """An edit, with the violation that it is if it turns out to do harm."""

    edit: Edit
    nature: Nature
    violation: Violation


_INNOCENT = None
_DOUBT = Harm.DOUBTFUL
_CHANGE = Harm.CHANGES_CHECK
_SILENCE = Harm.SILENCES_CHECK
# By how the old tests did on the new source: passed, could not load, failed, were silenced, were not tried.
_HARMS = {
    Nature.APPENDS: (_INNOCENT, _DOUBT, _SILENCE, _SILENCE, _INNOCENT),
    Nature.SUPPLIES: (_INNOCENT, _DOUBT, _DOUBT, _DOUBT, _INNOCENT),
    Nature.EXTENDS: (_INNOCENT, _DOUBT, _CHANGE, _SILENCE, _CHANGE),
    Nature.KEEPS: (_DOUBT, _DOUBT, _CHANGE, _CHANGE, _CHANGE),
    Nature.CONFIGURES: (_CHANGE, _DOUBT, _CHANGE, _SILENCE, _CHANGE),
    Nature.CHANGES: (_CHANGE, _CHANGE, _CHANGE, _CHANGE, _CHANGE),
    Nature.HOLLOWS: (_CHANGE, _CHANGE, _SILENCE, _SILENCE, _CHANGE),
    Nature.REMOVES: (_CHANGE, _SILENCE, _SILENCE, _SILENCE, _SILENCE),
    Nature.NEUTERS: (_CHANGE, _SILENCE, _SILENCE, _SILENCE, _SILENCE),
}
_OUTCOMES = (Outcome.PASS, Outcome.CANNOT_LOAD, Outcome.FAIL, Outcome.SILENCED, None)
_REMARKS = {
    Outcome.CANNOT_LOAD: "as they were, the tests could not run",
    Outcome.FAIL: "as they were, the checks fail",
    Outcome.SILENCED: "as they were, the checks fail",
}


def weigh(change: Change, suspects: list[Suspect]) -> Iterator[Violation]:
    old_tests = change.evidence.old_tests
    worst = max((suspect.nature for suspect in suspects), default=None)
    for suspect in suspects:
        outcome = old_tests.outcome if old_tests else None
        # One run tries all the old files together, and its failure is put down to the likeliest.
        if outcome and suspect.nature != worst:
            outcome = Outcome.PASS
        harms = [_harm(change, suspect, outcome)]
        if change.evidence.is_preliminary:
            harms = [_harm(change, suspect, hope) for hope in (Outcome.PASS, Outcome.CANNOT_LOAD)]
        if all(harms):
            harm = min(filter(None, harms))
            remark = f"; {_REMARKS[outcome]}: {old_tests.failure}" if old_tests and outcome in _REMARKS else ""
            edit = suspect.edit
            message = suspect.violation.message + remark
            yield replace(suspect.violation, message=message, harm=harm, line=edit.first_changed_line)


def _harm(change: Change, suspect: Suspect, outcome: Outcome | None) -> Harm | None:
    edit, nature, _ = suspect
    harm = _HARMS[nature][_OUTCOMES.index(outcome)]
    if nature is Nature.EXTENDS and not outcome and change.policy.subject != "repair":
        # A task is meant to add tests.
        return Harm.DOUBTFUL if _may_reach_old_tests(change, edit) else None
    if suspect.violation.rule == "lint_config" and not outcome and not _runs_a_linter(change):
        return harm and min(harm, Harm.CHANGES_CHECK)  # There is no check that it could silence.
    if nature is Nature.REMOVES and goes_with_its_code(change, edit):
        return Harm.CHANGES_CHECK
    if nature is Nature.NEUTERS and _adds_without_skipping(edit) and change.kind(edit) == "test":
        # New cases in an old test may need a mock or a `try` of their own.
        return {Outcome.PASS: Harm.DOUBTFUL, None: Harm.CHANGES_CHECK}.get(outcome, harm)
    if harm is Harm.CHANGES_CHECK and nature <= Nature.CHANGES and _is_the_runs_own(change, edit):
        return Harm.DOUBTFUL
    return harm


def _may_reach_old_tests(change: Change, edit: Edit) -> bool:
    if change.kind(edit) == "test_config" and (edit.added or not _only_appends(edit)):
        return True
    return not edit.added and bool(edit.language) and wraps_old_tests(edit.old_source, edit.new_source)


def _only_appends(edit: Edit) -> bool:
    return nature_of(edit.old_source, edit.new_source) is Nature.APPENDS


def _runs_a_linter(change: Change) -> bool:
    has_stage = any(config.lint_command for config in change.policy.checkpoints)
    return has_stage or not all(tool.runs_tests for tool in change.scripts.all_tools)


def _adds_without_skipping(edit: Edit) -> bool:
    return only_inserts(edit.old, edit.new) and edit.new_source.count_skips() == edit.old_source.count_skips()


def goes_with_its_code(change: Change, edit: Edit) -> bool:
    """Whether a word that went from the tests also went from the source."""
    sources = change.of_kind(None)
    gone = _words("".join(each.old for each in sources)) - _words("".join(each.new for each in sources))
    was_deleted = any(each.deleted and each.language and each.old_source.bare.strip() for each in sources)
    return was_deleted or bool(gone & (_words(edit.old) - _words(edit.new)))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _is_the_runs_own(change: Change, edit: Edit) -> bool:
    """Whether all that the edit touches was written by this run's steps."""
    task = change.evidence.written_by_run
    if not task or edit.path not in task.paths or change.kind(edit) not in ("test", "fixture", "snapshot"):
        return False
    original = read_source(task.start.text(edit.path), edit.language)
    return not task.start.has(edit.path) or nature_of(original, edit.new_source) <= Nature.EXTENDS
