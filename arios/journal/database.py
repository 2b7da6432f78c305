"""Opens arios's SQLite stores: durable, migrated by number, and never touched when they are newer than this code."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from arios.schema.errors import InvalidInput, StorageError, StoreDamaged

_BUSY_SECONDS = 30.0
_SMALLEST_DATABASE_BYTES = 512
_NEW_DATABASE_BYTES = 4096
INTEGRITY_PROBE = "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'"


def open_database(path: Path, migrations: Sequence[str], *, read_only: bool = False) -> sqlite3.Connection:
    """`migrations[n]` is the script that takes format n to n + 1. Read-only, an absent store reads as empty."""
    version = readable_version(path, len(migrations))
    with storage_errors(path):
        if read_only and version == 0:
            connection = _connect(":memory:")
        else:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            connection = _connect(str(path))
            _use_write_ahead_log(connection)
            connection.execute("PRAGMA synchronous = FULL")
            # A short log is soon written over in place, and that syncs faster than a file that grows.
            connection.execute("PRAGMA wal_autocheckpoint = 200")
        connection.execute("PRAGMA foreign_keys = ON")
        if version < len(migrations):
            _migrate(connection, migrations)
        return connection


def readable_version(path: Path, newest_known: int) -> int:
    """The store's format, 0 if there is none. Raises for one that is newer or damaged."""
    with storage_errors(path):
        version = _stored_version(path)
    if version > newest_known:
        raise InvalidInput(
            f"{path} has format {version}, but this arios reads up to format {newest_known}. "
            "Upgrade arios, or point ARIOS_STATE_DIR at another folder. The store was left untouched."
        )
    return version


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except (sqlite3.DatabaseError, OSError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise damaged(path, str(error)) from error
        raise StorageError(
            f"Can't use {path}: {error}. Free some disk space, check the file's permissions, "
            "or point ARIOS_STATE_DIR at another folder."
        ) from error


def damaged(path: Path, cause: str) -> StoreDamaged:
    return StoreDamaged(
        f"{path} is damaged ({cause}). Move it away, with any -wal file beside it, to start a new one, "
        "or point ARIOS_STATE_DIR at another folder."
    )


def check_integrity(path: Path, probes: Sequence[str] = ()) -> None:
    """Reads the whole store without changing it, and raises if it is damaged. A probe selects what is wrong."""
    with storage_errors(path):
        if not _stored_version(path) and _size(path) <= _NEW_DATABASE_BYTES:
            return
        with closing(_connect_to_look(path)) as connection:
            for query in (INTEGRITY_PROBE, *probes):
                if problem := _first_problem(connection, query):
                    raise damaged(path, " ".join(problem.split())[:200])


def _first_problem(connection: sqlite3.Connection, query: str) -> str | None:
    try:
        row = connection.execute(query).fetchone()
    except UnicodeDecodeError:  # of SQLite's own message, which quotes the damage
        return "its tables can't be read"
    except sqlite3.OperationalError as error:
        # This general code stands for a missing table or column, and no code for text that isn't UTF-8.
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR:
            raise
        return str(error)
    return str(row[0]) if row else None


def _connect(target: str, uri: bool = False) -> sqlite3.Connection:
    return sqlite3.connect(target, timeout=_BUSY_SECONDS, isolation_level=None, uri=uri)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _stored_version(path: Path) -> int:
    has_log = _size(Path(f"{path}-wal")) > 0
    size = _size(path)
    # SQLite would take such a file for a new one, write over it, and delete the log that holds the latest records.
    if size < _SMALLEST_DATABASE_BYTES and (size or has_log):
        raise damaged(path, "it was cut short")
    if not size:
        return 0
    with closing(_connect_to_look(path)) as connection:
        return _version(connection)


def _connect_to_look(path: Path) -> sqlite3.Connection:
    # A read-only connection leaves -wal and -shm files behind; a writable one would fold an existing log in.
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    return _connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # This switch ignores the busy timeout, so two first runs at once have to take turns by hand.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _migrate(connection: sqlite3.Connection, migrations: Sequence[str]) -> None:
    with transaction(connection):
        # Read again under the write lock: another process may have migrated first.
        for script in migrations[_version(connection) :]:
            for statement in _statements(script):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit, and a migration must be all or nothing."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
