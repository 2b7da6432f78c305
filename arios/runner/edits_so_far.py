"""Keeps a patch of what the attempt in flight has edited, for the dashboard and for the report of a killed run.

The run writes it, and not the reader, because only the run knows all the secrets that must be redacted.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arios.recovery.context import RunContext
from arios.reports.files import ReportFiles
from arios.schema.errors import StorageError
from arios.schema.events import AttemptStarted

_PAUSE_SECONDS = 2.0
_LONGEST_LOOK_SECONDS = 5.0
_PAUSE_FOR_EACH_SECOND_SPENT = 30
_EXACT = "patches/so-far.exact.patch"


@contextmanager
def showing_edits_so_far(context: RunContext) -> Iterator[None]:
    """Only a kill leaves the patch behind. An attempt that ends in any other way has a patch of its own."""
    edits = _EditsSoFar(context)
    try:
        with context.workdir.supervisor.watching(edits.refresh):
            yield
    finally:
        edits.remove()


class _EditsSoFar:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._attempt: AttemptStarted | None = None
        self._due = math.inf

    def refresh(self) -> None:
        """Write the patch anew if that is due. The supervisor calls this during every wait."""
        state = self._context.state
        attempt = state.attempt_in_flight
        if attempt is not self._attempt:
            self.remove()
            self._attempt = attempt
            self._due = time.monotonic() + _PAUSE_SECONDS
        if not attempt or not state.command or time.monotonic() < self._due:
            return
        began = time.monotonic()
        self._due = math.inf  # The look has waits of its own.
        # The attempt's own snapshot will report a fault that lasts.
        with suppress(OSError, StorageError):
            self._write(attempt, give_up_at=began + _LONGEST_LOOK_SECONDS)
        now = time.monotonic()
        self._due = now + max(_PAUSE_SECONDS, (now - began) * _PAUSE_FOR_EACH_SECOND_SPENT)

    def remove(self) -> None:
        if self._attempt and (name := self._attempt.edits_so_far):
            with suppress(OSError):
                (self._context.files.folder / name).unlink()

    def _write(self, attempt: AttemptStarted, give_up_at: float) -> None:
        from arios.workspace.git import GitError
        from arios.workspace.glance import write_patch_since

        context = self._context
        supervisor = context.workdir.supervisor
        folder = context.files.folder
        name = attempt.edits_so_far
        assert name

        def check() -> None:
            supervisor.check()
            if time.monotonic() > give_up_at:
                raise TimeoutError

        try:
            with suppress(GitError):
                if write_patch_since(context.location, supervisor, attempt.snapshot, folder / _EXACT, check):
                    ReportFiles(folder, context.redactor).publish(_EXACT, folder / name)
                else:
                    self.remove()
        finally:
            (folder / _EXACT).unlink(missing_ok=True)
