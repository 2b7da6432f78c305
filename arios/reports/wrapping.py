"""Breaks lines between words, so that no path or command is cut in two."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from arios.reports.terminal import Line

_NEVER_BROKEN = ("command", "code", "added", "removed")
_MARGIN = re.compile(r" *(?:[-$|] )?")
_WORD = re.compile(r" *(?:[^ `]*`[^`]{1,100}`[^ ]*|[^ ]+)")


def wrapped(lines: Sequence[Line], width: int) -> Iterator[Line]:
    """A command to paste stays one line, as does a word such as a path, since a break would be copied with it."""
    for line in lines:
        if line.tone in _NEVER_BROKEN or cell_len(line.text) <= width:
            yield line
        else:
            yield from (line._replace(text=row) for row in _broken(line.text.expandtabs(4), width))


def _broken(text: str, width: int) -> Iterator[str]:
    match = _MARGIN.match(text)
    margin = match[0] if match else ""
    further = margin if margin.endswith("| ") else " " * max(len(margin), 2)
    row = margin
    for number, word in enumerate(_WORD.findall(text, len(margin))):
        if number and cell_len(row + word) > width:
            yield row
            row = further + word.lstrip()
        else:
            row += word
    yield row
