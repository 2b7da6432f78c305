"""What a repository had at one moment and lacks at a later one, found by comparing the two states."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from arios.workspace.files import restore_entry
from arios.workspace.git import Git, GitError
from arios.workspace.location import common_dir_of
from arios.workspace.repository import ROLLBACK, is_run_branch, saved_refs, saved_stash
from arios.workspace.snapshot import Repository, Table, get_table, listed
from arios.workspace.stash import return_stash
from arios.workspace.store import Store
from arios.workspace.worktrees import Worktree, folder_of, other_worktrees, return_worktree

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "series of commits to pick",
    "BISECT_START": "bisection",
}


@dataclass(frozen=True)
class Loss:
    what: str
    way_back: str = ""
    """How a person finds what was lost."""
    put_back: Callable[[], object] | None = None
    """None if putting it back would change the work in some worktree."""

    def __str__(self) -> str:
        return f"{self.what}; {self.way_back}" if self.way_back else self.what

    def told(self) -> str:
        return f"{str(self)[0].upper()}{str(self)[1:]}."

    def undone(self) -> str:
        """Puts it back if it can, and returns a note for the user."""
        if not self.put_back:
            return self.told()
        try:
            self.put_back()
        except (GitError, OSError) as error:
            return f"{self.told()} It could not be put back: {error}"
        return Loss(f"{self.what}, and has been put back").told()


class Losses:
    """Finds the losses of one repository.

    `worktree_files` are the other worktrees' uncommitted files at the earlier moment.
    """

    def __init__(
        self, git: Git, store: Store, git_dir: Path, then: Repository, now: Repository, worktree_files: Table
    ) -> None:
        self._git = git
        self._store = store
        self._git_dir = git_dir
        self._common_dir = common_dir_of(git_dir)
        self._then = then
        self._now = now
        self._worktree_files = worktree_files
        self._old_refs = saved_refs(store, then)
        self._new_refs = saved_refs(store, now)

    def of_this_worktree(self) -> list[Loss]:
        """Commits that its branch no longer has, and a merge or the like that was given up."""
        then, now = self._then, self._now
        if not then.commit:
            return []
        found = []
        operation = _operation(get_table(self._store, then.files))
        if operation and operation != _operation(get_table(self._store, now.files)):
            is_concluded = now.commit != then.commit and self._leads_to(then.commit, now.commit)
            if not is_concluded:
                found.append(Loss(f"the {operation} that was in progress at {then.commit[:12]} was given up"))
        branch = then.head.removeprefix("ref: ")
        is_detached = branch == then.commit
        if not self._leads_to(then.commit, now.commit if is_detached else self._new_refs.get(branch)):
            what = f"{'HEAD' if is_detached else _named(branch)} no longer has the commit {then.commit[:12]}"
            found.append(Loss(what, _as_branch(then.commit)))
        return found

    def shared(self) -> Iterator[Loss]:
        """What all worktrees have in common: other refs, the stash, settings, hooks and the worktrees themselves."""
        yield from self._refs()
        yield from self._stash()
        yield from self._settings()
        saved = get_table(self._store, self._then.shared)
        yield from self._hooks(saved)
        yield from self._worktrees(saved)

    def _refs(self) -> Iterator[Loss]:
        in_use = {self._now.head.removeprefix("ref: "), *(other.branch for other in other_worktrees(self._git_dir))}
        for name, old in self._old_refs.items():
            new = self._new_refs.get(name)
            if new == old or f"ref: {name}" == self._then.head:
                continue
            put_back = partial(self._git.run, "update-ref", "-m", ROLLBACK, "--no-deref", name, old, new or "")
            if new is None:
                yield Loss(f"{_named(name)} was deleted", _as_branch(old), put_back)
            elif name.startswith("refs/tags/") or not self._leads_to(old, new):
                what = f"{_named(name)} was moved from {old[:12]} to {new[:12]}"
                yield Loss(what, _as_branch(old), None if name in in_use or is_run_branch(name) else put_back)

    def _stash(self) -> Iterator[Loss]:
        saved = saved_stash(self._store, self._then)
        present = {entry.commit for entry in saved_stash(self._store, self._now)}
        for entry in saved:
            if entry.commit not in present:
                yield Loss(
                    f'the stash entry "{entry.message}" was dropped',
                    f"`git stash store {entry.commit[:12]}` brings it back",
                    partial(return_stash, self._git, self._common_dir, saved),
                )

    def _settings(self) -> Iterator[Loss]:
        old, new = (get_table(self._store, state.files).get("config") for state in (self._then, self._now))
        if not old or not new or old.digest == new.digest:
            return
        before, after = (self._read_settings(self._store.read(entry.digest, entry.size)) for entry in (old, new))
        present = {key for key, _ in after}
        if gone := [(key, value) for key, value in before if key not in present]:
            keys = listed({key for key, _ in gone})
            yield Loss(f"git's configuration of {keys} was removed", put_back=partial(self._add_settings, gone))

    def _read_settings(self, text: bytes) -> list[tuple[str, str]]:
        listing = self._git.attempt("config", "--file", "-", "--list", "-z", stdin=text).output
        settings = (line.partition("\n") for line in os.fsdecode(listing).split("\0")[:-1])
        return [(key, value if has_value else "true") for key, has_value, value in settings]

    def _add_settings(self, settings: list[tuple[str, str]]) -> None:
        for key, value in settings:
            self._git.run("config", "--file", str(self._common_dir / "config"), "--add", key, value)

    def _hooks(self, saved: Table) -> Iterator[Loss]:
        present = get_table(self._store, self._now.shared)
        for name, entry in saved.items():
            path = self._common_dir / name
            if name.startswith("hooks/") and name not in present:
                yield Loss(f"the hook {path} was deleted", put_back=partial(restore_entry, self._store, path, entry))
            elif name.startswith("hooks/") and present[name].digest != entry.digest:
                yield Loss(f"the hook {path} was changed")

    def _worktrees(self, saved: Table) -> Iterator[Loss]:
        present = {other.git_dir for other in other_worktrees(self._git_dir)}
        for name, entry in saved.items():
            prefix = name.removesuffix("gitdir")
            git_dir = self._common_dir / prefix
            if not name.startswith("worktrees/") or prefix == name or git_dir in present:
                continue
            record = {path.removeprefix(prefix): file for path, file in saved.items() if path.startswith(prefix)}
            folder = folder_of(git_dir, os.fsdecode(self._store.read(entry.digest, entry.size)))
            worktree = Worktree(folder, git_dir)
            put_back = partial(
                return_worktree, self._git.supervisor, self._store, worktree, record, self._worktree_files
            )
            yield Loss(f"the worktree {folder} was removed (with any ignored files in it)", put_back=put_back)

    def _leads_to(self, old: str, new: str | None) -> bool:
        return new is not None and (old == new or self._git.attempt("merge-base", "--is-ancestor", old, new).ok)


def _operation(state_files: Table) -> str | None:
    names = {name.partition("/")[0] for name in state_files}
    return next((operation for name, operation in _OPERATIONS.items() if name in names), None)


def _named(ref: str) -> str:
    for namespace, kind in (("refs/heads/", "branch"), ("refs/tags/", "tag")):
        if ref.startswith(namespace):
            return f"the {kind} {ref.removeprefix(namespace)}"
    return f"the ref {ref}"


def _as_branch(commit: str) -> str:
    return f"`git branch NAME {commit[:12]}` brings the commits back"
