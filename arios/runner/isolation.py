"""Runs that take place in a work copy. Their history, report and result still belong to the user's project."""

import shutil
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from arios.executor.registry import ToolRegistry
from arios.journal.files import FIX_PATCH, is_running, run_folder
from arios.journal.state import RunState
from arios.journal.store import Journal
from arios.process.supervisor import Supervisor
from arios.recovery.context import RunContext
from arios.runner.delivery import commit_message
from arios.runner.run import Run
from arios.runner.session import Frontend, Session
from arios.schema.errors import AriosError, Blocked, InvalidInput, OutOfTime, StorageError
from arios.schema.events import ChangeSaved, RunFinished, RunResumed, SnapshotTaken
from arios.workspace.copies.branches import commit_earlier_work, publish_head
from arios.workspace.copies.lending import lend, reserve_slot
from arios.workspace.copies.pool import Slot, kept_slot, sweep
from arios.workspace.copies.work_copy import WorkCopy
from arios.workspace.history import head_commit
from arios.workspace.location import Location
from arios.workspace.lock import CLEAN_UP_SECONDS
from arios.workspace.snapshot import listed, printable
from arios.workspace.workspace import Workspace

_POLL_SECONDS = 0.05


class IsolatedSession(Session):
    """Locks a copy instead of the checkout. The context that it gives has the copy's location and workdir."""

    def __init__(
        self,
        location: Location,
        registry: ToolRegistry,
        frontend: Frontend,
        resumed: str | None = None,
        resumable: bool = True,
    ) -> None:
        """`resumed` is the id of a run that is to go on in the copy that it left.

        A run that is not `resumable` keeps no copy, and leaves those of other runs alone.
        """
        super().__init__(location, registry, frontend)
        self._resumed = resumed
        self._resumable = resumable
        self._slot: Slot

    def _lock(self, holder: str) -> Sequence[int]:
        if self._resumed:
            self._slot = _slot_left_by(self._resumed, self.location)
        else:
            sweep(superseded=self.location.root if self._resumable else None)
            self._slot = reserve_slot(self.location)
        self.callback(self._slot.unlock)
        self.work_copy = printable(str(self._slot.root / self.location.project_dir))
        assert self._slot.lock_fd is not None
        return [self._slot.lock_fd]

    def context(self, state: RunState, supervisor: Supervisor, journal: Journal | None, state_dir: Path) -> RunContext:
        context = super().context(state, supervisor, journal, state_dir)
        copy = self.enter_context(lend(self._slot, self.location, context.workdir))
        if self._resumed:
            copy.find_environment()
        else:
            try:
                _fill(copy, state, supervisor)
            except BaseException:
                shutil.rmtree(context.files.folder, ignore_errors=True)  # The run never started.
                raise
        if self._resumable and not state.definition.part_of:
            self._slot.keep_for(state.run_id)
        return replace(context, location=copy.location, workdir=copy.workdir, copy=copy)


