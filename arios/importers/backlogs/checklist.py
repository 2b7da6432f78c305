"""Markdown checklists: plain ones, and the task lists of Spec Kit, Kiro and OpenSpec."""

import re
from dataclasses import replace
from pathlib import PurePath
from textwrap import dedent

from arios.importers.backlogs.edits import Edit
from arios.importers.backlogs.entries import Entry, Reading
from arios.importers.backlogs.labels import (
    Label,
    is_task_heading,
    named_dependencies,
    read_heading_label,
    read_label,
    read_labels,
)
from arios.importers.backlogs.waves import declared_waves, number_waves
from arios.importers.markdown_outline import Box, Heading, Outline, quoted_boxes, read_outline
from arios.loading.problems import DocumentError
from arios.schema.backlog import MAX_TASKS, BacklogKind, Task

_PLACEHOLDER = re.compile(
    r"(?i)[\s*_(.-]*+(?:(?:none|n/a|nothing|tbd)(?: yet| currently)?(?: [-\u2013\u2014(].*|\W*+))?"
)
_STRUCK_OUT = re.compile(r"~~[^~]++~~[\s*]*+(?:[-\u2013\u2014(:].*)?")  # with perhaps a remark, but no new wording
_TICKED_HEADING = re.compile(r"\[[xX]\]|\u2705|\u2713|\u2714")


def read_checklist(text: str, path: PurePath, by_section: bool) -> Reading:
    outline = read_outline(text)
    if len(outline.boxes) > 10 * MAX_TASKS:
        raise DocumentError(f"has more than {MAX_TASKS:,} tasks; split it up")
    boxes = _task_boxes(outline)
    labels = read_labels([box.text for box in boxes])
    kind = _kind(path, labels)
    headings = [heading for heading in outline.headings if is_task_heading(heading.text)]
    lost = _boxes_lost_to_quoting(outline)
    if by_section:
        return replace(_by_section(outline, kind, boxes, headings), warnings=lost)
    if headings and not boxes:
        raise DocumentError("has no checklist items, but its headings look like tasks; add --by-section to run those")
    waves = [0] * len(boxes) if kind == "checklist" else number_waves(boxes, labels, declared_waves(text))
    entries = [_box_entry(outline, *parts) for parts in zip(boxes, labels, waves, strict=True)]
    warnings = [*lost, *(warning for box in boxes for warning in _doubts_about(box, kind))]
    if kind == "spec-kit" and (left_out := sum(not box.is_ticked for box in set(outline.boxes) - set(boxes))):
        warnings.append(f"only boxes with an id like T001 are tasks, which leaves out {left_out} of the open ones")
    if len(headings) > 1 and all("." in label.id or not label.id for label in labels):
        warnings.append("its headings look like the tasks, and its boxes like their steps; if so, add --by-section")
    context = _text_outside(outline, [range(box.line, box.end) for box in boxes])
    return Reading(kind, _with_known_needs(entries), context, warnings=warnings)


def _boxes_lost_to_quoting(outline: Outline) -> list[str]:
    """Warn of boxes that a fence or comment hides by mistake. Refuse a list that lies wholly inside one."""
    quoted, unclosed = quoted_boxes(outline)
    if quoted and not outline.boxes and not any(is_task_heading(heading.text) for heading in outline.headings):
        message = "its boxes are all inside a code fence or a comment, so none is a task; take them out of it"
        raise DocumentError(message, quoted[0] + 1)
    if unclosed is None or not quoted or quoted[-1] < unclosed:
        return []
    return [f"the code fence or comment on line {unclosed + 1} is never closed, so no box below it is a task"]


def _task_boxes(outline: Outline) -> list[Box]:
    """Return the boxes that are tasks, each holding its sub-tasks."""
    boxes = [box for box in outline.boxes if not _PLACEHOLDER.fullmatch(box.text)]
    boxes = [box for box in boxes if box.has_bullet] or boxes
    # Beside Spec Kit's tasks, boxes without an id are a checklist for the list's author.
    if any(read_label(box.text).is_spec_kit for box in boxes):
        return [box for box in boxes if read_label(box.text).is_spec_kit]
    tasks: list[Box] = []
    parent_id = ""
    for box in boxes:
        own_id = read_label(box.text).id
        # Kiro often writes 2.1 below 2 without indenting it.
        if parent_id and own_id.startswith(f"{parent_id}."):
            tasks[-1].children += [box, *box.children]
            tasks[-1].end = box.end
        else:
            tasks.append(box)
            parent_id = own_id
    return tasks


def _kind(path: PurePath, labels: list[Label]) -> BacklogKind:
    if any(label.is_spec_kit or (label.is_parallel and label.id[:1] == "T") for label in labels):
        return "spec-kit"
    if "openspec" in path.parts:
        return "openspec"
    numbers = [label.id for label in labels if label.is_numbered]
    if ".kiro" in path.parts:
        return "kiro"
    if len(numbers) * 2 <= len(labels):
        return "checklist"
    return "openspec" if all("." in number for number in numbers) else "kiro"


