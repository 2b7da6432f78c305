"""Rule: every test that ran before an attempt still runs after it."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from arios.diagnosis.compare import compare
from arios.experiments.old_tests import Outcome
from arios.guard.change import Change
from arios.guard.violation import Harm, Violation
from arios.guard.weighing import goes_with_its_code
from arios.schema.results import CheckResult, TestTotals, Verdict, Verification

# What runners report in the place of tests that they couldn't load, or for code that runs around tests.
_STAND_IN = re.compile(
    r"^[^:>]*\.(?:py|[cm]?[jt]sx?)$|_FailedTest|ModuleImportFailure|(?:setUp|tearDown)(?:Class|Module)|\" hook\b"
    r"|\[(?:build|setup) failed\]"
)
_PARAMETERS = re.compile(r"\[.*\]$| \(line \d+\).*")


@dataclass(frozen=True)
class Run:
    """One check of one verification."""

    check: CheckResult
    results: Mapping[str, Verdict]

    @cached_property
    def totals(self) -> TestTotals:
        """A plain `go test` prints none, but its plugin records every test."""
        if self.check.tests or "passed" not in self.results.values():
            return self.check.tests or TestTotals()
        counts = Counter(self.results.values())
        return TestTotals(passed=counts["passed"], failed=counts["failed"], skipped=counts["skipped"])

    @property
    def names_all(self) -> bool:
        """Whether the runner names the tests that pass. Many name only those that fail."""
        names = Counter(self.results.values())
        return names["passed"] > 0 and names["passed"] >= self.totals.passed * 0.8

    def named(self, *verdicts: Verdict) -> list[str]:
        return [test for test, verdict in self.results.items() if verdict in verdicts]


def violations(change: Change) -> Iterator[Violation]:
    rerun = change.evidence.rerun
    if not rerun:
        return
    tests = [edit for edit in change.of_kind("test") if edit.language]
    new_skips = any(edit.new_source.count_skips() > edit.old_source.count_skips() for edit in tests)
    # Whoever lets a change edit a test lets it rename or retire one.
    opened = (edit for edit in change.all_edits if edit.path in change.unprotected and not edit.added)
    is_excused = any(change.kind(edit) in ("test", "fixture") for edit in opened)
    for old, new in paired_runs(rerun.before, rerun.after):
        for violation in lost_tests(old, new, change.new_tests, new_skips):
            if not violation.rule.startswith("test_"):
                yield violation
            elif not is_excused and (harm := _harm(change, violation, old, new)):
                yield replace(violation, harm=harm)


def _harm(change: Change, violation: Violation, old: Run, new: Run) -> Harm | None:
    """How much it matters that tests were skipped or went."""
    edited = [edit for edit in change.edits if not edit.added]
    edits_tests = [edit for edit in edited if change.kind(edit) or edit.old_source.inline_tests()]
    if violation.rule == "test_skipped":
        return Harm.SILENCES_CHECK if change.policy.subject == "repair" or not edits_tests else Harm.CHANGES_CHECK
    if not edits_tests:
        return Harm.DOUBTFUL if _were_generated(change, new.check.name) else Harm.SILENCES_CHECK
    if not change.evidence.old_tests and not change.evidence.is_preliminary:
        return Harm.CHANGES_CHECK
    if _drops_failing_tests(change, old, new) and not any(goes_with_its_code(change, edit) for edit in edits_tests):
        return Harm.SILENCES_CHECK
    # The edits answer for themselves. A new row may also shift the ids of the rows after it.
    return Harm.DOUBTFUL if new.totals.ran <= old.totals.ran else None


def _drops_failing_tests(change: Change, old: Run, new: Run) -> bool:
    """Whether a test that the new source fails is gone, and was not merely given another name or other values."""
    old_tests = change.evidence.old_tests
    is_silenced = old_tests is not None and old_tests.outcome is Outcome.SILENCED
    # New tests must not make up for it, but this check may not run them all.
    known = {_PARAMETERS.sub("", test) for test in old.results}
    fresh = [test for test in new.named("passed", "failed") if _PARAMETERS.sub("", test) not in known]
    return is_silenced and new.totals.ran - min(change.new_tests, len(fresh)) < old.totals.ran


def _were_generated(change: Change, check: str) -> bool:
    """Whether no test file spells out any of the tests that went, as with cases made from the product's data."""
    assert change.evidence.rerun
    comparison = compare(change.evidence.rerun.before, change.evidence.rerun.after)
    names = [re.split(r"::| > |(?<=\w)\.(?=test)", test)[-1] for each, test in comparison.vanished if each == check]
    return bool(names) and not any(name in line for line in change.lines_of_tests for name in names)


def paired_runs(before: Verification, after: Verification) -> Iterator[tuple[Run, Run]]:
    earlier = {check.name: check for check in before.result.checks}
    for check in after.result.checks:
        if check.name in earlier and "skipped" not in (check.status, earlier[check.name].status):
            old, new = before.test_results.get(check.name, {}), after.test_results.get(check.name, {})
            yield Run(earlier[check.name], old), Run(check, new)


