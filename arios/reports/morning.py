"""The tasks of a run of `arios work`, in the order of what needs a person."""

from typing import NamedTuple

from arios.reports.problems import describe
from arios.reports.terminal import one_line
from arios.reports.view import View, task_cause
from arios.schema.report import TaskResult

_LONGEST_TITLE = 80
_SHORTEST_TITLE = 20


class Detail(NamedTuple):
    """How much is told of each task."""

    reasons: int
    width: int
    is_brief: bool = False
    """Whether a task that needs a person gets two lines of that width, and the others share one."""


class Section(NamedTuple):
    title: str
    items: list[str]
    """An item's further lines are its details."""


def morning_sections(view: View, detail: Detail) -> list[Section]:
    def tasks(*statuses: str) -> list[TaskResult]:
        return [task for task in view.report.tasks if task.status in statuses]

    if detail.is_brief:
        failed = [_in_two_lines(task, detail.width) for task in tasks("failed")]
        to_review = [_in_two_lines(task, detail.width) for task in tasks("review")]
        blocked = _in_one_line(tasks("blocked"), detail.width)
        pending = _in_one_line(tasks("pending"), detail.width)
        landed = _in_one_line(tasks("done", "review"), detail.width)
    else:
        failed = [_failed(task, detail) for task in tasks("failed")]
        to_review = [_findings(task, detail) for task in tasks("review")]
        blocked = [f"{_name(task)}: {' '.join(task.errors)}" for task in tasks("blocked")]
        pending = [f"{_name(task)}: {task.activity or 'not done yet'}" for task in tasks("pending")]
        landed = [f"{(task.commit or '')[:8]} {_name(task)}" for task in tasks("done", "review")]
    sections = [
        Section("Stopped", view.report.errors if view.state in ("killed", "stopped") else view.errors),
        Section("Failed", failed),
        Section("Blocked", blocked),
        Section("Needs review", to_review),
        Section("Not verified", view.unverified),
        Section("Warnings", view.report.warnings),
        Section("Pending", pending),
        Section("Landed", landed),
    ]
    return [section for section in sections if section.items]


def _name(task: TaskResult) -> str:
    worker = f" (on {one_line(task.worker, _LONGEST_TITLE)})" if task.worker else ""
    return f"[{task.id}] {one_line(task.title, _LONGEST_TITLE)}{worker}"


def _command(task: TaskResult) -> str:
    """The command that shows the task's own run."""
    return f"`arios report {task.run_id[:6]}`" if task.run_id else ""


def _failed(task: TaskResult, detail: Detail) -> str:
    reasons = [*task.errors[: detail.reasons], *map(describe, task.failures[: detail.reasons])]
    details = f"; {_command(task)} has the details" if task.run_id else ""
    lines = [_name(task), *(one_line(reason, detail.width) for reason in reasons)]
    return "\n".join([*lines, f"Kept on `{task.branch}`{details}."])


def _findings(task: TaskResult, detail: Detail) -> str:
    lines = [one_line(str(finding), detail.width) for finding in task.review[: detail.reasons]]
    left_out = len(task.review) - len(lines)
    return "\n".join([_name(task), *lines]) + (f" (and {left_out} more)" if left_out else "")


def _in_two_lines(task: TaskResult, width: int) -> str:
    command = f" ({_command(task)})" if task.run_id else ""
    name = one_line(_name(task), max(width - len(command), _SHORTEST_TITLE))
    return f"{name}{command}\n{one_line(task_cause(task), width)}"


def _in_one_line(tasks: list[TaskResult], width: int) -> list[str]:
    if len(tasks) == 1:
        return [one_line(_name(tasks[0]), width)]
    return [one_line(f"Tasks {', '.join(task.id for task in tasks)}", width)] if tasks else []
