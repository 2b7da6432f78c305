"""How a task stands to the held tasks, whose tests fail until a later task writes their code."""

from arios.checkpoint.selection import covers
from arios.journal.task_state import BacklogState, TaskState
from arios.recovery.tests_first import without_failures_of
from arios.schema.tasks import TaskOutcome


def turned_green_by(state: TaskState, night: BacklogState) -> list[TaskState]:
    """Return the held tasks whose tests this task started with, and has made pass."""
    started_with = [night.tasks[name] for name in state.last.started.held]
    return [held for held in started_with if held.stage == "held" and not _still_fails(held, state.outcome)]


def to_start_with(state: TaskState, night: BacklogState) -> list[TaskState]:
    """Return the held tasks whose tests this task is to get. A later try goes without those that were in its way."""
    outcomes = [each.outcome for each in state.tries if each.outcome]
    obstacles = [failure for each in outcomes if each.verdict == "obstructed" for failure in each.failures]
    unlanded = [each for each in outcomes if each.verdict == "passed"] if state.redo_reason else []
    return [
        held
        for held in night.at_stage("held")
        if without_failures_of(obstacles, held.outcome.failures) == held.outcome.failures
        and not any(is_in_the_way(held, each) for each in unlanded)
    ]


def is_in_the_way(held: TaskState, outcome: TaskOutcome) -> bool:
    """Whether a change builds on a file of the held task, and yet can't land with it since its tests still fail."""
    return _still_fails(held, outcome) and not set(held.outcome.files).isdisjoint(outcome.files)


def never_turned_green(held: TaskState) -> TaskOutcome:
    """Its signature is its own, so that several such tasks don't count as failing alike."""
    error = "It only adds tests, and no later task made them pass."
    return held.outcome.model_copy(update={"errors": [error], "signature": held.task.id})


def _still_fails(held: TaskState, outcome: TaskOutcome) -> bool:
    return any(covers(own, other) or covers(other, own) for own in held.outcome.failing for other in outcome.failing)
