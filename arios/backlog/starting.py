"""Prepares, starts and resumes a run of `arios work`."""

from collections.abc import Sequence
from pathlib import Path

from arios.backlog.branch import DEFAULT_PREFIX
from arios.backlog.crew import ChooseCrew, Hire
from arios.backlog.marks import Marks
from arios.backlog.night import Night
from arios.backlog.repository import Repository
from arios.executor.registry import ToolRegistry
from arios.importers.backlogs.loading import backlog_of, load_backlog
from arios.journal.files import is_running, run_folder
from arios.loading.references import check_agents
from arios.loading.settings import load_settings
from arios.process.supervisor import Supervisor
from arios.recovery.context import RunContext
from arios.runner.delivery import Delivered, deliver
from arios.runner.preparation import check_ready_to_run, detected_checkpoint, prepare_checkpoint, require_step_agents
from arios.runner.resuming import ResumeRequest, active_seconds, merged_options
from arios.runner.session import Frontend, Session, open_journal, start_pulse
from arios.schema.backlog import Backlog
from arios.schema.config import RunOptions, Settings, WorkSettings
from arios.schema.definition import RunDefinition
from arios.schema.errors import Blocked, InvalidInput
from arios.schema.events import RunResumed
from arios.schema.task_events import TaskReturned
from arios.workspace.location import Location


def with_project_settings(given: WorkSettings, location: Location) -> WorkSettings:
    return load_settings(location.project).overridden_by(Settings(work=given)).work


def read_backlog(location: Location, path: str | Path | None, tasks: Sequence[str], given: WorkSettings) -> Backlog:
    if bool(path) == bool(tasks):
        raise InvalidInput("Give either a backlog, such as TODO.md, or one or more --task TEXT.")
    if not path:
        if given.by_section:
            raise InvalidInput("--by-section needs a Markdown checklist; leave it out with --task.")
        return backlog_of(tasks)
    by_section = with_project_settings(given, location).by_section
    with open_journal(location, read_only=True) as journal:
        return load_backlog(path, location.project, by_section, journal.verified_parts())


def without_done_on_branch(location: Location, backlog: Backlog, given: WorkSettings) -> Backlog:
    """For a dry run: mark the tasks as done that a run would skip, because the branch that it continues has them."""
    name = with_project_settings(given, location).branch
    if not name or not location.git_dir:
        return backlog
    with Supervisor() as supervisor:
        repository = Repository(location, supervisor)
        _check_branch(repository, name)
        head = repository.resolve("HEAD^{commit}")
        tip = repository.tip(name)
        done = Marks(repository, backlog).done_on(tip, head) if head and tip else set()
    tasks = [task.model_copy(update={"done": True}) if task.id in done else task for task in backlog.tasks]
    return backlog.model_copy(update={"tasks": tasks})


def prepare_night(location: Location, backlog: Backlog, given: WorkSettings, options: RunOptions) -> RunDefinition:
    """Read the settings and the checkpoint from the checkout. No task can then change what judges the next."""
    if not location.git_dir:
        raise InvalidInput("`arios work` needs a git repository with a commit. Run `git init`, and commit your files.")
    if options.base:
        raise InvalidInput("Each task is compared with the commit that it started from, so leave --base out.")
    settings = load_settings(location.project).overridden_by(Settings(work=given, base=None))
    name = settings.work.checkpoint
    definition = prepare_checkpoint("recover", name, location, options, settings)
    with Supervisor() as supervisor:
        repository = Repository(location, supervisor)
        head = repository.resolve("HEAD^{commit}")
        if not head:
            raise InvalidInput("`arios work` starts from HEAD, and this repository has no commit. Commit your files.")
        _check_branch(repository, settings.work.branch)
        warnings = _about_uncommitted_edits(repository, backlog)
    checkpoints = definition.checkpoints
    if not checkpoints:
        config, of_detection = detected_checkpoint(location)
        checkpoints = {name: config}
        warnings += of_detection
    plan = {"name": backlog.path or "tasks", "warnings": [*warnings, *backlog.warnings]}
    update = {
        "command": "work",
        "plan": definition.plan.model_copy(update=plan),
        "checkpoints": checkpoints,
        "backlog": backlog,
        "start_commit": head,
        "options": options.model_copy(update={"commit": False}),  # Every task is committed anyway.
    }
    return definition.model_copy(update=update)


