"""What a run does with its snapshots: patches, rollbacks, commits, and finding what the user has lost."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.changed_since import paths_changed_after, refs_changed_after
from arios.workspace.diff import Difference, PatchWriter, SavedPatch, differences, patch_digest
from arios.workspace.discard import Discards
from arios.workspace.files import file_chunks, write_unless_empty
from arios.workspace.git import GitError
from arios.workspace.history import last_commits_patch, patch_since_commit
from arios.workspace.ignored_files import changed_ignored_files, new_ignored_files, overwritten_ignored_files
from arios.workspace.location import Location
from arios.workspace.rollback import Rollback
from arios.workspace.run_commit import RunCommit, Scope
from arios.workspace.salvage import Salvage, copied_out, lost_in_other_worktrees
from arios.workspace.snapshot import differing, printable
from arios.workspace.snapshot_keeper import SnapshotKeeper
from arios.workspace.store import Store
from arios.workspace.uncommitted import committed_content, taken_back, uncommitted_paths


class Workspace(SnapshotKeeper):
    def __init__(
        self,
        location: Location,
        supervisor: Supervisor,
        run_id: str,
        exclude: Sequence[Path] = (),
        warn: Callable[[str], object] = lambda _: None,
    ) -> None:
        super().__init__(location, supervisor, run_id, exclude, warn)
        self._uncommitted: dict[str, set[str]] = {}
        self._last_patch: dict[str, Path] = {}

    def read_committed(self, snapshot: str, path: str) -> bytes:
        """The file in the commit that was checked out at the snapshot; empty if that has none."""
        return committed_content(self._supervisor, self._root, self._get(snapshot), path)

    def patch(self, old: str, new: str, only: Collection[str] | None = None, limit: int | None = None) -> str:
        """The patch as text, or its whole lines within `limit` bytes. Without a limit, prefer `write_patch`."""
        text = bytearray()
        with self._store() as store, closing(self._patch_writer(store).pieces(self._diff(old, new, only))) as pieces:
            for piece in pieces:
                text += piece
                if limit is not None and len(text) > limit:
                    return text[: text.rfind(b"\n", 0, limit) + 1].decode()
        return text.decode()

    def write_patch(self, old: str, new: str, file: Path, only: Collection[str] | None = None) -> SavedPatch:
        """Writes a patch of any size in little memory. If it is empty, there is no such file afterwards."""
        changes = self._diff(old, new, only)
        # A fix is mostly the patch of its one attempt over again.
        digest = patch_digest(changes)
        same = self._last_patch.get(digest)
        with self._store() as store:
            pieces = file_chunks(same) if same and same.exists() else self._patch_writer(store).pieces(changes)
            size = write_unless_empty(file, pieces)
        self._last_patch = {digest: file}
        return SavedPatch(size, digest, is_whole=not any(change.is_too_large for change in changes))

    def keep_large_files(self, old: str, new: str, patch: Path, only: Collection[str] | None = None) -> Path:
        """Writes the files that are too large for the patch into a folder beside it, and returns that."""
        large = [change.path for change in self._diff(old, new, only) if change.new and change.is_too_large]
        return self.keep_old_versions(new, large, patch)

    def restore(
        self, snapshot: str, discarded: Path, keep: Collection[str] = (), saved: str | None = None, clean: bool = True
    ) -> list[str]:
        """Returns the tree to the snapshot, but for `keep`, and returns notes for the user.

        What it discards is first written to `discarded`, or beside it if that exists.
        No patch is written if the tree is as at the snapshot `saved`, of which the caller has one.
        With `clean`, small ignored files that are new are set aside too.
        """
        with self._supervisor.uninterruptible(), self._store() as store:
            target = self._get(snapshot)
            discards = Discards(discarded)
            own = self._relative([*self._exclude, discarded, discards.folder])
            untouched = {*keep, *own, *target.rules.excluded}
            rollback = Rollback(
                self._supervisor, store, self._reader, self._root, target, untouched, discards, self._warn
            )
            notes = rollback.files(partial(self._take, store, target), self._get(saved) if saved else None, clean)
            notes += rollback.repositories(self._lifeline.was_used)
        return list(map(printable, notes))

    def losses(self, old: str, new: str) -> list[str]:
        """The commits that the checked-out branch has lost, and a merge or the like that was given up, as clauses."""
        with self._store() as store:
            return list(Salvage(self._supervisor, store, self._root, self._get(old), self._get(new)).own_losses())

    def taken_back(self, old: str, new: str, only: Collection[str] | None = None) -> list[str]:
        """The files that had uncommitted work at `old`, of which `new` has nothing left."""
        then = self._get(old)
        edited = {change.path for change in self._diff(old, new, only) if change.old}
        if not edited or not then.repositories:
            return []
        dirty = edited
        with suppress(GitError):  # With a damaged index, any file may have held work.
            dirty = edited & self.uncommitted(old)
        with self._store() as store:
            return list(taken_back(self._supervisor, store, self._root, then, self._get(new), dirty))

    def salvage(self, old: str, new: str, discarded: Path, put_back: bool) -> list[str]:
        """For a change that stays: returns notes on what it destroyed in git and in ignored files.

        Copies go beside `discarded`. With `put_back`, what can return without changing the tree does, such as a stash.
        """
        then = self._get(old)
        discards = Discards(discarded)
        with self._supervisor.uninterruptible(), self._store() as store:
            salvage = Salvage(self._supervisor, store, self._root, then, self._get(new))
            notes = [*salvage.git_state(put_back), *salvage.staged_versions()]
            notes += lost_in_other_worktrees(self._supervisor, store, self._root, then, discards)
            if ignored := overwritten_ignored_files(self._root, store, then, self._get(new)):
                notes.append(copied_out("Ignored files were overwritten or deleted", ignored, store, discards))
        return list(map(printable, notes))

    def keep_old_versions(self, snapshot: str, paths: Collection[str], discarded: Path) -> Path:
        """Writes the files as the snapshot has them into a folder beside `discarded`, and returns that."""
        entries = self._get(snapshot).entries
        with self._store() as store:
            return Discards(discarded).keep_copies(store, {path: entries[path] for path in paths})

    def changed_after(self, snapshot: str, time_ns: int) -> list[str]:
        """What differs from the snapshot by a change later than `time_ns`: paths, "HEAD" and other refs."""
        with self._store() as store:
            then = self._get(snapshot)
            now = self._take(store, then)
            paths = [path for path, _, _ in differences(then, now)]
            new_files = [path for path, entry in new_ignored_files(store, then, now).items() if entry.has_content]
            paths += sorted({*changed_ignored_files(self._root, store, then), *new_files})
            later = paths_changed_after(self._root, paths, then, now, time_ns)
            return later + sorted(set(refs_changed_after(self._root, store, then, now, time_ns)))

    def uncommitted(self, snapshot: str) -> set[str]:
        """The paths that were edited, staged or untracked at the snapshot. Outside git, that is every file."""
        # Working it out takes a snapshot and seven git commands, and each judgement of an attempt asks again.
        if snapshot not in self._uncommitted:
            with self._store() as store:
                then = self._get(snapshot)
                changed = differing(then.entries, self._take(store, then).entries)
                self._uncommitted[snapshot] = uncommitted_paths(self._supervisor, store, self._root, then, changed)
        return set(self._uncommitted[snapshot])

    def uncommitted_patch(self, max_bytes: int) -> str:
        """For a prompt: the start of what differs from HEAD, or else of the last commit. Not redacted."""
        patch = patch_since_commit(self.location, self._supervisor, "HEAD", max_bytes)
        return patch or last_commits_patch(self.location, self._supervisor, max_bytes)

    def commit(
        self,
        since: str,
        message: str,
        only: Collection[str] | None = None,
        leave: Collection[str] = (),
        resumed: bool = False,
        warn: Callable[[str], None] | None = None,
        saved: Collection[str] = (),
    ) -> str | None:
        """Commits what changed since the snapshot and is not committed yet, but for `leave`. Returns its id.

        A `resumed` run may have been killed during this.
        `saved` are files whose uncommitted work at the snapshot has been committed since.
        """
        with self._store() as store:
            then = self._get(since)
            commit = RunCommit(self._supervisor, store, self._root, self._run_id, then, self._take(store, then))
            return commit.make(message, Scope(only, leave, saved), resumed, warn)

    def _diff(self, old: str, new: str, only: Collection[str] | None) -> list[Difference]:
        wanted = None if only is None else set(only)
        return [
            change for change in differences(self._get(old), self._get(new)) if wanted is None or change.path in wanted
        ]

    def _patch_writer(self, store: Store) -> PatchWriter:
        return PatchWriter(self._supervisor, store, self._reader.object_format(self._root))
