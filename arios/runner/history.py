"""The runs of a project: listed, reported, archived and deleted."""

import shutil
from pathlib import Path
from typing import Self

from arios.journal.files import is_running, last_alive_ns, run_folder
from arios.journal.store import RunRow
from arios.process.supervisor import Supervisor
from arios.reports.build import build_report, killed, status_fields
from arios.runner.session import open_journal
from arios.schema.base import timestamp
from arios.schema.definition import RunDefinition
from arios.schema.errors import Blocked, InvalidInput
from arios.schema.report import Report, RunSummary
from arios.workspace.location import locate
from arios.workspace.lock import ProjectLock


class History:
    """The runs of a project. Opening it creates nothing: a project without state has no runs."""

    def __init__(self, project: Path) -> None:
        self.location = locate(project)
        self._journal = open_journal(self.location, read_only=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._journal.__exit__(*exception)

    def runs(self, include_archived: bool = False) -> list[RunSummary]:
        """Newest first."""
        whole = (run for run in self._journal.runs() if not run.part_of)
        return [self._summary(run) for run in whole if include_archived or not run.archived]

    def summary(self, run: str) -> RunSummary:
        return self._summary(self._journal.find(run))

    def report(self, run: str | None = None) -> Report:
        """The report of the run whose id starts with `run`, or of the latest, even if it is still in progress."""
        row = (
            self._journal.find(run)
            if run
            else self._journal.latest(["execute", "recover", "verify", "work", "review", "bisect"])
        )
        if not row:
            raise InvalidInput("This project has no runs yet. Start one with `arios verify` or `arios execute PLAN`.")
        # Asked first: a run that ends in between then shows its end, and isn't taken for killed.
        running = is_running(self.folder(row.id))
        state = self._journal.load(row.id)
        ending = None
        if not running and not state.finished:
            # A step may have run for hours after the last event, which only the run's pulse shows.
            ending = killed(max(state.latest.at, timestamp(last_alive_ns(self.folder(row.id)))))
        edits = state.edits_in_flight.patch_path if state.edits_in_flight else None
        has_edits = edits and (self.folder(row.id) / edits).exists()
        report = build_report(state, ending, running, edits if has_edits else None)
        if not row.pruned:
            return report
        note = "This run's logs and snapshots were pruned (retention.keep_runs); its patches remain."
        return report.model_copy(update={"warnings": [*report.warnings, note]})

    def version(self, run_id: str) -> tuple[int, int]:
        """It stays the same for as long as the report of a run that is not running does."""
        return self._journal.latest_position(run_id), last_alive_ns(self.folder(run_id))

    def definition(self, run_id: str) -> RunDefinition:
        return self._journal.load(run_id).definition

    def folder(self, run_id: str) -> Path:
        """The run's private folder, in which only the logs are redacted."""
        return run_folder(self.location.state_dir, run_id)

    def set_archived(self, run_id: str, archived: bool) -> None:
        self._journal.set_archived(run_id, archived)

    def delete(self, run_id: str) -> None:
        from arios.workspace.forgetting import forget_snapshots

        if is_running(self.folder(run_id)):
            raise Blocked("locked", f"Run {run_id} is still running. Let it end, or stop it, before deleting it.")
        with ProjectLock(self.location, "arios runs delete") as lock, Supervisor(hold_fds=lock.fds) as supervisor:
            doomed = [*(run.id for run in self._journal.runs() if run.part_of == run_id), run_id]
            for each in doomed:
                self._journal.delete(each)
                shutil.rmtree(self.folder(each), ignore_errors=True)
            forget_snapshots(self.location, supervisor, doomed)

    def _summary(self, run: RunRow) -> RunSummary:
        ending = run.finished
        if not ending and not is_running(self.folder(run.id)):
            ending = self._journal.find(run.id).finished or killed(run.started_at)
        return RunSummary(
            run_id=run.id,
            command=run.command,
            name=run.name,
            **status_fields(ending),
            started_at=run.started_at,
            finished_at=ending.at if ending and run.finished_json else None,
            needs_review=bool(ending and ending.needs_review),
            archived=run.archived,
        )
