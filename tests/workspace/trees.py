"""Work trees to damage and restore."""

import os
import stat
import subprocess
import time

from arios.workspace.location import locate
from arios.workspace.workspace import Workspace


class Tree:
    def __init__(self, path, supervisor):
        self.path = path
        self.supervisor = supervisor
        self.outside = path.parent / "outside"
        self.discarded = self.outside / "discarded.patch"
        path.mkdir(parents=True, exist_ok=True)
        self.outside.mkdir(exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def sh(self, script, input=None):
        ran = subprocess.run(["bash", "-ec", script], cwd=self.path, input=input, capture_output=True)
        assert ran.returncode == 0, ran.stderr.decode(errors="replace")
        return os.fsdecode(ran.stdout)

    def workspace(self, run_id="run", folder=".", exclude=()):
        """A new one each time, which like a new process has nothing in memory."""
        return Workspace(locate(self.path / folder), self.supervisor, run_id, exclude)

    def contents(self):
        return contents(self.path)

    def git_state(self):
        return self.sh("""
            export GIT_OPTIONAL_LOCKS=0
            git symbolic-ref -q HEAD || git rev-parse HEAD
            git for-each-ref refs/heads refs/tags; git ls-files -sv; git status; git diff-files -p
            ! git rev-parse -q --verify HEAD || git diff-index -p --cached HEAD
        """)

    def undo(self, attempt, **options):
        """Takes a snapshot, runs the attempt and restores. Returns the notes."""
        snapshot = self.workspace().snapshot()
        self.sh(attempt)
        return "\n".join(self.workspace().restore(snapshot, self.discarded, **options))

    def keep(self, attempt, put_back=True):
        """Takes a snapshot and runs an attempt that stays. Returns its losses as the guard sees them, and the notes."""
        before = self.workspace().snapshot()
        self.sh(attempt)
        workspace = self.workspace()
        after = workspace.snapshot(before)
        return workspace.losses(before, after), "\n".join(workspace.salvage(before, after, self.discarded, put_back))

    def changes(self, attempt):
        workspace = self.workspace()
        before = workspace.snapshot()
        self.sh(attempt)
        return {change.path: change.kind for change in workspace.changes(before, workspace.snapshot(before))}

    def moment(self):
        """A time by the file system's clock that is after every change so far and before every later one."""

        def tick():
            start = now = self._clock()
            while now == start:
                time.sleep(0.001)
                now = self._clock()
            return now

        moment = tick()
        tick()
        return moment

    def _clock(self):
        (self.outside / "clock").touch()
        return (self.outside / "clock").stat().st_ctime_ns


def contents(root):
    found = {}
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode) and os.access(path, os.R_OK):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (mode, content)
    return found
