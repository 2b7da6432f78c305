"""Finds the headings and boxes of a Markdown file, with the place of each box.

It reads lines and not CommonMark, since people indent lists as they like and a parser's tree has no offsets.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_BULLET = r"(?:[-*+\u2022\u2013]|\d{1,9}[.)])"
_BOX = re.compile(
    rf"[\s>]*+(?P<bullet>{_BULLET}\s*+)?\\?(?P<box>\[(?P<mark>[\sxX~/-]?)\\?\])(?![(\[:])(?P<star>\\?\*(?!\S))?"
)
_ITEM = re.compile(rf"\s*+{_BULLET}\s")
_HEADING = re.compile(r" {0,3}(#{1,6})\s++(.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}+|-{3,}+)\s*+")
_FENCE = re.compile(r"[\s>]*+(`{3,}+(?!.*`)|~{3,}+)")
_CODE_SPAN = re.compile(r"`[^`]*+`")


@dataclass(eq=False)
class Heading:
    line: int
    level: int
    text: str
    parent: "Heading | None"


@dataclass(eq=False)
class Box:
    line: int
    offset: int
    """Where `written` starts in the text."""
    written: str
    """The box with its brackets."""
    text: str
    indent: int
    has_bullet: bool
    is_optional: bool
    heading: Heading | None
    end: int
    """The first line after all that belongs to it."""
    children: list["Box"] = field(default_factory=list)
    """The boxes inside it, at any depth."""

    @property
    def is_ticked(self) -> bool:
        return "x" in self.written.lower()


@dataclass
class Outline:
    lines: list[str]
    headings: list[Heading] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    """Only those that are inside no other."""


def read_outline(text: str) -> Outline:
    outline = Outline(text.split("\n"))
    current: Box | None = None
    offset = 0
    for number, (line, is_prose) in enumerate(_prose_lines(outline.lines)):
        heading = _heading(outline, number) if is_prose else None
        box = _box(outline, number, offset) if is_prose else None
        offset += len(line) + 1
        is_inside = current is not None and _indent(line) > current.indent + bool(box)
        if current and is_inside and line.strip():
            current.end = number + 1
            current.children += [box] if box else []
        elif heading:
            outline.headings.append(heading)
            current = None
        elif box:
            outline.boxes.append(box)
            current = box
        elif current and line.strip() and _continues(current, number, line):
            current.end = number + 1
        elif line.strip():
            current = None
    return outline


def quoted_boxes(outline: Outline) -> tuple[list[int], int | None]:
    """Return the lines of the boxes in code fences and comments, and the line of one of those that is never closed."""
    # The added line is prose unless something is still open at the end.
    lines = list(_prose_lines([*outline.lines, ""]))
    boxes = [number for number, (line, is_prose) in enumerate(lines) if not is_prose and _BOX.match(line)]
    last_prose = max((number for number, (_, is_prose) in enumerate(lines) if is_prose), default=-1)
    if last_prose == len(outline.lines):
        return boxes, None
    # A comment starts on a line of prose, and a fence on the line after the last one.
    is_comment = last_prose >= 0 and _ends_in_comment(outline.lines[last_prose], starts_in_comment=False)
    return boxes, last_prose if is_comment else last_prose + 1


def _continues(box: Box, number: int, line: str) -> bool:
    """Whether a line that isn't indented still belongs to the box, as a wrapped sentence does."""
    return box.end == number and not _ITEM.match(line) and not _UNDERLINE.fullmatch(line) and line[0] not in "*_<"


def _prose_lines(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it starts outside code fences and HTML comments."""
    fence = ""
    in_comment = False
    for line in lines:
        opening = None if in_comment else _FENCE.match(line)
        yield line, not (fence or opening or in_comment)
        if fence:
            if opening and opening[1].startswith(fence) and not line[opening.end() :].strip():
                fence = ""
        elif opening:
            fence = opening[1]
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = _ends_in_comment(line, in_comment)


def _ends_in_comment(line: str, starts_in_comment: bool) -> bool:
    line = _CODE_SPAN.sub("", line)
    if "<!--" not in line and "-->" not in line:
        return starts_in_comment
    return line.rfind("<!--") > line.rfind("-->")


def _heading(outline: Outline, number: int) -> Heading | None:
    line = outline.lines[number]
    below = outline.lines[number + 1] if number + 1 < len(outline.lines) else ""
    if match := _HEADING.fullmatch(line):
        level = len(match[1])
        text = match[2].rstrip("# \t")
    elif line[:1].isalpha() and _UNDERLINE.fullmatch(below):
        level = 1 if "=" in below else 2
        text = line.strip()
    else:
        return None
    parent = outline.headings[-1] if outline.headings else None
    while parent and parent.level >= level:
        parent = parent.parent
    return Heading(number, level, text, parent)


def _box(outline: Outline, number: int, offset: int) -> Box | None:
    line = outline.lines[number]
    match = _BOX.match(line)
    if not match:
        return None
    return Box(
        line=number,
        offset=offset + match.start("box"),
        written=match["box"],
        text=line[match.end() :].strip(),
        indent=_indent(line),
        has_bullet=bool(match["bullet"]),
        is_optional=bool(match["star"]),
        heading=outline.headings[-1] if outline.headings else None,
        end=number + 1,
    )


def _indent(line: str) -> int:
    margin = line[: len(line) - len(line.lstrip(" \t\xa0\u3000>"))]
    return len(margin.expandtabs(4))
