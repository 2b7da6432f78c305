"""The journal of a state folder: an index of runs, and each run's events in order."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from arios.journal.database import damaged, open_database, storage_errors, transaction
from arios.journal.folding import apply_event
from arios.journal.state import RunState
from arios.schema.errors import InvalidInput
from arios.schema.events import EVENT_TYPES, Event, PartRecorded, RunFinished, RunResumed, RunStarted

MIGRATIONS = [
    """
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        project TEXT NOT NULL,
        command TEXT NOT NULL,
        name TEXT NOT NULL,
        started_at TEXT NOT NULL,
        finished TEXT,
        archived INTEGER NOT NULL DEFAULT 0,
        pruned INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE events (
        position INTEGER PRIMARY KEY,
        type TEXT NOT NULL,
        data TEXT NOT NULL
    );
    CREATE TABLE facts (
        project TEXT NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (project, kind, subject)
    ) WITHOUT ROWID;
    """
]

# An event's position is its run's number in the high bits and its order in the low ones. That makes a run's events a
# range of the table, with no index to write at every step.
_EVENTS_PER_RUN = 1 << 32
_IN_RUN = "position BETWEEN ? AND ?"
_APPEND = f"INSERT INTO events VALUES (coalesce((SELECT max(position) + 1 FROM events WHERE {_IN_RUN}), ?), ?, ?)"
_PART_OF = "part of "


class RunRow(NamedTuple):
    number: int
    id: str
    project: str
    command: str
    name: str
    started_at: str
    finished_json: str | None
    archived: bool
    pruned: bool

    @property
    def part_of(self) -> str | None:
        """The run of `arios work` that this one served. Lists leave such a run out, and it goes when that one does."""
        return self.command.removeprefix(_PART_OF) if self.command.startswith(_PART_OF) else None

    @property
    def finished(self) -> RunFinished | None:
        return RunFinished.model_validate_json(self.finished_json) if self.finished_json else None

    @property
    def is_over(self) -> bool:
        """Green or red: not running, killed, interrupted or waiting for a person."""
        return bool(self.finished_json and json.loads(self.finished_json)["exitCode"] in (0, 1))


class Journal:
    """`project` tells apart the projects that share a store, such as the packages of a monorepo."""

    def __init__(self, state_dir: Path, project: str, *, read_only: bool = False) -> None:
        self.path = state_dir / "journal.db"
        self.project = project
        self._connection = open_database(self.path, MIGRATIONS, read_only=read_only)
        self._numbers: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def append(self, run_id: str, events: Sequence[Event]) -> None:
        """Returns once the events are on disk."""
        with storage_errors(self.path), transaction(self._connection):
            for event in events:
                data = event.to_json()
                self._index(run_id, event, data)
                first, last = self._span(run_id)
                self._connection.execute(_APPEND, (first, last, first, type(event).__name__, data))

    def stored_events(self, run_id: str) -> list[tuple[str, ...]]:
        """Each event's type and JSON, in order."""
        return self._query(f"SELECT type, data FROM events WHERE {_IN_RUN} ORDER BY position", *self._span(run_id))

    def latest_position(self, run_id: str) -> int:
        """It grows with each event of the run."""
        return int(self._query(f"SELECT max(position) FROM events WHERE {_IN_RUN}", *self._span(run_id))[0][0] or 0)

    def load(self, run_id: str) -> RunState:
        rows = self.stored_events(run_id)
        try:
            state = RunState(RunStarted.model_validate_json(rows[0][1]))
            types = _event_types(state)
            events = [types[event_type].model_validate_json(data) for event_type, data in rows[1:]]
        except (ValueError, LookupError) as error:
            raise damaged(self.path, f"the record of run {run_id} can't be read") from error
        for event in events:
            apply_event(state, event)
        return state

    def runs(self, with_files: bool = False) -> list[RunRow]:
        """Newest first."""
        rows = self._query("SELECT * FROM runs WHERE NOT (? AND pruned) ORDER BY number DESC", with_files)
        return [RunRow(*row) for row in rows]  # type: ignore[arg-type]

    def find(self, prefix: str) -> RunRow:
        matches = [run for run in self.runs() if prefix and run.id.startswith(prefix)]
        if not matches:
            raise InvalidInput(f"No run's id starts with {prefix!r}. See `arios runs list --all`.")
        if len(matches) > 1:
            examples = ", ".join(run.id for run in matches[:5])
            raise InvalidInput(f"{prefix!r} starts {len(matches)} run ids ({examples}). Give more of the id.")
        return matches[0]

    def latest(self, commands: Sequence[str]) -> RunRow | None:
        ours = (run for run in self.runs() if run.project == self.project and not run.archived)
        return next((run for run in ours if run.command in commands), None)

    def is_isolated(self, run_id: str) -> bool:
        """Whether the run took place in a work copy. It is quicker than loading the run."""
        first, _ = self._span(run_id)
        return bool(self._query("SELECT json_extract(data, '$.workCopy') FROM events WHERE position = ?", first)[0][0])

    def set_archived(self, run_id: str, archived: bool) -> None:
        self._query("UPDATE runs SET archived = ? WHERE id = ?", archived, run_id)

    def set_pruned(self, run_id: str) -> None:
        self._query("UPDATE runs SET pruned = 1 WHERE id = ?", run_id)

    def delete(self, run_id: str) -> None:
        # Plans and outputs may hold secrets, so deleted pages are wiped.
        self._query("PRAGMA secure_delete = ON")
        with storage_errors(self.path), transaction(self._connection):
            self._query(f"DELETE FROM events WHERE {_IN_RUN}", *self._span(run_id))
            self._query("DELETE FROM runs WHERE id = ?", run_id)

    def verified_parts(self) -> dict[str, bool]:
        """For each PLAN.md file that a run has worked on, whether it was verified in the end."""
        return {source: json.loads(value) for source, value in self._facts("part").items()}

    def green_commit(self, checkpoint: str) -> str | None:
        """The commit that was checked out when this checkpoint last passed."""
        return self._facts("green").get(checkpoint)

    def set_green_commit(self, checkpoint: str, commit: str) -> None:
        if self.green_commit(checkpoint) != commit:
            self._set_fact("green", checkpoint, commit)

    def _index(self, run_id: str, event: Event, data: str) -> None:
        if isinstance(event, RunStarted):
            definition = event.definition
            command = _PART_OF + definition.part_of if definition.part_of else definition.command
            row = (run_id, self.project, command, definition.plan.name, event.at)
            self._query("INSERT INTO runs (id, project, command, name, started_at) VALUES (?, ?, ?, ?, ?)", *row)
        elif isinstance(event, RunFinished):
            self._query("UPDATE runs SET finished = ? WHERE id = ?", data, run_id)
        elif isinstance(event, RunResumed):
            self._query("UPDATE runs SET finished = NULL, archived = 0 WHERE id = ?", run_id)
        elif isinstance(event, PartRecorded):
            self._set_fact("part", event.source, json.dumps(event.verified))

    def _facts(self, kind: str) -> dict[str, str]:
        rows = self._query("SELECT subject, value FROM facts WHERE project = ? AND kind = ?", self.project, kind)
        return {row[0]: row[1] for row in rows}

    def _set_fact(self, kind: str, subject: str, value: str) -> None:
        self._query("INSERT OR REPLACE INTO facts VALUES (?, ?, ?, ?)", self.project, kind, subject, value)

    def _span(self, run_id: str) -> tuple[int, int]:
        if run_id not in self._numbers:
            self._numbers[run_id] = int(self._query("SELECT number FROM runs WHERE id = ?", run_id)[0][0])
        first = self._numbers[run_id] * _EVENTS_PER_RUN
        return first, first + _EVENTS_PER_RUN - 1

    def _query(self, statement: str, *parameters: object) -> list[tuple[str, ...]]:
        with storage_errors(self.path):
            return self._connection.execute(statement, parameters).fetchall()


def _event_types(state: RunState) -> dict[str, type[Event]]:
    if not state.definition.backlog:
        return EVENT_TYPES
    from arios.schema.task_events import ALL_EVENT_TYPES

    return ALL_EVENT_TYPES