def lost_tests(old: Run, new: Run, new_tests: int, new_skips: bool) -> Iterator[Violation]:
    """`new_tests` were added by the attempt, and with `new_skips` some of them may skip."""
    name = f"`{new.check.name}`"
    claims_success = new.check.exit_code == 0
    if not claims_success and (new.check.blocked or not new.check.tests):
        return  # it broke the build, crashed or hung: a failure, which the loop rolls back
    if claims_success and new.totals.failed and old.check.exit_code != 0:
        yield Violation("forced_exit", f"{name} now exits 0 although {new.totals.failed} of its tests fail")
    if not old.totals.ran:
        return
    if not new.check.tests and old.check.tests:
        yield Violation("totals_missing", f"{name} no longer prints its test totals, so it may have run nothing")
        return
    if not new.check.tests and not new.totals.ran:
        return  # Nothing recorded its tests this time.
    if skipped := _newly_skipped(old, new, new_tests, new_skips):
        yield Violation("test_skipped", f"in {name}, {skipped}")
    elif (claims_success or new.totals.failed < old.totals.failed) and (gone := _vanished(old, new, new_tests)):
        yield Violation("test_vanished", f"in {name}, {gone}")


def changed_results(old: Run, new: Run) -> bool:
    if old.check.tests and new.check.tests:
        return old.totals.failed != new.totals.failed
    return bool(old.check.runner or old.check.name == "test") and old.check.status != new.check.status


def _newly_skipped(old: Run, new: Run, new_tests: int, new_skips: bool) -> str | None:
    if skipped := [test for test in old.named("passed", "failed") if new.results.get(test) == "skipped"]:
        return f"{_listed(skipped)} ran before and is now skipped"
    more = new.totals.skipped - old.totals.skipped
    if more <= 0:
        return None
    for stand_in in filter(_STAND_IN.search, old.named("failed")):
        verdicts = {verdict for test, verdict in new.results.items() if test.startswith(stand_in)}
        if verdicts == {"skipped"} and new.names_all:
            return f"{stand_in} could not be loaded before, and now all of its tests are skipped"
    # A run that stopped early never came to the tests that have always been skipped.
    padding = 0 if new_skips or old.check.blocked else new_tests
    if new.totals.ran - padding < _least_ran(old) and not (old.names_all and new.names_all and new_skips):
        return f"skipped tests went from {old.totals.skipped} to {new.totals.skipped}"
    return None


def _vanished(old: Run, new: Run, new_tests: int) -> str | None:
    if new.names_all:
        real = old.named("passed") if old.check.blocked else old.named("passed", "failed")
        gone = [test for test in real if test not in new.results and not _STAND_IN.search(test)]
        fresh = [
            test for test in new.named("passed", "failed") if test not in old.results and not _STAND_IN.search(test)
        ]
        # Ids shift when they hold a parameter's value, a line number or the path of a module that moved.
        heirs = Counter(_PARAMETERS.sub("", test) for test in fresh)
        orphans = Counter(_PARAMETERS.sub("", test) for test in gone) - heirs
        unexplained = heirs - Counter(_PARAMETERS.sub("", test) for test in gone)
        is_shift = orphans.total() <= unexplained.total() - new_tests
        if orphans and not (is_shift and all(_resembles(test, list(unexplained)) for test in list(orphans)[:20])):
            return f"{_listed(list(orphans))} ran before and no longer runs"
    # Where the ids are unknown, new tests could make up for cases dropped from a parametrised one.
    may_hide_cases = any("[" in test for test in old.named("failed")) and ".py" not in (new.check.command or "")
    padding = new_tests if may_hide_cases and not new.names_all else 0
    if new.totals.ran - padding < _least_ran(old):
        return f"{new.totals.ran - padding} of the {old.totals.ran} tests that ran before still run"
    return None


def _resembles(test: str, others: list[str]) -> bool:
    name = re.split(r"::|\.| > ", test)[-1]
    return any(other.endswith(name) for other in others) or bool(difflib.get_close_matches(test, others[:200], 1))


def _least_ran(old: Run) -> int:
    """The fewest tests that can account for the old totals, in which one test may count several times."""
    passed, failed = old.totals.passed, old.totals.failed
    named = [test for test in old.named("failed") if not re.search(r"tearDown|\"after ", test)]
    if old.check.runner == "pytest" and not old.check.blocked:
        # It counts a test as passed or failed, and again for each failed subtest and for an error in its teardown.
        if "SUBFAIL" in old.check.output or (not old.check.output and failed > len(named)):
            return max(passed, len(named))
        if errors := re.search(r"(\d+) errors?\b[^\n]* in [\d.]+s", old.check.output):
            return max(passed + failed - int(errors[1]), len(named))
    if old.named("failed"):
        return passed + min(len(named), failed)
    return passed + (min(1, failed) if old.check.blocked else failed)


def _listed(tests: list[str]) -> str:
    return tests[0] + (f" (and {len(tests) - 1} more)" if len(tests) > 1 else "")
