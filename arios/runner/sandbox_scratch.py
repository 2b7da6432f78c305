"""The folder that holds a sandbox's temporary files, and its removal after a crash."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.copies.folders import remove
from arios.workspace.lock import try_lock

_PREFIX = "arios-sandbox-"
# Written once the folder is locked, so that a sweep never takes a new folder for an abandoned one.
_MARKER = "locked"


@contextmanager
def scratch_folder(supervisor: Supervisor) -> Iterator[Path]:
    """Make a folder and lock it. Keepers share the lock, since they run stop commands there after arios has died."""
    sweep_scratch_folders()
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name,
        _opened(name) as fd,
        supervisor.holding(fd),
    ):
        with suppress(OSError):  # NFS can't lock a folder, which then stays after a crash.
            if try_lock(fd):
                Path(name, _MARKER).touch()
        yield Path(name).resolve()


def sweep_scratch_folders() -> None:
    """Remove this user's folders whose runs were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _opened(str(folder)) as fd:
            if os.fstat(fd).st_uid == os.geteuid() and (folder / _MARKER).exists() and try_lock(fd):
                remove(str(folder))


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield fd
    finally:
        os.close(fd)
