"""Lets one copy at a time run an app or a service, so that their ports don't clash."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from arios.process.supervisor import Supervisor
from arios.workspace.lock import try_lock

_POLL_SECONDS = 0.05


@contextmanager
def app_lock(supervisor: Supervisor) -> Iterator[None]:
    """Waits for its turn, as long as the run's time lasts. Ports are the machine's, so all projects share the lock."""
    fd = _open_shared(os.path.join(tempfile.gettempdir(), "arios-apps.lock"))
    try:
        while not try_lock(fd):
            supervisor.sleep(_POLL_SECONDS)
        # If arios is killed, the app's keeper holds the lock until the app is gone.
        with supervisor.holding(fd):
            yield
    finally:
        fcntl.flock(fd, fcntl.LOCK_UN)  # Closing is not enough, since an idle keeper may have the file open.
        os.close(fd)


def _open_shared(path: str) -> int:
    """Every user can lock the file, whoever made it."""
    with suppress(FileExistsError):
        fd = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
        os.fchmod(fd, 0o644)
        return fd
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
