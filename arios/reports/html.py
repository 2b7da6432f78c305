"""The HTML page of a run. The dashboard serves the same templates."""

import base64
import hashlib
import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files as package_files
from typing import Any

from jinja2 import BaseLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from arios.journal.files import FIX_PATCH
from arios.reports import problems, verdict
from arios.reports.diff import Note
from arios.reports.embedding import Embedder
from arios.reports.files import ReportFiles
from arios.reports.paths import named_documents
from arios.reports.terminal import printable, safe_markup, shorten
from arios.reports.timeline import Timeline, shown_attempts
from arios.reports.view import View, task_cause
from arios.schema.base import now
from arios.schema.merged import MergedReport
from arios.schema.report import Report
from arios.schema.results import RecoveryAttempt
from arios.schema.version import VERSION

_MOST_NOTES = 200
_CODE_SPAN = re.compile(r"`([^`\n]+)`")
_TONES = {
    "good": ("passed", "recovered", "fixed", "undone", "done"),
    "warn": (verdict.NEEDS_REVIEW, "flaky", "blocked", "waiting", "killed", "progress", "loop", "warning"),
    "idle": ("pending", "skipped", "stopped", "interrupted"),
    "busy": ("running", "fix found"),
}


def render_html(report: Report, files: ReportFiles) -> str:
    environment = template_environment(PackageLoader("arios.reports"))
    return safe_markup(environment.get_template("run.html").render(run_context(report, files)))


def run_context(
    report: Report, files: ReportFiles, url: str | None = None, kept_rows: Collection[str] = ()
) -> dict[str, Any]:
    """With `url`, the run's address on the dashboard, logs are fetched on demand rather than embedded."""
    embed = Embedder(files)
    notes = _notes(report)
    # These come first, since what a person has to read must not be crowded out by the attempts that failed.
    changes = {name: embed.diff(name, notes) for name in _changes(report)}
    view = View(report)
    return {
        "report": report,
        "view": view,
        "failed": [part for part in view.failed if not part.is_rejection],
        "jobs": report.jobs if isinstance(report, MergedReport) else [],
        "hidden_failures": problems.hidden_problems(report),
        "notes": notes,
        "changes": changes,
        "change_title": _change_title(report),
        "only_fix": _only_fix(report) if list(changes) == [FIX_PATCH] else None,
        "anchors": {anchor for diff in changes.values() if diff for anchor in diff.anchors},
        "timeline": Timeline(report, kept_rows),
        "url": url,
        "embed": embed,
    }


def _changes(report: Report) -> list[str]:
    """Names the patch of the run's whole change. Merged jobs have one each."""
    if whole := report.patch_path or report.reviewed_patch_path:
        return [whole]
    return sorted(name for name in named_documents(report) if name.rpartition("/")[2] == FIX_PATCH)


def _change_title(report: Report) -> str:
    if report.command == "review":
        return "The files with findings"
    if report.reviewed_patch_path or (report.patch_path and report.command != "recover"):
        return "The change"
    return "The unverified change" if report.patch_path and not report.success else verdict.fix_title(report)


def _only_fix(report: Report) -> RecoveryAttempt | None:
    """The attempt whose patch is the whole fix, and so need not be shown twice."""
    kept = [attempt for _, attempt in verdict.attempts(report) if attempt.outcome in ("fixed", "progress")]
    is_whole = report.command == "recover" or not report.patch_path
    return kept[0] if is_whole and len(kept) == 1 and kept[0].patch_path else None


def _notes(report: Report) -> list[Note]:
    findings = [*((finding, True) for finding in report.rejections), *((finding, False) for finding in report.review)]
    return [
        Note(f"finding-{number}", problems.repository_path(report, finding.file), finding, is_rejection)
        for number, (finding, is_rejection) in enumerate(findings[:_MOST_NOTES])
    ]


def template_environment(loader: BaseLoader) -> Environment:
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
    )
    environment.globals.update(
        words=verdict,
        jobs_of=problems.jobs_of,
        shown_attempts=shown_attempts,
        task_cause=task_cause,
        version=VERSION,
        stylesheet=Markup(_stylesheet()),
        policy=content_security_policy(),
    )
    environment.filters.update(
        tone=_tone,
        prose=_prose,
        local_time=verdict.local_time,
        elapsed=_elapsed,
        shorten=shorten,
        spaced=verdict.spaced,
    )
    return environment


def content_security_policy(pictures: str = "data:") -> str:
    """Allows the page's own stylesheet and pictures, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(_stylesheet().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; img-src {pictures}; base-uri 'none'; form-action 'none'"


@cache
def _stylesheet() -> str:
    return (package_files("arios.reports") / "templates" / "style.css").read_text(encoding="utf-8")


def _finalize(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return "" if value is None else value


def _tone(state: str) -> str:
    return next((tone for tone, states in _TONES.items() if state in states), "bad")


def _prose(text: str) -> Markup:
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escape(printable(text)))))


def _elapsed(started_at: str | None, finished_at: str | None, is_running: bool = False) -> str:
    seconds = verdict.seconds_between(started_at, now() if is_running else finished_at)
    return "" if seconds is None else verdict.duration(seconds)
