"""Sums a task's run up for the run that ordered it."""

from pathlib import Path

from arios.agents.reply import parse_reply
from arios.backlog.orders import Answer
from arios.checkpoint.selection import failing_tests
from arios.diagnosis.compare import steady
from arios.journal.state import RunState
from arios.knowledge.signature import failure_signature
from arios.recovery.task_verdict import ROLLED_BACK, VERDICT
from arios.recovery.tests_first import without_failures_of
from arios.reports.problems import describe
from arios.reports.terminal import shorten
from arios.reports.verdict import attempts, other_unverified
from arios.schema.report import Report
from arios.schema.results import Failure, Verification
from arios.schema.tasks import TaskOutcome

_LONGEST_SUMMARY = 1000
_MOST_FAILURES = 10
_MOST_HELD_FAILURES = 50
"""Later tasks recognise the held tests' errors by these."""
_REPAIRS_ENDED = ("exhausted", "stuck", "gave_up")


def outcome_of(report: Report, state: RunState, verification: Verification | None, project: Path) -> TaskOutcome:
    summary = _summary(report)
    if report.success:
        return TaskOutcome(
            verdict="passed",
            summary=summary,
            review=report.review,
            unverified=other_unverified(report),
            failing=_known_failing(verification) if verification else [],
        )
    red = next((result for result in report.checkpoints if not result.passed), None)
    failures = [failure for failure in red.failures if failure.severity == "error"] if red else []
    own = without_failures_of(state.definition.held_failures, failures)
    if state.awaits_code and verification:
        failing = [name for names in failing_tests(verification).values() for name in names]
        failing = failing or [failure.file or "" for failure in own]
        return TaskOutcome(verdict="held", summary=summary, failures=own[:_MOST_HELD_FAILURES], failing=failing)
    if own != failures:
        inherited = [failure for failure in failures if failure not in own]
        return TaskOutcome(verdict="obstructed", summary=summary, errors=report.errors, failures=inherited)
    if report.status == "blocked":
        return TaskOutcome(verdict="blocked", errors=report.errors)
    if _ran_out_of_money(report, state):
        return TaskOutcome(verdict="out_of_money", errors=report.errors)
    return TaskOutcome(
        verdict="died" if report.status == "error" else "failed",
        summary=summary,
        errors=_reasons(report, failures),
        failures=[failure for failure in failures if failure.check != VERDICT][:_MOST_FAILURES],
        signature=failure_signature(red, project) if red else steady("\n".join(report.errors)),
    )


def why_it_cannot_judge(start: Answer) -> list[str]:
    """Return nothing if the verification of a commit against itself shows that the checks can judge a change."""
    if start.verification and _checks_something(start.verification):
        return []
    reasons = [*start.outcome.errors, *map(describe, start.outcome.failures[:2]), *start.outcome.warnings]
    return reasons or ["No check passes, and no test runs."]


def _checks_something(verification: Verification) -> bool:
    checks = [check for check in verification.result.checks if check.name != "setup" and check.status == "passed"]
    return any(not check.known_failures or (check.tests and check.tests.ran and not check.blocked) for check in checks)


def _summary(report: Report) -> str:
    """Return the end of what the agent said, which is where it sums up."""
    output = report.steps[0].output if report.steps else ""
    said = parse_reply(output, "step")[0].diagnosis.strip()
    return said if len(said) <= _LONGEST_SUMMARY else shorten(said.rpartition("\n\n")[2], _LONGEST_SUMMARY)


def _known_failing(verification: Verification) -> list[str]:
    tests = [
        test for results in verification.test_results.values() for test, result in results.items() if result == "failed"
    ]
    unloadable = [name for names in verification.unloadable.values() for name in names]
    places = [name for failure in verification.known for name in [failure.test or failure.file] if name]
    return list(dict.fromkeys([*tests, *unloadable, *places]))


def _ran_out_of_money(report: Report, state: RunState) -> bool:
    """An agent that is given the limit fails its step on reaching it."""
    allowance = state.definition.settings.budget.max_cost_usd
    return allowance is not None and state.cost_usd >= allowance and report.reason in ("budget", "step_failed")


def _reasons(report: Report, failures: list[Failure]) -> list[str]:
    """Return why the task failed, the most telling first."""
    rejections = [failure.message.removesuffix(ROLLED_BACK) for failure in failures if failure.check == VERDICT]
    violations = (text for _, attempt in attempts(report) for text in attempt.violations[:1])
    refused = [f"A repair was rejected ({text})." for text in violations if text not in "\n".join(rejections)]
    # Where only the verdict objects, the run's error would call checks red that pass.
    is_only_rejected = bool(rejections) and len(rejections) == len(failures) and report.reason in _REPAIRS_ENDED
    errors = [] if is_only_rejected else report.errors
    checks = [error for result in report.checkpoints for error in result.errors] if not failures else []
    return list(dict.fromkeys([*rejections, *errors, *checks, *refused]))
