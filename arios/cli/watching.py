"""Shows a run as it goes, asks for its approvals, and renders its end."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial

import click

from arios.cli.common import is_terminal
from arios.cli.showing import show_summary
from arios.process.supervisor import Supervisor
from arios.reports.github import mask_in_github, publish_to_github
from arios.reports.progress import PlainProgress
from arios.reports.terminal import safe_line, safe_lines
from arios.runner.delivery import Delivered
from arios.runner.job_files import handed_to_later_steps
from arios.runner.session import Frontend
from arios.schema.plan import Step


def watch(run: Callable[[Frontend], Delivered], as_json: bool) -> None:
    stream = sys.stderr if as_json else sys.stdout
    supervisors: list[Supervisor] = []
    with ExitStack() as stack:
        if as_json:
            stack.enter_context(_stdout_into_stderr())
        if is_terminal(stream):
            from arios.reports.live import LiveProgress

            live = stack.enter_context(LiveProgress(stream))
            frontend = Frontend(live.on_event, live.on_output, _asker(live.paused))
        else:
            frontend = Frontend(PlainProgress(stream).on_event, ask=_asker(nullcontext))
        delivered = run(frontend._replace(on_supervisor=supervisors.append))

    report = delivered.report
    folder = delivered.folder
    with suppress(OSError):
        for supervisor in supervisors:
            mask_in_github(handed_to_later_steps(supervisor.redactor.masks), stream)
        if folder or report.status == "error":
            publish_to_github(report, folder, stream)
    with suppress(OSError):
        show_summary(report, folder, stream)
    with suppress(OSError):
        if as_json:
            from arios.reports.formats import render

            click.echo(render(report, "json"), nl=False)
    raise click.exceptions.Exit(report.exit_code or 0)


@contextmanager
def _stdout_into_stderr() -> Iterator[None]:
    """Tools from entry points run in this process, and what they print must not break the JSON document."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os.dup2(stdout, 1)
        os.close(stdout)


def _asker(pause: Callable[[], AbstractContextManager[None]]) -> Callable[[Step, Supervisor], str | None] | None:
    try:
        # A background job that read the terminal would be stopped.
        is_attended = sys.stderr.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        is_attended = False
    return partial(_ask, pause) if is_attended else None


def _ask(pause: Callable[[], AbstractContextManager[None]], step: Step, supervisor: Supervisor) -> str | None:
    with pause():
        click.echo("\n".join(safe_lines(supervisor.redactor.text(step.approve or ""))), err=True)
        while True:
            choices = "Your answer: " if step.asks_for_text else "Approve? [y/n] "
            click.echo(safe_line(f"{step.id}: {choices}"), err=True, nl=False)
            answer = _read_line(supervisor)
            if step.asks_for_text and answer:
                return answer
            if answer.lower() in ("y", "yes", "approved", "n", "no"):
                return None if answer.lower().startswith("n") else ""


def _read_line(supervisor: Supervisor) -> str:
    while not select.select([0], [], [], 0.1)[0]:
        supervisor.check()
    if not (line := os.read(0, 65536)):
        raise EOFError
    return line.decode(errors="replace").strip()
