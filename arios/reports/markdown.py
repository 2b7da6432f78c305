"""Markdown for a pull-request comment or a job summary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from arios.reports import gfm
from arios.reports.failed_parts import FailedPart
from arios.reports.files import ReportFiles
from arios.reports.morning import Detail, morning_sections
from arios.reports.problems import heading, hidden_problems, jobs_of
from arios.reports.terminal import shorten
from arios.reports.verdict import (
    NEEDS_REVIEW,
    attempt_detail,
    attempt_state,
    attempt_title,
    attempts,
    checkpoint_title,
    duration,
    fix_title,
    is_merged,
    only_declined,
    repaired,
    spaced,
    state,
    test_totals,
    verdict,
)
from arios.reports.view import View
from arios.schema.report import Report, StepResult
from arios.schema.results import CheckpointResult, CheckResult, Failure, RecoveryAttempt, ReviewFinding

if TYPE_CHECKING:
    from arios.schema.merged import Job

Item = TypeVar("Item")

MOST_BYTES = 60_000  # GitHub takes 65,536 characters; this leaves room for a bot's own lines
_MARKS = {
    "passed": "✅",
    "recovered": "✅",
    NEEDS_REVIEW: "🟠",
    "flaky": "⚠️",
    "fix found": "🩹",
    "waiting": "⏸️",
    "blocked": "⏸️",
    "running": "⏳",
    "interrupted": "⏹️",
    "stopped": "⏹️",
    "killed": "⏹️",
}


class _Room(NamedTuple):
    items: int
    line: int
    block: int


# Tried in turn until the page fits. The last fits whatever the report holds.
_ROOMS = (_Room(30, 2000, 8000), _Room(20, 600, 2500), _Room(10, 400, 800), _Room(5, 200, 300), _Room(2, 80, 100))


def render_markdown(report: Report, files: ReportFiles) -> str:
    view = View(report)
    for room in _ROOMS:
        page = "\n\n".join(filter(None, _Page(view, report, files, room).blocks())) + "\n"
        if len(page.encode()) <= MOST_BYTES:
            break
    return page


class _Page(NamedTuple):
    view: View
    report: Report
    files: ReportFiles
    room: _Room

    def blocks(self) -> Iterator[str]:
        view = self.view
        report = self.report
        yield f"## {_MARKS.get(view.state, '❌')} arios: {view.verdict}"
        yield from (f"**Cause.** {self._prose(culprit)}" for culprit in view.culprits[: self.room.items])
        for hunk in view.culprit_hunks[: self.room.items // 5]:
            yield gfm.fenced(shorten(hunk.text, self.room.line), "diff")
        yield self._prose(view.meaning)
        run = self._code(f"{report.command} {report.name}")
        yield " · ".join(filter(None, [run, self._prose(report.task or ""), *map(gfm.prose, view.figures)]))
        if report.tasks:
            for section in morning_sections(view, Detail(reasons=5, width=600)):
                yield self._list(section.title, section.items, self._lines)
            yield from self._way_on()
            return
        yield self._list("Waiting for you", view.questions, self._prose)
        yield self._list("Errors", view.errors, self._prose)
        yield from self._failed_parts()
        yield self._list("The search for the cause", view.culprit_notes, self._prose)
        yield self._list("Needs review", report.review, self._finding)
        yield self._list("Hidden checks that failed", hidden_problems(report), self._checks_failure)
        yield self._list("What was repaired", repaired(report), self._checks_failure)
        yield from self._way_on()
        if is_merged(report):
            yield self._table("Jobs", "Job | Verdict | Verified", _reds_first(report.jobs), self._job)
        yield from self._attempts()
        yield self._list("Not verified", view.unverified, self._prose)
        checks = [(result, check) for result in report.checkpoints for check in result.checks]
        checks.sort(key=lambda pair: pair[1].status != "failed")
        yield self._table("Checks", "Checkpoint | Check | Result | Tests | Time", checks, self._check)
        yield self._table("Steps", "Phase | Step | Result | Tries", self._notable_steps(), self._step)
        loops = [f"{one.step_id}: {one.action} to {one.to_step}: {one.feedback}" for one in report.feedback_history]
        yield self._list("Loops", loops, self._prose)
        undone = [f"{one.step_id}: {one.status} {one.error or ''}" for one in report.rollback_steps]
        yield self._list("Undo", undone, self._prose)
        yield self._list("Discarded work, kept as patches", report.discarded_patches, self._code)
        yield self._list("Warnings", report.warnings, self._prose)
        identifiers = {
            "Run": report.run_id,
            "Commit": report.commit,
            "Branch": report.branch,
            "Patch": report.patch_path,
            "Exit code": report.exit_code,
        }
        yield " · ".join(f"{key} {self._code(str(value))}" for key, value in identifiers.items() if value is not None)

    def _failed_parts(self) -> Iterator[str]:
        """They share the room for failures, and each gets at least one."""
        parts = self.view.failed
        if parts:
            yield "### What failed"
        shown = parts[: max(self.room.items // 2, 1)]
        for part in shown:
            yield from self._replace(room=self.room._replace(items=self.room.items // len(shown)))._failed(part)
        if len(parts) > len(shown):
            yield f"And {len(parts) - len(shown):,} more steps and checks in report.json."
        if is_merged(self.report) and parts:
            yield from self._outputs_of_jobs()

    def _failed(self, part: FailedPart) -> Iterator[str]:
        facts = [self._code(part.place), self._prose(part.description), self._prose(part.error)]
        yield " · ".join(filter(None, [f"**{self._prose(part.title)}**", *facts]))
        if part.command:
            yield gfm.fenced(shorten(part.command, self.room.line), "sh")
        yield self._list("", [one for one in part.failures if not self._only_repeats(part, one)], self._failure)
        yield self._prose(part.hint)
        if part.screenshot:
            yield f"A screenshot of the page is in {self._code(part.screenshot)}."
        yield self._output(part.output, part.log, is_folded=part.is_located)

    def _only_repeats(self, part: FailedPart, failure: Failure) -> bool:
        return not part.is_located and failure.message.strip() in part.output[-self.room.line :]

    def _outputs_of_jobs(self) -> Iterator[str]:
        steps = [step for step in self.report.steps if step.status == "failed"]
        checks = [check for result in self.report.checkpoints for check in result.failed_checks]
        # Jobs that fail alike print alike.
        logs = {step.output: step.tries[-1].log if step.tries else None for step in steps}
        logs |= {check.output: check.log for check in checks}
        for output, log in list(logs.items())[: self.room.items // 2]:
            yield self._output(output, log, is_folded=True)

    def _output(self, output: str, log: str | None, is_folded: bool) -> str:
        if not output.strip():
            return ""
        whole = f"\n\nThe whole output is in {self._code(log)}." if log else ""
        if is_folded:
            return gfm.folded("End of the output", gfm.fenced(output[-self.room.block :]) + whole)
        return gfm.fenced(output[-self.room.line :]) + whole

    def _way_on(self) -> Iterator[str]:
        view = self.view
        if view.tree:
            yield "### Your files"
            yield self._prose(view.tree.summary)
            yield self._list("", view.tree.files, self._code)
        if view.next_step or view.other_ways:
            yield "### What to do next"
        if step := view.next_step:
            yield self._prose(step.text + (":" if step.command else "."))
            yield gfm.fenced(shorten(step.command, self.room.block), "sh") if step.command else ""
        yield self._list("", view.other_ways, self._prose)

    def _attempts(self) -> Iterator[str]:
        tried = [(result, attempt) for result, attempt in attempts(self.report) if not only_declined(attempt)]
        if tried:
            yield "### What was tried"
        if len(tried) > self.room.items:
            yield f"The first {len(tried) - self.room.items:,} attempts are only in report.json."
        for result, attempt in tried[-self.room.items :]:
            yield from self._attempt(result, attempt)
        fixes = [one.recovery.patch_path for one in self.report.checkpoints if one.recovery and one.recovery.patch_path]
        if fixes:
            yield f"{fix_title(self.report)}: {', '.join(map(self._code, fixes[: self.room.items]))}"

    def _attempt(self, result: CheckpointResult, attempt: RecoveryAttempt) -> Iterator[str]:
        title = self._prose(f"{attempt_title(attempt)} on {checkpoint_title(result)}")
        yield f"#### {title}: {spaced(attempt_state(attempt))}"
        yield gfm.quote(shorten(attempt.diagnosis, self.room.block))
        yield self._prose(attempt_detail(attempt))
        yield self._list("", attempt.violations, lambda violation: f"Guard: {self._prose(violation)}")
        if not attempt.patch_replayable:
            yield "This patch is **not replayable**: secrets in it were redacted, or a file was too large for it."
        for label, name, language in (
            ("Debug plan", attempt.debug_plan_path, "toml"),
            ("Patch", attempt.patch_path, "diff"),
        ):
            if name and (text := self.files.head(name, self.room.block)):
                yield gfm.folded(label, f"{self._code(name)}\n\n{gfm.fenced(text, language)}")
            elif name:
                yield f"{label}: {self._code(name)}"

    def _notable_steps(self) -> Sequence[StepResult]:
        steps = self.report.steps
        if len(steps) <= self.room.items:
            return steps
        notable = [step for step in steps if step.status not in ("passed", "pending") or len(step.tries) > 1]
        return sorted(notable, key=lambda step: step.status != "failed")

    def _checks_failure(self, failure: Failure) -> str:
        return self._failure(failure.model_copy(update={"test": heading(failure)}))

    def _failure(self, failure: Failure) -> str:
        jobs = ", ".join(jobs_of(failure))
        first, _, rest = failure.message.strip().partition("\n")
        where = [self._code(failure.location), self._prose(failure.test or ""), spaced(failure.category)]
        if failure.category == "unknown":
            where.pop()
        line = " · ".join(filter(None, [*where, jobs and f"in {self._prose(jobs)}"]))
        if not rest:
            return "  \n  ".join(filter(None, [line, self._code(first)]))
        block = gfm.fenced(shorten(failure.message.strip(), self.room.line))
        return "\n  ".join([line or "Output", *block.split("\n")])

    def _finding(self, finding: ReviewFinding) -> str:
        where = " · ".join(filter(None, [self._code(finding.location), self._code(finding.rule)]))
        return f"{where}  \n  {self._prose(finding.message)}"

    def _job(self, job: Job) -> list[str]:
        outcome = job.error or verdict(job)
        return [job.name, f"{_MARKS.get(state(job), '❌')} {outcome}", "yes" if job.verified else "no"]

    def _check(self, pair: tuple[CheckpointResult, CheckResult]) -> list[str]:
        result, check = pair
        time = "" if check.status == "skipped" else duration(check.duration_seconds)
        return [checkpoint_title(result), check.name, check.status, test_totals(check), time]

    def _step(self, step: StepResult) -> list[str]:
        return [step.phase, step.id, step.status, str(len(step.tries))]

    def _list(self, title: str, items: Sequence[Item], show: Callable[[Item], str]) -> str:
        lines = [f"- {show(item)}" for item in items[: self.room.items]]
        return self._section(title, lines, len(items)) if items else ""

    def _table(self, title: str, header: str, items: Sequence[Item], cells: Callable[[Item], list[str]]) -> str:
        rows = [
            " | ".join(gfm.cell(shorten(text, self.room.line)) for text in cells(item))
            for item in items[: self.room.items]
        ]
        lines = [f"| {row} |" for row in [header, " | ".join(["---"] * (header.count("|") + 1)), *rows]]
        return self._section(title, lines, len(items)) if items else ""

    def _section(self, title: str, lines: Sequence[str], total: int) -> str:
        more = f"And {total - self.room.items:,} more in report.json." if total > self.room.items else ""
        return "\n\n".join(filter(None, [title and f"### {title}", "\n".join(lines), more]))

    def _lines(self, text: str) -> str:
        return "  \n  ".join(map(self._prose, text.splitlines()))

    def _prose(self, text: str) -> str:
        return gfm.prose(shorten(text, self.room.line))

    def _code(self, text: str) -> str:
        return gfm.code(shorten(text, self.room.line))


def _reds_first(jobs: Sequence[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: (job.exit_code == 0, not job.needs_review))
