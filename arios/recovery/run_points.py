"""The trees between the last commit and a red checkpoint: uncommitted changes, and the run's own steps and repairs."""

from collections.abc import Iterator
from typing import NamedTuple

from arios.experiments.culprit.history import History, Point
from arios.journal.state import RunState
from arios.project.paths import is_installed
from arios.project.tree import joined

UNCOMMITTED = "uncommitted changes"
_MOST_NAMED = 4


class _Work(NamedTuple):
    at: str
    name: str
    step: str | None
    before: str | None
    """The snapshot before it, if the run took one."""


def uncommitted_points(state: RunState, history: History) -> list[Point]:
    """Newest first. Each differs from the next, and the last from HEAD, in more than the run's own definition."""
    workspace = history.workspace
    project = workspace.location.project_dir
    own = {joined(project, file) for file in state.definition.files}

    def matter(paths: set[str]) -> bool:
        return any(not is_installed(path) for path in paths - own)

    points = []
    tree = history.now
    done: list[_Work] = []
    for work in sorted(_work_of(state), reverse=True, key=lambda work: work.at):
        done.insert(0, work)
        if not work.before or not workspace.has_snapshot(work.before):
            continue
        if workspace.head_at(work.before) != history.head:
            break  # The run has committed, so history tells the rest.
        if matter({change.path for change in workspace.changes(work.before, tree)}):
            points.append(_after(done, tree))
            tree = work.before
        done = []
    if not history.head or matter(history.uncommitted(tree)):
        points.append(Point(tree, f"{UNCOMMITTED}, the run's included" if done else UNCOMMITTED))
    return points


def _work_of(state: RunState) -> Iterator[_Work]:
    """What the run has done since its tree was last at its start."""
    tries = [(one.started.at, name, one) for name, step in state.steps.items() for one in step.tries]
    seen: set[str | None] = set()
    for number, (at, name, one) in enumerate(sorted(tries, key=lambda each: each[0])):
        end = one.finished.at if one.finished else at
        edits = (edit.before for edit in state.step(name).edits if at <= edit.at <= end)
        before = next(edits, None if number else state.start_snapshot)
        yield _Work(at, f"step {name}", name, None if before in seen else before)
        seen.add(before)
    for recovery, _ in state.repairs:
        started = recovery.started
        yield _Work(started.at, f"the repair of checkpoint {started.verification.result.name}", None, started.snapshot)


def _after(done: list[_Work], snapshot: str) -> Point:
    names = list(dict.fromkeys(work.name for work in done))
    if len(names) == 1:
        return Point(snapshot, names[0], step=done[0].step)
    return Point(snapshot, " or ".join(names) if len(names) <= _MOST_NAMED else f"one of {names[0]} to {names[-1]}")
