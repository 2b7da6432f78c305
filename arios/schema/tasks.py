"""What a task of `arios work` reports. It is plain data, so that a task can run in any process or on any machine."""

from typing import Literal

from pydantic import Field

from arios.schema.base import Record
from arios.schema.report import Usage
from arios.schema.results import Failure, ReviewFinding


class TaskProgress(Record):
    run_id: str | None = None
    activity: str = ""
    usage: Usage = Field(default_factory=Usage)
    attempts: int = 0
    """How many repair attempts have begun."""
    is_being_checked: bool = False
    """Whether its agent has answered, and no other has been called since."""
    is_waiting: bool = False
    """Whether it sleeps until its agent's limit lifts. `activity` says until when."""
    worker: str | None = None
    logs: list[str] = []
    """What workers have sent, in the folder of the run of `arios work`."""


class TaskOutcome(Record):
    verdict: Literal["passed", "held", "obstructed", "failed", "out_of_money", "blocked", "died"]
    """`held` is a change that only adds tests, which fail. `obstructed` is one that can't be judged beside held tests,
    as when those don't compile. `blocked` is a run that needs a person."""
    commit: str | None = None
    """The change, whatever the verdict, as a child of the commit that the task started from."""
    files: list[str] = []
    summary: str = ""
    review: list[ReviewFinding] = []
    unverified: list[str] = []
    warnings: list[str] = []
    errors: list[str] = []
    failures: list[Failure] = []
    """The first few of the failures that are new."""
    failing: list[str] = []
    """The tests and files that fail. Of a held task, only its own; otherwise the known ones too."""
    signature: str = ""
    """Equal for tasks that failed alike."""
