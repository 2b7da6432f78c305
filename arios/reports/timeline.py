"""Lays a run's steps, loops, checks and attempts out on one time axis."""

import math
import time
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

from arios.reports.verdict import (
    attempt_state,
    attempt_title,
    count,
    epoch,
    only_declined,
    spaced,
    test_totals,
    was_killed,
)
from arios.schema.report import Report, StepResult
from arios.schema.results import CheckpointResult, CheckResult, RecoveryAttempt

_MOST_UNFOLDED = 60
_FEWEST_FOLDED = 4
_MOST_FOLDED = 500
_SHORTEST_PAUSE_SECONDS = 600.0
_NARROWEST_BAR = 0.6


class Span(NamedTuple):
    start: float
    end: float
    state: str


class Bar(NamedTuple):
    """In percent of the axis."""

    left: float
    width: float
    state: str


@dataclass
class Row:
    kind: Literal["step", "steps", "loop", "checkpoint", "check", "attempt", "undo"]
    key: str  # stays the same while the run goes on, so that a live page can keep the row open
    label: str
    state: str
    subject: Any
    spans: Sequence[Span] = ()
    note: str = ""

    @property
    def seconds(self) -> float:
        return sum(span.end - span.start for span in self.spans)


@dataclass
class Lane:
    """A phase, or several uneventful ones."""

    title: str
    rows: list[Row] = field(default_factory=list)

    @property
    def start(self) -> float:
        return min((span.start for row in self.rows for span in row.spans), default=math.inf)


class ShownAttempt(NamedTuple):
    position: int
    attempt: RecoveryAttempt
    state: str


def shown_attempts(report: Report, result: CheckpointResult) -> list[ShownAttempt]:
    """The checkpoint's attempts, with the one that is running or was killed."""
    numbered = enumerate(result.attempts)
    shown = [ShownAttempt(index, one, attempt_state(one)) for index, one in numbered if not only_declined(one)]
    if result.recovery and result.recovery.unfinished:
        shown.append(ShownAttempt(len(result.attempts), result.recovery.unfinished, _unfinished_state(report)))
    return shown


def _unfinished_state(report: Report) -> str:
    if report.status == "running":
        return "running"
    return "killed" if was_killed(report) else "interrupted"


