"""What a report says, in words. Every format reads it from here, which is why they agree."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeGuard

from arios.schema.base import now
from arios.schema.config import BUILTIN, NO_RULE
from arios.schema.events import AgentReturned
from arios.schema.report import Report, RunSummary, StepResult, TaskResult, Usage
from arios.schema.results import REVERT, CheckpointResult, CheckResult, Failure, RecoveryAttempt

if TYPE_CHECKING:
    from arios.schema.merged import Job, MergedReport

NEEDS_REVIEW = "needs review"
GREEN_STATUSES = ("recovered", "flaky", "passed")  # in order of precedence
KILLED_EXIT_CODE = 137

_MEANINGS = {
    "recovered": "A check failed, and a repair made it pass.",
    "flaky": "Something failed, then passed with nothing changed.",
    "running": "The run has not finished.",
    "failed": "The run failed.",
    "invalid": "The input was refused, and nothing ran.",
    "blocked": "The run needs a person.",
    "error": "A bug in arios or a failing disk stopped the run.",
    "interrupted": "The run was stopped before its end.",
}
_REASON_MEANINGS = {
    "check_failed": "A check failed.",
    "step_failed": "A step failed.",
    "exhausted": "Every attempt was used, and it still fails.",
    "stuck": "The attempts kept repeating the same change and failure.",
    "gave_up": "No agent had a fix to offer.",
    "budget": "The run reached a limit of its budget.",
    "flaky": "Something failed, then passed with nothing changed, which --fail-on-flaky refuses.",
    "unverified": "The result is not verified.",
    "approval": "A step is waiting for a person's approval.",
    "agent_unavailable": "The agent is missing, not logged in or rate-limited.",
    "locked": "Another run holds this project.",
    "tree_changed": "The work tree changed after the run died.",
    "signal": "A signal stopped the run.",
}


def is_green(report: Report) -> bool:
    return report.status in GREEN_STATUSES and not report.exit_code


def is_merged(report: Report) -> TypeGuard[MergedReport]:
    """Whether the report is that of many jobs. It goes by a field, so that one run need not load their models."""
    return hasattr(report, "jobs")


def was_killed(report: Report) -> bool:
    return report.status == "interrupted" and report.exit_code == KILLED_EXIT_CODE


def found_fix(report: Report) -> bool:
    """Whether it is a dry run that is red only because it took its fix back."""
    recoveries = [result.recovery for result in report.checkpoints if not result.passed]
    return report.reason == "check_failed" and any(recovery and recovery.fixed for recovery in recoveries)


def read_only_the_diff(report: Report) -> bool:
    """Whether it is a `review --no-checks` that rejected nothing."""
    return report.command == "review" and report.success and not report.checkpoints


def is_only_a_tally(report: Report) -> bool:
    """Whether `work` went through every task, so that its error only repeats the verdict."""
    statuses = {task.status for task in report.tasks}
    return report.reason == "step_failed" and bool(statuses) and "pending" not in statuses


def state(run: Report | Job | RunSummary) -> str:
    """The word that decides a run's colour and mark. A run that needs review has a green status, but is amber."""
    return NEEDS_REVIEW if run.needs_review else run.status


def verdict(run: Report | Job | RunSummary) -> str:
    """Such as "failed (exhausted)" or "needs review (recovered)"."""
    if run.needs_review:
        return f"{NEEDS_REVIEW} ({run.status})"
    return f"{run.status} ({run.reason})" if run.reason else run.status


def meaning(report: Report) -> str:
    """The verdict in a sentence or two."""
    if not report.known_failures:
        return _meaning(report)
    if report.status == "passed" and report.verified and not report.unverified:
        return new_and_known(report)
    return f"{_meaning(report)} {new_and_known(report)}"


def new_and_known(report: Report) -> str:
    """Says how many failures are new, and how many also occur at the base."""
    new = sum(map(_new_failures, report.checkpoints))
    verb = "occurs" if report.known_failures == 1 else "occur"
    known = f"{count(report.known_failures, 'known failure')} that also {verb} at {report.base or 'the base'}"
    return f"{count(new, 'new failure') if new else 'No new failure'}, and {known}."


def _new_failures(result: CheckpointResult) -> int:
    return result.new_failures or sum(failure.severity == "error" for failure in result.failures)


