"""Follows a CLI's output while it runs: for the live view, and to stop one that is hopeless or done."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from arios.agents.cli_errors import CliError, Kind
from arios.agents.presets.base import Cli, events

# A login may be refreshed and a network may blink, so a CLI gets this many seconds to get past these by itself.
PATIENCE: dict[Kind, float] = {"login": 3, "credit": 3, "plan": 3, "model": 3, "version": 3, "unreachable": 10}
# Once it has reached its model, stopping it would throw work away.
_PATIENCE_IN_MID_WORK: dict[Kind, float] = {"unreachable": 120}
SHORT_WAIT = 120.0
"""A limit that lifts within this many seconds is left to the CLI's own retries."""
EXIT_PATIENCE = 5.0
"""Seconds that a CLI gets to clean up after its final result."""
_LONGEST_LINE = 2 << 20


class Watch:
    def __init__(self, cli: Cli, folder: Path, longest_wait: float, show: Callable[[str], None] | None = None) -> None:
        self._cli = cli
        self._folder = folder
        self._show = show
        self._patience: dict[Kind, float] = {**PATIENCE, "rate_limit": longest_wait}
        self._partial = ""
        self._since = 0.0
        self._stop_at = math.inf
        self.cli_error: CliError | None = None
        """What has kept the CLI from its model, since it last got through."""

    @property
    def seconds_failing(self) -> float:
        return time.monotonic() - self._since if self.cli_error else 0.0

    def should_stop(self) -> bool:
        if self._stop_at == math.inf and self._cli.finished_in(self._folder):
            self._stop_at = time.monotonic() + EXIT_PATIENCE
        return time.monotonic() >= self._stop_at

    def take(self, text: str) -> None:
        *lines, partial = (self._partial + text).split("\n")
        self._partial = partial[:_LONGEST_LINE]
        for line in lines:
            self._take_line(line)

    def _take_line(self, line: str) -> None:
        event = next(events(line), None)
        if cli_error := self._cli.retrying(line):
            self._take_error(cli_error)
        elif event and self._cli.finished(event):
            self._stop_at = time.monotonic() + EXIT_PATIENCE
        elif self._cli.progress(line):
            self._patience |= _PATIENCE_IN_MID_WORK
            self.cli_error = None
            self._stop_at = math.inf
        if not self._show:
            return
        if event and self._cli.narrate:
            self._show(f"{cli_error.message}\n" if cli_error else "".join(self._cli.narrate(event)))
        else:
            self._show(f"{line}\n")

    def _take_error(self, cli_error: CliError) -> None:
        if not self.cli_error or self.cli_error.kind != cli_error.kind:
            self._since = time.monotonic()
        self.cli_error = cli_error
        is_far_off = cli_error.kind == "rate_limit" and (cli_error.retry_after or 0) > SHORT_WAIT
        if cli_error.is_final or is_far_off or self.seconds_failing >= self._patience.get(cli_error.kind, math.inf):
            self._stop_at = time.monotonic()
