"""The events of `arios work`, folded into where each task stands."""

from dataclasses import dataclass, field
from typing import Literal

from arios.schema import task_events as e
from arios.schema.backlog import Backlog, Task
from arios.schema.events import Event, RunResumed
from arios.schema.tasks import TaskOutcome, TaskProgress

Stage = Literal["pending", "running", "finished", "held", "landed", "failed", "blocked", "skipped"]
"""A `finished` task has an outcome that is yet to be acted on: it is about to land, or to be set aside."""

ENDED: tuple[Stage, ...] = ("held", "landed", "failed", "blocked", "skipped")


@dataclass
class TaskTry:
    started: e.TaskStarted
    latest_at: str
    progress: TaskProgress = field(default_factory=TaskProgress)
    outcome: TaskOutcome | None = None

    @property
    def cost_usd(self) -> float:
        return self.progress.usage.cost_usd or 0.0


@dataclass
class TaskState:
    task: Task
    position: int
    stage: Stage
    tries: list[TaskTry] = field(default_factory=list)
    redo_reason: str = ""
    """Why it was sent back to be done again on a newer tip, which happens once."""
    landed: e.TasksLanded | None = None
    closed: e.TaskClosed | None = None

    @property
    def last(self) -> TaskTry:
        return self.tries[-1]

    @property
    def outcome(self) -> TaskOutcome:
        assert self.last.outcome
        return self.last.outcome


class BacklogState:
    def __init__(self, backlog: Backlog | None) -> None:
        self.tasks = {
            task.id: TaskState(task, position, "pending" if task.is_open else "skipped")
            for position, task in enumerate(backlog.tasks if backlog else [])
        }
        self.branch: str | None = None
        self.tip: str | None = None
        """Where the run last left the branch."""
        self.landing: e.TasksLanding | None = None
        self.landed: list[TaskState] = []
        self.failure_streak: list[str] = []
        """The signatures of the tasks that have failed since one last landed."""
        self.tries = 0

    def at_stage(self, *stages: Stage) -> list[TaskState]:
        return [state for state in self.tasks.values() if state.stage in stages]

    def apply(self, event: Event) -> float:
        """Fold the event in, and return what it adds to the run's cost."""
        match event:
            case e.BranchChosen():
                self.branch = event.branch
                self.tip = event.tip
            case e.TaskStarted():
                self.tries += 1
                self.tasks[event.task_id].stage = "running"
                self.tasks[event.task_id].tries.append(TaskTry(event, event.at))
            case e.TaskProgressed():
                return self._progress(self.tasks[event.task_id].last, event)
            case e.TaskFinished():
                self._finish(self.tasks[event.task_id], event)
            case e.TaskReturned():
                self._return(self.tasks[event.task_id], event)
            case e.TasksLanding():
                self.landing = event
            case e.TasksLanded():
                self._land(event)
            case e.TaskClosed():
                self.tasks[event.task_id].stage = event.status
                self.tasks[event.task_id].closed = event
                self.failure_streak += [event.signature] if event.status == "failed" else []
            case RunResumed(new_budget=True):
                self.failure_streak = []
        return 0.0

    def _progress(self, current: TaskTry, event: e.TaskProgressed) -> float:
        before = current.cost_usd
        current.progress = event.progress
        current.latest_at = event.at
        return current.cost_usd - before

    def _finish(self, state: TaskState, event: e.TaskFinished) -> None:
        state.last.outcome = event.outcome
        if not event.outcome:
            state.stage = "pending"
        else:
            state.last.latest_at = event.at
            state.stage = "held" if event.outcome.verdict == "held" else "finished"

    def _return(self, state: TaskState, event: e.TaskReturned) -> None:
        state.stage = "pending"
        if state.closed:
            state.redo_reason = ""
        state.redo_reason = event.text or state.redo_reason
        state.closed = None

    def _land(self, event: e.TasksLanded) -> None:
        self.tip = event.commit
        self.landing = None
        self.failure_streak = []
        for task_id in event.task_ids:
            self.tasks[task_id].stage = "landed"
            self.tasks[task_id].landed = event
            self.landed.append(self.tasks[task_id])
