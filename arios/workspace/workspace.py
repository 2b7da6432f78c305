"""Snapshots of the work tree, and what is done with them. Paths are relative to the tree's root."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from arios.process.supervisor import Supervisor
from arios.schema.errors import StateLost
from arios.workspace.capture import Capture
from arios.workspace.changed_since import paths_changed_after, refs_changed_after
from arios.workspace.diff import Difference, PatchWriter, SavedPatch, differences, patch_digest
from arios.workspace.discard import Discards
from arios.workspace.files import file_chunks, write_unless_empty
from arios.workspace.git import Git, GitError
from arios.workspace.history import last_commits_patch, patch_since_commit
from arios.workspace.ignored_files import changed_ignored_files, new_ignored_files, overwritten_ignored_files
from arios.workspace.location import Location
from arios.workspace.repository import RepositoryReader
from arios.workspace.rollback import Rollback
from arios.workspace.run_commit import RunCommit, Scope
from arios.workspace.salvage import Salvage, copied_out, lost_in_other_worktrees
from arios.workspace.snapshot import Snapshot, differing, get_table, load_snapshot, printable
from arios.workspace.store import Lifeline, SnapshotsDamaged, Store, open_store, store_file
from arios.workspace.store_health import require_sound, set_aside
from arios.workspace.substitution import File, Modes, substituted, with_files
from arios.workspace.uncommitted import committed_content, taken_back, uncommitted_paths

_SNAPSHOTS_IN_MEMORY = 4


@dataclass(frozen=True)
class Change:
    """The modes are whole `st_mode` values, so they also tell a symlink from a file."""

    path: str
    kind: Literal["added", "modified", "deleted"]
    old_mode: int | None
    new_mode: int | None


@dataclass(frozen=True)
class Restored:
    notes: list[str]


class Workspace:
    """`warn` gets what the user must hear of at once, as a kill could come before a method returns."""

    def __init__(
        self,
        location: Location,
        supervisor: Supervisor,
        run_id: str,
        exclude: Sequence[Path] = (),
        warn: Callable[[str], object] = lambda _: None,
    ) -> None:
        self.location = location
        self._warn = warn
        self._root = location.root
        self._supervisor = supervisor
        self._run_id = run_id
        self._exclude = [location.state_dir, *exclude]
        self._reader = RepositoryReader(supervisor)
        self._loaded: dict[str, Snapshot] = {}
        self._uncommitted: dict[str, set[str]] = {}
        self._store_for_reads: Store | None = None
        self._own_latest: str | None = None
        self._last_patch: dict[str, Path] = {}
        self._lifeline = Lifeline(location.state_dir)

    def close(self) -> None:
        self._lifeline.close()

    def snapshot(self, rules_from: str | None = None) -> str:
        """With `rules_from`, what is ignored is judged by that snapshot's rules and not by today's."""
        if self._put_back_if_deleted():
            raise StateLost(
                f"A command deleted {self.location.state_dir}, and with it the record of this run; "
                "check the tree by hand and start a new run. "
                "ARIOS_STATE_DIR can keep that folder out of the project's reach."
            )
        try:
            return self._snapshot(rules_from)
        except SnapshotsDamaged as damage:
            if rules_from:
                raise
            self._start_afresh(damage)
            return self._snapshot(None)

    def snapshot_with(self, snapshot: str, git: Git, tree: str, modes: Modes, prefix: str = "") -> str:
        """Stores a snapshot like this one, but with the paths of `modes` as the git tree at `prefix` has them."""
        return self._derive(snapshot, lambda store, original: substituted(store, original, git, tree, modes, prefix))

    def snapshot_with_files(self, snapshot: str, files: Mapping[str, File | None]) -> str:
        """Stores a snapshot like this one, but with these files, and without those that are None."""
        return self._derive(snapshot, lambda store, original: with_files(store, original, files))

    def has_snapshot(self, snapshot: str) -> bool:
        if not store_file(self.location.state_dir).exists():
            return False
        try:
            with self._store() as store:
                require_sound(store)
                return store.has(snapshot)
        except SnapshotsDamaged as damage:
            self._start_afresh(damage)
            return False

    def changes(self, old: str, new: str) -> list[Change]:
        return [
            Change(
                path,
                "added" if before is None else "deleted" if after is None else "modified",
                before.mode if before else None,
                after.mode if after else None,
            )
            for path, before, after in differences(self._get(old), self._get(new))
        ]

    def differs(self, old: str, new: str) -> bool:
        """Also by what no patch shows: an empty folder, a folder's mode or a commit."""
        one, other = self._get(old), self._get(new)
        commits = [{prefix: repository.commit for prefix, repository in s.repositories.items()} for s in (one, other)]
        return bool(differing(one.entries, other.entries)) or commits[0] != commits[1]

    def files(self, snapshot: str) -> Collection[str]:
        return self._get(snapshot).files

    def modes(self, snapshot: str, paths: Iterable[str]) -> dict[str, int]:
        """The mode of each of the files that the snapshot has."""
        taken = self._get(snapshot)
        return {path: entry.mode for path in paths if (entry := taken.file(path))}

    def not_held(self, snapshot: str) -> list[str]:
        """The topmost ignored paths of which the snapshot has no copy, but for arios's own."""
        taken = self._get(snapshot)
        with self._store() as store:
            held = {path for path, entry in get_table(store, taken.ignored_files).items() if entry.mode}
        return sorted(taken.ignored.keys() - held - set(taken.rules.excluded))

    def ignored(self, snapshot: str) -> Collection[str]:
        """The topmost ignored files and folders."""
        return self._get(snapshot).ignored.keys()

    def head_at(self, snapshot: str) -> str | None:
        """The commit that was checked out, if there was one."""
        return self.heads_at(snapshot).get("")

    def heads_at(self, snapshot: str) -> dict[str, str]:
        """The same for each repository, by its prefix, which is "lib/" for a submodule in lib."""
        return {prefix: each.commit for prefix, each in self._get(snapshot).repositories.items() if each.commit}

    def read(self, snapshot: str, path: str, limit: int | None = None) -> bytes | None:
        """The file's content, or its first `limit` bytes."""
        if (entry := self._get(snapshot).file(path)) is None:
            return None
        with nullcontext(self._store_for_reads) if self._store_for_reads else self._store() as store:
            return store.read(entry.digest, entry.size, limit)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keeps the store open for many calls of `read`, since opening it takes far longer than reading a file."""
        with self._store() as store:
            self._store_for_reads = store
            try:
                yield
            finally:
                self._store_for_reads = None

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
    ) -> Restored:
        """Leaves `keep` alone. What it discards is first written to `discarded`, or beside it if that exists.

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
        return Restored([printable(note) for note in notes])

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

    @contextmanager
    def _store(self) -> Iterator[Store]:
        self._put_back_if_deleted()
        with open_store(self.location.state_dir, self._supervisor.check) as store:
            self._lifeline.hold()
            yield store

    def _snapshot(self, rules_from: str | None) -> str:
        with self._store() as store:
            if not rules_from:
                require_sound(store)
            return self._take(store, self._get(rules_from) if rules_from else None, with_worktrees=True).id

    def _derive(self, snapshot: str, make: Callable[[Store, Snapshot], Snapshot]) -> str:
        with self._store() as store:
            original = self._get(snapshot)
            store.begin()
            made = make(store, original)
            store.record(made.id, self._run_id)
        return self._remember(made).id

    def _start_afresh(self, damage: SnapshotsDamaged) -> None:
        self._lifeline.close()
        self._loaded.clear()
        self._reader = RepositoryReader(self._supervisor)
        self._warn(set_aside(self.location.state_dir, damage))

    def _diff(self, old: str, new: str, only: Collection[str] | None) -> list[Difference]:
        wanted = None if only is None else set(only)
        return [
            change for change in differences(self._get(old), self._get(new)) if wanted is None or change.path in wanted
        ]

    def _put_back_if_deleted(self) -> bool:
        """Also makes the folder for a first store."""
        if store_file(self.location.state_dir).exists():
            return False
        self.location.create_state_dir()
        return self._lifeline.put_back()

    def _patch_writer(self, store: Store) -> PatchWriter:
        return PatchWriter(self._supervisor, store, self._reader.object_format(self._root))

    def _relative(self, paths: Iterable[Path]) -> list[str]:
        """Those inside the tree. One that holds the whole project can't be left out."""
        resolved = (Path(os.path.realpath(self.location.project / path)) for path in paths)
        return [
            path.relative_to(self._root).as_posix()
            for path in resolved
            if path.is_relative_to(self._root) and not self.location.project.is_relative_to(path)
        ]

    def _take(
        self, store: Store, frozen: Snapshot | None, left: set[str] | None = None, with_worktrees: bool = False
    ) -> Snapshot:
        store.begin()
        # Runs in work copies share the store, and a snapshot of another tree would save no reading.
        latest = self._own_latest if self._own_latest and store.has(self._own_latest) else store.latest()
        previous = self._get(latest) if latest else None
        capture = Capture(self._supervisor, store, self._reader, self._root, self._relative(self._exclude), previous)
        snapshot = capture.snapshot(frozen, left, with_worktrees)
        store.record(snapshot.id, self._run_id)
        self._own_latest = snapshot.id
        return self._remember(snapshot)

    def _get(self, snapshot_id: str) -> Snapshot:
        if snapshot := self._loaded.get(snapshot_id):
            return self._remember(snapshot)
        with self._store() as store:
            if not store.has(snapshot_id):
                raise StateLost(
                    f"Snapshot {snapshot_id[:12]} is no longer in {store.folder}, so the tree can't be compared with "
                    "it or returned to it; check the tree by hand and start a new run."
                )
            return self._remember(load_snapshot(store, snapshot_id))

    def _remember(self, snapshot: Snapshot) -> Snapshot:
        self._loaded.pop(snapshot.id, None)
        self._loaded[snapshot.id] = snapshot
        if len(self._loaded) > _SNAPSHOTS_IN_MEMORY:
            del self._loaded[next(iter(self._loaded))]
        return snapshot
