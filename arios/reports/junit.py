"""JUnit XML: a test case for each step and check. Written as text, since a tree of 10,000 steps is slow to build."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arios.reports.problems import (
    describe,
    problems_by_check,
    run_problem,
    step_problems,
    task_problems,
    violation_problems,
)
from arios.reports.summary import summary_lines
from arios.reports.terminal import printable, safe_markup, shorten
from arios.reports.verdict import (
    NEEDS_REVIEW,
    checkpoint_title,
    is_green,
    is_merged,
    meaning,
    step_seconds,
    task_seconds,
    task_state,
    test_totals,
    verdict,
)
from arios.schema.report import Report, StepResult, TaskResult
from arios.schema.results import CheckpointResult, Failure

_MOST_FAILURES = 200


class _Case(NamedTuple):
    name: str
    seconds: float = 0.0
    failures: Sequence[Failure] = ()
    skipped: str = ""
    output: str = ""


def render_junit(report: Report) -> str:
    green = is_green(report)
    suites: dict[str, list[_Case]] = {"arios": list(_run_cases(report))}
    for step in report.steps:
        suites.setdefault(f"steps.{step.phase}", []).append(_step_case(step, green))
    if report.tasks:
        suites["tasks"] = list(map(_task_case, report.tasks))
    for result in report.checkpoints:
        suites.setdefault(f"checkpoint.{checkpoint_title(result)}", []).extend(_check_cases(result, green))

    everything = [case for cases in suites.values() for case in cases]
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', f'<testsuites name="arios" {_totals(everything)}>']
    for name, cases in suites.items():
        suite = _attribute(name)
        skipped = sum(bool(case.skipped) for case in cases)
        lines.append(f'  <testsuite name="{suite}" {_totals(cases)} skipped="{skipped}">')
        if name == "arios":
            lines.append(_properties(report))
        lines += [_test_case(case, suite) for case in cases]
        if name == "arios":
            summary = "\n".join(summary_lines(report))
            lines.append(f"    <system-out>{_text(summary)}</system-out>")
        lines.append("  </testsuite>")
    return safe_markup("\n".join([*lines, "</testsuites>\n"]))


def _run_cases(report: Report) -> Iterator[_Case]:
    if is_merged(report):
        for job in report.jobs:
            message = job.error or verdict(job)
            failures = [] if job.exit_code == 0 else [Failure(message=message)]
            yield _Case(f"job {job.name}", failures=failures, skipped=message if job.needs_review else "")
    elif problem := run_problem(report):
        yield _Case("verdict", failures=[problem])
    elif report.rejections:
        yield _Case("verdict", failures=violation_problems(report))
    elif report.needs_review:
        # JUnit has no amber. A skipped case neither fails the job nor shows as passed.
        yield _Case("verdict", skipped=f"{verdict(report)}: {meaning(report)}")
    elif is_green(report):
        yield _Case("verdict", output=verdict(report))
    for finding in report.review[:_MOST_FAILURES]:
        yield _Case(f"{NEEDS_REVIEW}: {finding.rule} {finding.location}".strip(), skipped=str(finding))


def _task_case(task: TaskResult) -> _Case:
    failures = task_problems(task)
    reasons = [task_state(task), *task.errors, *map(str, task.review)]
    skipped = "" if failures or task.status == "done" else "\n".join(reasons)
    return _Case(f"{task.id}: {task.title}", task_seconds(task) or 0.0, failures, skipped, task.summary)


def _step_case(step: StepResult, green: bool) -> _Case:
    if step.status == "passed":
        return _Case(step.id, step_seconds(step))
    failures = [] if green else step_problems(step)
    return _Case(step.id, step_seconds(step), failures, "" if failures else step.status, step.output)


def _check_cases(result: CheckpointResult, green: bool) -> Iterator[_Case]:
    by_check = {} if green else problems_by_check(result)
    for check in result.checks:
        failures = by_check.pop(check.name, [])
        skipped = "" if failures or check.status == "passed" else check.error or check.status
        yield _Case(check.name, check.duration_seconds, failures, skipped, check.output or test_totals(check))
    for name, failures in by_check.items():
        yield _Case(name, failures=failures, output=result.output)


def _totals(cases: Sequence[_Case]) -> str:
    failed = sum(bool(case.failures) for case in cases)
    seconds = sum(case.seconds for case in cases)
    return f'tests="{len(cases)}" failures="{failed}" errors="0" time="{seconds:.3f}"'


def _properties(report: Report) -> str:
    values = {"status": report.status, "reason": report.reason, "exitCode": report.exit_code, "runId": report.run_id}
    values |= {"verified": str(report.verified).lower(), "needsReview": str(report.needs_review).lower()}
    properties = "".join(
        f'<property name="{name}" value="{_attribute(str(value))}"/>'
        for name, value in values.items()
        if value is not None
    )
    return f"    <properties>{properties}</properties>"


def _test_case(case: _Case, suite: str) -> str:
    body = ""
    if case.failures:
        first = case.failures[0]
        details = "\n".join(describe(failure) for failure in case.failures[:_MOST_FAILURES])
        if len(case.failures) > _MOST_FAILURES:
            details += f"\nand {len(case.failures) - _MOST_FAILURES:,} more in report.json"
        message = _attribute(shorten(describe(first), 500))
        body = f'<failure message="{message}" type="{first.category}">{_text(details)}</failure>'
    elif case.skipped:
        body = f"<skipped>{_text(case.skipped)}</skipped>"
    if case.output:
        body += f"<system-out>{_text(case.output)}</system-out>"
    start = f'    <testcase classname="{suite}" name="{_attribute(case.name)}" time="{case.seconds:.3f}"'
    return f"{start}>{body}</testcase>" if body else f"{start}/>"


def _text(text: str) -> str:
    return printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def _attribute(text: str) -> str:
    return _text(text).replace("\n", "&#10;").replace("\t", "&#9;")
