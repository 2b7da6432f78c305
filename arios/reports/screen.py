"""Prints lines on a terminal in colour, and fits a summary to its screen."""

from collections.abc import Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from arios.reports.summary import SMALLER, summary
from arios.reports.terminal import Line, Tone
from arios.reports.view import View
from arios.reports.wrapping import wrapped

STYLES: dict[Tone, str] = {
    "plain": "",
    "faint": "dim",
    "good": "green",
    "bad": "red",
    "notable": "bold yellow",
    "heading": "bold",
    "command": "bold cyan",
    "code": "",
    "added": "green",
    "removed": "red",
}
_ROWS_OF_THE_PROMPT = 2


def console_on(stream: TextIO) -> Console:
    return Console(file=stream, markup=False, highlight=False, emoji=False)


def fitted_summary(view: View, where: str, console: Console) -> list[Line]:
    """The fullest summary that leaves room on the screen for the next prompt."""
    for room in SMALLER:
        lines = summary(view, room, where, console.width)
        rows = sum(_rows(line.text, console.width) for line in wrapped(lines, console.width))
        if rows <= console.height - _ROWS_OF_THE_PROMPT:
            break
    return lines


def print_lines(console: Console, lines: Sequence[Line]) -> None:
    texts = (Text(text, STYLES[tone]) for text, tone in wrapped(lines, console.width))
    console.print(Text("\n").join(texts), soft_wrap=True)


def _rows(text: str, width: int) -> int:
    return max(1, -(-cell_len(text) // width))
