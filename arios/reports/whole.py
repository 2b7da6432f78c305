"""A stored run in full, for a terminal: its steps and checks, and then its summary with its patches."""

from collections.abc import Iterator

from arios.reports import verdict as words
from arios.reports.files import ReportFiles
from arios.reports.summary import WHOLE, summary
from arios.reports.terminal import Line, Tone, safe_line, safe_lines
from arios.reports.view import View
from arios.schema.report import Report

_LONGEST_PATCH = 100_000
_LONGEST_NAME = 48
_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "interrupted": "notable", "running": "notable"}
_DIFF_TONES: dict[str, Tone] = {"+": "added", "-": "removed"}


def whole_report(view: View, files: ReportFiles, where: str, width: int | None) -> list[Line]:
    """`width` is that of the terminal, if there is one."""
    report = view.report
    heading = f"arios {report.command} {report.name}, started {report.started_at}"
    lines = [Line(f"Run {report.run_id}: {heading}" if report.run_id else heading, "heading")]
    lines += [Line(f"Task: {view.task}")] if report.task else []
    lines += [*_parts(report), Line("")]
    safe = [line._replace(text=safe_line(line.text)) for line in lines]
    return [*safe, *summary(view, WHOLE, where, width, list(_patches(report, files)))]


def _parts(report: Report) -> Iterator[Line]:
    jobs = report.jobs if words.is_merged(report) else []
    parts: list[tuple[str, str, str]] = [("job", job.name, job.status) for job in jobs]
    parts += [("step", step.id, step.status) for step in report.steps]
    for result in report.checkpoints:
        parts += [("check", f"{words.checkpoint_title(result)}/{one.name}", one.status) for one in result.checks]
    width = min(max((len(name) for _, name, _ in parts), default=0), _LONGEST_NAME)
    for kind, name, status in parts:
        yield Line(f"{kind:5}  {name:{width}}  {status}", _TONES.get(status, "faint"))


def _patches(report: Report, files: ReportFiles) -> Iterator[Line]:
    """The run's change if it has one, and else what its attempts tried."""
    fixes = [result.recovery.patch_path for result in report.checkpoints if result.recovery]
    patches = dict.fromkeys(filter(None, fixes), words.fix_title(report))
    if report.patch_path:
        patches = {report.patch_path: "The run's change"}
    if not patches:
        tried = (attempt for _, attempt in words.attempts(report))
        patches = {one.patch_path: f"{words.attempt_title(one)}, not kept" for one in tried if one.patch_path}
    for result in report.checkpoints:
        if result.recovery and (unfinished := result.recovery.unfinished) and unfinished.patch_path:
            patches[unfinished.patch_path] = f"{words.attempt_title(unfinished)}, unfinished, when last seen"
    if report.unfinished_patch:
        patches[report.unfinished_patch] = "The unfinished step's edits, when last seen"
    for name, title in patches.items():
        if text := files.head(name, _LONGEST_PATCH):
            yield from (Line(""), Line(f"{title} ({name}):", "heading"))
            lines = (line for line in safe_lines(text) if not line.startswith("index "))  # git's ids say nothing
            yield from (Line(line, _DIFF_TONES.get(line[:1], "code")) for line in lines)
