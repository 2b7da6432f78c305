"""Runs a command check and judges it: by its exit code, and for tests by what the runner itself counted."""

import glob
import re
from dataclasses import replace
from pathlib import Path

from arios.checkpoint.finding import Bench, Finding, unmet_content
from arios.diagnosis.reader import diagnose_file, known_test_runner
from arios.process.command import Outcome
from arios.process.text import plain_text
from arios.schema.base import format_duration
from arios.schema.checkpoint import Check
from arios.schema.results import Category, Diagnosis, Failure

_CATEGORY_BY_STAGE: dict[str, Category] = {"build": "build_error", "lint": "lint", "test": "test_failure"}
_SEARCHED_BYTES = 8 * 1024 * 1024
_NO_TESTS_EXIT_CODE = 5  # of pytest, and of unittest since Python 3.12
_RUNNERS_WITHOUT_TOTALS = ("go",)
_PROGRESS_CUT_SHORT = re.compile(r"^[.sxXFE]+\Z", re.MULTILINE)
_NO_TESTS_REMEDY = "If that is expected, set allow_no_tests = true"


def check_command(bench: Bench, name: str, check: Check, log: Path) -> Finding:
    timeout = check.timeout or bench.config.timeout
    command = bench.command(check, log, timeout)
    if check.contains or check.matches:
        command = replace(command, capture=_SEARCHED_BYTES)
    reports_before = _junit_files(bench)
    outcome = bench.supervisor.run(command)
    diagnosis = diagnose_file(outcome.log, bench.project, command.cwd, outcome.exit_code)
    fresh = [path for path, stamp in _junit_files(bench).items() if reports_before.get(path) != stamp]
    verdict: Failure | None = None
    if fresh:
        try:
            diagnosis = _with_junit(diagnosis, fresh, bench.project, command.cwd)
        except ValueError as error:
            verdict = Failure(category="missing_output", message=str(error))

    if outcome.timed_out:
        verdict = Failure(category="timeout", message=f"timed out after {format_duration(timeout)}")
    elif not outcome.ok and not _is_allowed_empty_run(bench, outcome, diagnosis):
        return _exited(name, outcome, diagnosis)
    elif unmet := unmet_content(check, plain_text(outcome.output)):
        verdict = Failure(category="missing_output", message=f"its output {unmet}")
    elif not verdict:
        verdict = _doubt_about_tests(bench, name, check, outcome, diagnosis)
    failures = [verdict, *diagnosis.failures] if verdict else []
    if verdict and verdict.category == "test_failure" and diagnosis.failures:
        failures = diagnosis.failures
    return Finding(
        verdict.message if verdict else None, failures, diagnosis, outcome.exit_code, outcome.tail, outcome.log
    )


def _exited(name: str, outcome: Outcome, diagnosis: Diagnosis) -> Finding:
    error = (
        f"could not start: {outcome.start_error}" if outcome.start_error else f"exited with code {outcome.exit_code}"
    )
    failures = diagnosis.failures
    if not any(failure.severity == "error" for failure in failures):
        last_line = outcome.tail.strip().rpartition("\n")[2][:300]
        category = _CATEGORY_BY_STAGE.get(name, "unknown")
        failures = [Failure(category=category, message=f"{error}: {last_line}" if last_line else error), *failures]
    return Finding(error, failures, diagnosis, outcome.exit_code, outcome.tail, outcome.log)


def _is_allowed_empty_run(bench: Bench, outcome: Outcome, diagnosis: Diagnosis) -> bool:
    is_empty = diagnosis.tests is not None and diagnosis.tests.ran == 0 and not diagnosis.blocked
    return bench.config.allow_no_tests and is_empty and outcome.exit_code == _NO_TESTS_EXIT_CODE


def _doubt_about_tests(bench: Bench, name: str, check: Check, outcome: Outcome, diagnosis: Diagnosis) -> Failure | None:
    """Why an exit code of 0 can't be believed."""
    tests = diagnosis.tests
    named_runner = known_test_runner(check.run or "", bench.cwd(check))
    if name != "test" and not named_runner and not (tests and name not in bench.config.stage_commands):
        return None
    runner = diagnosis.runner or named_runner or "the test runner"
    if tests and tests.failed:
        return Failure(
            category="test_failure", message=f"exited with code 0, but {runner} counted {tests.failed} failed"
        )
    if bench.config.allow_no_tests:
        return None
    if tests:
        message = None if tests.ran else f"{runner} ran no test" + (f" ({tests.skipped} skipped)" * bool(tests.skipped))
    elif name == "test" and bench.config.junit:
        message = f"the tests wrote no new file that matches {', '.join(bench.config.junit)}, and printed no totals"
    elif _ended_early(diagnosis, named_runner, outcome):
        message = f"{runner} ended without counting any test"
    else:
        message = None
    return Failure(category="missing_output", message=f"{message}. {_NO_TESTS_REMEDY}") if message else None


def _ended_early(diagnosis: Diagnosis, named_runner: str | None, outcome: Outcome) -> bool:
    if diagnosis.runner:
        return diagnosis.runner not in _RUNNERS_WITHOUT_TOTALS
    return bool(named_runner) and (outcome.log is None or bool(_PROGRESS_CUT_SHORT.search(outcome.tail)))


def _junit_files(bench: Bench) -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for pattern in bench.config.junit:
        for folder in {bench.cwd(), bench.project}:
            for match in glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True):
                if (path := folder / match).is_file():
                    status = path.stat()
                    stamps[path.resolve()] = (status.st_ino, status.st_mtime_ns, status.st_size)
    return stamps


def _with_junit(from_log: Diagnosis, files: list[Path], project: Path, cwd: Path) -> Diagnosis:
    from arios.diagnosis.junit import read_junit

    exact = read_junit(sorted(files), project, cwd)
    # A build that failed before any test ran is only in the log.
    failures = exact.failures or from_log.failures
    update = {
        "failures": failures,
        "runner": from_log.runner or exact.runner,
        "blocked": from_log.blocked or exact.blocked,
    }
    return exact.model_copy(update=update)
