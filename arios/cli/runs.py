"""`arios runs`: the history."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from arios.cli.common import answer, examples, is_terminal, json_option, project_dir, say, table

if TYPE_CHECKING:
    from arios.reports.view import View
    from arios.runner.history import History
    from arios.schema.report import RunSummary


_MOST_READ = 100
_all_option = click.option("--all", "include_archived", is_flag=True, help="List the archived runs too.")


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND] [ARGS]...",
    epilog=examples("arios runs", "arios runs show 3fa2"),
)
@_all_option
@json_option
@click.pass_context
def runs(context: click.Context, include_archived: bool, as_json: bool) -> None:
    """List, show, archive and delete past runs.

    Without a command, it lists the runs, and on a terminal only as many as fit the screen. Wherever a command takes
    RUN, a unique prefix of the run's id is enough.
    """
    if not context.invoked_subcommand:
        _list(include_archived, as_json, fits_screen=not include_archived)
    elif include_archived or as_json:
        raise click.UsageError(f"Put the flags after `{context.invoked_subcommand}`.")


@runs.command("list", epilog=examples("arios runs list --all --json"))
@_all_option
@json_option
def list_runs(include_archived: bool, as_json: bool) -> None:
    """List the runs, newest first.

    The newest 100 also say why they ended as they did.
    """
    _list(include_archived, as_json, fits_screen=False)


@runs.command(epilog=examples("arios runs show 3fa2"))
@click.argument("run", required=False)
@json_option
def show(run: str | None, as_json: bool) -> None:
    """Show a run's steps, checks and summary.

    RUN is by default the latest run. With --json, the command prints the run's report.
    """
    from arios.cli.showing import show_whole_report
    from arios.reports.files import ReportFiles
    from arios.reports.formats import render

    with _history() as history:
        report = history.report(run)
        folder = history.folder(report.run_id or "")
    if as_json:
        click.echo(render(ReportFiles(folder).marked(report), "json"), nl=False)
    else:
        show_whole_report(report, folder, sys.stdout, with_patches=False)


@runs.command(epilog=examples("arios runs archive 3fa2"))
@click.argument("run")
@json_option
def archive(run: str, as_json: bool) -> None:
    """Hide a run from the list, and delete nothing of it."""
    _set_archived(run, True, as_json)


@runs.command(epilog=examples("arios runs unarchive 3fa2"))
@click.argument("run")
@json_option
def unarchive(run: str, as_json: bool) -> None:
    """Bring an archived run back to the list."""
    _set_archived(run, False, as_json)


@runs.command(epilog=examples("arios runs delete 3fa2 --permanent --yes"))
@click.argument("run")
@click.option("--permanent", is_flag=True, help="Erase the run's record, logs, patches and snapshots, after asking.")
@click.option("--yes", "-y", is_flag=True, help="With --permanent, don't ask first.")
@json_option
def delete(run: str, permanent: bool, yes: bool, as_json: bool) -> None:
    """Archive a run, or with --permanent erase it."""
    if not permanent:
        _set_archived(run, True, as_json)
        return
    with _history() as history:
        summary = history.summary(run)
        if not yes:
            _confirm_deletion(summary.run_id)
        history.delete(summary.run_id)
    document = summary.model_dump(mode="json") | {"deleted": True}
    answer(as_json, document, f"Deleted run {summary.run_id}, with its logs and snapshots.")


def _history() -> History:
    from arios.runner.history import History

    return History(project_dir())


def _set_archived(run: str, archived: bool, as_json: bool) -> None:
    with _history() as history:
        history.set_archived(history.summary(run).run_id, archived)
        summary = history.summary(run)
    if archived:
        line = f"Archived run {summary.run_id}. `arios runs unarchive {summary.run_id}` brings it back."
    else:
        line = f"Run {summary.run_id} is back in the list."
    answer(as_json, summary.model_dump(mode="json"), line)


def _confirm_deletion(run_id: str) -> None:
    question = f"Erase run {run_id}? Its patches may be the only copy of work that was rolled back. [y/N] "
    click.echo(question, err=True, nl=not sys.stdin.isatty())
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise click.UsageError("Nothing was deleted. Answer y, or add --yes.")


def _list(include_archived: bool, as_json: bool, fits_screen: bool) -> None:
    with _history() as history:
        summaries = history.runs(include_archived)
        if as_json or not summaries:
            none = "No runs yet." if include_archived else "No runs. --all lists archived ones too."
            answer(as_json, [summary.model_dump(mode="json") for summary in summaries], none)
            return
        listed = [(run, _view(history, run, number < _MOST_READ)) for number, run in enumerate(summaries)]
    from arios.reports.run_list import run_lines, run_rows

    if is_terminal(sys.stdout):
        from arios.cli.showing import show_lines
        from arios.reports.screen import console_on

        width, height = console_on(sys.stdout).size
        show_lines(run_lines(listed, width, height if fits_screen else None), sys.stdout)
    else:
        say(*table(run_rows(listed)))


def _view(history: History, run: RunSummary, is_recent: bool) -> View:
    """For a run that is old or whose record is damaged, the view has only what the index knows."""
    from arios.reports.view import View
    from arios.schema.errors import StorageError
    from arios.schema.report import Report

    with suppress(StorageError):
        if is_recent or run.needs_review:
            return View(history.report(run.run_id))
    return View(Report(**run.model_dump()))
