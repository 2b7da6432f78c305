"""Tells what a run on another tree says about each failure that is being traced."""

from collections.abc import Iterable
from typing import Literal

from arios.checkpoint.selection import covers, errors_of
from arios.diagnosis.compare import Identity, failures_by_identity
from arios.schema.results import CheckResult, Failure, Verification

Outcome = Literal["passes", "fails", "absent", "unjudged"]
"""A test is `absent` from a tree that lacks it. A tree that doesn't build, or fails in another way, is `unjudged`."""

# A linter or a type checker reports every error, so one that it leaves out is not there.
_LISTED_IN_FULL = ("lint", "type_error")
_FROM_READING = (*_LISTED_IN_FULL, "syntax_error", "build_error")
_NEVER_RAN = ("syntax_error", "build_error", "missing_dependency", "command_not_found")


class Symptoms:
    """The failures of a red verification."""

    def __init__(self, red: Verification) -> None:
        self.red = red
        self.failures: dict[Identity, Failure] = {}
        self._checks: dict[str, CheckResult] = {}
        self._unloadable: set[Identity] = set()
        self.add(red)

    def add(self, red: Verification) -> set[Identity]:
        """Takes in the failures of a verification, and returns those that are new."""
        self._checks = {check.name: check for check in red.result.failed_checks} | self._checks
        known = {(failure.check, failure.test) for failure in self.red.known if failure.test}
        new = {
            identity: same[0]
            for identity, same in failures_by_identity(red).items()
            if identity[0] in self._checks and identity not in known and identity not in self.failures
        }
        self.failures |= new
        unloadable = {(check, test) for check, tests in red.unloadable.items() for test in tests}
        self._unloadable.update(new.keys() & unloadable)
        return set(new)

    def outcomes(self, other: Verification) -> dict[Identity, Outcome]:
        checks = {check.name: check for check in other.result.checks}
        found = dict(failures_by_identity(other))
        outcomes: dict[Identity, Outcome] = {}
        for identity, failure in self.failures.items():
            check = checks.get(failure.check or "")
            if not check or check.status == "skipped":
                outcomes[identity] = "unjudged"
            elif identity in found:
                outcomes[identity] = "unjudged" if self._never_ran(failure, found[identity][0], other) else "fails"
            elif failure.test:
                outcomes[identity] = self._of_test(failure.test, check, other)
            else:
                outcomes[identity] = self._of_finding(identity, check, other, found)
        return outcomes

    def is_green(self, other: Verification) -> bool:
        """Whether a run of the whole checkpoint passed. With `--base`, failures that also occur there don't count."""
        if other.result.passed or not self.red.known:
            return other.result.passed
        at_base = self.red.result.model_copy(update={"failures": self.red.known})
        known = failures_by_identity(Verification(result=at_base))
        has_run = all(check.status != "skipped" for check in other.result.checks)
        return has_run and all(len(same) <= len(known[each]) for each, same in failures_by_identity(other).items())

    def are_certain(self, identities: Iterable[Identity]) -> bool:
        """Whether they come from reading the code and not from running it, and so are never a matter of chance."""
        return all(self.failures[identity].category in _FROM_READING for identity in identities)

    def are_named_in(self, identities: Iterable[Identity], green: Verification) -> bool:
        """Whether the runner named one of them as passing. Otherwise the tree may just lack the test."""
        failures = (self.failures[identity] for identity in identities)
        return any(failure.test in green.test_results.get(failure.check or "", {}) for failure in failures)

    def _never_ran(self, now: Failure, then: Failure, other: Verification) -> bool:
        check = now.check or ""
        was_unloadable = then.test in other.unloadable.get(check, ()) or then.category in _NEVER_RAN
        is_unloadable = (check, now.test) in self._unloadable or now.category in _NEVER_RAN
        return was_unloadable and not is_unloadable

    def _of_test(self, test: str, check: CheckResult, other: Verification) -> Outcome:
        results = other.test_results.get(check.name, {})
        own = [results[test]] if test in results else [results[each] for each in results if covers(test, each)]
        if "passed" in own:
            return "passes"
        if "failed" in own or check.blocked or other.unloadable.get(check.name) or check.exit_code is None:
            return "unjudged"
        is_missing = test in other.missing.get(check.name, ())
        if own or is_missing or "passed" in results.values():
            return "unjudged" if _has_crashed(check, other) else "absent"
        if check.status == "passed":
            return "passes"
        # The runner names only what fails. A failure that today's run doesn't have may have stopped it early.
        failing_now = {failure.test for failure in [*self.failures.values(), *self.red.known] if failure.test}
        failing_then = {failure.test for failure in errors_of(other, check.name)}
        return "passes" if check.tests and failing_then and failing_then <= failing_now else "unjudged"

    def _of_finding(
        self, identity: Identity, check: CheckResult, other: Verification, found: Iterable[Identity]
    ) -> Outcome:
        if check.status == "passed":
            return "passes"
        if check.blocked or check.exit_code is None:
            return "unjudged"
        if other.missing.get(check.name) and not (check.tests and check.tests.ran):
            return "absent"
        if self._checks[check.name].blocked and check.tests and check.tests.ran:
            return "passes"
        errors = [self.failures[identity], *errors_of(other, check.name)]
        was_elsewhere = any(each[-1] == identity[-1] for each in found)
        is_listed = len(errors) > 1 and all(failure.category in _LISTED_IN_FULL for failure in errors)
        return "passes" if is_listed and not was_elsewhere else "unjudged"


def _has_crashed(check: CheckResult, verification: Verification) -> bool:
    """Whether something went wrong outside the tests, besides that a chosen one was not there."""
    return any(not each.test and each.category in _NEVER_RAN for each in errors_of(verification, check.name))
