"""Runs a command check with plugins in its test runners, which name each test and can run only chosen ones."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from arios.checkpoint.commands import check_command, junit_files
from arios.checkpoint.false_passes import ran_no_test
from arios.checkpoint.outcome import CheckOutcome
from arios.checkpoint.partial_run import Chosen, file_named, judge_selection
from arios.checkpoint.plugins import Answer, Orders, TestRecord, install, lines_that_ran, read_answers
from arios.checkpoint.selection import Scope, is_load_error
from arios.diagnosis.evidence import Evidence
from arios.diagnosis.paths import Paths
from arios.process.workdir import Workdir
from arios.project.runner_plugins import Plugins
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.results import Diagnosis, Verdict


def check_with_plugins(
    workdir: Workdir, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope, found: Plugins
) -> CheckOutcome:
    cwd = workdir.folder(check.cwd)
    chosen = scope.tests if found.may_narrow else ()
    files = {entry: path for entry in chosen if (path := file_named(entry, [workdir.project, cwd]))}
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
        return judge_selection(outcome, diagnosis, Chosen(tests, files, records, cwd))
    return outcome if diagnosis.tests or outcome.error or config.allow_no_tests else _red_if_all_skipped(outcome)


def _red_if_all_skipped(outcome: CheckOutcome) -> CheckOutcome:
    """Go by the plugin's records where the runner prints no totals."""
    verdicts = list(outcome.diagnosis.test_results.values())
    if set(verdicts) != {"skipped"}:
        return outcome
    problem = ran_no_test(outcome.diagnosis.runner or "the test runner", len(verdicts))
    return replace(outcome, error=problem.message, failures=[problem])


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
