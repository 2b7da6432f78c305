"""The search: where it turned red, whether that holds up, which hunks did it, and whether their revert passes."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from arios.diagnosis.compare import failures_by_identity
from arios.experiments.culprit import reasons
from arios.experiments.culprit.bisection import Bisection, Boundary
from arios.experiments.culprit.change import Change, Revert
from arios.experiments.culprit.dependencies import Dependencies
from arios.experiments.culprit.history import History, Point
from arios.experiments.culprit.hunks import Hunk
from arios.experiments.culprit.outcomes import Outcome, Symptoms
from arios.experiments.culprit.trials import Trials
from arios.experiments.halves import checks_that_test
from arios.experiments.lab import Lab
from arios.project.tree import as_text, joined
from arios.schema.results import Verification

# Both sides of the boundary run again, in an order that no simple rhythm of a flaky test follows.
# It seldom changes sides, since each change may take a build or an install.
_REPEATS: tuple[Outcome, ...] = ("passes", "passes", "fails", "fails", "fails", "passes", "passes")
_LEAST_REPEATS = 4
_MOST_LATER_COMMITS = 12
_MOST_ROUNDS = 4
_MOST_WIDENINGS = 3


@dataclass
class Finding:
    """What the search knows so far. It names a change only when `bad` is set."""

    bad: Point | None = None
    good: Point | None = None
    revert: Revert | None = None
    is_tested: bool = False
    revert_passes: bool = False
    note: str | None = None
    suspects: Sequence[Point] = field(default_factory=list)


class Search:
    """`finding` is true at every moment, so the search may be stopped at any."""

    def __init__(
        self, lab: Lab, history: History, red: Verification, tell: Callable[[str], None], deadline: float = math.inf
    ) -> None:
        self.finding = Finding()
        self._lab = lab
        self._history = history
        self._red = red
        self._tell = tell
        self._deadline = deadline
        self._symptoms = Symptoms(red)
        self._dependencies = Dependencies(history)
        self._trials = Trials(lab, history, self._symptoms, self._dependencies, tell)
        self._bisection = Bisection(history, self._trials, tell)

    def run(self, points: Sequence[Point], hints: Collection[str]) -> None:
        """`points` go back in time from the tree as it is. `hints` are the ids of those that may well pass."""
        if not self._trials.control(points[0]):
            self.finding = Finding(note=reasons.not_reproduced(self._lab.copy.left_out))
            return
        boundary: Boundary | None = self._locate(points, hints)
        for _ in range(_MOST_ROUNDS):
            if boundary:
                boundary = self._examine(boundary, points)
        if boundary:
            self.finding = Finding(note=reasons.COMES_AND_GOES)

    def note_time_is_up(self, limit: str) -> None:
        boundary = self._bisection.latest
        suspects = boundary.suspects if boundary and not self.finding.bad else []
        self.finding = replace(self.finding, note=reasons.out_of_time(limit, suspects), suspects=suspects)

    def _locate(self, points: Sequence[Point], hints: Collection[str]) -> Boundary:
        """Today's dependencies are the quickest to try. If the answer may rest on them, each tree gets its own."""
        traced = self._trials.traced
        boundary = self._bisection.locate(points, hints)
        decisive = [boundary.bad, boundary.good] if boundary.good else self._bisection.tried
        if not self._can_install() or not any(map(self._dependencies.of, decisive)):
            return boundary
        traced, self._trials.traced = self._trials.traced, traced
        self._trials.install_from_now_on(True)
        likely = [point.id for point in decisive] if boundary.good else hints
        installed = self._bisection.locate(points, likely)
        if len(installed.suspects) == 1 or not boundary.good:
            return installed
        self._trials.traced = traced
        self._trials.install_from_now_on(False)
        return boundary

    def _examine(self, boundary: Boundary, points: Sequence[Point]) -> Boundary | None:
        """Settles `finding`, or returns another boundary if this one turns out not to be the cause."""
        self.finding = Finding()
        self._bisection.latest = boundary
        bad, good = boundary.bad, boundary.good
        if not good:
            self.finding = self._nothing_passes(boundary)
        elif not self._holds_up(good, bad):
            self.finding = Finding(note=reasons.FLAKY)
        elif len(boundary.suspects) > 1:
            if later := self._later_pass(bad, self._history.paths_between(good, bad), points):
                return self._bisection.locate(points, [later.id])
            is_cut_off = any(map(self._history.is_cut_off, boundary.suspects))
            self.finding = Finding(note=reasons.in_range(boundary.suspects, is_cut_off), suspects=boundary.suspects)
        else:
            return self._explain(boundary, good, points)
        return None

    def _explain(self, boundary: Boundary, good: Point, points: Sequence[Point]) -> Boundary | None:
        bad = boundary.bad
        change = Change(self._history, self._trials, good, bad, self._lab.copy.workdir.supervisor.check)
        may_be_new = any(map(change.is_in_tests, change.hunks)) and self._may_lack_the_tests(good)
        has_own_packages = self._trials.installs or not self._dependencies.of(bad)
        fails_alike = self._trials.fails_alike(bad)
        if fails_alike and has_own_packages and not may_be_new:
            self.finding = Finding(bad, good)

        hunks = self._narrow(change)
        only_adds_tests = bool(hunks) and all(change.is_in_tests(hunk) and not hunk.removed for hunk in hunks)
        if only_adds_tests and (may_be_new or self._extends_failing_tests(hunks)):
            already_tried = len(self._bisection.tried)
            carried = self._bisection.with_tests_carried_back(replace(boundary, good_at=None, older="absent"))
            # The real cause may be among the older trees on which the new assertion could not run.
            is_open = any(self._trials.follow(point) != "fails" for point in self._bisection.tried[already_tried:])
            if carried.good or may_be_new or (is_open and bad.is_commit):
                return carried
        if not has_own_packages and (packages := self._upgraded_packages(bad, change, hunks)):
            suspects = [*self._dependencies.upgrades(bad), bad]
            self.finding = Finding(note=reasons.maybe_upgrade(bad, packages), suspects=suspects)
            return None

        revert = change.revert(hunks)
        if fails_alike:
            self.finding = Finding(bad, good, revert)
        result = self._try(revert)
        if result and self._trials.of_all(result) == "passes":
            self.finding = self._tested(bad, good, revert, result)
            self._widen(change, hunks, result)
            return None
        if later := self._later_pass(bad, {hunk.path for hunk in hunks}, points):
            self.finding = Finding()
            return self._bisection.locate(points, [later.id])
        if not self._holds_up(good, bad):  # No revert bears it out, so chance must be ruled out twice.
            self.finding = Finding(note=reasons.FLAKY)
        elif fails_alike and (not hunks or change.outcome_without(hunks) != "passes"):
            self.finding = Finding(bad, good, note=reasons.NOT_IN_HUNKS)
        elif fails_alike:
            self.finding = Finding(bad, good, revert, bool(result), note=reasons.no_revert(revert))
        else:
            self.finding = Finding(note=reasons.failed_otherwise(bad), suspects=[bad])
        return None

    def _holds_up(self, good: Point, bad: Point) -> bool:
        """Traces whatever changes at the boundary, and tells whether that is more than chance."""
        trials = self._trials
        trials.traced = trials.having("passes", good) & trials.having("fails", bad)
        if not trials.traced or self._symptoms.are_certain(trials.traced):
            return bool(trials.traced)
        self._tell(f"running {bad.name} and {good.name} again, to rule out a flake")
        for number, expected in enumerate(_REPEATS):
            if number >= _LEAST_REPEATS and not self._has_time(runs=8):
                break
            point = good if expected == "passes" else bad
            if trials.again(point, traces=number == _REPEATS.index("fails")) != expected:
                return False
        return True

    def _narrow(self, change: Change, needed: Sequence[Hunk] = ()) -> list[Hunk]:
        hunks = change.hunks
        if len(hunks) - len(needed) > 1:
            self._tell(f"trying which of the {len(hunks)} hunks matter")
            for hunks in change.narrowed(self._has_time, needed):
                self._tell(f"it passes with {len(hunks)} of them taken back")
        return hunks

    def _widen(self, change: Change, hunks: Sequence[Hunk], result: Verification) -> None:
        """Takes more hunks back for the failures that only show once the traced ones pass."""
        for _ in range(_MOST_WIDENINGS):
            if self.finding.revert_passes or len(hunks) == len(change.hunks) or not self._has_time(runs=4):
                return
            if not self._trials.trace_hidden(result, change.good):
                return
            self._tell("the revert uncovers more failures of the same change")
            hunks = self._narrow(change, hunks)
            revert = change.revert(hunks)
            wider = self._try(revert)
            if not wider or self._trials.of_all(wider) != "passes":
                return
            result = wider
            self.finding = self._tested(change.bad, change.good, revert, result)

    def _tested(self, bad: Point, good: Point, revert: Revert, result: Verification) -> Finding:
        passes = self._is_green(result)
        return Finding(bad, good, revert, True, passes, None if passes else reasons.also_fails(result))

    def _try(self, revert: Revert) -> Verification | None:
        if not revert.hunks:
            return None
        self._tell("running the whole checkpoint with the revert")
        return self._trials.whole(Point(self._history.now, "the revert", overlay=revert.overlay))

    def _later_pass(self, bad: Point, paths: Collection[str], points: Sequence[Point]) -> Point | None:
        """Bisection may have found a fault that was fixed since. Its fix most likely touched the same files."""
        if not bad.is_commit or bad.overlay:
            return None
        later = self._history.touching(paths, bad.id, _MOST_LATER_COMMITS)
        passing = (point for point in later if self._trials.of_all(self._trials.result(point)) == "passes")
        return next((point for point in passing if point in points), None)

    def _nothing_passes(self, boundary: Boundary) -> Finding:
        oldest = boundary.bad
        if self._history.is_cut_off(oldest):
            return Finding(note=reasons.SHALLOW)
        if not self._trials.installs and (manifests := self._dependencies.of(oldest)):
            return Finding(note=reasons.needs_setup(manifests), suspects=self._dependencies.upgrades(oldest))
        return Finding(note=reasons.never_passed(oldest, boundary.older))

    def _may_lack_the_tests(self, good: Point) -> bool:
        """Where a runner doesn't name what passes, a tree also passes by not having the test yet."""
        traced = self._trials.traced
        checks = checks_that_test(self._red)
        is_of_tests = all(identity[0] in checks for identity in traced) and not self._symptoms.are_certain(traced)
        return is_of_tests and not good.overlay and not self._symptoms.are_named_in(traced, self._trials.result(good))

    def _extends_failing_tests(self, hunks: Sequence[Hunk]) -> bool:
        """A new assertion or table row, like a new test, may only show what an older commit broke."""
        failures = [self._symptoms.failures[identity] for identity in self._trials.traced]
        names = {name for each in failures if each.test for name in (each.file, each.test.partition("::")[0]) if name}
        return {hunk.path for hunk in hunks} <= {joined(self._history.project, name) for name in names}

    def _upgraded_packages(self, bad: Point, change: Change, hunks: Sequence[Hunk]) -> list[str]:
        files = (change.files[path] for path in {hunk.path for hunk in hunks})
        sources = [as_text(file.content) for file in files if file]
        packages = self._dependencies.upgraded_since(bad, sources, self._red.result.output)
        # A lock file also has the version of the project itself.
        own = {name.replace("_", "-").lower() for hunk in hunks for name in hunk.path.split("/")}
        return [package for package in packages if package not in own]

    def _is_green(self, result: Verification) -> bool:
        """With `--base`, the failures that also occur there don't count."""
        if result.result.passed or not self._red.known:
            return result.result.passed
        known = failures_by_identity(
            Verification(result=self._red.result.model_copy(update={"failures": self._red.known}))
        )
        found = failures_by_identity(result)
        has_run = all(check.status != "skipped" for check in result.result.checks)
        return has_run and all(len(same) <= len(known[identity]) for identity, same in found.items())

    def _can_install(self) -> bool:
        config = self._lab.config
        return bool(config.setup_command) and not self._lab.copy.outside_setup(config)

    def _has_time(self, runs: int = 2) -> bool:
        """Whether so many more runs still leave time for the whole checkpoint."""
        whole = sum(check.duration_seconds for check in self._red.result.checks)
        return time.monotonic() + runs * self._trials.seconds + 1.3 * whole < self._deadline
