"""`arios work`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from arios.cli.common import answer, examples, project_dir, table
from arios.cli.run import jobs_option, parse_options, run_options
from arios.cli.worker import temporal_options

if TYPE_CHECKING:
    from arios.schema.backlog import Backlog, Task

_MEANINGLESS = ("base", "commit", "keep_changes", "no_input", "defer_approvals")


@click.command(
    epilog=examples(
        "arios work TODO.md --dry-run",
        "arios work TODO.md --agent claude --jobs 2 --max-cost 20",
        'arios work --task "Add search" --task "Add paging" --agent codex',
        "arios work TODO.md --agent claude --temporal HOST:7233 --jobs 20",
    )
)
@click.argument("backlog", required=False, type=click.Path(readable=False))
@click.option(
    "--task",
    "tasks",
    metavar="TEXT",
    multiple=True,
    help="Do this task, in place of a BACKLOG. The flag may be repeated.",
)
@click.option("--by-section", is_flag=True, help="Make one task of the items under each heading.")
@click.option("--checkpoint", metavar="NAME", help="Judge each task by this checkpoint.  [default: default]")
@click.option(
    "--branch",
    metavar="NAME",
    help="Land the tasks on this branch. An existing one is continued.  [default: arios/RUN_ID]",
)
@click.option("--dry-run", is_flag=True, help="List the tasks and their order, and run nothing.")
@jobs_option
@temporal_options
@run_options
def work(backlog: str | None, tasks: tuple[str, ...], dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Do a backlog's tasks, and land those that pass on a branch.

    Each task that passes becomes one commit. The exit code is 0 only if every open task landed.

    BACKLOG is a Markdown checklist (plain, Spec Kit, Kiro or OpenSpec), a Ralph prd.json, a Task Master tasks.json
    or a folder of PLAN.md files. Tasks run in work copies, so your checkout doesn't change.
    """
    from arios.backlog.starting import prepare_night, read_backlog, start_night, without_done_on_branch
    from arios.cli.watching import watch
    from arios.workers.choosing import choose_crew, work_settings
    from arios.workspace.location import locate

    own = {name: flags.pop(name) for name in ("by_section", "checkpoint", "branch", "temporal", "queue", "remote")}
    options = parse_options(flags)
    location = locate(project_dir())
    given = work_settings({name: value for name, value in own.items() if value not in (None, False)}, location)
    loaded = read_backlog(location, backlog, tasks, given)
    if dry_run:
        _list_tasks(without_done_on_branch(location, loaded, given), as_json)
    else:
        watch(partial(start_night, location, prepare_night(location, loaded, given, options), choose_crew), as_json)


# `work` takes the flags of any run, but its help leaves out those that mean nothing to a backlog.
for _option in work.params:
    if isinstance(_option, click.Option) and _option.name in _MEANINGLESS:
        _option.hidden = True


def _list_tasks(backlog: Backlog, as_json: bool) -> None:
    from arios.backlog.preview import preview
    from arios.reports.verdict import count

    report = preview(backlog, project_dir())
    rounds = {task.id: task.round for task in report.tasks if task.round}
    in_order = sorted(backlog.tasks, key=lambda task: (rounds.get(task.id, len(rounds) + 1), task.priority))
    rows = [_row(task, rounds.get(task.id)) for task in in_order if task.is_open]
    skipped = len(backlog.tasks) - len(rows)
    lines = [f"{report.name} ({backlog.kind}): {count(len(rows), 'task')} to do, {skipped} done or on hold."]
    if rows:
        lines += ["Tasks of one round can run side by side.", "", *table([["ROUND", "ID", "NEEDS", "TITLE"], *rows])]
    answer(as_json, report.model_dump(mode="json"), *lines, *(f"Warning: {text}" for text in backlog.warnings))


def _row(task: Task, round_number: int | None) -> list[str]:
    return [str(round_number or "blocked"), task.id, ", ".join(task.needs), task.title]
