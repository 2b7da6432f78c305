"""The events that only a run of `arios work` has. Like those of `events.py`, they are a stored format."""

from typing import Literal

from arios.schema.events import Event
from arios.schema.results import Failure
from arios.schema.tasks import TaskOutcome, TaskProgress


class BranchChosen(Event):
    branch: str
    tip: str


class TaskStarted(Event):
    task_id: str
    number: int
    """Counts the tries of all tasks."""
    start: str
    held: list[str] = []
    """The held tasks whose tests the commit `start` has on top of the branch."""
    allowance_usd: float | None = None


class TaskProgressed(Event):
    task_id: str
    progress: TaskProgress


class TaskFinished(Event):
    task_id: str
    outcome: TaskOutcome | None
    """None if it was stopped, and has to start afresh."""


class TaskReturned(Event):
    """The task is pending again."""

    task_id: str
    text: str = ""
    """Why it could not land, if that is the cause."""


class TasksLanding(Event):
    task_ids: list[str]
    commit: str


class TasksLanded(Event):
    task_ids: list[str]
    commit: str


class TaskClosed(Event):
    """The task ends without landing."""

    task_id: str
    status: Literal["failed", "blocked", "skipped"]
    branch: str | None = None
    commit: str | None = None
    errors: list[str] = []
    failures: list[Failure] = []
    signature: str = ""


ALL_EVENT_TYPES = {event.__name__: event for event in Event.__subclasses__()}
