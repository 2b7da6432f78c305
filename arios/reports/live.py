"""The live view on a terminal: finished work scrolls up, and what is in flight stays below."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Self, TextIO

from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.spinner import Spinner
from rich.text import Text

from arios.journal.state import RunState
from arios.process.text import plain_text
from arios.reports.board import board
from arios.reports.progress import lines_for
from arios.reports.screen import STYLES, console_on, print_lines
from arios.reports.task_results import task_result
from arios.reports.terminal import Line, safe_line
from arios.reports.verdict import NEEDS_REVIEW
from arios.schema import events as e
from arios.schema import task_events as t
from arios.schema.definition import units_of
from arios.schema.report import TaskResult

_MARKS = {"passed": ("✓", "green"), "failed": ("✗", "red"), "running": ("●", "cyan"), "waiting": ("○", "dim")}
_FRAME_SECONDS = 0.1
_TAIL_LINES = 6
_TAIL_CHARACTERS = 4000
_PHASES_SHOWN = 7
_TASKS_SHOWN = 14


class LiveProgress:
    """Events only update fields; one thread draws, so that quick steps never wait for the terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._console = console_on(stream)
        self._live = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._spinner = Spinner("dots", style="cyan")
        self._drawing = threading.RLock()
        self._closing = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)
        self._started = time.monotonic()
        self._pending: list[Line] = []
        self._title = self._activity = self._attempt = self._tail = ""
        self._phases: list[str] = []
        self._phase_of: dict[str, int] = {}
        self._phase = 0
        self._needs_review = False
        self._checks: dict[str, str] = {}
        self._tasks: dict[str, TaskResult] = {}

    def __enter__(self) -> Self:
        self._live.start()
        self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._painter.join()
        with suppress(OSError):
            self._live.stop()
        self.show([])

    def on_output(self, text: str) -> None:
        self._tail = (self._tail + text)[-_TAIL_CHARACTERS:]

    def on_event(self, event: e.Event, state: RunState) -> None:
        if not isinstance(event, e.StepStarted | e.CheckStarted):
            self._pending += lines_for(event, state)
        match event:
            case e.RunStarted() | e.RunResumed():
                self._read_plan(state)
                self._read_tasks(state, state.backlog.tasks)
            case t.TaskStarted() | t.TaskProgressed() | t.TaskFinished() | t.TaskReturned() | t.TaskClosed():
                self._read_tasks(state, [event.task_id])
            case t.TasksLanded():
                self._read_tasks(state, event.task_ids)
            case e.StepStarted():
                self._begin(f"step {event.step_id}", event.step_id)
                self._checks = {}
            case e.UndoStarted():
                self._begin(f"undo {event.step_id}", event.step_id)
            case e.CheckStarted() if event.gate in state.done:
                self._begin(f"earlier check {event.name}", "")
            case e.CheckStarted():
                self._begin(f"check {event.name}", event.gate)
                self._checks = ({} if event.name in self._checks else self._checks) | {event.name: "running"}
            case e.CheckFinished(check=check) if event.gate not in state.done:
                self._checks = self._checks | {check.name: check.status}
            case e.AgentCalled():
                self._begin(f"agent {event.agent}", "")
            case e.AttemptStarted():
                self._attempt = f"attempt {event.attempt} of {event.max_attempts}" if event.attempt else event.agent
            case e.AttemptFinished():
                self._attempt = ""
            case e.Reviewed() | e.GateSettled():
                self._needs_review = bool(state.review)

    def show(self, lines: list[Line]) -> None:
        with self._drawing, suppress(OSError):
            count = len(self._pending)
            due = [*self._pending[:count], *lines]
            del self._pending[:count]
            if due:
                print_lines(self._console, due)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._drawing:
            self._live.stop()
            self.show([])
            try:
                yield
            finally:
                self._live.update("")
                self._live.start()

    def _read_plan(self, state: RunState) -> None:
        definition = state.definition
        self._title = f"arios {definition.command} {definition.plan.name}"
        phases = definition.plan.phases
        self._phase_of = {unit.id: number for number, phase in enumerate(phases) for unit in units_of(phase)}
        self._phases = [phase.id for phase in phases] if definition.command == "execute" else []

    def _read_tasks(self, state: RunState, task_ids: Iterable[str]) -> None:
        changed = {name: task_result(state, state.backlog.tasks[name], is_running=True) for name in task_ids}
        self._tasks = self._tasks | changed  # A new table, since the other thread may be reading the old one.

    def _begin(self, activity: str, unit_id: str) -> None:
        self._activity = activity
        self._tail = ""
        self._phase = self._phase_of.get(unit_id, self._phase)

    def _paint(self) -> None:
        while not self._closing.wait(_FRAME_SECONDS):
            with self._drawing, suppress(OSError):
                self.show([])
                if self._title:
                    self._live.update(self._frame(), refresh=True)

    def _frame(self) -> Panel:
        elapsed = timedelta(seconds=int(time.monotonic() - self._started))
        title = _row(f"{self._title}  {elapsed}", "bold")
        if self._needs_review:
            title.append(f"  {NEEDS_REVIEW}", STYLES["notable"])
        rows = max(3, min(_TASKS_SHOWN, self._console.height - 4))
        body = board(list(self._tasks.values()), rows) if self._tasks else self._work_in_flight()
        # The terminal echoes Ctrl-C after the frame. On a row of its own, that would leave the frame's top behind.
        width = self._console.width - len("^C ")
        return Panel(body, title=title, title_align="left", border_style="dim", width=width)

    def _work_in_flight(self) -> Group:
        first = max(0, min(self._phase - _PHASES_SHOWN // 2, len(self._phases) - _PHASES_SHOWN))
        phases = {
            phase: "passed" if number < self._phase else "running" if number == self._phase else "waiting"
            for number, phase in enumerate(self._phases[first : first + _PHASES_SHOWN], first)
        }
        rows = [_marked(label, items) for label, items in (("phases", phases), ("checks", self._checks)) if items]
        self._spinner.update(text=_row("  ·  ".join(filter(None, (self._attempt, self._activity))), "bold"))
        tail = [_row(f"  {line}", "dim") for line in plain_text(self._tail).splitlines()[-_TAIL_LINES:]]
        return Group(*rows, self._spinner, *tail)


def _row(text: str, style: str) -> Text:
    return Text(safe_line(text), style, no_wrap=True, overflow="ellipsis")


def _marked(label: str, items: dict[str, str]) -> Text:
    row = _row(label, "")
    for name, status in items.items():
        mark, style = _MARKS.get(status, _MARKS["waiting"])
        row.append(f"  {mark} {safe_line(name)}", style)
    return row
