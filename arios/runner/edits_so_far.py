"""Keeps a patch of what an attempt or an agent step has edited so far, for the dashboard and a killed run's report.

The run writes it, and not the reader, because only the run knows all the secrets that must be redacted.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arios.journal.step_state import EditsInFlight
from arios.recovery.context import RunContext
from arios.reports.files import ReportFiles
from arios.schema.errors import StorageError

_PAUSE_SECONDS = 2.0
_LONGEST_LOOK_SECONDS = 5.0
_PAUSE_FOR_EACH_SECOND_SPENT = 30
_EXACT = "patches/so-far.exact.patch"


@contextmanager
def showing_edits_so_far(context: RunContext) -> Iterator[None]:
    """Only a kill leaves the patch behind. Work that ends in any other way is recorded as it ends."""
    edits = _EditsSoFar(context)
    try:
        with context.workdir.supervisor.watching(edits.refresh):
            yield
    finally:
        edits.remove()


class _EditsSoFar:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._edits: EditsInFlight | None = None
        self._due = math.inf

    def refresh(self) -> None:
        """Write the patch anew if that is due. The supervisor calls this during every wait."""
        state = self._context.state
        edits = state.edits_in_flight
        if edits != self._edits:
            self.remove()
            self._edits = edits
            self._due = time.monotonic() + _PAUSE_SECONDS
        if not edits or not state.command or time.monotonic() < self._due:
            return
        began = time.monotonic()
        self._due = math.inf  # The look has waits of its own.
        # The snapshot at the work's end will report a fault that lasts.
        with suppress(OSError, StorageError):
            self._write(edits, give_up_at=began + _LONGEST_LOOK_SECONDS)
        now = time.monotonic()
        self._due = now + max(_PAUSE_SECONDS, (now - began) * _PAUSE_FOR_EACH_SECOND_SPENT)

    def remove(self) -> None:
        if self._edits:
            with suppress(OSError):
                (self._context.files.folder / self._edits.patch_path).unlink()

    def _write(self, edits: EditsInFlight, give_up_at: float) -> None:
        from arios.workspace.git import GitError
        from arios.workspace.glance import write_patch_since

        context = self._context
        supervisor = context.workdir.supervisor
        folder = context.files.folder

        def check() -> None:
            supervisor.check()
            if time.monotonic() > give_up_at:
                raise TimeoutError

        try:
            with suppress(GitError):
                if write_patch_since(context.location, supervisor, edits.snapshot, folder / _EXACT, check):
                    ReportFiles(folder, context.redactor).publish(_EXACT, folder / edits.patch_path)
                else:
                    self.remove()
        finally:
            (folder / _EXACT).unlink(missing_ok=True)
