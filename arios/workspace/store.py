"""The bytes of snapshots: one SQLite file, addressed by content and shared by all runs."""

import io
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from arios.schema.errors import StateLost, StorageError

FORMAT = 1
# Longer content is stored as chunks and a list of their digests, so that no file need fit in memory.
CHUNK = 1 << 20
_DATABASE = "store.db"
_SEAL = "seal"
_DIGEST_BYTES = 32
_DAY_SECONDS = 86_400
_FREE_SPACE = "free some disk space or correct the permissions, then try again."
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS blobs (digest BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS snapshots (id TEXT NOT NULL, run_id TEXT NOT NULL, UNIQUE (id, run_id));
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SnapshotsDamaged(StateLost):
    """The store is no database, or lacks content that it should have."""

    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(
            f"The snapshots in {folder} are damaged ({cause}); "
            "check the tree by hand and start a new run, which sets them aside."
        )
        self.cause = cause


class Store:
    """An open store. `check` raises when the run is to stop. Long loops call it."""

    def __init__(self, database: sqlite3.Connection, folder: Path, check: Callable[[], None], is_sealed: bool) -> None:
        self._database = database
        self.folder = folder
        self.check = check
        self.is_sealed = is_sealed
        """Whether the file is as arios last left it, so that its content can be trusted without reading it."""

    def begin(self) -> None:
        """Keeps a pruning process from dropping content that the coming snapshot will rely on."""
        self._database.execute("BEGIN IMMEDIATE")

    def begin_reading(self) -> None:
        """Many reads are much faster under one lock. Writers wait until the store is closed."""
        self._database.execute("BEGIN")

    @contextmanager
    def keeping_nothing(self) -> Iterator[None]:
        """What is put inside can be read there, and is dropped afterwards."""
        self.begin()
        try:
            yield
        finally:
            self._database.rollback()
            self._commit()  # Dropping may have touched the file, which would break its seal.

    def put(self, data: bytes) -> bytes:
        digest = sha256(data).digest()
        self._database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest, data))
        return digest

    def get(self, digest: bytes) -> bytes:
        row = self._database.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        if row is None or not isinstance(row[0], bytes) or sha256(row[0]).digest() != digest:
            raise SnapshotsDamaged(self.folder, "stored content is missing or altered")
        return bytes(row[0])

    def put_chunks(self, chunks: Iterable[bytes]) -> tuple[bytes, int]:
        """Stores content of any size, of which every chunk but the last is full. Returns its digest and size."""
        digests, size = [], 0
        for chunk in chunks:
            self.check()
            digests.append(self.put(chunk))
            size += len(chunk)
        return digests[0] if len(digests) == 1 else self.put(b"".join(digests)), size

    def put_content(self, content: bytes) -> tuple[bytes, int]:
        return self.put_chunks(content[start : start + CHUNK] for start in range(0, len(content), CHUNK))

    def chunk_digests(self, digest: bytes, size: int) -> list[bytes]:
        if size <= CHUNK:
            return [digest]
        listing = self.get(digest)
        return [listing[start : start + _DIGEST_BYTES] for start in range(0, len(listing), _DIGEST_BYTES)]

    def chunks(self, digest: bytes, size: int) -> Iterator[bytes]:
        for chunk_digest in self.chunk_digests(digest, size):
            self.check()
            yield self.get(chunk_digest)

    def read(self, digest: bytes, size: int, limit: int | None = None) -> bytes:
        """The content, or its first `limit` bytes."""
        content = io.BytesIO()  # Unlike a join, it needs no second copy.
        for chunk in self.chunks(digest, size):
            content.write(chunk)
            if limit is not None and content.tell() >= limit:
                content.truncate(limit)
                break
        return content.getvalue()

    def verify(self, needed: Collection[bytes]) -> None:
        """Reads everything, and raises SnapshotsDamaged if any of it is altered or any of `needed` is missing."""
        (verdict,) = self._database.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise SnapshotsDamaged(self.folder, "the database is inconsistent")
        present = {row[0] for row in self._database.execute("SELECT digest FROM blobs")}
        for digest in present.union(needed):
            self.check()
            self.get(digest)

    def seal(self) -> None:
        self.is_sealed = True
        with suppress(OSError):  # Without a seal, the next run merely verifies the store.
            (self.folder / _SEAL).write_bytes(_stamp(self.folder / _DATABASE))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private temporary folder, on a disk that has room for the tree's files."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.folder) as folder:
            yield Path(folder)

    def remove_old_scratch(self) -> None:
        """Such folders outlive their use only after a crash."""
        for folder in self.folder.glob("scratch-*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - _DAY_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)

    def record(self, snapshot_id: str, run_id: str) -> None:
        """Makes the snapshot, and all that was put before it, durable."""
        self._database.execute("INSERT OR IGNORE INTO snapshots VALUES (?, ?)", (snapshot_id, run_id))
        self._commit()

    def has(self, snapshot_id: str) -> bool:
        return self._database.execute("SELECT 1 FROM snapshots WHERE id = ?", (snapshot_id,)).fetchone() is not None

    def latest(self) -> str | None:
        row = self._database.execute("SELECT id FROM snapshots ORDER BY rowid DESC LIMIT 1").fetchone()
        return str(row[0]) if row else None

    def snapshot_ids(self) -> list[str]:
        return [row[0] for row in self._database.execute("SELECT DISTINCT id FROM snapshots")]

    def drop_runs(self, run_ids: Collection[str]) -> bool:
        """Whether they had any snapshot. Takes effect with `keep_only`."""
        rows = [(run_id,) for run_id in run_ids]
        return self._database.executemany("DELETE FROM snapshots WHERE run_id = ?", rows).rowcount > 0

    def keep_only(self, digests: Collection[bytes]) -> None:
        unused = [row for row in self._database.execute("SELECT digest FROM blobs") if row[0] not in digests]
        self._database.executemany("DELETE FROM blobs WHERE digest = ?", unused)
        self._commit()

    def _commit(self) -> None:
        self._database.commit()
        if self.is_sealed:
            self.seal()


class Lifeline:
    """An idle connection, which can still read the store after a command such as `rm -rf .git` has deleted it."""

    def __init__(self, state_dir: Path) -> None:
        self._file = store_file(state_dir)
        self._database: sqlite3.Connection | None = None
        self.was_used = False

    def hold(self) -> None:
        self._database = self._database or sqlite3.connect(self._file)

    def put_back(self) -> bool:
        """Writes the deleted store again. False if no store was held."""
        if not self._database:
            return False
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        copy = sqlite3.connect(self._file)
        with closing(self._database) as deleted:
            self._database, self.was_used = copy, True
            deleted.backup(copy)
        return True

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None


def store_file(state_dir: Path) -> Path:
    return state_dir / "snapshots" / _DATABASE


@contextmanager
def open_store(state_dir: Path, check: Callable[[], None] = lambda: None, patience: float = 60) -> Iterator[Store]:
    """Opens or creates the store, and turns SQLite's errors into arios's own.

    What is put but not recorded is dropped on leaving. `patience` is how many seconds it waits for a lock.
    """
    file = store_file(state_dir)
    try:
        _require_layout(file)
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=patience)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise StorageError(f"The snapshots in {file.parent} are from a newer arios; upgrade arios to use them.")
            # With a rollback journal new content is written once; a write-ahead log would write it twice.
            database.executescript(
                "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000;"
                "PRAGMA secure_delete = FAST;"
            )
            if version == 0:
                database.executescript(_SCHEMA)
            yield Store(database, file.parent, check, is_sealed=version == 0 or _has_seal(file))
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR:  # as for a missing table
            raise SnapshotsDamaged(file.parent, str(error)) from error
        raise StorageError(f"Cannot use the snapshots in {file.parent} ({error}); {_FREE_SPACE}") from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise  # Its other subclasses mean a mistake in a query.
        raise SnapshotsDamaged(file.parent, str(error)) from error
    except OSError as error:
        place = os.fsencode(str(error.filename or "a file")).decode(errors="backslashreplace")
        raise StorageError(f"Cannot read or write {place} ({error.strerror or error}); {_FREE_SPACE}") from error


def _require_layout(file: Path) -> None:
    objects = file.with_name("objects")
    for path, is_in_order in ((file.parent, Path.is_dir), (objects, Path.is_dir), (file, Path.is_file)):
        if os.path.lexists(path) and not is_in_order(path):
            raise SnapshotsDamaged(file.parent, f"{path.name} is not what arios wrote")


def _has_seal(file: Path) -> bool:
    with suppress(OSError):
        return file.with_name(_SEAL).read_bytes() == _stamp(file)
    return False


def _stamp(file: Path) -> bytes:
    status = file.stat()
    return b"%d %d %d" % (status.st_ino, status.st_size, status.st_ctime_ns)


@contextmanager
def memory_store(folder: Path) -> Iterator[Store]:
    """A store that keeps nothing, for a walk that takes no snapshot."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        yield Store(database, folder, check=lambda: None, is_sealed=False)
