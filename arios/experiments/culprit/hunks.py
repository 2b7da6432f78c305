"""Cuts the change of one file into hunks, takes some of them back, and finds them again in a later version."""

import difflib
import io
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from arios.workspace.substitution import File

_LARGEST_ALIGNED_BYTES = 2 << 20
_MOST_LINES_REALIGNED = 20
_LAYOUT = b", \t\r\n"

Difference = tuple[int, int, int, int]
"""The start and end in the old lines, and in the new ones."""


@dataclass(frozen=True)
class Hunk:
    """`added` stands at the index `start` of the changed file, in place of `removed`."""

    path: str
    start: int = 0
    removed: tuple[bytes, ...] = ()
    added: tuple[bytes, ...] = ()
    whole: tuple[File | None, File | None] | None = None
    """The file before and after, if it can only be taken back whole: it is new, gone or binary, or has another mode."""

    @property
    def end(self) -> int:
        return self.start + len(self.added)

    @property
    def only_adds(self) -> bool:
        """A new row of a table may also give the row before it a comma, or align it anew."""
        added = {line.translate(None, _LAYOUT) for line in self.added}
        return all(line.translate(None, _LAYOUT) in added for line in self.removed)


def hunks_of(path: str, old: File | None, new: File | None) -> list[Hunk]:
    if old == new:
        return []
    if not old or not new or old.mode != new.mode or not is_text(old) or not is_text(new):
        return [Hunk(path, 0, lines_of(old), lines_of(new), (old, new))]
    before, after = lines_of(old), lines_of(new)
    return [
        Hunk(path, start, before[old_start:old_end], after[start:end])
        for old_start, old_end, start, end in differences(before, after)
    ]


def undone(file: File | None, hunks: Iterable[Hunk]) -> File | None:
    lines = list(lines_of(file))
    for hunk in sorted(hunks, key=lambda hunk: -hunk.start):
        if hunk.whole:
            return hunk.whole[0]
        lines[hunk.start : hunk.end] = hunk.removed
    return file and File(file.mode, b"".join(lines))


def followed(hunk: Hunk, then: File | None, now: File | None) -> tuple[Hunk, bool]:
    """The hunk at its place in a later version of the file, and whether its lines are still as it left them."""
    if then == now:
        return hunk, True
    if hunk.whole or not now or not is_text(now):
        return hunk, False
    start, is_intact = place_after(differences(lines_of(then), lines_of(now)), hunk.start, hunk.end)
    return replace(hunk, start=start), is_intact


def place_after(later: Iterable[Difference], start: int, end: int) -> tuple[int, bool]:
    """Where the lines from `start` to `end` begin after a later change, and whether it has left them alone."""
    place = start
    for old_start, old_end, _, new_end in later:
        if old_end <= start:
            place = start + new_end - old_end
        elif old_start < end:
            return min(place, new_end), False
    return place, True


def lines_of(file: File | None) -> tuple[bytes, ...]:
    return tuple(io.BytesIO(file.content)) if file and is_text(file) else ()


def is_text(file: File) -> bool:
    return stat.S_ISREG(file.mode) and len(file.content) <= _LARGEST_ALIGNED_BYTES and b"\0" not in file.content


def differences(old: Sequence[bytes], new: Sequence[bytes], is_quick: bool = True) -> Iterator[Difference]:
    """The quick alignment passes over common lines, such as blank ones, so what it finds is aligned once more."""
    for tag, old_start, old_end, start, end in difflib.SequenceMatcher(None, old, new, is_quick).get_opcodes():
        if tag == "replace" and is_quick and max(old_end - old_start, end - start) <= _MOST_LINES_REALIGNED:
            for inner in differences(old[old_start:old_end], new[start:end], is_quick=False):
                yield old_start + inner[0], old_start + inner[1], start + inner[2], start + inner[3]
        elif tag != "equal":
            yield old_start, old_end, start, end
