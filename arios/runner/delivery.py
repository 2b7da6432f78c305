"""What a run leaves at its end: a commit, what it learned, and the report."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arios.recovery.context import RunContext
from arios.reports.build import build_report
from arios.reports.folder import withdraw_verdict, write_report_folder
from arios.runner.faults import describe_fault
from arios.runner.retention import prune_old_runs
from arios.schema.base import now
from arios.schema.errors import AriosError, StorageError
from arios.schema.events import RunFinished
from arios.schema.exit_codes import EXIT_CODES
from arios.schema.report import Report

REPORT_DIR = ".arios/report"


@dataclass(frozen=True)
class Delivered:
    report: Report
    folder: Path | None
    """None where no report was written."""


def commit_changes(context: RunContext) -> None:
    """A refusal leaves the run green, since the checks hold either way."""
    state = context.state
    assert state.start_snapshot
    # Of a recovery, only the repair: not what its checks happened to write.
    only = state.fixed_paths if state.definition.command == "recover" else None
    try:
        with context.site.supervisor.uninterruptible():
            commit = context.workspace.commit(state.start_snapshot, _commit_message(context), only, state.kept_paths)
            if commit:
                context.recorder.note("commit", commit)
    except StorageError:
        raise
    except AriosError as refusal:
        context.recorder.note("warning", f"--commit was refused, and the changes stay in the work tree. {refusal}")


def learn(context: RunContext, ending: RunFinished) -> RunFinished:
    state = context.state
    if context.recorder.journal and state.definition.command != "verify":
        from arios.knowledge.learning import learn_from_run

        try:
            lines = learn_from_run(context.knowledge, state.definition.plan, build_report(state, ending))
        except AriosError as error:  # the verdict doesn't depend on it
            context.recorder.note("warning", f"Nothing was learned from this run. {error}")
        else:
            for line in lines:
                context.recorder.note("learned", line)
    return ending


def deliver(context: RunContext, ending: RunFinished | None) -> Delivered:
    """Without an `ending`, the run has one already and only its report is written again."""
    try:
        if ending:
            prune_old_runs(context)
            context.recorder.record(ending.model_copy(update={"at": now()}))
        return _write_report(context)
    except (StorageError, OSError) as fault:
        errors = [*(ending.errors if ending else []), describe_fault(fault)]
        if ending and ending.status == "error":
            errors = ending.errors
        with suppress(StorageError):
            context.recorder.record(
                RunFinished(status="error", reason="internal", exit_code=EXIT_CODES["error"], errors=errors)
            )
        with suppress(StorageError, OSError):
            return _write_report(context)
        return Delivered(build_report(context.state), None)
    finally:
        with suppress(OSError):
            context.site.files.beat()


def withdraw_last_report(context: RunContext) -> None:
    if folder := _report_dir(context):
        withdraw_verdict(folder)


def _report_dir(context: RunContext) -> Path | None:
    if not context.recorder.journal and not context.options.report_dir:
        return None
    return context.site.project / (context.options.report_dir or REPORT_DIR)


def _write_report(context: RunContext) -> Delivered:
    site, report = context.site, build_report(context.state)
    if not (folder := _report_dir(context)):
        return Delivered(report, None)
    return Delivered(write_report_folder(report, site.files.folder, folder, site.supervisor.redactor), folder)


def _commit_message(context: RunContext) -> str:
    state = context.state
    name, prefix = state.definition.plan.name, context.settings.recovery.commit_prefix.rstrip()
    subject = (
        f"repair checkpoint {name}" if state.definition.command == "recover" else state.started.task or f"run {name}"
    )
    separator = " " if prefix.endswith((":", "]")) else ": " if prefix else ""
    kept = (finished.attempt for gate in state.gates.values() for finished in gate.attempts if finished.snapshot)
    paragraphs = [attempt.diagnosis[:1000] for attempt in kept if attempt.diagnosis]
    heading = f"{prefix}{separator}{' '.join(subject.split())[:72]}"
    return "\n\n".join([heading, *paragraphs, f"Arios-Run: {state.run_id}"]).replace("\0", "")
