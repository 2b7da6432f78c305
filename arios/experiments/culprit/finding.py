"""What the search for a culprit knows so far."""

from collections.abc import Sequence
from dataclasses import dataclass

from arios.experiments.culprit.change import Revert
from arios.experiments.culprit.history import Point


@dataclass(frozen=True)
class Finding:
    """A culprit, or the reason why there is none. It blames a change only when `bad` is set."""

    bad: Point | None = None
    good: Point | None = None
    revert: Revert | None = None
    offers_patch: bool = False
    """Whether the revert has been tried, and is worth writing as a patch."""
    revert_passes: bool = False
    """Whether the whole checkpoint has passed with the revert."""
    note: str | None = None
    suspects: Sequence[Point] = ()
