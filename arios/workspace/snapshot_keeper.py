"""Takes snapshots of the work tree, and reads them. Paths are relative to the tree's root."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from arios.process.supervisor import Supervisor
from arios.schema.errors import StateLost
from arios.workspace.capture import Capture
from arios.workspace.diff import differences
from arios.workspace.git import Git
from arios.workspace.location import Location
from arios.workspace.repository import RepositoryReader
from arios.workspace.snapshot import Snapshot, differing, get_table, load_snapshot
from arios.workspace.store import Lifeline, SnapshotsDamaged, Store, open_store, store_file
from arios.workspace.store_health import require_sound, set_aside
from arios.workspace.substitution import File, Modes, substituted, with_files

_SNAPSHOTS_IN_MEMORY = 4


@dataclass(frozen=True)
class Change:
    """The modes are whole `st_mode` values, so they also tell a symlink from a file."""

    path: str
    kind: Literal["added", "modified", "deleted"]
    old_mode: int | None
    new_mode: int | None


class SnapshotKeeper:
    """One run's access to the snapshots of a work tree.

    `warn` gets what the user must hear of at once, as a kill could come before a method returns.
    """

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
        self._store_for_reads: Store | None = None
        self._own_latest: str | None = None
        self._lifeline = Lifeline(location.state_dir)

    def close(self) -> None:
        self._lifeline.close()

    def snapshot(self, rules_from: str | None = None) -> str:
        """Takes a snapshot, and returns its id.

        With `rules_from`, what is ignored is judged by that snapshot's rules and not by today's.
        """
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
        """Whether the trees differ, also by what no patch shows: an empty folder, a folder's mode or a commit."""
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
        if self._store_for_reads:
            yield
            return
        with self._store() as store:
            self._store_for_reads = store
            try:
                yield
            finally:
                self._store_for_reads = None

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

    def _put_back_if_deleted(self) -> bool:
        """Puts back a store that a command has deleted, and returns whether it did. Makes a first store's folder."""
        if store_file(self.location.state_dir).exists():
            return False
        self.location.create_state_dir()
        return self._lifeline.put_back()

    def _relative(self, paths: Iterable[Path]) -> list[str]:
        """Returns those inside the tree, from its root. One that holds the whole project can't be left out."""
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