def _box_entry(outline: Outline, box: Box, label: Label, wave: int) -> Entry:
    details = _text_of(outline, range(box.line + 1, box.end))
    task = Task(
        id=label.id,
        title=label.title,
        details=details,
        section=box.heading.text if box.heading else "",
        done=_is_done(box),
        on_hold="cancelled" if not box.is_ticked and _STRUCK_OUT.fullmatch(label.title) else "",
        needs=named_dependencies(f"{box.text}\n{details}"),
        wave=wave,
    )
    return Entry(task, _ticks(box))


def _is_done(box: Box) -> bool:
    """A parent's box goes stale when its numbered sub-tasks are ticked one by one."""
    required = [child for child in box.children if not child.is_optional]
    return box.is_ticked or (bool(required) and all(_is_finished_subtask(child) for child in required))


def _is_finished_subtask(box: Box) -> bool:
    return box.is_ticked and read_label(box.text).is_numbered


def _doubts_about(box: Box, kind: BacklogKind) -> list[str]:
    if box.is_ticked and any(not child.is_ticked and not child.is_optional for child in box.children):
        return [f"the task on line {box.line + 1} is ticked, so its open sub-tasks are skipped; untick it to run them"]
    if _is_done(box) and not box.is_ticked:
        return [f"the task on line {box.line + 1} counts as done, since its sub-tasks are"]
    # Kiro marks started work like this. Other people also mean that a task was dropped.
    if kind != "kiro" and box.written in ("[-]", "[~]"):
        return [f"the task on line {box.line + 1} is marked {box.written}, which counts as open; tick it to skip it"]
    return []


def _ticks(box: Box) -> list[Edit]:
    required = [box, *(child for child in box.children if not child.is_optional)]
    return [_tick(each) for each in required if not each.is_ticked]


def _tick(box: Box) -> Edit:
    return Edit(box.offset, box.written, "[x\\]" if "\\" in box.written else "[x]")


def _with_known_needs(entries: list[Entry]) -> list[Entry]:
    """Keep the dependencies that name an earlier task. The rest are prose, such as "depends on Python 3"."""
    earlier: set[str] = set()
    known = []
    for entry in entries:
        needs = [name for name in entry.task.needs if name in earlier and name != entry.task.id]
        known.append(Entry(entry.task.model_copy(update={"needs": needs}), entry.marks))
        earlier.add(entry.task.id)
    return known


def _by_section(outline: Outline, kind: BacklogKind, boxes: list[Box], task_headings: list[Heading]) -> Reading:
    """Make one task of each heading's items. A heading such as "Task 2: ..." takes in its subheadings too."""
    owners = set(task_headings)
    sections: dict[Heading | Box, list[Box]] = {
        heading: [] for heading in task_headings if not _enclosing(heading.parent, owners)
    }
    owners = {heading for heading in owners if heading in sections}
    for box in boxes:
        sections.setdefault(_enclosing(box.heading, owners) or box.heading or box, []).append(box)
    ends = _section_ends(outline, owners)
    is_ordered = kind != "checklist" or bool(owners)
    entries = []
    spans = []
    for number, start in enumerate(sorted(sections, key=lambda start: start.line)):
        span = range(start.line, ends[start] if isinstance(start, Heading) else start.end)
        entries.append(_section_entry(outline, start, sections[start], span, number if is_ordered else 0))
        spans.append(span)
    return Reading(kind, entries, _text_outside(outline, spans))


def _enclosing(heading: Heading | None, owners: set[Heading]) -> Heading | None:
    while heading and heading not in owners:
        heading = heading.parent
    return heading


def _section_ends(outline: Outline, owners: set[Heading]) -> dict[Heading, int]:
    starts = [heading for heading in outline.headings if not _enclosing(heading.parent, owners)]
    following = [*(heading.line for heading in starts[1:]), len(outline.lines)]
    return dict(zip(starts, following, strict=False))


def _section_entry(outline: Outline, start: Heading | Box, boxes: list[Box], span: range, wave: int) -> Entry:
    label = read_heading_label(start.text)
    task = Task(
        id=label.id,
        title=label.title,
        details=_text_of(outline, span[1:]),
        done=all(map(_is_done, boxes)) if boxes else bool(_TICKED_HEADING.search(start.text)),
        wave=wave,
    )
    return Entry(task, [tick for box in boxes if not box.is_ticked for tick in _ticks(box)])


def _text_of(outline: Outline, span: range) -> str:
    return dedent("\n".join(outline.lines[span.start : span.stop])).strip()


def _text_outside(outline: Outline, spans: list[range]) -> str:
    """Return what the file says besides its tasks, or nothing if that is only headings."""
    taken = {number for span in spans for number in span}
    headings = {heading.line for heading in outline.headings}
    kept = [number for number in range(len(outline.lines)) if number not in taken]
    if all(number in headings or not outline.lines[number].strip() for number in kept):
        return ""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(outline.lines[number] for number in kept)).strip()
