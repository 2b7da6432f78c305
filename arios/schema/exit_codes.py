"""Exit codes by status."""

import signal

EXIT_CODES = {"passed": 0, "recovered": 0, "flaky": 0, "failed": 1, "invalid": 2, "blocked": 3, "error": 70}


def signal_exit_code(signal_number: int) -> int:
    """A hang-up counts as a SIGTERM, so that pipelines meet only two codes."""
    return 128 + (signal.SIGINT if signal_number == signal.SIGINT else signal.SIGTERM)
