"""Reviews an agent's work when it wants to stop, and words the result for the agent or the user."""

from collections.abc import Callable, Sequence
from pathlib import Path

from arios.reports.problems import RUN, describe, problems
from arios.reports.terminal import one_line
from arios.reports.verdict import count
from arios.reviewing.hooks.protocol import TIMEOUT_SECONDS, Answer, block, tell_user
from arios.reviewing.hooks.sessions import AgentSession
from arios.reviewing.preparation import ReviewRequest, prepare_review
from arios.reviewing.run import start_review
from arios.runner.session import Frontend
from arios.schema.config import RunOptions
from arios.schema.definition import Base, RunDefinition
from arios.schema.errors import AriosError
from arios.schema.report import Report
from arios.workspace.location import Location

_MOST_ITEMS = 5
_LONGEST_ITEM = 300
# A CLI that ends its hook tells nobody, so the review gives up first.
_MOST_SECONDS = TIMEOUT_SECONDS - 60


def review_stop(session: AgentSession, location: Location, report_dir: Path, tree_now: Callable[[], str]) -> Answer:
    """Review the change since the session's start, and note the result in `session`."""
    definition = _definition(session, location, report_dir)
    report = start_review(location, definition, Frontend()).report
    if report.success:
        session.note_pass(tree_now())  # as the checks have left it
        findings = _listed("arios: the checks pass, but look at these places:", list(map(str, report.review)))
        return tell_user("\n".join(findings)) if findings else {}
    if report.reason not in ("check_failed", "unverified"):
        raise AriosError(*report.errors)
    session.note_failure(tree_now())
    details = [*_what_is_wrong(report), f"The whole report is in {report_dir}/report.md."]
    if session.blocks < definition.settings.recovery.max_attempts:
        session.blocks += 1
        return block("\n".join(["arios checked your changes, and they are not done yet.", *details]))
    times = count(session.blocks, "time")
    heading = f"arios: the work is still red. The agent was sent back {times}, and may now stop."
    session.last_words = "\n".join([heading, *details])
    return tell_user(session.last_words)


def _definition(session: AgentSession, location: Location, report_dir: Path) -> RunDefinition:
    """A stop is no occasion to pay a reviewer or to notify anybody."""
    request = ReviewRequest(base=Base(name="the session's start", commit=session.start))
    definition = prepare_review(request, location, RunOptions(report_dir=str(report_dir)))
    budget = definition.settings.budget
    budget = budget.model_copy(update={"max_time": min(budget.max_time or _MOST_SECONDS, _MOST_SECONDS)})
    settings = definition.settings.model_copy(update={"reviewer": None, "notify": None, "budget": budget})
    return definition.model_copy(update={"settings": settings})


def _what_is_wrong(report: Report) -> list[str]:
    lines = _listed("These edits silence a check. Take them back, and fix the code instead:", report.violations)
    errors = [failure for failure in problems(report) if failure.severity == "error" and failure.check != RUN]
    for check in (check for result in report.checkpoints for check in result.failed_checks):
        command = f" (`{one_line(check.command, _LONGEST_ITEM)}`)" if check.command else ""
        own = [describe(failure) for failure in errors if failure.check == check.name]
        lines += _listed(f"The check {check.name}{command} fails:", own)
    return lines[: 4 * _MOST_ITEMS] or report.errors


def _listed(heading: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {one_line(item, _LONGEST_ITEM)}" for item in items[:_MOST_ITEMS]]
    if len(items) > _MOST_ITEMS:
        lines.append(f"- and {len(items) - _MOST_ITEMS} more")
    return [heading, *lines] if items else []
