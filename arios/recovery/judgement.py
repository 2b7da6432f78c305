"""Whether a red attempt is progress, and whether a loop is stuck."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from arios.schema.events import AttemptFinished
from arios.schema.plan import Step
from arios.schema.results import CheckResult, Failure, Verification

STUCK_AFTER = 3

_VOLATILE = re.compile(r"0x[0-9a-f]+|\d+(?:\.\d+)?|/tmp/\S+", re.IGNORECASE)

Identity = tuple[str | None, ...]


def setback(before: Verification, after: Verification) -> str | None:
    """Why `after` is no progress on `before`; None if it is."""
    checks_after = {check.name: check for check in after.result.checks}
    for old in before.result.checks:
        if regression := _regression(old, checks_after[old.name], before, after):
            return regression
    if any(old.blocked and _has_cleared(checks_after[old.name]) for old in before.result.checks):
        return None
    old_failures, new_failures = _identities(before), _identities(after)
    if new_failures < old_failures or _fewer_of_very_many(before, after):
        return None
    if new_failures == old_failures:
        remaining = next(iter(_errors(after)), None)
        return "the same failures remain" + (f": {_first_line(remaining)}" if remaining else "")
    new = next((f for f in _errors(after) if _identity(f) in new_failures - old_failures), None)
    return f"a new failure appeared: {_first_line(new)}" if new else "other tests fail than before"


def fingerprint(patch: str, steps: Sequence[Step], ending: Verification | str) -> str:
    failure = (
        _VOLATILE.sub("#", ending) if isinstance(ending, str) else sorted(map(repr, _identities(ending).elements()))
    )
    commands = [step.model_dump_json() for step in steps]
    return hashlib.sha256(repr((patch, commands, failure)).encode()).hexdigest()[:16]


def is_stuck(attempts: Sequence[AttemptFinished]) -> bool:
    latest = [finished.fingerprint for finished in attempts[-STUCK_AFTER:]]
    return len(latest) == STUCK_AFTER and latest[0] is not None and len(set(latest)) == 1


def _regression(old: CheckResult, new: CheckResult, before: Verification, after: Verification) -> str | None:
    if old.status == "passed" and new.status != "passed":
        return f"the check {old.name} passed before and no longer does"
    now = after.ledgers.get(old.name, {})
    for test, verdict in before.ledgers.get(old.name, {}).items():
        if verdict == "passed" and now.get(test) == "failed":
            return f"the test {test} passed before and now fails"
    if not old.tests:
        return None
    passed, ran = (new.tests.passed, new.tests.ran) if new.tests else (0, 0)
    # Runners count a file that did not import as one failed test, so those totals aren't comparable.
    if passed < old.tests.passed or (ran < old.tests.ran and not old.blocked):
        return f"{old.name} now passes {passed} of {ran} tests, against {old.tests.passed} of {old.tests.ran} before"
    return None


def _has_cleared(check: CheckResult) -> bool:
    return check.status != "skipped" and not check.blocked


def _fewer_of_very_many(before: Verification, after: Verification) -> bool:
    """Lists of failures are capped, so past the cap only the totals can show a subset."""

    def failed(verification: Verification) -> int:
        return sum(check.tests.failed for check in verification.result.checks if check.tests)

    named = sum(count for identity, count in _identities(before).items() if identity[1] == "test")
    return named < failed(before) and 0 < failed(after) < failed(before)


def _errors(verification: Verification) -> list[Failure]:
    return [failure for failure in verification.result.failures if failure.severity == "error"]


def _identity(failure: Failure) -> Identity:
    """Without the line, which any edit moves."""
    if failure.test:
        return failure.check, "test", failure.test
    return failure.check, failure.category, failure.file, _VOLATILE.sub("#", failure.message.partition("\n")[0])


def _identities(verification: Verification) -> Counter[Identity]:
    identities = Counter(map(_identity, _errors(verification)))
    for identity in identities:
        if identity[1] == "test":
            identities[identity] = 1
    for check, ledger in verification.ledgers.items():
        identities |= Counter((check, "test", test) for test, verdict in ledger.items() if verdict == "failed")
    return identities


def _first_line(failure: Failure) -> str:
    return " ".join(filter(None, (failure.test or failure.location, failure.message.partition("\n")[0])))[:300]
