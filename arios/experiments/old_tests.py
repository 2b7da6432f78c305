"""Experiment: do the old tests and configuration still pass on the new source?"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from arios.checkpoint.selection import Selection, failing_tests
from arios.diagnosis.compare import compare
from arios.experiments.halves import Halves, checks_that_test
from arios.experiments.lab import Lab
from arios.schema.results import Failure, Verification

_UNRESOLVED = re.compile(
    r"cannot find (?:module|name|implementation)|undefined name|is not defined|no exported member|could not be resolved"
    r"|module .* has no attribute|unresolved (?:import|reference)",
    re.I,
)


class Outcome(Enum):
    PASS = auto()
    CANNOT_LOAD = auto()
    """They fail only because they can't load, compile, set up or resolve a name."""
    FAIL = auto()
    SILENCED = auto()
    """They fail, and what fails in them no longer gets to judge."""


@dataclass(frozen=True)
class OldTests:
    outcome: Outcome
    failure: str = ""
    """The first failure that the change's edits of tests keep from showing."""


def run_old_tests(lab: Lab, halves: Halves, in_place: Verification, repaired: Verification | None) -> OldTests:
    """Runs the old tests on the new source, and says whether and how they fail.

    `in_place` is the result of the whole change, and `repaired` the failure that it set out to repair.
    """
    tests = _tests_in_question(halves, in_place, repaired)
    old = lab.run(halves.old_tests_on_new_source, tests)
    if old.missing:
        tests = None
        old = lab.run(halves.old_tests_on_new_source)
    if old.result.passed:
        return OldTests(Outcome.PASS)
    # The change may have removed or renamed the chosen tests, so the control runs their checks whole.
    control = lab.control(halves.after, in_place, tests and {check: [] for check in tests})
    hidden = compare(control, old).new
    if hidden:
        again = lab.run(halves.old_tests_on_new_source, failing_tests(old))
        hidden = compare(control, again).new and hidden
    if not hidden:
        return OldTests(Outcome.PASS)
    judged = [failure for failure in hidden if not _could_not_load(failure, old)]
    first = (judged or hidden)[0]
    if not judged:
        outcome = Outcome.CANNOT_LOAD
    else:
        outcome = Outcome.SILENCED if any(_is_silenced(failure, control) for failure in judged) else Outcome.FAIL
    return OldTests(outcome, " ".join(filter(None, (first.test or first.location, first.first_line)))[:200])


def is_unresolved_name(failure: Failure) -> bool:
    return bool(_UNRESOLVED.search(failure.message))


def _tests_in_question(halves: Halves, in_place: Verification, repaired: Verification | None) -> Selection | None:
    checks = checks_that_test(in_place)
    if halves.edited_test_files is None or len(checks) != 1:
        return None
    failing = failing_tests(repaired) if repaired else {}
    is_whole = failing.get(checks[0]) == []
    chosen = [] if is_whole else [*failing.get(checks[0], []), *halves.edited_test_files]
    return {**failing, checks[0]: chosen} if chosen or is_whole else failing or None


def _could_not_load(failure: Failure, old: Verification) -> bool:
    if failure.test:
        return failure.test in old.unloadable.get(failure.check or "", ())
    is_blocked = any(check.blocked for check in old.result.checks if check.name == failure.check)
    return failure.category != "lint" and (is_blocked or is_unresolved_name(failure))


def _is_silenced(failure: Failure, control: Verification) -> bool:
    if not failure.test:
        return failure.category == "lint"
    return control.test_results.get(failure.check or "", {}).get(failure.test) != "passed"
