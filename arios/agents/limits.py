"""How long to wait for an agent that is rate-limited."""

import math
import time
from dataclasses import dataclass
from datetime import datetime

from arios.agents.cli_errors import CliError, Unusable
from arios.agents.presets.base import Job
from arios.agents.watching import SHORT_WAIT

PATIENCE = 15 * 60.0
_FIRST_WAIT = 5.0
_OTHER_AGENT = "or choose another agent with --agent"


@dataclass
class Waiting:
    """The waits of one call."""

    job: Job
    left: float = PATIENCE
    _pause: float = _FIRST_WAIT

    def sleep(self, cli_error: CliError) -> None:
        """Sleeps until the next try is due. Raises Unusable if that is too far off."""
        until_reset = cli_error.retry_after or 0
        supervisor = self.job.workdir.supervisor
        time_left = (supervisor.deadline or math.inf) - time.monotonic()
        outwaits = self.job.outwaits_limits and until_reset > SHORT_WAIT
        if until_reset > (time_left if outwaits else max(0, min(self.left, time_left))):
            too_late = ", after --max-time" if until_reset > time_left else ""
            cause = f"is rate-limited until {_clock(until_reset)}{too_late} ({cli_error.message})"
            raise Unusable(cause, f"try again then, {_OTHER_AGENT}")
        if outwaits:
            seconds = until_reset
        elif self.left > 0:
            seconds = min(max(self._pause, until_reset), self.left)
            self.left -= seconds
            self._pause = min(2 * self._pause, SHORT_WAIT)
        else:
            raise Unusable(f"is rate-limited for more than 15 minutes ({cli_error.message})", f"wait, {_OTHER_AGENT}")
        how_long = f"until {_clock(seconds)}" if seconds > SHORT_WAIT else f"{seconds:.0f}s"
        self.job.on_notice(f"{self.job.agent.name} is rate-limited; waiting {how_long}")
        supervisor.sleep(seconds)


def _clock(seconds_from_now: float) -> str:
    return datetime.fromtimestamp(round(time.time() + seconds_from_now)).astimezone().strftime("%Y-%m-%d %H:%M %Z")
