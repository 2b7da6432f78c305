"""Waits for in-process work that may block, without going deaf to signals and deadlines."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from arios.process.supervisor import Supervisor

Result = TypeVar("Result")

_POLL_SECONDS = 0.05


def in_thread(work: Callable[[], Result]) -> Future[Result]:
    """The thread is a daemon: work that never returns is abandoned, and can't hold up the exit."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # handed to whoever waits
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def finishes(future: Future[Result], supervisor: Supervisor, seconds: float) -> bool:
    """Whether the work ended in time. If not, or on a signal, it is cancelled where that is possible."""
    deadline = time.monotonic() + seconds
    try:
        while not wait([future], min(_POLL_SECONDS, max(0.0, deadline - time.monotonic()))).done:
            supervisor.check()
            if time.monotonic() >= deadline:
                return False
        return True
    finally:
        future.cancel()
