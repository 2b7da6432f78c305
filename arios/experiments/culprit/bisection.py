"""Finds where in a history the traced failures go from passing to failing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from arios.experiments.culprit.carrying import overlays_of_tests
from arios.experiments.culprit.history import History, Overlay, Point
from arios.experiments.culprit.outcomes import Outcome
from arios.experiments.culprit.probing import bounds, next_position
from arios.experiments.culprit.trials import Trials
from arios.workspace.snapshot import printable

_SAYINGS = {"passes": "passes", "fails": "fails", "absent": "lacks the test", "unjudged": "can't be judged"}


@dataclass(frozen=True)
class Boundary:
    points: Sequence[Point]
    """Newest first, from the oldest that is known to fail."""
    good_at: int | None = None
    older: Outcome | None = None
    """How the second of the points came out, if it was tried."""

    @property
    def bad(self) -> Point:
        return self.points[0]

    @property
    def good(self) -> Point | None:
        return self.points[self.good_at] if self.good_at else None

    @property
    def suspects(self) -> Sequence[Point]:
        return self.points[: self.good_at or 0]


@dataclass
class Bisection:
    history: History
    trials: Trials
    latest: Boundary | None = None
    """How far it has got, should time run out."""
    tried: list[Point] = field(default_factory=list)

    def locate(self, points: Sequence[Point], hints: Collection[str] = ()) -> Boundary:
        """The first point must fail. `hints` are the ids of points that are worth trying first."""
        boundary = self._along(points, hints)
        if len(boundary.suspects) < 2 and not _is_in_branch(boundary.points):
            boundary = self._into_merge(boundary)
        may_lack_tests = boundary.older == "absent" or (boundary.older == "unjudged" and not boundary.good)
        return self.with_tests_carried_back(boundary) if may_lack_tests else boundary

    def with_tests_carried_back(self, boundary: Boundary) -> Boundary:
        """Goes on with the tests that the failing point brought, laid over the older ones.

        The search never starts so: it could stride past the green stretch, to before the code was first made right.
        """
        bad, *older = boundary.points
        if not older or older[0].overlay:
            return boundary
        overlays = overlays_of_tests(self.history, older[0], bad, self.trials.failures_at(bad))
        overlay = next((each for each in overlays if self._still_fails(bad, each)), None)
        if not overlay:
            return boundary
        self.trials.tell(f"carrying the tests of {bad.name} back")
        hints = [boundary.good.id] if boundary.good else []
        carried = self.locate([bad, *(replace(point, overlay=overlay) for point in older)], hints)
        return carried if carried.good else boundary

    def _still_fails(self, bad: Point, overlay: Overlay) -> bool:
        """The control for tests that were cut down. Whole files change nothing in the tree that they come from."""
        return not overlay.is_cut or self.trials.fails_alike(bad, replace(bad, overlay=overlay))

    def _along(self, points: Sequence[Point], hints: Collection[str]) -> Boundary:
        likely = [position for position, point in enumerate(points) if point.id in hints]
        known: dict[int, Outcome] = {0: "fails"}
        while True:
            bad, good = bounds(known)
            self.latest = Boundary(points[bad:], good and good - bad, known.get(bad + 1))
            position = next_position(known, len(points), likely)
            if position is None:
                return self.latest
            point = points[position]
            outcome = self.trials.follow(point)
            self.tried.append(point)
            self.trials.tell(printable(f"{point.name} {_SAYINGS[outcome]}"))
            # Fewer failures may be traced by now, and the earlier runs may say something else of those.
            known = {each: self.trials.follow(points[each]) if each else "fails" for each in [*known, position]}

    def _into_merge(self, boundary: Boundary) -> Boundary:
        """Looks in the branches that a failing merge brought in. If none of them fails, the merge is the cause."""
        merge = boundary.bad
        overlay = boundary.points[1].overlay if boundary.points[1:] else None
        for parent in merge.parents[1:]:
            branch = [replace(point, overlay=overlay) for point in self.history.commits(parent, merge.parents[0])]
            side = self.locate([merge, *branch])
            if side.good and (len(side.suspects) > 1 or side.bad != merge or not boundary.good):
                return side
            if not side.good and boundary.good and self.history.is_cut_off(side.bad):
                return Boundary([merge, side.bad, boundary.good], 2)
        return boundary


def _is_in_branch(points: Sequence[Point]) -> bool:
    """Whether the points lead from a merge into a branch that it brought in."""
    return len(points) > 1 and points[1].id in points[0].parents[1:]
