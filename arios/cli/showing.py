"""Prints a run for a person, with paths and commands that work from the shell that started arios."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from arios.cli.common import given_directory, is_terminal
from arios.reports.summary import summary
from arios.reports.terminal import Line
from arios.reports.view import View
from arios.schema.report import Report


def show_summary(report: Report, folder: Path | None, stream: TextIO) -> None:
    view = view_from_here(report, stream)
    where = f"Report: {_from_here(folder)}/report.md" if folder else ""
    if is_terminal(stream):
        from arios.reports.screen import console_on, fitted_summary

        lines = fitted_summary(view, where, console_on(stream))
    else:
        lines = summary(view, where=where)
    show_lines([Line(""), *lines], stream)


def show_whole_report(report: Report, folder: Path, stream: TextIO, with_patches: bool = True) -> None:
    """`folder` holds the run's logs and patches."""
    from arios.reports.files import ReportFiles
    from arios.reports.whole import whole_report

    step = report.next_step
    if with_patches and step and step.command == f"arios report {report.run_id}":  # which is what is being read
        report = report.model_copy(update={"next_step": step.model_copy(update={"command": None})})
    files = ReportFiles(folder if with_patches else None)
    where = f"Logs and patches: {_from_here(folder)}"
    show_lines(whole_report(view_from_here(report, stream), files, where, _width_of(stream)), stream)


def show_lines(lines: Sequence[Line], stream: TextIO) -> None:
    if is_terminal(stream):
        from arios.reports.screen import console_on, print_lines

        print_lines(console_on(stream), lines)
    else:
        stream.writelines(f"{line.text}\n" for line in lines)
    stream.flush()


def view_from_here(report: Report, stream: TextIO) -> View:
    """The report's next command takes for granted that `arios` is on PATH and that the shell is in the project."""
    step = report.next_step
    if not step or not step.command:
        return View(report)
    program, _, arguments = step.command.partition(" ")
    words = _how_arios_was_started() if program == "arios" and is_terminal(stream) else [program]
    if directory := given_directory():
        words += ["-C", str(directory)]  # git takes the same flag
    step = step.model_copy(update={"command": f"{shlex.join(words)} {arguments}"})
    return View(report.model_copy(update={"next_step": step}))


def _width_of(stream: TextIO) -> int | None:
    if not is_terminal(stream):
        return None
    from arios.reports.screen import console_on

    return console_on(stream).width


def _how_arios_was_started() -> list[str]:
    if shutil.which("arios"):
        return ["arios"]
    return [sys.executable, "-m", "arios"] if sys.argv[0].endswith(".py") else [sys.argv[0]]


def _from_here(folder: Path) -> Path:
    if not folder.is_relative_to(Path.cwd()):
        return folder
    return (given_directory() or Path()) / folder.relative_to(Path.cwd())