def _meaning(report: Report) -> str:
    """The first of these that has something to say is the most exact."""
    exact = _of_command(report) or _of_findings(report) or _of_end(report)
    return exact or _REASON_MEANINGS.get(report.reason or "") or _MEANINGS[report.status]


def _of_command(report: Report) -> str | None:
    """For the commands whose result is something other than a checkpoint's."""
    if is_merged(report):
        green = sum(job.exit_code == 0 for job in report.jobs)
        amber = sum(job.needs_review for job in report.jobs)
        review = f", and {amber} {'needs' if amber == 1 else 'need'} review" if amber else ""
        return f"{green} of {count(len(report.jobs), 'job')} passed{review}."
    if report.tasks:
        return f"{task_tally(report.tasks)}."
    if report.command == "bisect" and report.status == "passed":
        return "Every check passed, so there is no cause to find."
    if report.command == "bisect" and report.reason == "check_failed":
        return f"A check failed, and its cause was {'found' if report.success else 'not found'}."
    if read_only_the_diff(report) and report.review:
        return f"No check ran, and a person should look at {count(len(report.review), 'finding')} in the diff."
    if read_only_the_diff(report):
        return "No check ran, and nothing in the diff needs review."
    return None


def _of_findings(report: Report) -> str | None:
    if report.violations and report.reason == "unverified":
        return "The change is rejected, because it silences a check or touches what is protected."
    if report.needs_review:
        return f"The checks pass, but a person should look at {count(len(report.review), 'finding')}."
    if report.review and report.reason == "unverified":
        return "The checks pass, but the change needs review, which --require-verified refuses."
    return None


def _of_end(report: Report) -> str | None:
    if report.reason == "signal" and report.errors and report.errors[0].startswith("Interrupted by "):
        return report.errors[0].replace("Interrupted by", "The run was stopped by")
    if found_fix(report):
        fix = "A fix that needs review" if report.review else "A verified fix"
        return f"{fix} was found, and {'has since been applied' if report.applied else 'not kept (--dry-run)'}."
    if was_killed(report):
        return "The run was killed before it could finish."
    if report.reason == "gave_up" and (tried := [attempt.agent for _, attempt in attempts(report)]):
        if set(tried) <= {BUILTIN, "memory", REVERT}:
            return "No built-in rule fixes this, and no coding agent is configured."
        return "The built-in debugger gave up." if tried[-1] == BUILTIN else f"The agent {tried[-1]} gave up."
    if report.status == "passed" and not report.verified:
        return "Nothing failed, but the result is not verified."
    if report.status == "passed":
        return "The checks passed, but some things went unchecked." if report.unverified else "Every check passed."
    return None


def facts(report: Report) -> list[str]:
    """The run in a few figures."""
    found = []
    if report.steps:
        passed = sum(step.status == "passed" for step in report.steps)
        found.append(f"{passed} of {count(len(report.steps), 'step')} passed")
    if checks := all_checks(report):
        found.append(f"{sum(check.status == 'passed' for check in checks)} of {count(len(checks), 'check')} passed")
    # The built-in debugger is called like an agent, but a reader takes the figure for calls of a model.
    built_in = sum(attempt.agent == BUILTIN for _, attempt in attempts(report))
    if (calls := report.usage.agent_calls - built_in) > 0:
        found.append(count(calls, "agent call"))
    if report.usage.cost_usd is not None:
        found.append(dollars(report.usage.cost_usd))
    if (seconds := seconds_between(report.started_at, report.finished_at)) is not None:
        found.append(duration(seconds))
    return found


def task_tally(tasks: Sequence[TaskResult]) -> str:
    """Such as "4 of 6 tasks landed, 1 needs review, 2 failed". Tasks that were done before don't count."""
    statuses: Counter[str] = Counter("under way" if task.activity else task.status for task in tasks)
    open_tasks = len(tasks) - statuses["skipped"]
    if not open_tasks:
        return "No task is open"
    parts = [f"{statuses['done'] + statuses['review']} of {count(open_tasks, 'task')} landed"]
    if review := statuses["review"]:
        parts.append(f"{review} {'needs' if review == 1 else 'need'} review")
    others = ("failed", "blocked", "under way", "pending")
    parts += [f"{statuses[status]} {status}" for status in others if statuses[status]]
    return ", ".join(parts)


