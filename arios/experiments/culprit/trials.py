"""Runs what fails on other trees, and remembers how each came out."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from arios.checkpoint.selection import Selection, failing_tests
from arios.diagnosis.compare import Identity, failures_by_identity, steady
from arios.experiments.culprit.dependencies import Dependencies
from arios.experiments.culprit.history import History, Point
from arios.experiments.culprit.outcomes import Outcome, Symptoms
from arios.experiments.lab import Lab
from arios.schema.errors import CopyError
from arios.schema.results import CheckpointResult, Failure, Verification

_BY_WEIGHT: tuple[Outcome, ...] = ("passes", "fails", "unjudged", "absent")
_NOT_RUN = Verification(result=CheckpointResult(passed=False))


@dataclass
class Trials:
    lab: Lab
    history: History
    symptoms: Symptoms
    dependencies: Dependencies
    tell: Callable[[str], None]
    deadline: float
    whole_runs_left: int
    seconds: float = 0.0
    """How long the last run took."""
    installs: bool = False
    """Whether each tree gets the dependencies that it declares, and not today's."""
    lines_run: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """By path in the project."""
    _installed: dict[str, str] | None = field(default_factory=dict)
    """How the copy's dependencies differ from today's. None after an install that failed."""
    _results: dict[Point, Verification] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.traced: set[Identity] = set(self.symptoms.failures)
        """The failures that the search is about. Failures with different causes can't be traced together."""
        self._tests: Selection = failing_tests(self.symptoms.red)

    def control(self, now: Point) -> bool:
        """Whether the tree as it is fails in the copy too. Tests that pass alone are run among the others."""
        for tests in (self._tests, {check: [] for check in self._tests}):
            self._tests = tests
            result = self._results[now] = self._run(now, tests)
            if failing := self.having("fails", now):
                self.traced = failing
                return True
            if not result.selected:
                break
        return False

    def result(self, point: Point) -> Verification:
        if point not in self._results:
            self._results[point] = self._attempt(point)
        return self._results[point]

    def having(self, outcome: Outcome, point: Point) -> set[Identity]:
        """All the failures with that outcome at the point, traced or not."""
        outcomes = self.symptoms.outcomes(self.result(point))
        return {identity for identity in outcomes if outcomes[identity] == outcome}

    def follow(self, point: Point) -> Outcome:
        """If some of the traced failures pass at the point, only those are traced from then on."""
        outcomes = self.symptoms.outcomes(self.result(point))
        passing = {identity for identity in self.traced if outcomes[identity] == "passes"}
        self.traced = passing or self.traced
        return min((outcomes[identity] for identity in self.traced), key=_BY_WEIGHT.index)

    def of_all(self, result: Verification) -> Outcome:
        """The outcome that all the traced failures share. One that has been taken away counts as passing nothing."""
        outcomes = self.symptoms.outcomes(result)
        found = {outcomes[identity] for identity in self.traced}
        return found.pop() if len(found) == 1 else "unjudged"

    def again(self, point: Point, traces: bool = False) -> Outcome:
        """Runs the point anew. With `traces`, `lines_run` then has what the failing tests ran there."""
        result = self._attempt(point, traces)
        if traces:
            self.lines_run = result.called
        return self.of_all(result)

    def of_worst(self, point: Point) -> Outcome:
        """Runs the point anew. It fails if any of the traced failures does."""
        result = self._attempt(point)
        outcomes = self.symptoms.outcomes(result)
        return "fails" if any(outcomes[identity] == "fails" for identity in self.traced) else self.of_all(result)

    def failures_at(self, point: Point) -> list[Failure]:
        """The traced failures, with the places and messages that they have at the point."""
        found = failures_by_identity(self.result(point))
        return [found[identity][0] for identity in self.traced if identity in found]

    def fails_alike(self, point: Point, other: Point | None = None) -> bool:
        """Whether a traced failure says the same at the point as at the other, which by default is today's tree."""
        failures = self.failures_at(other) if other else [self.symptoms.failures[each] for each in self.traced]
        messages = {(failure.test, steady(failure.first_line)) for failure in failures}
        return any((failure.test, steady(failure.first_line)) in messages for failure in self.failures_at(point))

    def trace_hidden(self, whole: Verification, good: Point) -> bool:
        """Also traces the failures that only show in this run of the whole checkpoint, if they pass at `good`.

        A crash, a failed build or a stop at the first failure may have hidden them. Returns whether there are any.
        """
        hidden = self.symptoms.add(whole)
        if not hidden:
            return False
        tests = dict(self._tests)
        for check, more in failing_tests(whole).items():
            is_whole = not more or tests.get(check) == []
            tests[check] = [] if is_whole else [*tests.get(check, ()), *more]
        self._tests = tests
        outcomes = self.symptoms.outcomes(self._attempt(good))
        passing = {identity for identity in hidden if outcomes[identity] == "passes"}
        self.traced |= passing
        return bool(passing)

    def whole(self, point: Point) -> Verification:
        self.whole_runs_left -= 1
        return self._run(point, None)

    def has_time(self, runs: int = 2) -> bool:
        """Whether so many more runs still leave time for the whole checkpoint."""
        whole = sum(check.duration_seconds for check in self.symptoms.red.result.checks)
        kept_for_whole = 1.3 * whole if self.whole_runs_left else 0
        return time.monotonic() + runs * self.seconds + kept_for_whole < self.deadline

    def start_over(self, traced: set[Identity], installs: bool) -> None:
        """Forgets the results that rest on which dependencies were installed."""
        self.traced = traced
        self.installs = installs
        self._results = {point: result for point, result in self._results.items() if not self.dependencies.of(point)}

    def _attempt(self, point: Point, traces: bool = False) -> Verification:
        try:
            return self._run(point, self._tests, traces)
        except CopyError:
            if self.lab.copy.is_broken:
                raise
            return _NOT_RUN  # Only this tree is unfit, as when the clone lacks its submodule's commit.

    def _run(self, point: Point, tests: Selection | None, traces: bool = False) -> Verification:
        started = time.monotonic()
        wanted = self.dependencies.of(point) if self.installs else {}
        if not wanted and self._installed != {}:
            self.lab.copy.sync_ignored()
            self._installed = {}
        sets_up = wanted != self._installed
        if sets_up:
            self.tell(f"installing the dependencies of {point.name}")
            self._installed = None
        result = self.lab.run(self.history.specimen(point), tests, sets_up, traces)
        if not any(check.name == "setup" for check in result.result.failed_checks):
            self._installed = wanted
        self.seconds = time.monotonic() - started
        return result
