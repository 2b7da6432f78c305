"""knowledge.db: items, their keyword index, and the tables that the rest of the package keeps beside them."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from arios.journal.database import open_database, storage_errors, transaction
from arios.knowledge.items import FIX, SKILL, Item, learnings_of, texts_in
from arios.knowledge.words import index_text

MIGRATIONS = [
    """
    CREATE TABLE items (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        lookup TEXT,
        touched INTEGER NOT NULL,
        document TEXT NOT NULL,
        runnable TEXT
    );
    CREATE INDEX items_by_lookup ON items (kind, lookup);
    CREATE INDEX items_by_age ON items (touched);
    CREATE VIRTUAL TABLE keywords USING fts5(
        title, body, learnings, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
    );
    CREATE TABLE embeddings (number INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
    CREATE TABLE task_items (task TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (task, number)) WITHOUT ROWID;
    CREATE INDEX task_items_by_item ON task_items (number);
    CREATE TABLE dead_ends (
        number INTEGER PRIMARY KEY,
        signature TEXT NOT NULL,
        change TEXT NOT NULL,
        attempt TEXT NOT NULL,
        UNIQUE (signature, change)
    );
    CREATE TABLE endings (
        number INTEGER PRIMARY KEY,
        run_id TEXT NOT NULL,
        task TEXT NOT NULL,
        plan TEXT NOT NULL,
        green INTEGER NOT NULL,
        counted TEXT NOT NULL
    );
    CREATE INDEX endings_by_run ON endings (run_id);
    CREATE INDEX endings_by_plan ON endings (plan);
    """
]

_INDEXED_CHARACTERS = 50_000
_NOT_BODY = {"knowledge_id", "description", "kb_learnings", FIX, SKILL}
_LEARNING_TEXT = ("task", "original_error", "recovery_approach")


class Entry(NamedTuple):
    """An item with what only this store knows about it."""

    item: Item
    kind: str = "note"
    """One of note, runbook, lesson, fix and skill."""
    lookup: str | None = None
    """A fix's signature, a skill's task or a section's runbook."""
    runnable: Any = None
    """The exact steps of a fix or plan of a skill; None until it is trusted. `item` holds a redacted copy."""

    @property
    def id(self) -> str:
        return str(self.item["knowledge_id"])

    @property
    def is_untrusted(self) -> bool:
        return self.kind in ("fix", "skill") and self.runnable is None


class Store:
    """Opened on first use. Reading a store that doesn't exist creates nothing."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "knowledge.db"
        self._connection: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def query(self, statement: str, *parameters: object) -> list[Any]:
        if not self._connection and not self.path.exists():
            return []
        with self._connected() as connection:
            return connection.execute(statement, parameters).fetchall()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing. Every change happens inside one of these."""
        with self._connected() as connection, transaction(connection):
            yield

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with storage_errors(self.path):
            self._connection = self._connection or open_database(self.path, MIGRATIONS)
            yield self._connection

    def entries(self, condition: str = "1", *parameters: object, order: str = "number") -> list[Entry]:
        columns = "document, kind, lookup, runnable"
        rows = self.query(f"SELECT {columns} FROM items WHERE {condition} ORDER BY {order}", *parameters)
        return [Entry(json.loads(row[0]), row[1], row[2], row[3] and json.loads(row[3])) for row in rows]

    def of_kind(self, kind: str | None) -> list[Entry]:
        return self.entries("kind = coalesce(?, kind)", kind)

    def get(self, knowledge_id: str) -> Entry | None:
        return next(iter(self.entries("id = ?", knowledge_id.encode(errors="replace").decode())), None)

    def numbered(self, numbers: Sequence[int]) -> list[Entry]:
        return [entry for number in numbers for entry in self.entries("number = ?", number)]

    def put(self, entry: Entry) -> None:
        runnable = None if entry.runnable is None else json.dumps(entry.runnable)
        self.query(
            """INSERT INTO items (id, kind, lookup, document, runnable, touched)
            VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(touched), 0) + 1 FROM items))
            ON CONFLICT (id) DO UPDATE SET kind = excluded.kind, lookup = excluded.lookup,
                document = excluded.document, runnable = excluded.runnable, touched = excluded.touched""",
            *(entry.id, entry.kind, entry.lookup, json.dumps(entry.item), runnable),
        )
        [(number,)] = self.query("SELECT number FROM items WHERE id = ?", entry.id)
        columns = tuple(index_text(text) for text in searchable_text(entry.item))
        if list(map(tuple, self.query("SELECT * FROM keywords WHERE rowid = ?", number))) != [columns]:
            self.query("REPLACE INTO keywords (rowid, title, body, learnings) VALUES (?, ?, ?, ?)", number, *columns)
            self.query("DELETE FROM embeddings WHERE number = ?", number)

    def delete(self, condition: str, *parameters: object) -> None:
        for (number,) in self.query(f"SELECT number FROM items WHERE {condition}", *parameters):
            self.query("DELETE FROM keywords WHERE rowid = ?", number)
            for table in ("items", "embeddings", "task_items"):
                self.query(f"DELETE FROM {table} WHERE number = ?", number)

    def keep_latest(self, count: int, condition: str, *parameters: object) -> None:
        """Of the items that meet `condition`, drops all but the `count` that were used last."""
        stale = f"SELECT number FROM items WHERE {condition} ORDER BY touched DESC LIMIT -1 OFFSET ?"
        self.delete(f"number IN ({stale})", *parameters, count)


def searchable_text(item: Item) -> tuple[str, str, str]:
    """An item's title, body and learnings."""
    body = [value for key, value in item.items() if key not in _NOT_BODY]
    learnings = [
        [learning.get(key) for key in _LEARNING_TEXT] if isinstance(learning, dict) else learning
        for learning in reversed(learnings_of(item))
    ]
    title, text, learned = (
        "\n".join(dict.fromkeys(texts_in(part)))[:_INDEXED_CHARACTERS]
        for part in ([item["knowledge_id"], item["description"]], body, learnings)
    )
    return title, text, learned
