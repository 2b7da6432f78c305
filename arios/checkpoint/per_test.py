"""Runs a command check so that each test is named, and narrows it to chosen tests where its runner allows that."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from arios.checkpoint.commands import check_command, is_named_as_tests, junit_files
from arios.checkpoint.false_passes import ran_no_test
from arios.checkpoint.outcome import CheckOutcome
from arios.checkpoint.plugins import Answer, Orders, TestRecord, install, lines_that_ran, read_answers
from arios.checkpoint.selection import Scope, covers, is_load_error
from arios.diagnosis.evidence import Evidence
from arios.diagnosis.paths import Paths
from arios.process.workdir import Workdir
from arios.project.runner_plugins import plugins_for
from arios.project.tree import DiskTree
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.results import Diagnosis, Failure, TestTotals, Verdict


def check_tests(
    workdir: Workdir, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope, names_tests: bool
) -> CheckOutcome:
    """Run the check with plugins in its runners. Where none can be used, run it whole and go by its log."""
    cwd = workdir.folder(check.cwd)
    is_test_check = is_named_as_tests(name) or bool(scope.tests)
    tree = DiskTree(workdir.root)
    # JUnit files name each test already, and a pattern for the output was written for the plain one.
    needs_no_names = not names_tests or bool(config.junit or check.contains or check.matches)
    only_needed = needs_no_names and scope == Scope()
    found = plugins_for(tree, check.run or "", tree.resolve("", str(cwd)), is_test_check, only_needed)
    if not (found.prefixes or found.programs):
        return check_command(workdir, config, name, check, log)

    chosen = scope.tests if found.may_narrow else ()
    files = {entry: path for entry in chosen if (path := _file_named(entry, [workdir.project, cwd]))}
    tests = [entry for entry in chosen if entry not in files]
    traces = scope.traces and bool(chosen)
    keep_going = scope.keep_going or bool(chosen)
    orders = Orders(tests, list(files.values()), keep_going, bool(config.junit), traces, workdir.root)
    with tempfile.TemporaryDirectory(prefix="arios-tests-", ignore_cleanup_errors=True) as folder:
        with_plugins = install(check, found, orders, {**os.environ, **workdir.env, **check.env}, Path(folder))
        with _restoring(list(junit_files(workdir, config)) if chosen else []):
            outcome = check_command(workdir.allowing(Path(folder)), config, name, with_plugins, log)
        answers = read_answers(Path(folder))

    outcome = replace(outcome, called=lines_that_ran(answers, workdir.root, workdir.project))
    diagnosis = outcome.diagnosis
    was_narrowed = any(answer.narrowed for answer in answers)
    if not any(answer.runner in {diagnosis.runner, *found.runners} for answer in answers):
        # Either no plugin loaded, or one loaded into a runner that the tests of some other runner started.
        if was_narrowed:
            log.unlink(missing_ok=True)
            return check_command(workdir, config, name, check, log)
        return outcome
    records = [] if config.junit else _records_in(answers)
    diagnosis = diagnosis.model_copy(update={"test_results": _test_results(diagnosis, records, workdir.project)})
    outcome = replace(outcome, diagnosis=diagnosis, unloadable=_unloadable(records), kept_going=orders.keep_going)
    if was_narrowed:
        return _judge_selection(outcome, diagnosis, _Chosen(tests, files, records, cwd))
    return outcome if diagnosis.tests or outcome.error or config.allow_no_tests else _red_if_all_skipped(outcome)


def _red_if_all_skipped(outcome: CheckOutcome) -> CheckOutcome:
    """Go by the plugin's records where the runner prints no totals."""
    verdicts = list(outcome.diagnosis.test_results.values())
    if set(verdicts) != {"skipped"}:
        return outcome
    problem = ran_no_test(outcome.diagnosis.runner or "the test runner", len(verdicts))
    return replace(outcome, error=problem.message, failures=[problem])


def _file_named(entry: str, folders: Sequence[Path]) -> str | None:
    paths = (os.path.join(folder, entry) for folder in folders)
    return next((os.path.realpath(path) for path in paths if os.path.isfile(path)), None)


@contextmanager
def _restoring(files: Sequence[Path]) -> Iterator[None]:
    """Put the files back afterwards, so that the JUnit report of a whole run outlives a partial one."""
    contents = {file: file.read_bytes() for file in files}
    try:
        yield
    finally:
        for file, content in contents.items():
            if file.parent.is_dir():
                file.write_bytes(content)


def _records_in(answers: Sequence[Answer]) -> list[TestRecord]:
    return [record for answer in answers for record in answer.records]


def _test_results(from_log: Diagnosis, records: Sequence[TestRecord], project: Path) -> dict[str, Verdict]:
    """Return the plugins' results, and the log's too if it counted tests that no plugin saw."""
    tests = [record for record in records if record.is_test]
    evidence = Evidence(Paths(project, None))
    for record in tests:
        evidence.record(record.id, record.verdict)
    passed = sum(record.verdict == "passed" for record in tests)
    if not tests or (from_log.tests and from_log.tests.passed > passed):
        for test, verdict in from_log.test_results.items():
            evidence.record(test, verdict)
    return evidence.conclude(None).test_results


def _unloadable(records: Sequence[TestRecord]) -> list[str]:
    unloadable = []
    for record in records:
        is_outside_test = record.in_setup or not record.is_test
        is_assertion = record.error.startswith(("assert ", "AssertionError"))
        if record.verdict == "failed" and (is_load_error(record.error) or (is_outside_test and not is_assertion)):
            unloadable.append(record.id)
    return unloadable


class _Chosen:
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
        file = self._file_by_id.get(test) or _file_named(test, [self._cwd])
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


def _judge_selection(outcome: CheckOutcome, diagnosis: Diagnosis, chosen: _Chosen) -> CheckOutcome:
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
