"""The change between a passing tree and a failing one: its fewest hunks that matter, and their revert."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from arios.experiments.culprit.grouping import by_file, by_name, by_place, names_in, one_by_one
from arios.experiments.culprit.history import History, Overlay, Point
from arios.experiments.culprit.hunks import Hunk, followed, hunks_of, is_text, lines_of, undone
from arios.experiments.culprit.manifest_merging import entries_taken_back
from arios.experiments.culprit.narrowing import smaller_sets
from arios.experiments.culprit.outcomes import Outcome
from arios.experiments.culprit.trials import Trials
from arios.project.ecosystem import language_of, read_source
from arios.project.paths import is_lock_file, is_manifest
from arios.project.source import Source
from arios.project.tree import as_text, joined
from arios.workspace.substitution import File

_REACH_LINES = 3
_MOST_TRIALS = 150


@dataclass(frozen=True)
class Revert:
    hunks: list[Hunk]
    """At their places in today's files."""
    conflicts: list[Hunk]
    """Those whose lines have changed again, and which the overlay therefore leaves."""
    overlay: Overlay
    files: dict[str, File | None]
    """Today's."""


class _Enough(Exception):
    pass


class Change:
    def __init__(
        self, history: History, trials: Trials, good: Point, bad: Point, check_time: Callable[[], None]
    ) -> None:
        self._history = history
        self._trials = trials
        self.good = good
        self.bad = bad
        paths = history.paths_between(good, bad).difference(good.overlay.paths if good.overlay else ())
        self._old_files = history.files(good, paths)
        self.files = history.files(bad, paths)
        self.hunks: list[Hunk] = []
        for path in sorted(self._old_files.keys() & self.files.keys()):
            check_time()
            self.hunks += hunks_of(path, self._old_files[path], self.files[path])
        self._outcomes: dict[frozenset[Hunk], Outcome] = {}
        self._tests = history.tests_among(self.files)
        self._inline_tests = {path: _lines_of_inline_tests(path, file) for path, file in self.files.items()}

    def is_in_tests(self, hunk: Hunk) -> bool:
        inline = self._inline_tests[hunk.path]
        return hunk.path in self._tests or any(hunk.start in lines and hunk.end <= lines.stop for lines in inline)

    def narrowed(self, needed: Sequence[Hunk] = ()) -> Iterator[list[Hunk]]:
        """Yields ever fewer hunks whose undoing passes, for as long as there is time. All hold the `needed` ones."""
        self._outcomes.clear()  # More failures may be traced than last time.

        def undo(parts: Sequence[Sequence[Hunk]]) -> Outcome:
            chosen = frozenset(hunk for part in [needed, *parts] for hunk in part)
            if chosen not in self._outcomes and (len(self._outcomes) >= _MOST_TRIALS or not self._trials.has_time()):
                raise _Enough
            return self.outcome_without(chosen)

        hunks = [hunk for hunk in self.hunks if hunk not in needed]
        try:
            for guess in self._guesses(hunks):
                if guess and len(guess) < len(hunks) and undo([guess]) == "passes":
                    hunks = guess
                    yield [*needed, *hunks]
                    break
            for grouped in (by_file, by_place, partial(by_name, names=self._names_that_came_or_went()), one_by_one):
                for parts in smaller_sets(grouped(hunks), undo):
                    hunks = [hunk for part in parts for hunk in part]
                    yield [*needed, *hunks]
        except _Enough:
            return

    def revert(self, hunks: Sequence[Hunk]) -> Revert:
        """Takes the hunks back in today's tree."""
        renames = self._history.renames_since(self.bad)
        now = self._history.files(self._history.today, {renames.get(hunk.path, hunk.path) for hunk in hunks})
        fitting: list[Hunk] = []
        conflicts: list[Hunk] = []
        for part in by_file(hunks):
            path = renames.get(part[0].path, part[0].path)
            then = self.files[part[0].path]
            moved = [followed(replace(hunk, path=path), then, now.get(path)) for hunk in part]
            changed_again = [hunk for hunk, is_intact in moved if not is_intact]
            if changed_again and (entries := _hunks_of_entries(path, undone(then, part), then, now.get(path))):
                fitting += entries
            else:
                fitting += [hunk for hunk, is_intact in moved if is_intact]
                conflicts += changed_again
        files = {part[0].path: undone(now.get(part[0].path), part) for part in by_file(fitting)}
        return Revert(fitting, conflicts, self._history.overlay(files), now)

    def outcome_without(self, hunks: Collection[Hunk]) -> Outcome:
        """How the failing tree comes out with these hunks taken back."""
        chosen = frozenset(hunks)
        if chosen not in self._outcomes:
            files = {part[0].path: undone(self.files[part[0].path], part) for part in by_file(chosen)}
            point = replace(self.bad, overlay=self._history.overlay(files, self.bad.overlay))
            self._outcomes[chosen] = self._trials.of_worst(point)
        return self._outcomes[chosen]

    def _names_that_came_or_went(self) -> set[bytes]:
        def names(files: Mapping[str, File | None]) -> set[bytes]:
            return names_in(line for path, file in files.items() if language_of(path) for line in lines_of(file))

        return names(self._old_files) ^ names(self.files)

    def _guesses(self, hunks: Sequence[Hunk]) -> list[list[Hunk]]:
        """Sets that are likely to hold the cause, the smallest first. Taking a test back is the last resort."""
        source = [hunk for hunk in hunks if not self.is_in_tests(hunk)]
        code = [hunk for hunk in source if language_of(hunk.path)]
        lines_run = {joined(self._history.project, file): lines for file, lines in self._trials.lines_run.items()}
        reached = [hunk for hunk in code if _is_reached(hunk, lines_run.get(hunk.path, ()))]
        return [reached, code, source]


def _hunks_of_entries(path: str, old: File | None, new: File | None, now: File | None) -> list[Hunk]:
    """What can still be taken back of a change to a manifest or lock file. Nothing for any other file."""
    if not (old and new and now) or not all(map(is_text, (old, new, now))):
        return []
    if not is_lock_file(path) and not is_manifest(path):
        return []
    return hunks_of(path, File(now.mode, entries_taken_back(path, old.content, new.content, now.content)), now)


def _is_reached(hunk: Hunk, lines_run: Collection[int]) -> bool:
    """A hunk that only removes has no lines of its own, and one inside a statement may have none that count."""
    return any(hunk.start - _REACH_LINES < line <= hunk.end + _REACH_LINES for line in lines_run)


def _lines_of_inline_tests(path: str, file: File | None) -> list[range]:
    """As indexes, like those of a hunk."""
    language = language_of(path)
    if not file or not language or language.source.inline_tests is Source.inline_tests:
        return []
    source = read_source(as_text(file.content), language)
    return [range(source.line_of(span.start) - 1, source.line_of(span.end)) for span in source.inline_tests()]
