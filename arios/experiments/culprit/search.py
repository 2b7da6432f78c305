"""The search: where it turned red, whether that holds up, which hunks did it, and whether their revert passes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from arios.experiments.culprit import reasons
from arios.experiments.culprit.bisection import Bisection, Boundary
from arios.experiments.culprit.carrying import parts_of_tests
from arios.experiments.culprit.change import Change
from arios.experiments.culprit.dependencies import Dependencies
from arios.experiments.culprit.finding import Finding
from arios.experiments.culprit.flakes import holds_up
from arios.experiments.culprit.history import History, Point
from arios.experiments.culprit.hunks import Hunk
from arios.experiments.culprit.outcomes import Symptoms
from arios.experiments.culprit.reverting import Reverter
from arios.experiments.culprit.trials import Trials
from arios.experiments.halves import checks_that_test
from arios.experiments.lab import Lab, left_out_hint
from arios.project.manifests import normalised
from arios.project.tree import as_text
from arios.schema.results import Verification

_MOST_LATER_COMMITS = 12
_MOST_ROUNDS = 4


class Search:
    """One search for a culprit. `finding` is true at every moment, so the search may be stopped at any."""

    def __init__(
        self,
        lab: Lab,
        history: History,
        red: Verification,
        tell: Callable[[str], None],
        deadline: float,
        whole_runs: int,
    ) -> None:
        """`whole_runs` is how often the whole checkpoint may run. Every other run is of what fails."""
        self.finding = Finding()
        self._lab = lab
        self._history = history
        self._red = red
        self._symptoms = Symptoms(red)
        self._dependencies = Dependencies(history)
        self._trials = Trials(lab, history, self._symptoms, self._dependencies, tell, deadline, whole_runs)
        self._bisection = Bisection(history, self._trials)

    def run(self, points: Sequence[Point], hints: Collection[str], limit: str | None) -> None:
        """`points` go back in time from the tree as it is, to the revision `limit` if the user gave one.

        `hints` are the ids of those that may well pass.
        """
        if not self._trials.control(points[0]):
            self.finding = Finding(note=reasons.NOT_REPRODUCED + left_out_hint(self._lab.copy))
            return
        boundary = self._locate(points, hints)
        if limit and not boundary.good and boundary.bad == points[-1] and not self._dependencies.of(boundary.bad):
            self.finding = Finding(note=reasons.fails_at_limit(boundary.bad, limit))
            return
        for _ in range(_MOST_ROUNDS):
            other = self._examine(boundary, points)
            if not other:
                return
            boundary = other
        self.finding = Finding(note=reasons.COMES_AND_GOES)

    def note_time_is_up(self, limit: str) -> None:
        boundary = self._bisection.latest
        suspects = boundary.suspects if boundary and not self.finding.bad else []
        self.finding = replace(self.finding, note=reasons.out_of_time(limit, suspects), suspects=suspects)

    def _locate(self, points: Sequence[Point], hints: Collection[str]) -> Boundary:
        """Today's dependencies are the quickest to try. If the answer may rest on them, each tree gets its own."""
        traced_at_first = self._trials.traced
        boundary = self._bisection.locate(points, hints)
        decisive = [boundary.bad, boundary.good] if boundary.good else self._bisection.tried
        if not self._can_install() or not any(map(self._dependencies.of, decisive)):
            return boundary
        traced_at_boundary = self._trials.traced
        self._trials.start_over(traced_at_first, installs=True)
        likely = [point.id for point in decisive] if boundary.good else hints
        installed = self._bisection.locate(points, likely)
        if len(installed.suspects) == 1 or not boundary.good:
            return installed
        self._trials.start_over(traced_at_boundary, installs=False)
        return boundary

    def _examine(self, boundary: Boundary, points: Sequence[Point]) -> Boundary | None:
        """Settles `finding`, or returns another boundary if this one turns out not to be the cause."""
        self.finding = Finding()
        self._bisection.latest = boundary
        bad, good = boundary.bad, boundary.good
        if not good:
            self.finding = self._nothing_passes(boundary)
        elif not holds_up(self._trials, good, bad):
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
        """Finds the hunks. They may show that the change only added a test, or only began to use a package."""
        bad = boundary.bad
        change = Change(self._history, self._trials, good, bad, self._lab.copy.workdir.supervisor.check)
        may_be_new = any(map(change.is_in_tests, change.hunks)) and self._may_lack_the_tests(good)
        has_own_packages = self._trials.installs or not self._dependencies.of(bad)
        if self._trials.fails_alike(bad) and has_own_packages and not may_be_new:
            self.finding = Finding(bad, good)

        reverter = Reverter(change, self._trials)
        hunks = reverter.fewest_hunks()
        only_adds_tests = bool(hunks) and all(change.is_in_tests(hunk) and hunk.only_adds for hunk in hunks)
        if only_adds_tests and (may_be_new or self._extends_failing_tests(bad, hunks)):
            self.finding = Finding()
            already_tried = len(self._bisection.tried)
            carried = self._bisection.with_tests_carried_back(replace(boundary, good_at=None, older="absent"))
            # The real cause may be among the older trees on which the new assertion could not run.
            is_open = any(self._trials.follow(point) != "fails" for point in self._bisection.tried[already_tried:])
            if carried.good or may_be_new or (is_open and bad.is_commit):
                return carried
        if not has_own_packages and (packages := self._upgraded_packages(change, hunks)):
            suspects = [*self._dependencies.upgrades(bad), bad]
            self.finding = Finding(note=reasons.maybe_upgrade(bad, packages), suspects=suspects)
            return None
        return self._confirm(reverter, hunks, points)

    def _confirm(self, reverter: Reverter, hunks: Sequence[Hunk], points: Sequence[Point]) -> Boundary | None:
        """Tests the revert. If it doesn't help, the fault of this change may have been fixed since."""
        change = reverter.change
        revert = change.revert(hunks)
        fails_alike = self._trials.fails_alike(change.bad)
        if fails_alike:
            self.finding = Finding(change.bad, change.good, revert)
        for finding in reverter.tested(hunks):
            self.finding = finding
        if self.finding.offers_patch:
            return None
        if later := self._later_pass(change.bad, {hunk.path for hunk in hunks}, points):
            self.finding = Finding()
            return self._bisection.locate(points, [later.id])
        # No revert bears the blame out, so chance is ruled out a second time.
        if not holds_up(self._trials, change.good, change.bad):
            self.finding = Finding(note=reasons.FLAKY)
        elif not fails_alike:
            self.finding = Finding(note=reasons.failed_otherwise(change.bad), suspects=[change.bad])
        elif not hunks or change.outcome_without(hunks) != "passes":
            self.finding = Finding(change.bad, change.good, note=reasons.NOT_IN_HUNKS)
        else:
            self.finding = replace(self.finding, offers_patch=bool(revert.hunks), note=reasons.no_revert(revert))
        return None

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

    def _extends_failing_tests(self, bad: Point, hunks: Sequence[Hunk]) -> bool:
        """A new assertion or table row, like a new test, may only show what an older commit broke."""
        paths = {hunk.path for hunk in hunks}
        return paths == parts_of_tests(self._history, bad, paths, self._trials.failures_at(bad))

    def _upgraded_packages(self, change: Change, hunks: Sequence[Hunk]) -> list[str]:
        files = (change.files[path] for path in {hunk.path for hunk in hunks})
        sources = [as_text(file.content) for file in files if file]
        packages = self._dependencies.upgraded_since(change.bad, sources, self._red.result)
        # A lock file also has the version of the project itself.
        own = {normalised(name) for hunk in hunks for name in hunk.path.split("/")}
        return [package for package in packages if package not in own]

    def _can_install(self) -> bool:
        config = self._lab.config
        return bool(config.setup_command) and not self._lab.copy.outside_setup(config)
