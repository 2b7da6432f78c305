"""A whole rollback, in its order: save what will go, then restore files, ignored files and repositories."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.diff import PatchWriter, differences
from arios.workspace.discard import Discards
from arios.workspace.ignored_files import remove_new_ignored_files, restore_ignored_files
from arios.workspace.repository import RepositoryReader
from arios.workspace.repository_restore import has_its_objects, restore_repository
from arios.workspace.restore import TreeRestore
from arios.workspace.salvage import Salvage, copied_out, lost_in_other_worktrees
from arios.workspace.snapshot import Snapshot, get_table, is_within, listed, printable
from arios.workspace.store import Store


@dataclass(frozen=True)
class Rollback:
    supervisor: Supervisor
    store: Store
    reader: RepositoryReader
    root: Path
    target: Snapshot
    keep: Collection[str]
    """Paths and refs to leave alone."""
    discards: Discards
    warn: Callable[[str], object]
    """Is told where something will be found before it goes, since a repeated rollback would no longer know of it."""

    def files(self, read_tree: Callable[[set[str]], Snapshot], saved: Snapshot | None, clean: bool) -> list[str]:
        """Restores the files.

        Returns notes. `read_tree` takes a snapshot, and adds to its argument the files that it has no room for.
        """
        root, store, target = self.root, self.store, self.target
        tree = TreeRestore(root, store, target, self.keep, self.discards)
        was_begun = self.discards.folder.exists()
        left: set[str] = set()
        current = read_tree(left)
        if tree.return_moved(current):
            current = read_tree(left)
        paths = tree.paths_to_restore(current)
        changes = differences(target, current, paths)
        if saved and not differences(saved, current):
            changes = [change for change in changes if change.is_too_large]
        self.discards.save(root, changes, PatchWriter(self.supervisor, store, self.reader.object_format(root)))
        notes = remove_new_ignored_files(root, store, target, current, self.keep, self.discards) if clean else []
        tree.apply(current, paths)
        notes += restore_ignored_files(root, store, target, self.keep, self.discards)
        # Someone may have staged a version and edited on, and the index is about to be replaced.
        for note in Salvage(self.supervisor, store, root, current, target).staged_versions():
            self.warn(printable(note))
            notes.append(note)
        # A deletion has no time of its own, so a run's may have been taken for that of a person.
        missing = [path for path in self.keep if target.file(path) and path not in current.entries]
        if missing:
            files = {path: target.entries[path] for path in missing}
            notes.append(copied_out("Files that you may have deleted stay deleted", files, store, self.discards))
        if left:
            notes.append(f"The disk has no room to keep a copy of {listed(left)}, so delete that yourself.")
        notes = [*tree.vanished(), *self.discards.notes, *notes]
        if was_begun:
            notes.append(f"A rollback that was cut short had set files aside in {self.discards.folder}.")
        return notes

    def repositories(self, store_was_deleted: bool) -> list[str]:
        """Restores the repositories.

        Returns notes. Outer repositories go first, since they may hold the git directories of inner ones.
        """
        notes = []
        worktree_files = get_table(self.store, self.target.worktree_files)
        for prefix, repository in sorted(self.target.repositories.items()):
            folder = self.root / prefix
            keeps_a_ref = any(name == f"{prefix}HEAD" or name.startswith(f"{prefix}refs/") for name in self.keep)
            if store_was_deleted and not has_its_objects(self.store, folder, repository):
                notes.append(f"The git history of {folder} was deleted, so only its files are back.")
            elif not is_within(prefix[:-1], self.keep) and not keeps_a_ref:
                notes += restore_repository(
                    self.supervisor, self.store, self.reader, folder, repository, worktree_files, self.warn
                )
        return [*notes, *lost_in_other_worktrees(self.supervisor, self.store, self.root, self.target, self.discards)]