def start_night(location: Location, definition: RunDefinition, choose: ChooseCrew, frontend: Frontend) -> Delivered:
    _check_ready(definition, location)
    hire = choose(definition, location)
    with Session(location, ToolRegistry(), frontend) as session:
        context = session.start(definition)
        _wait_for_earlier_processes(context)
        return Night(context, frontend, hire(context)).to_its_end()


def resume_night(
    location: Location, run_id: str, request: ResumeRequest, choose: ChooseCrew, frontend: Frontend
) -> Delivered:
    """After a kill or a signal, go on with the same budget. After a red end, grant a new one."""
    if request.from_step or request.approve or request.tree or request.options.base:
        raise InvalidInput(f"Run {run_id} works through a backlog, and has no steps or tree. Run plain `arios resume`.")
    if is_running(run_folder(location.state_dir, run_id)):
        raise Blocked("locked", f"Run {run_id} is still running. Wait for it to end, or stop it.")
    with Session(location, ToolRegistry(), frontend) as session:
        supervisor = session.supervise(None)
        journal = session.enter_context(open_journal(location))
        context = session.context(journal.load(run_id), supervisor, journal, location.state_dir)
        if context.state.finished and context.state.finished.exit_code == 0:
            return deliver(context, None)
        _wait_for_earlier_processes(context)
        hire = _reopen(context, request.options, choose)
        return Night(context, frontend, hire(context)).to_its_end()


def _reopen(context: RunContext, given: RunOptions, choose: ChooseCrew) -> Hire:
    state = context.state
    options = merged_options(context.options, given).model_copy(update={"commit": False})
    settings = context.settings.overridden_by(options.as_settings())
    check_agents(settings)
    definition = state.definition.model_copy(update={"options": options, "settings": settings})
    _check_ready(definition, context.location)
    hire = choose(definition, context.location)
    has_failed = bool(state.finished and state.finished.status == "failed")
    spent = 0.0 if has_failed else active_seconds(state, context.files.last_alive_ns())
    tries_again = has_failed and state.finished and state.finished.reason != "budget"
    start_pulse(context)
    for task in state.backlog.at_stage("failed", "blocked") if tries_again else ():
        context.recorder.stage(TaskReturned(task_id=task.task.id))
    context.recorder.record(RunResumed(definition=definition, new_budget=has_failed, spent_seconds=spent))
    return hire


def _check_ready(definition: RunDefinition, location: Location) -> None:
    check_ready_to_run(definition, location)
    if not definition.settings.work.temporal:  # Workers check their own agents.
        require_step_agents(definition, location, done=set())


def _about_uncommitted_edits(repository: Repository, backlog: Backlog) -> list[str]:
    path = repository.path_of(backlog.path) if backlog.path else None
    warnings = []
    if repository.has_uncommitted_edits(but_for=path):
        warnings.append("Uncommitted edits are left out: the tasks start from what is committed.")
    if path and repository.is_edited(path):
        warnings.append(
            f"{backlog.path} has uncommitted edits. Its new tasks are done too, but the branch can't mark them, "
            "and git won't merge the branch until you commit or stash those edits."
        )
    return warnings


def _check_branch(repository: Repository, name: str | None) -> None:
    if name is not None and not repository.is_branch_name(name):
        raise InvalidInput(f"--branch: {name[:200]!r} can't be the name of a branch. Choose one like arios/search.")
    if other := repository.branch_in_the_way(name or f"{DEFAULT_PREFIX}run"):
        raise InvalidInput(f"The branch {other} is in the way of {name or DEFAULT_PREFIX}. Name another with --branch.")
    if name and repository.is_checked_out(name):
        raise InvalidInput(f"--branch: {name} is checked out, and your checkout must not change. Name another branch.")


def _wait_for_earlier_processes(context: RunContext) -> None:
    """Take a lock that this run's keepers inherit. After a kill, they let go only once every task has stopped."""
    supervisor = context.workdir.supervisor
    supervisor.hold_fds = [context.resources.enter_context(context.files.processes_lock(supervisor.sleep))]
