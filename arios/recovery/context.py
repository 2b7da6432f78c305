"""The parts of one run. The costly ones are made on first use, so a green run never pays for them."""

from __future__ import annotations

from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from arios.executor.registry import ToolRegistry
from arios.journal.files import RunFiles
from arios.journal.recorder import Recorder
from arios.journal.state import RunState
from arios.process.redaction import Redactor
from arios.process.workdir import Workdir
from arios.schema.config import RunOptions, Settings
from arios.schema.errors import StorageError
from arios.schema.events import RestoreFinished, RestoreScope, RestoreStarted
from arios.workspace.location import Location

if TYPE_CHECKING:
    from collections.abc import Collection

    from arios.checkpoint.selection import Selection
    from arios.checkpoint.verifier import Verifier
    from arios.experiments.baseline import Baseline
    from arios.knowledge.base import KnowledgeBase
    from arios.recovery.hidden import HiddenChecks
    from arios.recovery.leftovers import Leftovers
    from arios.schema.checkpoint import CheckpointConfig
    from arios.schema.definition import Checkpoint
    from arios.schema.results import Verification
    from arios.workspace.copies.work_copy import WorkCopy
    from arios.workspace.workspace import Workspace


@dataclass
class RunContext:
    location: Location
    workdir: Workdir
    files: RunFiles
    recorder: Recorder
    registry: ToolRegistry
    resources: ExitStack
    copy: WorkCopy | None = None
    """For an isolated run, the copy that `location` and `workdir` are in."""
    last_verification: Verification | None = None
    """The latest of a whole checkpoint, with each test's result, which the journal doesn't keep."""

    @property
    def checkout(self) -> Location:
        """The user's own project, also in an isolated run."""
        return self.copy.original if self.copy else self.location

    @property
    def state(self) -> RunState:
        return self.recorder.state

    @property
    def settings(self) -> Settings:
        return self.state.definition.settings

    @property
    def options(self) -> RunOptions:
        return self.state.definition.options

    @property
    def redactor(self) -> Redactor:
        return self.workdir.redactor

    @cached_property
    def verifier(self) -> Verifier:
        from arios.checkpoint.verifier import Verifier

        # A plain `verify` compares its results with nothing.
        definition = self.state.definition
        names_tests = definition.command != "verify" or definition.base is not None
        recorder = self.recorder
        return Verifier(self.workdir, self.files, recorder.record_check, names_tests, self.checking, recorder.note_once)

    def verify(
        self,
        checkpoint: Checkpoint,
        config: CheckpointConfig,
        tests: Selection | None = None,
        earlier: Verification | None = None,
        traces: bool = False,
    ) -> Verification:
        """Verify the work tree as the run's options ask. The base excuses no test that passed in `earlier`."""
        definition = self.state.definition
        has_base = definition.base is not None
        verification = self.verifier.verify(
            checkpoint, config, self.options.only, tests=tests, keep_going=has_base, traces=traces
        )
        if has_base and not verification.result.passed:
            may_run = config.experiments and (checkpoint.phase.recover or definition.command in ("verify", "bisect"))
            verification = self._baseline.excuse(checkpoint, config, verification, may_run, earlier)
        if not tests:
            self.last_verification = verification
        return verification

    @cached_property
    def _baseline(self) -> Baseline:
        from arios.experiments.baseline import Baseline

        base = self.state.definition.base
        assert base
        return Baseline(
            self.location, self.workdir, self.files, base, lambda: self.workspace.snapshot(), self.recorder.note_once
        )

    @cached_property
    def workspace(self) -> Workspace:
        from arios.workspace.workspace import Workspace

        self.files.reserve_space()
        self.resources.callback(self.files.release_space)
        report_dir = [Path(self.options.report_dir)] if self.options.report_dir else []
        workspace = Workspace(self.location, self.workdir.supervisor, self.state.run_id, report_dir, self.warn)
        return self.resources.enter_context(closing(workspace))

    @cached_property
    def knowledge(self) -> KnowledgeBase:
        from arios.knowledge.base import KnowledgeBase
        from arios.knowledge.damage import set_aside_if_damaged

        knowledge = self.resources.enter_context(KnowledgeBase(self.location.state_dir, None, self.redactor))
        if warning := set_aside_if_damaged(knowledge.store):
            self.warn(warning)
        return knowledge

    @cached_property
    def hidden(self) -> HiddenChecks:
        from arios.recovery.hidden import HiddenChecks

        return HiddenChecks(self.workdir, self.workspace, self.recorder, self.checking)

    @cached_property
    def leftovers(self) -> Leftovers:
        from arios.recovery.leftovers import Leftovers

        return Leftovers(self.workspace, self.files.folder / "stamps", self.warn)

    def checking(self, config: CheckpointConfig) -> AbstractContextManager[CheckpointConfig]:
        """The checkpoint as it must run where the run works."""
        return self.copy.checking(config) if self.copy else nullcontext(config)

    def warn(self, text: str) -> None:
        """Records the warning at once, unless the run has it already."""
        if self.redactor.text(text) not in self.state.noted("warning"):
            self.recorder.note("warning", text)

    def restore(
        self, scope: RestoreScope, snapshot: str, keep: Collection[str] = (), saved: str | None = None
    ) -> str | None:
        """Returns the tree to `snapshot`. Gives the patch of what was discarded.

        There is none if the tree is as at the snapshot `saved`, whose patch the caller has written.
        """
        unfinished = self.state.restoring
        if unfinished and unfinished.snapshot == snapshot:
            patch = unfinished.patch
        else:
            patch = self.files.new("patches", f"discarded-{scope}", ".patch")
        path = self.files.folder / patch
        with self.workdir.supervisor.uninterruptible():
            self.recorder.record(RestoreStarted(scope=scope, snapshot=snapshot, patch=patch))
            # The ignored files that a plan's steps made, such as a test report, are wanted also after a failure.
            for note in self.workspace.restore(snapshot, path, keep, saved, clean=scope != "run"):
                self.warn(note)
            with suppress(StorageError):  # The tree is back, and that must be recorded even on a full disk.
                self.leftovers.after_rollback(snapshot)
            finished = RestoreFinished(scope=scope, patch=patch if path.exists() else None)
            self.recorder.record(finished)
        return finished.patch
