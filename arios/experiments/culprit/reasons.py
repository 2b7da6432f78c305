"""Why the search names no culprit, or what the one that it names leaves open."""

from collections.abc import Collection, Sequence

from arios.experiments.culprit.change import Revert
from arios.experiments.culprit.history import Point
from arios.experiments.culprit.outcomes import Outcome
from arios.schema.results import Verification
from arios.workspace.snapshot import listed

FLAKY = "What fails is flaky: it both passed and failed on the same tree, so no change is blamed."
COMES_AND_GOES = "What fails has been broken and fixed several times, so no one change is blamed."
NOT_REPRODUCED = "The failure does not occur in a work copy, so it is flaky or lies outside the project's files."
NOT_IN_HUNKS = "The fault is in a part of that change that arios can't take back, such as a very large file."
NOT_RUN_WHOLE = (
    "The revert fixes the failures that were found, but the whole checkpoint has not run with all of it. "
    "`arios recover --revert` tries that."
)
OUTSIDE_SERVER = "The checks ask a server that the checkpoint doesn't start, so they can't judge an older tree."
SHALLOW = (
    "The clone is shallow, and none of its commits was found to pass. "
    "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
)


def not_installed(packages: Collection[str]) -> str:
    return f"No change is blamed, since the project declares {listed(packages, 3)} and it is just not installed."


def out_of_time(limit: str, suspects: Sequence[Point]) -> str:
    found = f" The cause seems to be {_among(suspects)}." if suspects else ""
    return f"The search used up {limit}.{found}"


def in_range(suspects: Sequence[Point], is_cut_off: bool) -> str:
    if is_cut_off:
        why = "The clone is too shallow to tell which. Run `git fetch --unshallow`."
    else:
        why = "The trees between them don't build or can't run the test, so they can't be told apart."
    return f"The cause is {_among(suspects)}. {why}"


def never_passed(oldest: Point, older: Outcome | None) -> str:
    if older == "absent":
        return f"The test may never have passed: it came with {_change(oldest)}, and no older tree was found to pass."
    if older:
        return f"It already fails in {oldest.name}, and the older trees don't build or fail in another way."
    return f"It fails in each tree that was tried, back to {oldest.name}, so it may never have passed."


def fails_at_limit(oldest: Point, limit: str) -> str:
    return f"It already fails in {oldest.name}, and the search goes no further back than {limit}."


def needs_setup(manifests: Collection[str]) -> str:
    return (
        f"No older tree passes with today's dependencies, and those in {listed(manifests, 3)} have changed. "
        "To try each commit with its own, give the checkpoint a setup_command that installs them inside the project."
    )


def maybe_upgrade(bad: Point, packages: Collection[str]) -> str:
    return (
        f"With today's dependencies it fails from {bad.name} on, but the version of {listed(packages, 3)} has changed "
        "since, which may be the cause. To tell, the checkpoint needs a setup_command that installs the older one "
        "inside the project."
    )


def failed_otherwise(bad: Point) -> str:
    return f"It has failed since {_change(bad)}, but in another way than now, and taking that back does not fix it."


def also_fails(result: Verification) -> str:
    return f"The revert fixes what this change broke, but the checkpoint still fails: {result.result.errors[0]}"


def no_revert(revert: Revert) -> str:
    if revert.conflicts:
        paths = listed({hunk.path for hunk in revert.conflicts}, 3)
        return f"Its lines in {paths} have changed again since, so arios can't take them back."
    return "Taking its hunks back no longer fixes the failure, so later changes play a part too."


def _among(suspects: Sequence[Point]) -> str:
    if len(suspects) == 1:
        return _change(suspects[0])
    return f"one of the {len(suspects)} changes from {_change(suspects[-1])} to {_change(suspects[0])}"


def _change(point: Point) -> str:
    return point.name if point.is_commit else point.subject
