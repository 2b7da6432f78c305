"""What a rule proposes, and how proposals become steps."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from arios.debugger.project_files import ProjectFiles
from arios.schema.plan import Step


class Confidence(IntEnum):
    """How sure a rule is of its repair, from the most sure to the least."""

    REPORTED = 1
    """A failing check complains of this very fault."""
    PROVEN = 2
    """The source shows that it is a fault, though perhaps not the one that matters."""
    SUSPECTED = 3
    """Proposed only after the rest, and at first one at a time, so that it is kept only if it is what helps."""


@dataclass(frozen=True, order=True)
class Edit:
    path: str
    start: int
    end: int
    text: str

    def overlaps(self, other: "Edit") -> bool:
        return self.path == other.path and self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Repair:
    summary: str
    """One line. It also identifies the repair in earlier attempts."""
    confidence: Confidence = Confidence.REPORTED
    before: Sequence[Step] = ()
    edits: Sequence[Edit] = ()
    moves: Mapping[str, str] = field(default_factory=dict)
    after: Sequence[Step] = ()
    """Commands that read the sources, and so must follow every edit."""


def as_steps(repairs: Sequence[Repair], tree: ProjectFiles) -> list[Step]:
    edits = sorted({edit for repair in repairs for edit in repair.edits})
    moves = {source: target for repair in repairs for source, target in repair.moves.items()}
    steps = [step for repair in repairs for step in repair.before]
    for path in dict.fromkeys(edit.path for edit in edits):
        steps += _replacements(path, tree.exact_text(path), [edit for edit in edits if edit.path == path])
    steps += [_move(source, target, tree) for source, target in moves.items()]
    for repair in repairs:
        for step in repair.after:
            if step not in steps:
                steps.append(step)
    return steps


def _replacements(path: str, text: str, edits: Sequence[Edit]) -> list[Step]:
    """Turn edits into steps, last first so that offsets stay true. Of two that overlap, the later wins."""
    steps = []
    limit = len(text)
    for edit in reversed(edits):
        if edit.end > limit:
            continue
        start, end = _unique_span(text, edit.start, edit.end)
        old = text[start:end]
        new = text[start : edit.start] + edit.text + text[edit.end : end]
        if _is_unicode(old):
            arguments = {"path": path, "old": old, "new": new}
            steps.append(Step(tool="filesystem", operation="replace_in_file", arguments=arguments))
            text = text[:start] + new + text[end:]
            limit = edit.start
    return steps


def _unique_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to its line, for the reader's sake, and to as many neighbours as make its text unique."""
    margin = 0
    while True:
        least = max(start - margin, 0)
        most = end + margin
        line_end = text.find("\n", most)
        left = max(text.rfind("\n", 0, least) + 1, start - margin - 200)
        right = min(line_end if line_end >= 0 else len(text), most + 200)
        if not _is_unicode(text[left:right]):
            left = least
            right = most
        if text.find(text[left:right]) == text.rfind(text[left:right]):
            return left, right
        margin = 2 * margin + 2


def _is_unicode(text: str) -> bool:
    return not re.search("[\ud800-\udfff]", text)


def _move(source: str, target: str, tree: ProjectFiles) -> Step:
    folder = posixpath.dirname(target)
    make = f"mkdir -p -- {shlex.quote(folder)}\n" if not tree.is_folder(folder) else ""
    return Step(run=f"{make}mv -n -- {shlex.quote(source)} {shlex.quote(target)}")
