"""The parts of one run. The costly ones are made on first use, so a green run never pays for them."""

from __future__ import annotations

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from arios.executor.registry import ToolRegistry
from arios.executor.tool import Site
from arios.journal.recorder import Recorder
from arios.journal.state import RunState
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import RunOptions, Settings
from arios.schema.definition import Gate, Unit, schedule
from arios.schema.events import RestoreFinished, RestoreScope, RestoreStarted
from arios.workspace.location import Location

if TYPE_CHECKING:
    from collections.abc import Collection

    from arios.checkpoint.verifier import Verifier
    from arios.knowledge.base import KnowledgeBase
    from arios.workspace.workspace import Workspace


@dataclass
class RunContext:
    location: Location
    site: Site
    recorder: Recorder
    registry: ToolRegistry
    resources: ExitStack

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
    def units(self) -> list[Unit]:
        return schedule(self.state.definition.plan, self.options.defer_approvals)

    @cached_property
    def verifier(self) -> Verifier:
        from arios.checkpoint.verifier import Verifier

        site = self.site
        return Verifier(site.project, site.root, site.supervisor, site.files, self.recorder, site.env, site.on_output)

    @cached_property
    def workspace(self) -> Workspace:
        from arios.workspace.workspace import Workspace

        self.site.files.reserve_space()
        self.resources.callback(self.site.files.release_space)
        report_dir = [Path(self.options.report_dir)] if self.options.report_dir else []
        workspace = Workspace(self.location, self.site.supervisor, self.state.run_id, exclude=report_dir)
        return self.resources.enter_context(closing(workspace))

    @cached_property
    def knowledge(self) -> KnowledgeBase:
        from arios.knowledge.base import KnowledgeBase

        notify = partial(self.recorder.note, "progress")
        return self.resources.enter_context(
            KnowledgeBase(self.location.state_dir, notify, self.site.supervisor.redactor)
        )

    def config_of(self, gate: Gate) -> CheckpointConfig | None:
        """None for a `default` of which nothing has been detected."""
        if isinstance(gate.reference, CheckpointConfig):
            return gate.reference
        return self.state.definition.checkpoints.get(gate.reference) or self.state.detected

    def restore(self, scope: RestoreScope, snapshot: str, keep: Collection[str] = (), saved: str = "") -> str | None:
        """Returns the patch of what was discarded, unless that is just the patch `saved` already."""
        files, unfinished = self.site.files, self.state.restoring
        repeats = unfinished and unfinished.snapshot == snapshot
        patch = unfinished.patch if unfinished and repeats else files.new("patches", f"discarded-{scope}", ".patch")
        path = files.folder / patch
        with self.site.supervisor.uninterruptible():
            self.recorder.record(RestoreStarted(scope=scope, snapshot=snapshot, patch=patch))
            for note in self.workspace.restore(snapshot, path, keep).notes:
                self.recorder.note("warning", note)
            if path.exists() and path.stat().st_size == len(saved.encode()) and path.read_bytes() == saved.encode():
                path.unlink()
            finished = RestoreFinished(scope=scope, patch=patch if path.exists() else None)
            self.recorder.record(finished)
        return finished.patch
