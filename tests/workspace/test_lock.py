import errno
import fcntl
import os
import stat
import subprocess
import sys
import threading

import pytest

from arios.schema.errors import Blocked
from arios.workspace import lock
from arios.workspace.location import locate
from arios.workspace.lock import ProjectLock

# Leaves a child, like a keeper, that holds the lock until its stdin closes.
KILLED_OWNER = """
import os, subprocess
from pathlib import Path
from arios.workspace.location import locate
from arios.workspace.lock import ProjectLock

with ProjectLock(locate(Path.cwd()), "killed run") as lock:
    subprocess.Popen(["cat"], pass_fds=lock.fds)
    os.kill(os.getpid(), 9)
"""


def assert_locked(folder, message):
    with pytest.raises(Blocked, match=message) as blocked, ProjectLock(locate(folder), "second"):
        pass
    assert blocked.value.reason == "locked"


def test_one_run_at_a_time_in_a_whole_repository(repo):
    with ProjectLock(locate(repo.path), "run 42"):
        assert_locked(repo / "src", rf"run 42 \(process {os.getpid()}\)")
    with ProjectLock(locate(repo / "src"), "run 43"):
        assert_locked(repo.path, "run 43")


@pytest.mark.skipif(not os.path.exists("/proc/locks"), reason="only Linux names a lock's owner")
def test_another_state_folder_is_no_way_around_it(plain, monkeypatch):
    with ProjectLock(locate(plain.path), "first"):
        monkeypatch.setenv("ARIOS_STATE_DIR", str(plain.outside))
        assert_locked(plain.path, f"process {os.getpid()}")


def test_a_dead_owners_processes_are_waited_for(plain, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", KILLED_OWNER], cwd=plain.path, stdin=subprocess.PIPE) as owner:
        owner.wait()
        with monkeypatch.context() as impatient:
            impatient.setattr(lock, "CLEAN_UP_SECONDS", 0.1)
            assert_locked(plain.path, "not stopped yet")
        threading.Timer(0.2, owner.stdin.close).start()
        with ProjectLock(locate(plain.path), "next"):
            assert owner.stdin.closed


def test_a_file_serves_where_folders_cannot_be_locked(plain, monkeypatch):
    def flock_as_on_nfs(fd, operation, flock=fcntl.flock):
        if stat.S_ISDIR(os.fstat(fd).st_mode):
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(fd, operation)

    monkeypatch.setattr(fcntl, "flock", flock_as_on_nfs)
    with ProjectLock(locate(plain.path), "first") as held:
        assert stat.S_ISREG(os.fstat(held.fds[0]).st_mode)
        assert_locked(plain.path, "first")