class Timeline:
    def __init__(self, report: Report, kept_rows: Collection[str] = ()) -> None:
        """`kept_rows` are the keys of rows that a reader is using. They stay, where they would have been folded."""
        self._report = report
        self._kept_rows = kept_rows
        self._now = time.time() if report.status == "running" else epoch(report.finished_at)
        self.lanes = self._lanes()
        spans = [span for lane in self.lanes for row in lane.rows for span in row.spans]
        self._axis = _Axis([*spans, *self._span(report.started_at, report.started_at, "")], self._now)
        self.paused_seconds = self._axis.paused

    def bars(self, row: Row) -> Iterator[Bar]:
        for span in row.spans:
            left = self._axis.percent(span.start)
            width = max(self._axis.percent(span.end) - left, _NARROWEST_BAR)
            yield Bar(round(min(left, 100 - _NARROWEST_BAR), 2), round(width, 2), span.state)

    def _lanes(self) -> list[Lane]:
        report = self._report
        lanes: dict[str, Lane] = {}
        loops: dict[str, list[Row]] = {}
        for number, jump in enumerate(report.feedback_history):
            label = {"retry": "Retry", "loop_back": f"Back to {jump.to_step}"}.get(jump.action, f"Over to {jump.agent}")
            row = Row("loop", f"loop-{number}", label, "loop", jump, self._span(jump.at, jump.at, "loop"))
            row.note = f"loop {jump.loop}"
            loops.setdefault(jump.step_id, []).append(row)
        for title, steps in _steps_by_lane(report):
            lanes.setdefault(title, Lane(title)).rows += self._step_rows(steps, loops)
        for number, result in enumerate(report.checkpoints):
            phase = result.phase or ""
            lanes.setdefault(phase, Lane(phase)).rows += self._checkpoint_rows(number, result)
        undo = Lane("Undo")
        for number, step in enumerate(report.rollback_steps):
            spans = self._span(step.started_at, step.finished_at, step.status)
            undo.rows.append(Row("undo", f"undo-{number}", step.step_id, step.status, step, spans, step.status))
        return [lane for lane in [*sorted(lanes.values(), key=lambda lane: lane.start), undo] if lane.rows]

    def _step_rows(self, steps: Sequence[tuple[int, StepResult]], loops: dict[str, list[Row]]) -> Iterator[Row]:
        def fold_key(entry: tuple[int, StepResult]) -> tuple[str, int] | None:
            number, step = entry
            was_repeated = len(step.tries) > 1 or step.id in loops
            uneventful = step.status in ("passed", "pending", "skipped") and not was_repeated
            crowded = len(self._report.steps) > _MOST_UNFOLDED and f"step-{number}" not in self._kept_rows
            size = _MOST_FOLDED if step.tries else 10 * _MOST_FOLDED
            return (step.status, number // size) if uneventful and crowded else None

        for key, group in groupby(steps, fold_key):
            entries = list(group)
            if key and (len(entries) >= _FEWEST_FOLDED or _group_key(entries) in self._kept_rows):
                yield self._folded_row(entries)
                continue
            for number, step in entries:
                yield self._step_row(number, step)
                yield from loops.get(step.id, [])

    def _step_row(self, number: int, step: StepResult) -> Row:
        spans: list[Span] = []
        step_state = _unfinished_state(self._report) if step.status == "interrupted" else step.status
        for one in step.tries:
            unfinished = one is step.tries[-1] and step.status in ("running", "interrupted")
            state = "passed" if one.passed else step_state if unfinished else "failed"
            spans += self._span(one.started_at, one.finished_at or (None if unfinished else one.started_at), state)
        agent = step.tries[-1].agent if step.tries else None
        notes = [agent, f"{len(step.tries)} tries" if len(step.tries) > 1 else None]
        return Row("step", f"step-{number}", step.id, step_state, step, spans, ", ".join(filter(None, notes)))

    def _folded_row(self, entries: Sequence[tuple[int, StepResult]]) -> Row:
        start, first = entries[0]
        end, last = entries[-1]
        spans: list[Span] = []
        if first.tries and last.tries:
            spans = self._span(first.tries[0].started_at, last.tries[-1].finished_at, first.status)
        label = f"{first.id} … {last.id}"
        note = count(len(entries), "step")
        return Row("steps", _group_key(entries), label, first.status, range(start, end + 1), spans, note)

    def _checkpoint_rows(self, number: int, result: CheckpointResult) -> Iterator[Row]:
        state = "failed" if not result.passed else "flaky" if result.flaky else "passed"
        spans = self._span(result.started_at, result.finished_at, state)
        latest = [
            Row("checkpoint", f"checkpoint-{number}", result.name, state, result, spans, "checkpoint"),
            *_check_rows(f"check-{number}", result.checks, result.started_at),
        ]
        recovery = result.recovery
        if not recovery:
            yield from latest
            return
        # The first verification keeps its rows when a repair replaces the result, so that an open one stays open.
        if recovery.checked_at == result.started_at:
            yield from latest
            latest = []
        else:
            checks = _check_rows(f"check-{number}", recovery.checks, recovery.checked_at)
            spans = [span for row in checks for span in row.spans]
            spans = [Span(spans[0].start, spans[-1].end, "failed")] if spans else self._start_of(recovery.attempts)
            yield replace(latest[0], state="failed", spans=spans, note="checkpoint, before the repair")
            yield from checks
            latest = [replace(row, key=f"last-{row.key}") for row in latest]
        for position, attempt, state in shown_attempts(self._report, result):
            if (epoch(result.started_at) or math.inf) < (epoch(attempt.started_at) or 0):
                yield from latest
                latest = []
            spans = self._span(attempt.started_at, attempt.finished_at, state)
            key = f"attempt-{number}-{position}"
            yield Row("attempt", key, attempt_title(attempt), state, attempt, spans, spaced(state))
        yield from latest

    def _start_of(self, attempts: Sequence[RecoveryAttempt]) -> list[Span]:
        """A report of the first release knows of the red verification only when the repairs took over."""
        return self._span(attempts[0].started_at, attempts[0].started_at, "failed") if attempts else []

    def _span(self, started_at: str | None, finished_at: str | None, state: str) -> list[Span]:
        start = epoch(started_at)
        return [] if start is None else [Span(start, max(epoch(finished_at) or self._now or start, start), state)]


def _group_key(entries: Sequence[tuple[int, StepResult]]) -> str:
    """Names a group by the end that stays: finished steps grow at their end, and pending ones shrink at their start."""
    return f"steps-to-{entries[-1][0]}" if entries[0][1].status == "pending" else f"steps-{entries[0][0]}"


def _check_rows(key: str, checks: Sequence[CheckResult], started_at: str | None) -> list[Row]:
    rows = []
    moment = epoch(started_at)
    for index, check in enumerate(checks):
        row = Row("check", f"{key}-{index}", check.name, check.status, check, note=test_totals(check))
        if moment is not None and check.status != "skipped":
            row.spans = [Span(moment, moment + check.duration_seconds, check.status)]
            moment += check.duration_seconds
        rows.append(row)
    return rows


def _steps_by_lane(report: Report) -> Iterator[tuple[str, list[tuple[int, StepResult]]]]:
    """A lane for each phase. Among very many phases, neighbours without a checkpoint share one."""
    phases = {step.phase for step in report.steps}
    apart = phases if len(phases) <= _MOST_UNFOLDED else {result.phase for result in report.checkpoints}
    for _, group in groupby(enumerate(report.steps), lambda entry: entry[1].phase in apart and entry[1].phase):
        steps = list(group)
        yield " … ".join(dict.fromkeys([steps[0][1].phase, steps[-1][1].phase])), steps


class _Axis:
    """Time without its long pauses, such as a night spent waiting for an approval, which would flatten every bar."""

    def __init__(self, spans: Sequence[Span], end: float | None) -> None:
        ordered = sorted([*spans, *([Span(end, end, "")] if end else [])])
        longest = max(_SHORTEST_PAUSE_SECONDS, sum(span.end - span.start for span in ordered))
        reached = ordered[0].start if ordered else 0.0
        self._starts = [reached]
        """When each stretch between two pauses began."""
        self._offsets = [reached]
        """For each stretch, what to take from a moment to get its place on the axis."""
        self.paused = 0.0
        for span in ordered:
            if span.start - reached > longest:
                self.paused += span.start - reached
                self._starts.append(span.start)
                self._offsets.append(self._starts[0] + self.paused)
            reached = max(reached, span.end)
        self.length = reached - self._offsets[-1]

    def percent(self, moment: float) -> float:
        offset = self._offsets[bisect_right(self._starts, moment) - 1]
        return 100 * (moment - offset) / self.length if self.length > 0 else 0.0
