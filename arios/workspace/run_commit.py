"""Decides which of a run's changes may be committed, and refuses where they are mixed with the user's own."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from arios.process.supervisor import Supervisor
from arios.schema.errors import AriosError
from arios.workspace.commits import commit_paths, finish_commit, without_ignored
from arios.workspace.diff import differences
from arios.workspace.git import Git
from arios.workspace.git_locks import remove_dead_locks
from arios.workspace.leaks import without_leaks
from arios.workspace.location import git_dir_of
from arios.workspace.snapshot import Snapshot, differing, is_within, listed
from arios.workspace.store import Store
from arios.workspace.uncommitted import uncommitted_paths


class Scope(NamedTuple):
    only: Collection[str] | None
    leave: Collection[str]
    saved: Collection[str]
    """Files whose uncommitted work has been committed since the run began."""


@dataclass(frozen=True)
class RunCommit:
    """The commit of what differs between two snapshots. It is known by the trailer `Arios-Run: RUN_ID`."""

    supervisor: Supervisor
    store: Store
    root: Path
    run_id: str
    then: Snapshot
    now: Snapshot

    def make(self, message: str, scope: Scope, resumed: bool, warn: Callable[[str], None] | None) -> str | None:
        git_dir = git_dir_of(self.root)
        if not git_dir:
            raise AriosError(f"Nothing was committed: {self.root} is not in a git repository; run `git init` first.")
        # Hooks will run, so git's own doubts about the owner stand. The variable tells arios's own hook to pass.
        git = Git(self.supervisor, self.root, {"ARIOS_RUN_ID": self.run_id})
        trailer = f"Arios-Run: {self.run_id}"
        changed = self._changed(scope)
        dirty = self._users_work().difference(scope.saved)
        earlier = None
        if resumed:
            remove_dead_locks(self.supervisor, self.root, git_dir)
            repository = self.then.repositories.get("")
            earlier = finish_commit(git, repository.commit if repository else None, trailer, dirty, scope.leave)
        paths = without_ignored(git, changed) if changed else []
        if not paths:
            return earlier
        if mixed := dirty.intersection(paths):
            raise AriosError(
                f"Nothing was committed: your own uncommitted work is also in {listed(mixed)}; "
                "review the changes and commit them by hand."
            )
        paths = without_leaks(git, paths, warn)
        with self.store.scratch() as scratch:
            return commit_paths(git, git_dir, scratch, paths, dirty, message, trailer) or earlier

    def _changed(self, scope: Scope) -> list[str]:
        changed = [path for path, _, _ in differences(self.then, self.now) if path not in scope.leave]
        changed = [path for path in changed if scope.only is None or path in scope.only]
        nested = {prefix[:-1] for prefix in self.then.repositories if prefix}
        if inner := [path for path in changed if is_within(path, nested)]:
            raise AriosError(f"Nothing was committed: another repository holds {listed(inner)}; commit by hand.")
        return changed

    def _users_work(self) -> set[str]:
        changed = differing(self.then.entries, self.now.entries)
        return uncommitted_paths(self.supervisor, self.store, self.root, self.then, changed)
