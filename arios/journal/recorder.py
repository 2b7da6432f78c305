"""Records one run's events: redacted, stored, folded into the state and shown to a listener."""

from collections.abc import Callable
from typing import TypeVar

from arios.journal.folding import apply_event
from arios.journal.state import RunState
from arios.journal.store import Journal
from arios.process.preemption import indivisible
from arios.process.redaction import Redactor
from arios.schema.base import Record
from arios.schema.events import CheckFinished, Event, Noted, NoteKind

Listener = Callable[[Event, RunState], None]
AnyRecord = TypeVar("AnyRecord", bound=Record)

# Ids and enumerations are left alone: a password such as "postgres" must not rename a step.
_FREE_TEXT = frozenset(
    {"command", "detail", "diagnosis", "error", "errors", "feedback", "message", "output", "reasoning"}
    | {"description", "summary", "task", "test", "text", "titles", "unverified", "violations", "warnings"}
)


def redacted(record: AnyRecord, redactor: Redactor) -> AnyRecord:
    """Plans and undo data are no Records, so they stay exact."""

    def clean(value: object, is_text: bool) -> object:
        if isinstance(value, str):
            return redactor.text(value.encode(errors="replace").decode()) if is_text else value
        if isinstance(value, list):
            return [clean(item, is_text) for item in value]
        return redacted(value, redactor) if isinstance(value, Record) else value

    updates = {}
    for name, value in vars(record).items():
        if value and (cleaned := clean(value, name in _FREE_TEXT)) is not value and cleaned != value:
            updates[name] = cleaned
    return record.model_copy(update=updates) if updates else record


class Recorder:
    """Without a journal, the run lives in memory only."""

    def __init__(
        self, state: RunState, redactor: Redactor, journal: Journal | None = None, listener: Listener | None = None
    ) -> None:
        self.state = state
        self.journal = journal
        self.redactor = redactor
        self._listener = listener
        self._unsaved: list[Event] = []

    @indivisible
    def record(self, event: Event) -> None:
        """Returns once the event is on disk, so the caller may then act on it."""
        event = self._accept(event)
        if self.journal:
            self.journal.append(self.state.run_id, self._unsaved)
        self._unsaved.clear()
        self._announce(event)

    def record_check(self, event: Event) -> None:
        """Records the start of a check, and stages its end."""
        (self.stage if isinstance(event, CheckFinished) else self.record)(event)

    @indivisible
    def stage(self, event: Event) -> None:
        """Saves the event with the next `record`. One step's end and the next one's start then share a disk sync."""
        self._announce(self._accept(event))

    def note(self, kind: NoteKind, text: str) -> None:
        self.record(Noted(kind=kind, text=text))

    def note_once(self, kind: NoteKind, text: str) -> None:
        """Staged, and left out if the run has noted it already."""
        event = redacted(Noted(kind=kind, text=text), self.redactor)
        if (event.kind, event.text) not in self.state.notes:
            self.stage(event)

    def _accept(self, event: Event) -> Event:
        # The state moves first: if the disk is full, clean-up and the report still know what happened.
        event = redacted(event, self.redactor)
        self._unsaved.append(event)
        apply_event(self.state, event)
        return event

    def _announce(self, event: Event) -> None:
        if self._listener:
            self._listener(event, self.state)
