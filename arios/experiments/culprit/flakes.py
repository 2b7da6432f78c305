"""Tells a real step from passing to failing from the luck of a flaky test."""

from arios.experiments.culprit.history import Point
from arios.experiments.culprit.outcomes import Outcome
from arios.experiments.culprit.trials import Trials

# Both sides run again, in an order that no simple rhythm of a flaky test follows.
# It seldom changes sides, since each change may take a build or an install.
_REPEATS: tuple[Outcome, ...] = ("passes", "passes", "fails", "fails", "fails", "passes", "passes")
_LEAST_REPEATS = 4
_RUNS_LEFT_FOR_HUNKS = 8


def holds_up(trials: Trials, good: Point, bad: Point) -> bool:
    """Traces whatever passes at `good` and fails at `bad`, and tells whether it does so every time."""
    trials.traced = trials.having("passes", good) & trials.having("fails", bad)
    if not trials.traced:
        return False
    if trials.symptoms.are_certain(trials.traced):
        return True
    trials.tell(f"running {bad.name} and {good.name} again, to rule out a flake")
    for number, expected in enumerate(_REPEATS):
        if number >= _LEAST_REPEATS and not trials.has_time(_RUNS_LEFT_FOR_HUNKS):
            break
        point = good if expected == "passes" else bad
        if trials.again(point, traces=number == _REPEATS.index("fails")) != expected:
            return False
    return True
