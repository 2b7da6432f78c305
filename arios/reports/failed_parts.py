"""The steps and checks of a run that failed, each with all that a summary tells of it."""

from collections.abc import Sequence
from typing import NamedTuple

from arios.process.text import last_line
from arios.reports.problems import REJECTED, RUN, describe, jobs_of, problems, problems_by_check, remedy
from arios.reports.terminal import one_line
from arios.reports.verdict import is_green, is_merged
from arios.schema.report import Report, StepResult
from arios.schema.results import CheckResult, Failure

_LONGEST_CAUSE = 200
_REJECTED_EDITS = "Rejected edits"


class FailedPart(NamedTuple):
    """A step or a check that failed, or the edits that `arios review` rejected."""

    title: str
    """Such as "Step build" or "Check test"."""
    failures: list[Failure]
    """What was read from its output, without anything that only repeats `error`."""
    error: str = ""
    """How it ended, such as "exited with code 1"."""
    command: str = ""
    description: str = ""
    place: str = ""
    """Where a step is written, as FILE:LINE."""
    output: str = ""
    last_words: str = ""
    """The last line that it printed. A check that runs no command has none, since its output is a page or a file."""
    log: str | None = None
    screenshot: str | None = None
    hint: str = ""
    """What usually helps with this kind of failure."""

    @property
    def is_rejection(self) -> bool:
        return self.title == _REJECTED_EDITS

    @property
    def cause(self) -> str:
        """Why it failed: its first error that has a place, or else its title and how it ended."""
        errors = [failure for failure in self.failures if failure.severity == "error"]
        if self.is_located and errors:
            return first_failure(errors)
        said = errors[0].first_line if errors else self.last_words
        return ": ".join(filter(None, [self.title, self.error.partition("\n")[0], said]))

    @property
    def brief(self) -> str:
        """The same in one line, and without its title."""
        return as_cause(self.cause.removeprefix(f"{self.title}: "))

    @property
    def is_located(self) -> bool:
        """Whether a failure names a file or a test. If none does, the output is the best explanation."""
        return any(failure.file or failure.test for failure in self.failures)


def failed_parts(report: Report) -> list[FailedPart]:
    """Empty for a green run. The failures of `arios work` are with its tasks."""
    if is_green(report) or report.tasks:
        return []
    if is_merged(report):
        return _parts_of_jobs(report)
    rejected = [failure for failure in problems(report) if failure.check == REJECTED]
    parts = [FailedPart(_REJECTED_EDITS, rejected)] if rejected else []
    parts += [_failed_step(step) for step in report.steps if step.status == "failed"]
    for result in report.checkpoints:
        checks = {check.name: check for check in result.failed_checks}
        parts += [_failed_check(name, checks.get(name), found) for name, found in problems_by_check(result).items()]
    return parts


def as_cause(text: str) -> str:
    """Text of any length, as one line of a list of runs or tasks."""
    return one_line(text[: 10 * _LONGEST_CAUSE], _LONGEST_CAUSE)


def first_of(items: Sequence[str]) -> str:
    more = f" (and {len(items) - 1:,} more)" if len(items) > 1 else ""
    return one_line(items[0], _LONGEST_CAUSE - len(more) - 20) + more


def first_failure(failures: Sequence[Failure]) -> str:
    return first_of([_in_brief(failure) for failure in failures])


def _in_brief(failure: Failure) -> str:
    """A test's name may be long, and would push the message out of a line."""
    test = None if failure.file else failure.test
    return describe(failure.model_copy(update={"message": failure.first_line, "test": test}))


def _failed_step(step: StepResult) -> FailedPart:
    error = step.error or ""
    return FailedPart(
        title=f"Step {step.id}",
        failures=_beyond(error, step.output, step.failures),
        error=error,
        command=(step.command or "").strip(),
        description=step.description or "",
        place=Failure(file=step.file, line=step.line).location,
        output=step.output,
        last_words=last_line(step.output).strip(),
        log=step.tries[-1].log if step.tries else None,
        hint=remedy(step.failures),
    )


def _failed_check(name: str, check: CheckResult | None, failures: list[Failure]) -> FailedPart:
    if not check:
        return FailedPart(f"Checkpoint {name}", failures, hint=remedy(failures))
    error = check.error or ""
    return FailedPart(
        title=f"Check {name}",
        failures=_beyond(error, check.output, failures),
        error=error,
        command=(check.command or "").strip(),
        output=check.output,
        last_words=last_line(check.output).strip() if check.command else "",
        log=check.log,
        screenshot=check.screenshot,
        hint=remedy(failures),
    )


def _beyond(error: str, output: str, failures: list[Failure]) -> list[Failure]:
    """Leaves out the failures that have no place, and only repeat the error, alone or with the end of the output."""
    last_words = last_line(output).strip()

    def repeats(message: str) -> bool:
        adds_output = bool(error and last_words) and message.startswith(error) and last_words in message
        return message in error or adds_output

    return [failure for failure in failures if failure.file or failure.test or not repeats(failure.message)]


def _parts_of_jobs(report: Report) -> list[FailedPart]:
    by_check: dict[str, list[Failure]] = {}
    for failure in problems(report):
        if failure.check != RUN or jobs_of(failure):
            by_check.setdefault(failure.check or RUN, []).append(failure)
    return [FailedPart(check, failures) for check, failures in by_check.items()]
