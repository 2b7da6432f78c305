"""Finds which hunks of the culprit to take back, and runs the whole checkpoint without them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arios.experiments.culprit import reasons
from arios.experiments.culprit.change import Change
from arios.experiments.culprit.finding import Finding
from arios.experiments.culprit.history import Point
from arios.experiments.culprit.hunks import Hunk
from arios.experiments.culprit.trials import Trials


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
        trials = self.trials
        while True:
            revert = change.revert(hunks)
            reverted = Point(trials.history.now, "the revert", overlay=revert.overlay)
            # Runs of the whole checkpoint are few, so none is spent on a revert that doesn't help.
            if not revert.hunks or trials.again(reverted) != "passes":
                return
            finding = Finding(change.bad, change.good, revert, offers_patch=True)
            if not trials.whole_runs_left:
                yield replace(finding, note=reasons.NOT_RUN_WHOLE)
                return
            trials.tell("running the whole checkpoint with the revert")
            result = trials.whole(reverted)
            if trials.of_all(result) != "passes":
                return
            if trials.symptoms.is_green(result):
                yield replace(finding, revert_passes=True)
                return
            yield replace(finding, note=reasons.also_fails(result))
            may_widen = len(hunks) < len(change.hunks) and trials.has_time(runs=4)
            if not may_widen or not trials.trace_hidden(result, change.good):
                return
            trials.tell("the revert uncovers more failures of the same change")
            hunks = self.fewest_hunks(needed=hunks)
