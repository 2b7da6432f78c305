"""What every command shares. Command modules import the rest of arios inside their functions, to keep --help quick."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TextIO, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

_GIVEN_DIRECTORY = "arios.directory"
_USUAL_WIDTH = 80


def json_option(command: Decorated) -> Decorated:
    text = "Print one JSON document on stdout, and send all else to stderr."
    return click.option("--json", "as_json", is_flag=True, help=text)(command)


def examples(*lines: str) -> str:
    """An epilog that click won't re-wrap."""
    heading = "Examples:" if len(lines) > 1 else "Example:"
    return "\n".join(["\b", heading, *(f"  {line}" for line in lines)])


def enter_project(directory: Path) -> None:
    """Carries out `-C`."""
    if directory != Path():
        click.get_current_context().meta[_GIVEN_DIRECTORY] = directory
    os.chdir(directory)
    os.environ["PWD"] = os.getcwd()


def given_directory() -> Path | None:
    """What `-C` named, which is the way from the user's shell to the project."""
    directory: Path | None = click.get_current_context().meta.get(_GIVEN_DIRECTORY)
    return directory


def project_dir() -> Path:
    """The current folder. `-C` has changed it already, so that relative paths mean the same as after a `cd`."""
    return Path.cwd()


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def say(*lines: str, to_stderr: bool = False) -> None:
    """Prints lines that may hold foreign text. Those for stderr are messages, which a terminal gets wrapped."""
    from arios.reports.terminal import Line, safe_line

    rows = [Line(safe_line(line)) for line in lines]
    if to_stderr and is_terminal(sys.stderr):
        from arios.reports.wrapping import wrapped

        rows = list(wrapped(rows, os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_WIDTH))
    click.echo("\n".join(row.text for row in rows), err=to_stderr)


def answer(as_json: bool, document: object, *lines: str) -> None:
    """Prints a command's result: as `document` with --json, and else as `lines`."""
    if as_json:
        print_json(document)
    else:
        say(*lines)


def table(rows: Sequence[Sequence[str]], widest: int = 200) -> list[str]:
    widths = [min(widest, max(map(len, column))) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def print_json(document: object) -> None:
    import json

    click.echo(json.dumps(document, indent=2))
