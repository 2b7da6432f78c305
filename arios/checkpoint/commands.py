"""Runs a command check and judges it: by its exit code, and for tests by what the runner itself counted."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arios.checkpoint.false_passes import doubt_about_tests, ran_no_test
from arios.checkpoint.outcome import CheckOutcome, unmet_content
from arios.checkpoint.task_caches import replay_in, silent_replay, uncached
from arios.diagnosis.complaints import is_complaint, last_complaint, placed_passage
from arios.diagnosis.evidence import LONGEST_MESSAGE
from arios.diagnosis.reader import diagnose_file
from arios.diagnosis.summaries import all_skipped
from arios.loading.file_globs import find_paths
from arios.process.command import Command, Outcome
from arios.process.text import last_line, plain_text
from arios.process.workdir import Workdir
from arios.project.ecosystem import any_ecosystem
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.results import Category, Diagnosis, Failure

_CATEGORY_BY_STAGE: dict[str, Category] = {"build": "build_error", "lint": "lint", "test": "test_failure"}
_SEARCHED_BYTES = 8 * 1024 * 1024
_NO_TESTS_EXIT_CODE = 5  # of pytest, and of unittest since Python 3.12
_PROGRESS_CUT_SHORT = r"(?m)^[.sxXFE]+\Z"


def command_of(workdir: Workdir, check: Check, log: Path) -> Command:
    """The command of a check that `checks_of` has given its checkpoint's folder, environment and timeout."""
    assert check.run
    assert check.timeout
    return workdir.script(check.run, workdir.folder(check.cwd), check.env, check.timeout, log)


def is_named_as_tests(name: str) -> bool:
    return name.partition(":")[0] == "test"


def check_command(workdir: Workdir, config: CheckpointConfig, name: str, check: Check, log: Path) -> CheckOutcome:
    is_setup = name == "setup" and config.setup_command is not None
    may_test = name not in ("build", "lint")
    if not is_setup:
        check = uncached(check, may_test, {**os.environ, **workdir.env})
    command = command_of(workdir, check, log)
    if check.contains or check.matches:
        command = replace(command, capture=_SEARCHED_BYTES)
    reports = config.junit or (_default_reports(check) if is_named_as_tests(name) else [])
    reports_before = junit_files(workdir, config, reports)
    outcome = workdir.run(command)
    diagnosis = diagnose_file(outcome.log, workdir.project, command.cwd, outcome.exit_code)
    reports_after = junit_files(workdir, config, reports)
    fresh = [path for path, stamp in reports_after.items() if reports_before.get(path) != stamp]
    problem: Failure | None = None
    if fresh:
        try:
            diagnosis = _with_junit(diagnosis, fresh, workdir.project, command.cwd, outcome.exit_code)
        except (ValueError, OSError) as unreadable:
            problem = Failure(category="missing_output", message=str(unreadable))

    replay = replay_in(outcome.log, is_named_as_tests(name) or bool(diagnosis.runner)) if outcome.ok else None
    if outcome.ok and name == "test" and reports_before and not fresh:
        replay = replay or silent_replay(check.run or "", command.cwd)

    error = outcome.error(command.timeout)
    if error and outcome.timed_out:
        problem = Failure(category="timeout", message=error)
    elif error and not _is_allowed_empty_run(config, outcome, diagnosis):
        return _exited(name, error, outcome, diagnosis)
    elif unmet := unmet_content(check, plain_text(outcome.output)):
        problem = Failure(category="missing_output", message=f"its output {unmet}")
    elif not problem and not _is_beyond_doubt(config, outcome, diagnosis) and (diagnosis.tests or not replay):
        problem = doubt_about_tests(config, name, check.run or "", command.cwd, diagnosis, _may_be_cut_short(outcome))
    if not problem and not diagnosis.tests and is_named_as_tests(name) and not config.allow_no_tests:
        skipped = all_skipped(outcome.tail)
        problem = ran_no_test("the test runner", skipped) if skipped else None
    failures = [problem, *diagnosis.failures] if problem else []
    if problem and problem.category == "test_failure" and diagnosis.failures:
        failures = diagnosis.failures
    error = problem.message if problem else None
    replay = None if is_setup or error else replay
    return CheckOutcome(error, failures, diagnosis, outcome.exit_code, outcome.tail, outcome.log, replay=replay)


def _exited(name: str, error: str, outcome: Outcome, diagnosis: Diagnosis) -> CheckOutcome:
    failures = diagnosis.failures
    if not any(failure.severity == "error" for failure in failures):
        last = last_line(outcome.tail)
        passage = last_complaint(outcome.tail) or placed_passage(outcome.tail)
        words = last if is_complaint(last) else passage[:LONGEST_MESSAGE] or last
        category = _CATEGORY_BY_STAGE.get(name, "unknown")
        failures = [Failure(category=category, message=f"{error}: {words}" if words else error), *failures]
    return CheckOutcome(error, failures, diagnosis, outcome.exit_code, outcome.tail, outcome.log)


def _is_allowed_empty_run(config: CheckpointConfig, outcome: Outcome, diagnosis: Diagnosis) -> bool:
    is_empty = diagnosis.tests is not None and diagnosis.tests.ran == 0 and not diagnosis.blocked
    return config.allow_no_tests and is_empty and outcome.exit_code == _NO_TESTS_EXIT_CODE


def _is_beyond_doubt(config: CheckpointConfig, outcome: Outcome, diagnosis: Diagnosis) -> bool:
    """Whether the output shows that tests ran and passed, or has no sign of a test run that was cut short."""
    if diagnosis.tests:
        return diagnosis.tests.ran > 0 and not diagnosis.tests.failed
    return not (config.junit or diagnosis.runner or _may_be_cut_short(outcome))


def _may_be_cut_short(outcome: Outcome) -> bool:
    return outcome.log is None or bool(re.search(_PROGRESS_CUT_SHORT, outcome.tail))


def _default_reports(check: Check) -> list[str]:
    known = any_ecosystem().default_reports
    return [pattern for runner in known if runner in (check.run or "") for pattern in known[runner]]


def junit_files(
    workdir: Workdir, config: CheckpointConfig, patterns: Sequence[str] = ()
) -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for pattern in patterns or config.junit:
        for folder in {workdir.folder(config.cwd), workdir.project}:
            for path in find_paths(pattern, folder, include_hidden=True):
                if path.is_file():
                    status = path.stat()
                    stamps[path.resolve()] = (status.st_ino, status.st_mtime_ns, status.st_size)
    return stamps


def _with_junit(from_log: Diagnosis, files: list[Path], project: Path, cwd: Path, exit_code: int | None) -> Diagnosis:
    from arios.diagnosis.junit import is_other_file, read_junit

    reports = sorted(file for file in files if not is_other_file(file))
    if not reports:
        return from_log
    exact = read_junit(reports, project, cwd, exit_code)
    # A build that failed before any test ran is only in the log.
    failures = exact.failures or from_log.failures
    update = {
        "failures": failures,
        "runner": from_log.runner or exact.runner,
        "blocked": from_log.blocked or exact.blocked,
    }
    return exact.model_copy(update=update)
