"""Finds which hunks of the culprit to take back, and runs the whole checkpoint without them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arios.experiments.culprit import reasons
from arios.experiments.culprit.change import Change, Revert
from arios.experiments.culprit.finding import Finding
from arios.experiments.culprit.history import Point
from arios.experiments.culprit.hunks import Hunk
from arios.experiments.culprit.trials import Trials
from arios.schema.results import Verification

_MOST_WIDENINGS = 3


@dataclass(frozen=True)
class Reverter:
    change: Change
    trials: Trials

    def fewest_hunks(self, needed: Sequence[Hunk] = ()) -> list[Hunk]:
        hunks = self.change.hunks
        if len(hunks) - len(needed) > 1:
            self.trials.tell(f"trying which of the {len(hunks)} hunks matter")
            for hunks in self.change.narrowed(needed):
                self.trials.tell(f"it passes with {len(hunks)} of them taken back")
        return hunks

    def tested(self, hunks: Sequence[Hunk]) -> Iterator[Finding]:
        """Yields a finding if taking the hunks back in today's tree fixes what is traced.

        Better ones follow if that uncovers more failures of the same change, and more of its hunks fix those.
        """
        change = self.change
        for widenings_left in range(_MOST_WIDENINGS, -1, -1):
            revert = change.revert(hunks)
            result = self._run(revert)
            if not result or self.trials.of_all(result) != "passes":
                return
            is_green = self.trials.symptoms.is_green(result)
            note = None if is_green else reasons.also_fails(result)
            yield Finding(change.bad, change.good, revert, is_tested=True, revert_passes=is_green, note=note)
            may_widen = widenings_left and len(hunks) < len(change.hunks) and self.trials.has_time(runs=4)
            if is_green or not may_widen or not self.trials.trace_hidden(result, change.good):
                return
            self.trials.tell("the revert uncovers more failures of the same change")
            hunks = self.fewest_hunks(needed=hunks)

    def _run(self, revert: Revert) -> Verification | None:
        if not revert.hunks:
            return None
        self.trials.tell("running the whole checkpoint with the revert")
        return self.trials.whole(Point(self.trials.history.now, "the revert", overlay=revert.overlay))
