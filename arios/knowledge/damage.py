"""Finds a damaged knowledge store and sets it aside. It only holds memory, so no repair has to stop for it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from arios.journal.database import INTEGRITY_PROBE, check_integrity, readable_version
from arios.knowledge.store import MIGRATIONS, Store
from arios.schema.errors import AriosError, StoreDamaged

# SQLite's own check looks neither inside a value nor inside the keyword index.
_PROBES = (
    "SELECT 'an item is garbled' FROM items WHERE NOT json_valid(document) OR NOT json_valid(coalesce(runnable, 0))",
    "SELECT 'an attempt is garbled' FROM dead_ends WHERE NOT json_valid(attempt)",
    "SELECT 'the keyword index is garbled' FROM keywords WHERE keywords MATCH 'a*' AND rank IS NULL",
    "SELECT 1 FROM embeddings, task_items, endings LIMIT 0",
)


def check_store(store: Store) -> None:
    """Raises StoreDamaged for a damaged store, and InvalidInput for one of a newer format."""
    version = readable_version(store.path, len(MIGRATIONS))
    check_integrity(store.path, _PROBES if version in (0, len(MIGRATIONS)) else ())


def set_aside_if_damaged(store: Store) -> str | None:
    """Renames a damaged store, so that an empty one takes its place. Returns the warning to show."""
    if _is_sound(store):
        return None
    store.close()
    try:
        check_store(store)
    except StoreDamaged:
        aside = Path(f"{store.path}.damaged-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.getpid()}")
        for suffix in ("-shm", "-wal", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{store.path}{suffix}", f"{aside}{suffix}")
        return f"The knowledge store was damaged, so arios goes on with an empty one. The old one is kept as {aside}."
    return None


def _is_sound(store: Store) -> bool:
    """Probe through the connection that the run needs anyway. Only if that fails does `check_store` find out why."""
    try:
        return store.path.exists() and not any(map(store.query, (INTEGRITY_PROBE, *_PROBES)))
    except (AriosError, UnicodeDecodeError):  # SQLite's own message may quote the damage
        return False


def damaged_stores(store: Store) -> list[Path]:
    return sorted(store.path.parent.glob(f"{store.path.name}.damaged-*[0-9]"))
