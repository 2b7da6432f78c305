"""One writing run per work tree. The kernel holds the lock, so it dies with the run's last process."""

import fcntl
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from arios.schema.errors import Blocked, StorageError
from arios.workspace.location import Location

# After arios is killed, its keepers hold the lock while they stop what it had started.
CLEAN_UP_SECONDS = 15.0
_POLL_SECONDS = 0.05


class ProjectLock:
    """Takes two locks. The tree's is inherited by keepers; the owner's never is, so it shows whether arios lives."""

    def __init__(self, location: Location, holder: str) -> None:
        self._location = location
        self._holder = holder
        self._owner_file = location.state_dir / "owner.lock"
        self._open_fds: list[int] = []
        self.fds: Sequence[int] = ()

    def __enter__(self) -> Self:
        self._location.create_state_dir()
        try:
            self._claim_ownership()
            self.fds = (self._lock_tree(),)
        except BaseException as error:
            self.__exit__()
            if isinstance(error, OSError):
                raise StorageError(
                    f"Cannot lock {self._location.root} ({error.strerror}); "
                    "set ARIOS_STATE_DIR to a local folder that you can write to."
                ) from error
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.fds = ()
        while self._open_fds:
            os.close(self._open_fds.pop())

    def _open(self, path: os.PathLike[str], flags: int) -> int:
        self._open_fds.append(os.open(path, flags, 0o600))
        return self._open_fds[-1]

    def _claim_ownership(self) -> None:
        fd = self._open(self._owner_file, os.O_RDWR | os.O_CREAT)
        if not try_lock(fd):
            # An owner that has only just won is still writing its name, and one that was just killed is still dying.
            time.sleep(_POLL_SECONDS)
            if not try_lock(fd):
                raise self._blocked(os.pread(fd, 1000, 0).decode(errors="replace") or "another run")
        with suppress(OSError):  # The name is a courtesy, which a full disk may refuse.
            os.ftruncate(fd, 0)
            os.write(fd, f"{self._holder} (process {os.getpid()})".encode(errors="replace"))

    def _lock_tree(self) -> int:
        try:
            fd = self._open(self._location.root, os.O_RDONLY | os.O_DIRECTORY)
            locked = try_lock(fd)
        except OSError:  # NFS locks only what is open for writing.
            fd = self._open(self._location.state_dir / "tree.lock", os.O_RDWR | os.O_CREAT)
            locked = try_lock(fd)
        deadline = time.monotonic() + CLEAN_UP_SECONDS
        while not locked:
            if owner := _living_owner(fd):
                raise self._blocked(f"process {owner}, which keeps its state in another folder")
            if time.monotonic() > deadline:
                raise self._blocked("the processes of another run, which have not stopped yet")
            time.sleep(_POLL_SECONDS)
            locked = try_lock(fd)
        return fd

    def _blocked(self, holder: str) -> Blocked:
        return Blocked("locked", f"{self._location.root} is locked by {holder}; wait for it to end, or stop it.")


def try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _living_owner(fd: int) -> int | None:
    """The process that took the lock on this file, if it still holds it. Only Linux can tell."""
    status = os.fstat(fd)
    with suppress(OSError), open("/proc/locks") as locks:
        for fields in map(str.split, locks):
            if fields[1] == "FLOCK" and fields[5].endswith(f":{status.st_ino}") and _has_open(fields[4], status):
                return int(fields[4])
    return None


def _has_open(pid: str, file: os.stat_result) -> bool:
    with suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if os.path.samestat(os.stat(f"/proc/{pid}/fd/{name}"), file):
                    return True
    return False
