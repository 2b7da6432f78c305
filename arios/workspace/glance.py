"""A patch of the tree as it is at this moment, for showing work that is still going on."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.diff import PatchWriter, differences
from arios.workspace.files import write_unless_empty
from arios.workspace.location import Location
from arios.workspace.repository import RepositoryReader
from arios.workspace.scan import Scan
from arios.workspace.snapshot import load_snapshot
from arios.workspace.store import open_store, store_file

_MOST_CHANGED_BYTES = 10_000_000


def write_patch_since(
    location: Location, supervisor: Supervisor, snapshot: str, file: Path, check: Callable[[], None]
) -> bool:
    """Write what differs from the snapshot, and return whether it did. A very large change is left out.

    Files may be half written, so nothing of this stays in the store, where a rollback could come to rely on it.
    Raises StorageError at once if the store is in use. `check` may raise to stop it.
    """
    if not store_file(location.state_dir).exists():
        return False  # Opening it would make a new one, and hide that a command has deleted it.
    reader = RepositoryReader(supervisor)
    with open_store(location.state_dir, check, patience=0) as store, store.keeping_nothing():
        then = load_snapshot(store, snapshot)
        scan = Scan(location.root, store, reader, (), then.entries, frozen=then, restoring=False)
        scan.run(check)
        changes = differences(then, replace(then, entries=scan.entries, ignored=scan.ignored))
        sizes = (entry.size for change in changes for entry in (change.old, change.new) if entry)
        if sum(sizes) > _MOST_CHANGED_BYTES:
            return False
        writer = PatchWriter(supervisor, store, reader.object_format(location.root))
        return bool(write_unless_empty(file, writer.pieces(changes)))
