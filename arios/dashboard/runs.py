"""The runs, as the dashboard reads them. Pages ask every second, so what can't have changed is not read again."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from werkzeug.exceptions import NotFound

from arios.reports.files import ReportFiles
from arios.reports.paths import named_documents, named_logs
from arios.reports.view import View
from arios.runner.history import History
from arios.schema.errors import InvalidInput, StoreDamaged
from arios.schema.report import Report, RunSummary

_FRESH_SECONDS = 0.5
_MOST_KEPT = 4


@dataclass(frozen=True)
class Run:
    report: Report
    files: ReportFiles
    is_archived: bool
    part_of: str | None
    """The run of `arios work` that this one is a task of."""
    document_times: dict[str, int]
    read_at: float

    def has_log(self, name: str) -> bool:
        return name in named_logs(self.report)


class ListedRun(NamedTuple):
    summary: RunSummary
    state: str
    task: str
    cause: str
    needs_person: bool
    finished_at: str | None
    """Unlike the summary's, it is known for a killed run too."""


class Runs:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._recent: dict[str, Run] = {}
        self._listed: dict[str, tuple[object, ListedRun]] = {}

    def get(self, run_id: str) -> Run:
        """A page and its open panels ask within a moment of each other, and share one reading of the journal."""
        with self._lock:
            run = self._recent.pop(run_id, None)
            if not run or time.monotonic() - run.read_at > _FRESH_SECONDS:
                run = self._load(run_id, run)
            self._recent = dict([*self._recent.items(), (run_id, run)][-_MOST_KEPT:])
            return run

    def listed(self, most: int | None, include_archived: bool) -> list[ListedRun]:
        with History(self._project) as history:
            return [self._row(history, summary) for summary in history.runs(include_archived)[:most]]

    def _row(self, history: History, summary: RunSummary) -> ListedRun:
        version = history.version(summary.run_id)
        known_version, known = self._listed.get(summary.run_id, (None, None))
        if known and known.summary == summary and known_version == version:
            return known
        try:
            view = View(history.report(summary.run_id))
        except (InvalidInput, StoreDamaged) as error:  # One run that is gone or damaged must not hide the others.
            return ListedRun(summary, summary.status, summary.name, str(error), False, summary.finished_at)
        needs_person = view.needs_person and not summary.archived
        row = ListedRun(summary, view.state, view.task, view.cause, needs_person, view.report.finished_at)
        if view.state != "running":
            self._listed[summary.run_id] = (version, row)
        return row

    def _load(self, run_id: str, earlier: Run | None) -> Run:
        with History(self._project) as history:
            try:
                summary = history.summary(run_id)
                report = history.report(run_id)
            except InvalidInput as error:
                raise NotFound(str(error)) from error
            folder = history.folder(summary.run_id)
            part_of = history.definition(summary.run_id).part_of if report.work_copy else None
        times = _times_of(folder, named_documents(report))
        # The files keep what they have read and redacted, which takes seconds for a large patch.
        files = earlier.files if earlier and earlier.document_times == times else ReportFiles(folder)
        return Run(report, files, summary.archived, part_of, times, time.monotonic())


def _times_of(folder: Path, names: set[str]) -> dict[str, int]:
    times = {}
    for name in names:
        with suppress(OSError):
            times[name] = (folder / name).stat().st_mtime_ns
    return times
