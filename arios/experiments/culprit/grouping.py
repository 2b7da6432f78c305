"""Ways to group hunks, so that those which only work together are taken back together."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from arios.experiments.culprit.hunks import Hunk
from arios.project.paths import is_lock_file

_NEAR_LINES = 10


def by_file(hunks: Collection[Hunk]) -> list[list[Hunk]]:
    ordered = sorted(hunks, key=lambda hunk: (hunk.path, hunk.start))
    return [list(part) for _, part in groupby(ordered, key=lambda hunk: hunk.path)]


def by_place(hunks: Sequence[Hunk]) -> list[list[Hunk]]:
    """Hunks that are near each other often don't build apart."""
    parts: list[list[Hunk]] = []
    for hunk in hunks:
        last = parts[-1][-1] if parts else None
        if last and last.path == hunk.path and (hunk.start - last.end <= _NEAR_LINES or is_lock_file(hunk.path)):
            parts[-1].append(hunk)
        else:
            parts.append([hunk])
    return parts


def by_name(hunks: Sequence[Hunk], names: Collection[bytes]) -> list[list[Hunk]]:
    """Hunks that share one of the names go together, as a new definition does with all its uses."""
    parts: list[tuple[set[bytes], list[Hunk]]] = []
    for part in one_by_one(hunks):
        used = names_in(line for hunk in part for line in hunk.removed + hunk.added).intersection(names)
        for other_names, other in [each for each in parts if each[0] & used]:
            parts.remove((other_names, other))
            used |= other_names
            part = other + part
        parts.append((used, part))
    return [part for _, part in parts]


def one_by_one(hunks: Sequence[Hunk]) -> list[list[Hunk]]:
    """A lock file stays whole, since half of it installs nothing."""
    parts: list[list[Hunk]] = []
    for part in by_file(hunks):
        parts += [part] if is_lock_file(part[0].path) else [[hunk] for hunk in part]
    return parts


def names_in(texts: Iterable[bytes]) -> set[bytes]:
    return {name for text in texts for name in re.findall(rb"[A-Za-z_]\w*", text)}
