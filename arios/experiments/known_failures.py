"""Rewrites a verification so that failures which also occur at the base no longer count."""

from collections import Counter
from collections.abc import Sequence

from arios.checkpoint.selection import covers
from arios.diagnosis.evidence import MOST_FAILURES
from arios.schema.results import CheckResult, Failure, Verdict, Verification, errors_first

_MOST_IN_OUTPUT = 20


def without_known(verification: Verification, known: Sequence[Failure]) -> Verification:
    """A check passes if all of its errors are known. The test results and totals stay as the runner gave them."""
    if not known:
        return verification
    result = verification.result
    headlines = dict(zip((check.name for check in result.failed_checks), result.errors, strict=False))
    checks = []
    listed: list[Failure] = []
    unlisted: list[Failure] = []
    for check in result.checks:
        failures = [failure for failure in [*result.failures, *verification.unlisted] if failure.check == check.name]
        own_known = [failure for failure in known if failure.check == check.name]
        if own_known:
            failures = _new_errors(failures, own_known, verification.test_results.get(check.name, {}))
            check = _with_only(check, failures, len(own_known))
            headlines[check.name] = f"{check.name}: {check.error}: {_line(failures[0])}" if failures else ""
        checks.append(check)
        listed += failures[:MOST_FAILURES]
        unlisted += failures[MOST_FAILURES:]

    failed = [check for check in checks if check.status == "failed"]
    update = {
        "passed": all(check.status == "passed" for check in checks),
        "tests_pass": result.tests_pass or not any(check.runner or check.name == "test" for check in failed),
        "output": "\n".join(check.output for check in failed),
        "errors": list(filter(None, headlines.values())),
        "checks": checks,
        "failures": errors_first(listed),
        "known_failures": len(known),
        "new_failures": sum(failure.severity == "error" for failure in [*listed, *unlisted]),
    }
    changed = {"result": result.model_copy(update=update), "unlisted": unlisted, "known": list(known)}
    return verification.model_copy(update=changed)


def _new_errors(failures: Sequence[Failure], known: Sequence[Failure], results: dict[str, Verdict]) -> list[Failure]:
    known_tests = {failure.test for failure in known}
    left = Counter(failure.model_dump_json() for failure in known)
    new = []
    for failure in failures:
        if failure.severity != "error" or (failure.test and failure.test in known_tests):
            continue
        key = failure.model_dump_json()
        left[key] -= 1
        if left[key] < 0:
            new.append(failure)
    # Past the limit of what a log's reader keeps, a failed test has a result but no message.
    described = known_tests | {failure.test for failure in new}
    for test, verdict in results.items():
        if verdict == "failed" and test not in described and not any(covers(test, other or "") for other in described):
            new.append(Failure(check=known[0].check, category="test_failure", test=test, message="failed"))
    return new


def _with_only(check: CheckResult, new: Sequence[Failure], known: int) -> CheckResult:
    """Replace the check's output too, since agents are shown it, and it holds the known failures."""
    update: dict[str, object] = {"status": "passed", "error": None, "output": "", "blocked": False}
    if new:
        output = "\n\n".join(f"{_place(failure)}\n{failure.message}" for failure in new[:_MOST_IN_OUTPUT])
        is_blocked = check.blocked and not all(failure.test for failure in new)
        update = {"error": f"{len(new)} new and {known} known failures", "output": output, "blocked": is_blocked}
    return check.model_copy(update={**update, "known_failures": known})


def _place(failure: Failure) -> str:
    return " ".join(filter(None, (failure.test, failure.location)))


def _line(failure: Failure) -> str:
    return ": ".join(filter(None, (failure.location or failure.test, failure.first_line)))
