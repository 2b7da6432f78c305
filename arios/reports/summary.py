"""The summary that closes a run in a terminal or a log. The verdict is last, so that it never scrolls away."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from arios.reports import verdict as words
from arios.reports.failed_parts import FailedPart
from arios.reports.morning import Detail, morning_sections
from arios.reports.problems import describe, hidden_problems, jobs_of
from arios.reports.terminal import Line, one_line, safe_line, shorten
from arios.reports.tree_state import named
from arios.reports.view import View
from arios.schema.report import Report
from arios.schema.results import Failure, RecoveryAttempt

_ITEM = "  - "
_NARROWEST = 40


class Room(NamedTuple):
    """How much a summary may tell."""

    items: int
    """Of each list."""
    lines: int
    """Of each message or output."""
    characters: int
    """Of each line."""
    is_whole: bool = False
    """Whether it also has the further advice, and what the lines of progress have told already."""


LOG = Room(items=10, lines=12, characters=400)
WHOLE = Room(items=200, lines=40, characters=2000, is_whole=True)
SMALLER = (LOG, Room(5, 8, 300), Room(3, 5, 220), Room(2, 3, 150), Room(1, 3, 150), Room(1, 2, 140))
"""A terminal tries these in turn, until the summary fits its screen."""


def summary_lines(report: Report) -> list[str]:
    return [line.text for line in summary(View(report))]


def summary(
    view: View, room: Room = LOG, where: str = "", width: int | None = None, patches: Sequence[Line] = ()
) -> list[Line]:
    """Headings start at the margin, and their items are indented.

    `where` says where the whole report is. `width` is that of the terminal, if there is one.
    """
    writer = _Writer(view, room, width)
    findings = [*writer.findings(), *writer.other_ways(), *patches]
    lines = [*findings, *([Line("")] if findings else []), *writer.closing(where), *_verdict(view, width)]
    return [line._replace(text=safe_line(line.text)) for line in lines]


def _verdict(view: View, width: int | None) -> list[Line]:
    """Where it would take two rows, the explanation goes first, so that the last row is still the verdict."""
    whole = f"{view.verdict}: {view.meaning}"
    texts = [view.meaning, view.verdict] if width and len(whole) > width else [whole]
    return [Line(text, view.tone) for text in texts]


class _Writer(NamedTuple):
    view: View
    room: Room
    width: int | None

    def findings(self) -> Iterator[Line]:
        view = self.view
        report = view.report
        yield from (Line(f"Cause: {self._short(culprit)}", "heading") for culprit in view.culprits[: self.room.items])
        for hunk in view.culprit_hunks[:1]:
            yield from self._indented("  | ", hunk.text, "  | ")
        yield from self._section("Now", [report.activity] if report.activity else [])
        if report.tasks:
            yield from self._tasks()
            return
        yield from self._section("Errors", view.errors)
        for part in view.failed[: self.room.items]:
            yield from self._failed(part)
        if len(view.failed) > self.room.items:
            titles = [part.title.lower() for part in view.failed[self.room.items :]]
            yield Line(f"Also failed: {self._short(', '.join(titles))}", "bad")
        yield from (Line(f"Search for the cause: {self._short(note)}") for note in view.culprit_notes)
        yield from self._section("Needs review", list(map(str, report.review)))
        yield from self._section("Hidden checks that failed", list(map(self._in_a_line, hidden_problems(report))))
        yield from self._section("Repaired", list(map(_place_then_message, view.repaired_failures)))
        yield from self._section("Attempts", list(self._attempts()), keep_last=True)
        undos = [one for one in report.rollback_steps if one.status == "failed" or self.room.is_whole]
        undone = [f"{one.step_id}: {one.status} {one.error or ''}".strip() for one in undos]
        yield from self._section("Undo", undone)
        yield from self._section("Not verified", view.unverified)
        yield from self._section("Warnings", report.warnings)
        yield from self._section("Waiting for you", view.questions, WHOLE)

    def _tasks(self) -> Iterator[Line]:
        detail = Detail(reasons=max(self.room.items // 10, 1), width=self.room.characters)
        if self.width and self.room.items < LOG.items:
            detail = Detail(reasons=1, width=max(self.width - len(_ITEM), _NARROWEST), is_brief=True)
        room = self.room._replace(lines=self.room.lines + LOG.lines)  # `detail` has made each task short already
        for section in morning_sections(self.view, detail):
            yield from self._section(section.title, section.items, room)

    def other_ways(self) -> Iterator[Line]:
        yield from self._section("Other ways on", self.view.other_ways if self.room.is_whole else [])

    def closing(self, where: str) -> Iterator[Line]:
        view = self.view
        if tree := view.tree:
            yield Line(f"Tree: {tree.summary}")
            if tree.files:
                kept = "On the branch" if view.report.branch else "In the patch"
                label = kept if tree.state in ("unchanged", "restored") else "Changed"
                yield Line(f"  {label}: {named(tree.files, 2 * self.room.items + 4)}")
        yield from (Line(text, "faint") for text in self._figures_and(where) if text)
        if step := view.next_step:
            yield Line(f"Next: {step.text}{':' if step.command else '.'}")
            yield from [Line(f"  {step.command}", "command")] if step.command else []

    def _figures_and(self, where: str) -> list[str]:
        """They share a row if both fit."""
        figures = ", ".join(self.view.figures)
        both = f"{where} ({figures})"
        if where and figures and not (self.width and len(both) > self.width):
            return [both]
        return [figures and f"In all: {figures}", where]

    def _failed(self, part: FailedPart) -> Iterator[Line]:
        error, *further = part.error.splitlines() or [""]
        place = f" ({part.place})" if part.place else ""
        yield Line(self._short(f"{part.title}{place}: {error}".removesuffix(": ")), "bad")
        yield from self._indented("  ", "\n".join(further))
        yield from self._indented("  ", part.description)
        if part.command and part.command not in part.title:
            yield from self._indented("  $ ", part.command, "    ")
        printed = [line for line in part.output.splitlines() if line.strip()]
        output = [] if part.is_located else printed[-self.room.lines :]
        yield from (Line(f"  | {self._short(line)}") for line in output)
        shown = "\n".join(output)
        failures = [failure for failure in part.failures if not output or failure.first_line not in shown]
        yield from self._items(list(map(_place_then_message, failures)), self.room)
        yield from self._indented("  ", part.hint)
        if part.screenshot:
            yield Line(f"  The report has a screenshot, {part.screenshot}.")

    def _section(
        self, title: str, items: Sequence[str], room: Room | None = None, keep_last: bool = False
    ) -> Iterator[Line]:
        if items:
            yield Line(f"{title}:", "heading")
        if keep_last and len(items) > self.room.items:
            yield Line(f"  {len(items) - self.room.items:,} earlier in the report", "faint")
            items = items[-self.room.items :]
        yield from self._items(items, room or self.room)

    def _items(self, items: Sequence[str], room: Room) -> Iterator[Line]:
        writer = self._replace(room=room)
        for item in items[: room.items]:
            yield from writer._indented(_ITEM, item, "    ")
        if len(items) > room.items:
            yield Line(f"  and {len(items) - room.items:,} more in the report", "faint")

    def _indented(self, first: str, text: str, further: str = "  ") -> Iterator[Line]:
        lines = [line for line in text.splitlines() if line.strip()]
        for number, line in enumerate(lines[: self.room.lines], 1):
            is_cut_here = number == self.room.lines < len(lines)
            yield Line((first if number == 1 else further) + self._short(f"{line} …" if is_cut_here else line))

    def _attempts(self) -> Iterator[str]:
        """Attempts in a row that went alike are told once."""
        tried = (attempt for _, attempt in words.attempts(self.view.report) if not words.only_declined(attempt))
        for (_, *story), group in groupby(tried, self._story):
            first, *others = group
            title = words.attempt_title(first)
            if others:
                title = f"Attempts {first.attempt} to {others[-1].attempt} by {first.agent}"
            yield f"{title}: " + "\n".join(story)

    def _story(self, attempt: RecoveryAttempt) -> list[str]:
        """Who made the attempt, how it ended, and why."""
        said = filter(None, [*attempt.violations[:3], words.attempt_detail(attempt), attempt.diagnosis])
        reasons = (one_line(text[:4000], self.room.characters) for text in said)
        return [attempt.agent, words.spaced(words.attempt_state(attempt)), *reasons]

    def _in_a_line(self, failure: Failure) -> str:
        return one_line(f"[{failure.check}] {describe(failure)}"[:4000], self.room.characters)

    def _short(self, text: str) -> str:
        return shorten(text, self.room.characters)


def _place_then_message(failure: Failure) -> str:
    if not failure.test or jobs_of(failure):
        return describe(failure)
    # Many runners start a test's id with its file.
    test = failure.test.removeprefix(f"{failure.file}::")
    return f"{': '.join(filter(None, [failure.location, test]))}\n{failure.message}"
