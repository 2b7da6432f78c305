"""`finalDiagnostic`: a recovery, told for a person."""

from collections.abc import Iterable, Mapping

from arios.journal.step_state import uses_attempt
from arios.reports.terminal import one_line
from arios.reports.verdict import count, spaced
from arios.schema.results import REVERT, CheckpointResult, Failure, RecoveryAttempt, RecoveryResult

_FAILURES_SHOWN = 5
_LINE_CHARACTERS = 400


def generate_diagnostic(
    attempts: Iterable[RecoveryAttempt | Mapping[str, object]] | RecoveryResult, failure: CheckpointResult | None = None
) -> str:
    """Say what was tried and how it went, and with `failure` also what is still wrong."""
    given = attempts.attempts if isinstance(attempts, RecoveryResult) else attempts
    tried = [RecoveryAttempt.model_validate(attempt) for attempt in given]
    lines = [_verdict(tried)]
    if failure and not failure.passed:
        lines += ["", "Still failing:", *(f"- {describe_failure(f)}" for f in failure.failures[:_FAILURES_SHOWN])]
        if (more := len(failure.failures) - _FAILURES_SHOWN) > 0:
            lines.append(f"- and {more} more")
    for attempt in tried:
        lines += ["", *_attempt_lines(attempt)]
    return "\n".join(lines)


def describe_failure(failure: Failure) -> str:
    place = " ".join(filter(None, (failure.location, f"({failure.test})" if failure.test else "")))
    return f"{place or failure.check or 'check'}: {one_line(failure.message, _LINE_CHARACTERS)}"


def _verdict(attempts: list[RecoveryAttempt]) -> str:
    if not attempts:
        return "No repair was attempted."
    last = attempts[-1]
    used = sum(map(uses_attempt, attempts))
    if last.result == "fixed":
        without_agent = "taking the culprit back" if last.agent == REVERT else "replaying a remembered fix"
        fixed = f"Fixed by attempt {last.attempt}." if last.attempt else f"Fixed by {without_agent}."
        return f"{fixed} The fix needs review." if last.review else fixed
    return f"Not fixed after {count(used, 'attempt')}." if used else "Not fixed: no repair was on offer."


def _attempt_lines(attempt: RecoveryAttempt) -> list[str]:
    title = f"Attempt {attempt.attempt}" if attempt.attempt else "Revert" if attempt.agent == REVERT else "Replay"
    outcome = "fixed" if attempt.result == "fixed" else spaced(attempt.outcome)
    facts = {
        "Diagnosis": attempt.diagnosis,
        "Changed": ", ".join(attempt.changed_files),
        "Result": "; ".join(attempt.violations) or attempt.detail,
        "Needs review": "; ".join(map(str, attempt.review)),
        "Debug plan": attempt.debug_plan_path,
        "Patch": attempt.patch_path,
    }
    heading = f"{title} ({attempt.agent}): {outcome}" if attempt.agent else f"{title}: {outcome}"
    return [heading, *(f"  {label}: {one_line(text, _LINE_CHARACTERS)}" for label, text in facts.items() if text)]