def landed_tasks(tasks: Sequence[TaskResult]) -> str:
    """Such as "the 4 tasks that landed". It is empty if none did."""
    landed = sum(task.status in ("done", "review") for task in tasks)
    if not landed:
        return ""
    return "the task that landed" if landed == 1 else f"the {landed:,} tasks that landed"


def task_state(task: TaskResult) -> str:
    return task.activity or (NEEDS_REVIEW if task.status == "review" else task.status)


def task_seconds(task: TaskResult) -> float | None:
    """How long its last try took, or has taken so far."""
    return seconds_between(task.started_at, task.finished_at or now())


def all_checks(report: Report) -> list[CheckResult]:
    return [check for result in report.checkpoints for check in result.checks]


def attempts(report: Report) -> Iterator[tuple[CheckpointResult, RecoveryAttempt]]:
    for result in report.checkpoints:
        yield from ((result, attempt) for attempt in result.attempts)


def repaired(report: Report) -> list[Failure]:
    recoveries = (result.recovery for result in report.checkpoints if result.passed and result.recovery)
    return [one for recovery in recoveries if recovery.fixed for one in recovery.failures if one.severity == "error"]


def other_unverified(report: Report) -> list[str]:
    """The entries of `unverified` that don't repeat a finding of `review`."""
    findings = set(map(str, report.review))
    return [claim for claim in report.unverified if claim not in findings]


def attempt_state(attempt: RecoveryAttempt) -> str:
    return NEEDS_REVIEW if attempt.outcome == "fixed" and attempt.review else attempt.outcome


def only_declined(attempt: RecoveryAttempt) -> bool:
    """Whether the built-in debugger had nothing to say, which the verdict or the next attempt shows anyway."""
    return attempt.outcome == "gave_up" and attempt.detail == NO_RULE


def fix_title(report: Report) -> str:
    return "The fix, which needs review" if report.review else "The verified fix"


def attempt_title(attempt: RecoveryAttempt) -> str:
    if attempt.attempt:
        return f"Attempt {attempt.attempt} by {attempt.agent or 'an agent'}"
    return "The revert" if attempt.agent == REVERT else "A fix from memory"


def attempt_detail(attempt: RecoveryAttempt) -> str:
    """Why the attempt ended as it did, unless its violations or diagnosis already say so."""
    said = attempt.detail == attempt.diagnosis or any(violation in attempt.detail for violation in attempt.violations)
    return "" if said else attempt.detail


def checkpoint_title(result: CheckpointResult) -> str:
    return result.name if result.phase in (None, "", "main", result.name) else f"{result.phase} / {result.name}"


def test_totals(check: CheckResult) -> str:
    known = count(check.known_failures, "known failure") if check.known_failures else ""
    if not check.tests:
        return known
    totals = {"failed": check.tests.failed, "passed": check.tests.passed, "skipped": check.tests.skipped}
    counted = ", ".join(f"{number} {word}" for word, number in totals.items() if number) or "no tests"
    return f"{counted} ({known})" if known else counted


def step_seconds(step: StepResult) -> float:
    return sum(seconds_between(one.started_at, one.finished_at) or 0.0 for one in step.tries)


def epoch(timestamp: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(timestamp or "")
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def seconds_between(started_at: str | None, finished_at: str | None) -> float | None:
    start = epoch(started_at)
    end = epoch(finished_at)
    return None if start is None or end is None else max(end - start, 0.0)


def local_time(timestamp: str | None, pattern: str = "%a %d %b %Y, %H:%M:%S %Z") -> str:
    moment = epoch(timestamp)
    return "" if moment is None else datetime.fromtimestamp(moment).astimezone().strftime(pattern)


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def total_usage(agent_calls: int, parts: Sequence[Usage | AgentReturned]) -> Usage:
    """Adds up cost and tokens. A figure that no part knows stays unknown."""
    totals = {}
    for key in ("cost_usd", "input_tokens", "output_tokens"):
        known = [amount for part in parts if (amount := getattr(part, key)) is not None]
        totals[key] = round(sum(known), 6) if known else None
    return Usage(agent_calls=agent_calls, **totals)


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"


def spaced(name: str) -> str:
    """Turns a name such as "no_progress" into words."""
    return name.replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