class IsolatedRun(Run):
    """Saves the run's change before the copy is used again."""

    def _begin(self) -> None:
        context = self._context
        assert context.copy
        if not self._state.start_snapshot:
            self._recorder.record(SnapshotTaken(snapshot=context.workspace.snapshot()))
        self._recorder.note("progress", f"working in the copy {self._state.started.work_copy}")
        if context.copy.left_out:
            context.warn(f"These ignored files are too large for the work copy: {listed(context.copy.left_out)}.")
        for checkpoint, config in self._state.configured_checkpoints():
            if reason := context.copy.outside_setup(config):
                context.warn(f"The setup of checkpoint {checkpoint.name} is left out in the work copy: {reason}.")
        super()._begin()

    def _commit(self) -> None:
        """A refusal leaves the run green, since the patch is there either way."""
        try:
            self._supervisor.deadline = self._deadline  # Hooks and filters may hang.
            self._commit_on_new_branch()
        except StorageError:
            raise
        except (AriosError, OutOfTime) as refusal:
            reason = str(refusal) or "The run's time was up (--max-time)."
            self._context.warn(f"--commit was refused, so the change is only in {FIX_PATCH}. {reason}")
        finally:
            self._supervisor.deadline = None

    def _commit_on_new_branch(self) -> None:
        context = self._context
        workspace = context.workspace
        since = self._state.first_snapshot
        assert context.copy and since
        changed = {change.path for change in workspace.changes(since, workspace.snapshot())}
        own = self._own_paths()
        paths = changed if own is None else changed & own
        if not paths:
            return
        if mixed := workspace.uncommitted(since) & paths:
            commit_earlier_work(context.copy, workspace, since, mixed)
        resumed = isinstance(self._state.session, RunResumed)
        workspace.commit(since, commit_message(self._state), paths, (), resumed, context.warn, saved=mixed)
        # An agent may have made the commits itself.
        if head_commit(context.location, self._supervisor) != workspace.head_at(since):
            commit, branch = publish_head(context.copy, f"arios/{self._state.run_id}")
            self._recorder.note_once("commit", commit)
            self._recorder.note_once("branch", branch)

    def _own_paths(self) -> set[str] | None:
        """Of a recovery, only the repair and any fix by hand count, and not what its checks wrote. None means all."""
        state = self._state
        return state.fixed_paths | state.kept_paths if state.definition.command == "recover" else None

    def _end_of_work(self) -> RunFinished:
        ending = super()._end_of_work()
        is_green = ending.exit_code == 0
        with self._supervisor.uninterruptible():
            self._supervisor.stop_daemons()
            if self._state.first_snapshot and ending.exit_code in (0, 1):
                self._save_change(self._state.first_snapshot, is_green)
        if self._context.copy and (is_green or self._context.options.dry_run):
            self._context.copy.slot.keep_for(None)
        return ending

    def _save_change(self, since: str, is_green: bool) -> None:
        context = self._context
        name = FIX_PATCH if is_green else context.files.new("patches", "unverified", ".patch")
        now = context.workspace.snapshot()
        patch = context.files.folder / name
        saved = context.workspace.write_patch(since, now, patch, self._own_paths())
        if not saved.is_whole:
            folder = context.workspace.keep_large_files(since, now, patch, self._own_paths())
            context.warn(f"Files over 32 MiB are not in {name}, but in {folder}. `arios apply` takes both.")
        self._recorder.record(ChangeSaved(patch_path=name if saved.size else None))


def _fill(copy: WorkCopy, state: RunState, supervisor: Supervisor) -> None:
    """Sets the copy to the run's start, and refuses a run whose checks would test the original instead."""
    definition = state.definition
    copy.sync_ignored()
    if definition.start_commit:
        copy.set_to_commit(definition.start_commit)
    else:
        report_dir = [Path(definition.options.report_dir)] if definition.options.report_dir else []
        with closing(Workspace(copy.original, supervisor, state.run_id, report_dir)) as workspace:
            copy.set_to_snapshot(workspace.snapshot())
    copy.location.project.mkdir(parents=True, exist_ok=True)
    for checkpoint, config in state.configured_checkpoints():
        if reason := copy.why_not_its_code(config):
            raise InvalidInput(
                f"In a work copy, checkpoint {checkpoint.name} would still test your checkout: {reason}. "
                "Use a relative path there."
            )


def _slot_left_by(run_id: str, location: Location) -> Slot:
    """Locks the copy of a run. After a kill, its keepers hold the lock until they have stopped its commands."""
    deadline = time.monotonic() + CLEAN_UP_SECONDS
    while slot := kept_slot(run_id):
        if slot.try_lock():
            if slot.kept_for == run_id and slot.origin == str(location.root):
                slot.begin_use(location.root)
                return slot
            slot.unlock()
            break
        if is_running(run_folder(location.state_dir, run_id)) or time.monotonic() > deadline:
            raise Blocked("locked", f"Run {run_id} is still at work in its copy; wait for it to end, or stop it.")
        time.sleep(_POLL_SECONDS)
    raise InvalidInput(
        f"Run {run_id} was isolated, and its work copy is gone, so it can't go on. Start a new run. "
        f"`arios report {run_id}` lists the patches that it saved."
    )
