"""Chooses tests to run again, and tells a failed assertion from a test that could not run."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from arios.schema.results import Failure, Verification

Selection = Mapping[str, Sequence[str]]
"""By check name, the ids of tests or suites, and the paths of test files. An empty list means the whole check."""

_SEPARATORS = ("::", " > ", "/", "[", ".")
# A longer list saves little, and would not fit on a command line.
_MOST_CHOSEN = 200


class Scope(NamedTuple):
    """How much of one check to run."""

    tests: Sequence[str] = ()
    keep_going: bool = False
    """Whether to lift the runner's option to stop at the first failure."""
    traces: bool = False
    """Whether to note which lines the chosen tests run."""


def scope_of(tests: Sequence[str], keep_going: bool, traces: bool = False) -> Scope:
    if len(tests) > _MOST_CHOSEN:
        return Scope(keep_going=True)
    return Scope(tuple(dict.fromkeys(tests)), keep_going, traces and bool(tests))


def covers(entry: str, test: str) -> bool:
    """Tell whether the entry is the test, or a suite, class or table of cases that holds it."""
    return test.startswith(entry) and (test == entry or test.startswith(_SEPARATORS, len(entry)))


def failing_tests(verification: Verification) -> dict[str, list[str]]:
    """Return the selection that runs again what failed. A check that failed outside its tests is chosen whole."""
    selection = {}
    for check in verification.result.checks:
        if check.status != "failed":
            continue
        errors = errors_of(verification, check.name)
        results = verification.test_results.get(check.name, {})
        tests = [failure.test for failure in errors if failure.test]
        named = {*tests, *(failure.test for failure in verification.known if failure.test)}
        # A parent fails with its subtest, and choosing it would choose every other subtest too.
        failed = [test for test, verdict in results.items() if verdict == "failed" and test not in named]
        tests += [test for test in failed if not any(covers(test, other) for other in named)]
        files = [entry for entry in verification.unloadable.get(check.name, []) if entry not in named]
        is_explained = all(failure.test for failure in errors) or bool(files and check.blocked)
        selection[check.name] = list(dict.fromkeys([*tests, *files])) if is_explained else []
    return selection


def is_load_error(message: str) -> bool:
    """Tell whether a test's error says that a module or a name could not be found."""
    from arios.project.ecosystem import any_ecosystem

    return bool(re.match(any_ecosystem().unresolved_name, message))


def errors_of(verification: Verification, check: str | None = None) -> list[Failure]:
    """Return all errors, or those of one check, with the ones that a report has no room to list."""
    failures = [*verification.result.failures, *verification.unlisted]
    return [failure for failure in failures if failure.severity == "error" and check in (None, failure.check)]
