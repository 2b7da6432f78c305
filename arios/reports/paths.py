"""The files that a report names."""

from collections.abc import Callable
from typing import TypeVar

from arios.schema.base import Record
from arios.schema.report import Report
from arios.schema.results import CheckpointResult, CheckResult, RecoveryAttempt

Part = TypeVar("Part", bound=Record)
Rename = Callable[[str], str | None]


def named_logs(report: Report) -> set[str]:
    """These were redacted as they were written."""
    logs = {report.unfinished_log, *(one.log for step in report.steps for one in step.tries)}
    logs.update(log for task in report.tasks for log in task.logs)
    for result in report.checkpoints:
        checks = list(result.checks)
        if recovery := result.recovery:
            checks += recovery.checks
            for attempt in filter(None, [*recovery.attempts, recovery.unfinished]):
                logs.add(attempt.log)
                checks += attempt.checks
        logs.update(name for check in checks for name in (check.log, check.screenshot))
    return {log for log in logs if log}


def named_documents(report: Report) -> set[str]:
    """Debug plans and patches, which the private state keeps exact."""
    names = {report.patch_path, report.reviewed_patch_path, report.unfinished_patch, *report.discarded_patches}
    for result in report.checkpoints:
        names.add(result.culprit.revert_patch_path if result.culprit else None)
        if result.recovery:
            names.add(result.recovery.patch_path)
            for attempt in filter(None, [*result.attempts, result.recovery.unfinished]):
                names.update((attempt.debug_plan_path, attempt.patch_path))
    return {name for name in names if name}


def is_plain_relative(name: str) -> bool:
    return "\0" not in name and {"", ".", ".."}.isdisjoint(name.split("/"))


def with_paths(report: Report, rename: Rename) -> Report:
    """`report` with each named file renamed, or dropped where `rename` gives None."""
    steps = [
        step.model_copy(update={"tries": [_renamed(one, rename, "log") for one in step.tries]}) for step in report.steps
    ]
    checkpoints = [_checkpoint_with_paths(result, rename) for result in report.checkpoints]
    discarded = [name for name in map(rename, report.discarded_patches) if name]
    tasks = [task.model_copy(update={"logs": list(filter(None, map(rename, task.logs)))}) for task in report.tasks]
    report = _renamed(report, rename, "patch_path", "reviewed_patch_path", "unfinished_log", "unfinished_patch")
    parts = {"steps": steps, "checkpoints": checkpoints, "tasks": tasks, "discarded_patches": discarded}
    return report.model_copy(update=parts)


def _checkpoint_with_paths(result: CheckpointResult, rename: Rename) -> CheckpointResult:
    recovery = result.recovery
    if recovery:
        update = {
            "attempts": [_attempt_with_paths(attempt, rename) for attempt in recovery.attempts],
            "unfinished": recovery.unfinished and _attempt_with_paths(recovery.unfinished, rename),
            "checks": _checks_with_paths(recovery.checks, rename),
        }
        recovery = _renamed(recovery, rename, "patch_path").model_copy(update=update)
    culprit = result.culprit and _renamed(result.culprit, rename, "revert_patch_path")
    checks = _checks_with_paths(result.checks, rename)
    return result.model_copy(update={"checks": checks, "recovery": recovery, "culprit": culprit})


def _attempt_with_paths(attempt: RecoveryAttempt, rename: Rename) -> RecoveryAttempt:
    attempt = _renamed(attempt, rename, "log", "debug_plan_path", "patch_path")
    return attempt.model_copy(update={"checks": _checks_with_paths(attempt.checks, rename)})


def _checks_with_paths(checks: list[CheckResult], rename: Rename) -> list[CheckResult]:
    return [_renamed(check, rename, "log", "screenshot") for check in checks]


def _renamed(part: Part, rename: Rename, *fields: str) -> Part:
    return part.model_copy(update={field: rename(name) for field in fields if (name := getattr(part, field))})
