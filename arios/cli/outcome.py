"""The one handler that turns whatever ends a command into a message and an exit code."""

from __future__ import annotations

import atexit
import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

import click

from arios.cli.common import project_dir, say
from arios.cli.streams import open_standard_streams, output_failure
from arios.schema.errors import AriosError, Blocked, Interrupted, StorageError
from arios.schema.exit_codes import EXIT_CODES, signal_exit_code

if TYPE_CHECKING:
    from arios.schema.report import Reason, Report, Status

_RUN_COMMANDS = {"execute", "recover", "verify", "work", "review", "bisect", "resume"}

_notify_command: list[str] = []
"""The `--notify` of this process, which is also owed to a command that stops before its run has begun."""


def _remember_notify(_context: click.Context, _option: click.Parameter, command: str | None) -> str | None:
    _notify_command[:] = [command] if command else []
    return command


notify_option = click.option(
    "--notify",
    metavar="CMD",
    callback=_remember_notify,
    help="Run this shell command once, however the run ends, even after Ctrl-C or a refusal at its start. It gets the "
    "status in $ARIOS_STATUS, the path of report.json in $ARIOS_REPORT and the Markdown report on stdin. If it fails "
    "or takes over a minute, the report gains a warning and the exit code stays.",
)


def run_to_exit(group: click.Group) -> NoReturn:
    _prepare_process()
    exit_code = _exit_code(group)
    _ignore_signals()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    if failure := output_failure():
        exit_code = exit_code or EXIT_CODES["error"]
        with suppress(OSError):
            click.echo(f"arios: the output is incomplete ({failure.strerror}); send it somewhere else", err=True)
    # All is closed by now. Taking the interpreter apart would add a twelfth to a short run, and would wait for
    # the threads of a tool that timed out.
    os._exit(exit_code)


def _exit_code(group: click.Group) -> int:
    try:
        result = group.main(_arguments(), prog_name="arios", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return EXIT_CODES["invalid"]
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        return _stop("invalid", "invalid_input", [error.format_message() + hint])
    except Blocked as blocked:
        return _stop("blocked", blocked.reason, blocked.messages)
    except (Interrupted, click.Abort) as stop:
        interrupted = stop if isinstance(stop, Interrupted) else Interrupted(signal.SIGINT)
        return _stop("interrupted", "signal", [str(interrupted)], signal_exit_code(interrupted.signal_number))
    except Exception as error:
        if isinstance(error, AriosError) and not isinstance(error, StorageError):
            return _stop("invalid", "invalid_input", error.messages)
        from arios.runner.faults import describe_fault

        return _stop("error", "internal", [describe_fault(error)])
    return result if isinstance(result, int) else 0


def _stop(status: Status, reason: Reason, errors: list[str], exit_code: int | None = None) -> int:
    """For an end outside any run, so with no report to tell of it."""
    _ignore_signals()
    from arios.process.redaction import Redactor
    from arios.reports.terminal import safe_lines

    exit_code = exit_code or EXIT_CODES[status]
    redactor = Redactor()
    errors = [redactor.text(error.encode(errors="replace").decode()) for error in errors]
    as_json = "--json" in sys.argv
    commands = _RUN_COMMANDS.intersection(sys.argv)
    is_github_step = bool(commands) and os.environ.get("GITHUB_ACTIONS") == "true"
    with suppress(OSError):
        for error in errors:
            first, *further = safe_lines(f"arios: {error}")
            say(first, *(f"  {line}" for line in further), to_stderr=True)
        if as_json or is_github_step or _notify_command:
            from arios.reports.formats import render
            from arios.reports.github import publish_to_github
            from arios.schema.report import Report

            command = next((word for word in sys.argv if word in commands), "")
            report = Report(command=command, status=status, reason=reason, exit_code=exit_code, errors=errors)
            if _notify_command:
                _notify(_notify_command[0], report)
            if is_github_step:
                publish_to_github(report, None, sys.stderr if as_json else sys.stdout)
            if as_json:
                click.echo(render(report, "json"), nl=False)
    return exit_code


def _notify(command: str, report: Report) -> None:
    from arios.process.supervisor import Supervisor
    from arios.runner.notifying import notify

    with Supervisor() as supervisor:
        if warning := notify(command, report, None, project_dir(), supervisor):
            say(f"arios: {warning}", to_stderr=True)


def _arguments() -> list[str]:
    """Bytes that aren't UTF-8 can't be stored as text, but may name a real file."""
    return [word if os.path.exists(word) else os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]]


def _ignore_signals() -> None:
    """The command is ending already, and a further signal could only garble that."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


def _prepare_process() -> None:
    def interrupt(signal_number: int, _: object) -> None:
        _ignore_signals()
        raise Interrupted(signal_number)

    open_standard_streams()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
