"""Freeing the disk that old runs' snapshots take."""

import shutil
from collections.abc import Callable, Collection

from arios.workspace.objects import release_objects
from arios.workspace.snapshot import get_names, get_table, load_snapshot
from arios.workspace.store import Store


def prune(store: Store, run_ids: Collection[str], check: Callable[[], None]) -> None:
    if not store.drop_runs(run_ids):
        return
    blobs: set[str] = set()
    tables: set[str] = set()
    object_lists: set[str] = set()
    for snapshot_id in store.snapshot_ids():
        snapshot = load_snapshot(store, snapshot_id, with_entries=False)
        blobs.add(snapshot_id)
        blobs.update(excludes.tracked for excludes in snapshot.rules.repositories.values())
        tables.update(snapshot.tables)
        for repository in snapshot.repositories.values():
            blobs.add(repository.refs)
            tables.add(repository.files)
            object_lists.add(repository.objects)
    needed = set(map(bytes.fromhex, blobs | tables | object_lists))
    for table in tables:
        check()
        for entry in get_table(store, table).values():
            if entry.has_content:
                needed.add(entry.digest)
                needed.update(store.chunk_digests(entry.digest, entry.size))
    objects = {name for listing in object_lists for name in get_names(store, listing)}
    store.keep_only(needed)
    release_objects(store, objects)
    for scratch in store.folder.glob("scratch-*"):  # Left by a crash.
        shutil.rmtree(scratch, ignore_errors=True)
