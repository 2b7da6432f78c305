"""Judges a run of chosen tests by those tests alone."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arios.checkpoint.outcome import CheckOutcome
from arios.checkpoint.plugins import TestRecord
from arios.checkpoint.selection import covers
from arios.schema.results import Diagnosis, Failure, TestTotals, Verdict


def file_named(entry: str, folders: Sequence[Path]) -> str | None:
    paths = (os.path.join(folder, entry) for folder in folders)
    return next((os.path.realpath(path) for path in paths if os.path.isfile(path)), None)


class Chosen:
    """The tests and files that were asked for. A runner may run more, as when it can only match names."""

    def __init__(self, tests: Sequence[str], files: dict[str, str], records: Sequence[TestRecord], cwd: Path) -> None:
        self._cwd = cwd
        self.entries = [*tests, *files]
        self.has_files = bool(files)
        self._files = files
        self._tests = tests
        self._records = records
        real_paths = {file: os.path.realpath(file) for file in {record.file for record in records} if file}
        self._file_by_id = {record.id: real_paths[record.file] for record in records if record.file}

    def holds(self, test: str) -> bool:
        if any(covers(entry, test) for entry in self._tests):
            return True
        if not self._files:
            return False
        # node:test reports a file that ran no test as a test.
        file = self._file_by_id.get(test) or file_named(test, [self._cwd])
        return not file or file in self._files.values()

    def has_failed_outside_tests(self) -> bool:
        return any(
            record.verdict == "failed" and not record.is_test and self.holds(record.id) for record in self._records
        )

    def missing(self, results: dict[str, Verdict], failures: Sequence[Failure]) -> list[str]:
        """Return the tests that neither passed nor failed, and the files of which nothing was reported."""
        ran = {test for test, verdict in results.items() if verdict != "skipped"}
        ran.update(failure.test for failure in failures if failure.test)
        ran.update(record.id for record in self._records if record.verdict == "failed")
        absent = [entry for entry in self._tests if entry not in ran and not any(covers(entry, test) for test in ran)]
        # Some runners don't say which file holds a test.
        if self._file_by_id or not ran:
            absent += [entry for entry, path in self._files.items() if path not in self._file_by_id.values()]
        return absent


def judge_selection(outcome: CheckOutcome, diagnosis: Diagnosis, chosen: Chosen) -> CheckOutcome:
    """Judge a partial run by the chosen tests alone. Its exit code may be that of a coverage threshold."""
    results = {test: verdict for test, verdict in diagnosis.test_results.items() if chosen.holds(test)}
    totals = TestTotals(**Counter[str](results.values()))
    found = [*diagnosis.failures, *diagnosis.unlisted]
    failures = [failure for failure in found if failure.test and chosen.holds(failure.test)]
    missing = chosen.missing(results, failures)
    is_cut_short = outcome.exit_code is None
    is_incomplete = is_cut_short or missing or not totals.ran or chosen.has_failed_outside_tests()
    if is_incomplete or (chosen.has_files and diagnosis.blocked):
        failures += [failure for failure in outcome.failures if not failure.test or failure.test in missing]

    error = None
    if failures or totals.failed or is_cut_short or chosen.has_failed_outside_tests():
        error = outcome.error or "a chosen test failed"
    if (missing or not totals.ran) and not (error and diagnosis.blocked) and not is_cut_short:
        error = f"the chosen test {(missing or chosen.entries)[0]} did not run"
        failures = [Failure(category="missing_output", message=error), *failures]
    update = {"test_results": results, "tests": totals, "unlisted": []}
    return replace(
        outcome,
        error=error,
        failures=failures,
        diagnosis=diagnosis.model_copy(update=update),
        selected=chosen.entries,
        missing=missing,
        unloadable=[test for test in outcome.unloadable if is_incomplete or chosen.holds(test)],
    )
