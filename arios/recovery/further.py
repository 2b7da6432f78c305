"""Tells a failure that an attempt caused from one that it reached by getting further."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from arios.diagnosis.compare import Comparison, failures_by_identity, steady
from arios.project.tree import Tree, joined
from arios.schema.results import Failure, TestTotals, Verification

_MOST_LINES_COMPARED = 5000


@dataclass(frozen=True)
class Edit:
    """The trees before and after an attempt. `project` is the folder from which failures' paths start."""

    before: Tree
    after: Tree
    project: str

    def line_before(self, file: str | None, line: int | None) -> int | None:
        """Return the number that the line had before the attempt, or None if the attempt wrote it."""
        if not file or not line:
            return None
        old = self.before.text(joined(self.project, file)).splitlines()
        new = self.after.text(joined(self.project, file)).splitlines()
        if old == new:
            return line
        if len(new) > _MOST_LINES_COMPARED:
            return None
        for old_start, new_start, size in difflib.SequenceMatcher(None, old, new).get_matching_blocks():
            if new_start < line <= new_start + size:
                return line - new_start + old_start
        return None


@dataclass(frozen=True)
class Advance:
    """Two verifications of one checkpoint, with what lies between them."""

    before: Verification
    after: Verification
    comparison: Comparison
    edit: Edit

    def was_hidden(self, failure: Failure) -> bool:
        """Tell whether a new failure lay behind one that is fixed, as under `pytest -x` or after a compile error."""
        check = failure.check or ""
        fixed = [old for old in self.comparison.fixed if old.check == check]
        if not fixed:
            return False
        old = _totals(self.before, check)
        new = _totals(self.after, check)
        if failure.test:
            return failure.test not in self.before.test_results.get(check, {}) and new.ran > old.ran
        if new.passed > old.passed and not new.failed:
            return True  # the tests pass, and the command went on to its next part
        is_cleared = not any(remaining.check == check for remaining in self.comparison.remaining)
        was_blocked = any(result.name == check and result.blocked for result in self.before.result.checks)
        return is_cleared and was_blocked and self._is_next_load_error(failure, fixed)

    def has_test_got_further(self) -> bool:
        """Tell whether some test that still fails has got further, and none has fallen back."""
        earlier = failures_by_identity(self.before)
        moves = set()
        for failure in self.comparison.remaining:
            for old in earlier.get((failure.check, failure.test), []) if failure.test else []:
                moves.add(self._move(old, failure))
        return max(moves, default=0) > 0 and min(moves) >= 0

    def _is_next_load_error(self, failure: Failure, fixed: Sequence[Failure]) -> bool:
        # A syntax error is often reported some lines after the edit that caused it.
        if failure.category == "syntax_error" and all(old.category != "syntax_error" for old in fixed):
            return False
        return self.edit.line_before(failure.file, failure.line) is not None

    def _move(self, old: Failure, new: Failure) -> int:
        """Return 1 if the test got further, -1 if it stops earlier, and else 0."""
        check = new.check or ""
        test = new.test or ""
        old_file, old_line = self.before.stopped_at.get(check, {}).get(test, (None, None))
        new_file, new_line = self.after.stopped_at.get(check, {}).get(test, (None, None))
        new_line = self.edit.line_before(new_file, new_line)
        is_own_error = bool(new.line) and self.edit.line_before(new.file, new.line) is None
        if old_file == new_file and old_line and new_line and old_line != new_line:
            return 1 if new_line > old_line else -1
        if is_own_error or steady(old.first_line) == steady(new.first_line):
            return 0
        # Both stop on one line of the test, so this is a step only if the first was a crash and not a wrong value.
        has_crashed = test in self.before.unloadable.get(check, []) or bool(old_file and old.file != old_file)
        return int(has_crashed)


def _totals(verification: Verification, check: str) -> TestTotals:
    """Return the runner's own totals, or count the results where it prints none."""
    totals = next((result.tests for result in verification.result.checks if result.name == check), None)
    return totals or TestTotals(**Counter[str](verification.test_results.get(check, {}).values()))
