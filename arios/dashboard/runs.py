"""One run, as the dashboard reads it."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from werkzeug.exceptions import NotFound

from arios.reports.files import ReportFiles
from arios.reports.paths import named_logs
from arios.runner.history import History
from arios.schema.errors import InvalidInput
from arios.schema.report import Report

_LIVE_TAIL_BYTES = 8000
_FRESH_SECONDS = 0.8


class Output(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class Run:
    report: Report
    folder: Path
    files: ReportFiles

    def has_log(self, name: str) -> bool:
        return name in named_logs(self.report) or name == self._newest_log()

    def latest_output(self) -> Output | None:
        """The end of the running command's log, which the report names only once that command has ended."""
        name = self._newest_log()
        text = name and self.files.tail(name, _LIVE_TAIL_BYTES)
        return Output(name, text) if name and text else None

    def _newest_log(self) -> str | None:
        numbered: dict[int, str] = {}
        if self.report.status == "running":
            with suppress(OSError):
                for name in os.listdir(self.folder / "logs"):
                    if (number := name.partition("-")[0]).isdecimal():
                        numbered[int(number)] = f"logs/{name}"
        return numbered[max(numbered)] if numbered else None


class Runs:
    """A page and its open panels ask within a moment of each other, and share one reading of the journal."""

    def __init__(self, project: Path) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._last: Run | None = None
        self._read_at = 0.0

    def get(self, run_id: str) -> Run:
        with self._lock:
            is_fresh = time.monotonic() - self._read_at < _FRESH_SECONDS
            if not (is_fresh and self._last and self._last.report.run_id == run_id):
                self._last = _load(self._project, run_id)
                self._read_at = time.monotonic()
            return self._last


def _load(project: Path, run_id: str) -> Run:
    with History(project) as history:
        try:
            report = history.report(run_id)
        except InvalidInput as error:
            raise NotFound(str(error)) from error
        folder = history.folder(report.run_id or run_id)
    return Run(report, folder, ReportFiles(folder))
