"""The events of a backlog's tasks as lines."""

from arios.journal.state import RunState
from arios.journal.task_state import TaskState
from arios.reports.terminal import Line
from arios.reports.verdict import NEEDS_REVIEW
from arios.schema import task_events as e
from arios.schema.events import Event
from arios.schema.tasks import TaskOutcome


def task_lines(event: Event, state: RunState) -> list[Line]:
    match event:
        case e.BranchChosen():
            return [Line(f"tasks land on the branch {event.branch}")]
        case e.TaskStarted():
            title = state.started.titles[state.backlog.tasks[event.task_id].position]
            return [Line(f"task {event.task_id}: started, {title}", "faint")]
        case e.TaskProgressed() if event.progress.is_waiting:
            return [Line(f"task {event.task_id}: {event.progress.activity}", "notable")]
        case e.TaskFinished(outcome=TaskOutcome(verdict="held")):
            return [Line(f"task {event.task_id}: held, since its tests fail until their code exists", "notable")]
        case e.TaskFinished(outcome=TaskOutcome(verdict="obstructed")):
            return [Line(f"task {event.task_id}: to be judged without held tests that stop the checks", "notable")]
        case e.TaskReturned() if not _was_obstructed(state.backlog.tasks[event.task_id]):
            return [Line(f"task {event.task_id}: to be done again. {event.text}".strip(), "notable")]
        case e.TasksLanded():
            return [_landed_line(state.backlog.tasks[name], event.commit) for name in event.task_ids]
        case e.TaskClosed(status="skipped"):
            return [Line(f"task {event.task_id}: skipped, since the branch has it", "faint")]
        case e.TaskClosed():
            return [Line(f"task {event.task_id}: {event.status}", "bad")]
    return []


def _was_obstructed(state: TaskState) -> bool:
    outcome = state.last.outcome if state.tries else None
    return bool(outcome and outcome.verdict == "obstructed")


def _landed_line(state: TaskState, commit: str) -> Line:
    worker = state.last.progress.worker
    text = f"task {state.task.id}: landed as {commit[:8]}" + (f", from {worker}" if worker else "")
    return Line(f"{text}, and {NEEDS_REVIEW}", "notable") if state.outcome.review else Line(text, "good")
