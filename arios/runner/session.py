"""Opens what one stretch of a run holds: the lock, the supervisor, the journal and the run's folder."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from arios.executor.registry import ToolRegistry
from arios.journal.files import FIX_PATCH, PULSE, RunFiles, is_running, run_folder
from arios.journal.recorder import Listener, Recorder, redacted
from arios.journal.state import RunState
from arios.journal.store import Journal
from arios.process.redaction import Redactor
from arios.process.supervisor import Supervisor
from arios.process.workdir import Workdir
from arios.recovery.context import RunContext
from arios.reports.files import ReportFiles
from arios.runner.env_files import EnvFiles
from arios.runner.job_files import JobFiles
from arios.runner.nesting import ENCLOSING_RUNS, enclosing_runs, refuse_endless_nesting
from arios.schema.definition import RunDefinition
from arios.schema.events import (
    AttemptFinished,
    ChangeSaved,
    CulpritSearched,
    Event,
    GateSettled,
    RestoreFinished,
    ReviewedChangeSaved,
    RunStarted,
)
from arios.schema.plan import Step
from arios.workspace.location import Location
from arios.workspace.lock import ProjectLock

if TYPE_CHECKING:
    from arios.process.sandbox import Sandbox


class Frontend(NamedTuple):
    """How the caller follows a run, and answers it."""

    listener: Listener | None = None
    on_output: Callable[[str], None] | None = None
    ask: Callable[[Step, Supervisor], str | None] | None = None
    """Asks a person for an approval: the answer, or None for a refusal."""
    on_supervisor: Callable[[Supervisor], None] | None = None


def open_journal(location: Location, *, read_only: bool = False) -> Journal:
    # A store under the git directory moves with its repository; any other may serve unrelated projects.
    moves_with_project = location.git_dir and location.state_dir.is_relative_to(location.git_dir)
    project = location.project_dir if moves_with_project else str(location.project)
    return Journal(location.state_dir, project.encode(errors="replace").decode(), read_only=read_only)


class Session(ExitStack):
    def __init__(self, location: Location, registry: ToolRegistry, frontend: Frontend) -> None:
        super().__init__()
        self._last = self.enter_context(ExitStack())
        """What must outlast every process."""
        self.location = location
        self.frontend = frontend
        self._registry = registry
        self._unreadable_env_files: list[str] = []
        self.work_copy: str | None = None

    def _lock(self, holder: str) -> Sequence[int]:
        """Locks the tree that the run writes, and returns the files that its keepers must hold open."""
        from arios.workspace.copies.pool import sweep

        lock = self.enter_context(ProjectLock(self.location, holder))
        sweep()
        return lock.fds

    def supervise(self, lock_holder: str | None, pulse: Path | None = None) -> Supervisor:
        """Given the pulse of a new run, this also starts its keeper, which gets ready while the run is set up."""
        refuse_endless_nesting(self.location)
        fds = self._lock(lock_holder) if lock_holder else ()
        supervisor = Supervisor(Redactor(), fds, pulse)
        self.enter_context(supervisor.handling_signals())
        self.enter_context(supervisor)
        if pulse:
            supervisor.warm_up()
        env_files = EnvFiles(self.location, supervisor.redactor)
        env_files.search()
        supervisor.after_command = env_files.after_command
        self._unreadable_env_files = env_files.warnings
        if self.frontend.on_supervisor:
            self.frontend.on_supervisor(supervisor)
        return supervisor

    def start(self, definition: RunDefinition, recorded: bool = True) -> RunContext:
        """A run that isn't recorded takes no lock, and leaves nothing behind."""
        location = self.location
        run_id = f"{os.urandom(3).hex()}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
        writes_tree = recorded and (definition.is_isolated or definition.command in ("execute", "recover"))
        # Entered first, so that it is removed only after the keepers, which write the pulse into it, are gone.
        state_dir = location.state_dir if recorded else Path(self.enter_context(tempfile.TemporaryDirectory()))
        holder = f"arios {definition.command} (run {run_id})" if writes_tree else None
        supervisor = self.supervise(holder, run_folder(state_dir, run_id) / PULSE)
        journal = self.enter_context(open_journal(location)) if recorded else None
        if recorded:
            location.create_state_dir()
        starts_from_tree = writes_tree and not definition.start_commit
        leftovers = self._judge_last_run(supervisor, journal) if journal and starts_from_tree else None
        titles = [task.title for task in definition.backlog.tasks] if definition.backlog else []
        started = RunStarted(
            run_id=run_id,
            project_dir=location.project_dir,
            definition=definition,
            task=definition.task,
            titles=titles,
            work_copy=self.work_copy,
        )
        context = self.context(RunState(started), supervisor, journal, state_dir)
        context.state.started = started = redacted(started, supervisor.redactor)
        start_pulse(context)
        if journal:
            journal.append(run_id, [started])
        if self.frontend.listener:
            self.frontend.listener(started, context.state)
        if journal and definition.command == "verify" and (dead := self._unended_run(journal)):
            from arios.runner.crash_cleanup import look_for_leftovers

            leftovers = look_for_leftovers(context, dead)
        for warning in filter(None, [leftovers, *self._unreadable_env_files]):
            context.recorder.note("warning", warning)
        return context

    def _judge_last_run(self, supervisor: Supervisor, journal: Journal) -> str | None:
        dead = self._unended_run(journal)
        if not dead:
            return None
        from arios.runner.crash_cleanup import judge_leftovers

        with Session(self.location, self._registry, Frontend()) as session:
            return judge_leftovers(session.context(dead, supervisor, journal, self.location.state_dir))

    def _unended_run(self, journal: Journal) -> RunState | None:
        """The last run that wrote to the work tree, if it has stopped before its end."""
        writers = (run for run in journal.runs() if run.command in ("execute", "recover"))
        last = next((run for run in writers if not journal.is_isolated(run.id)), None)
        if not last or last.is_over or last.archived or last.project != journal.project:
            return None
        return None if is_running(run_folder(self.location.state_dir, last.id)) else journal.load(last.id)

    def context(self, state: RunState, supervisor: Supervisor, journal: Journal | None, state_dir: Path) -> RunContext:
        location = self.location
        files = RunFiles(run_folder(state_dir, state.run_id))
        self.enter_context(files.owned())
        env = {
            **{
                f"ARIOS_VAR_{re.sub('-', '_', name).upper()}": text for name, text in state.definition.variables.items()
            },
            "ARIOS_TASK": state.definition.task,
            **({"ARIOS_TASK_ID": state.definition.task_id} if state.definition.task_id else {}),
            "ARIOS_OUTPUTS": str(files.outputs.folder),
            "ARIOS_RUN_ID": state.run_id,
            ENCLOSING_RUNS: "\n".join([*enclosing_runs(), str(location.root)]),
        }
        supervisor.redactor.learn(env)
        learn_secrets(supervisor.redactor, state.definition)
        supervisor.redactor.remember_masks_in(files.folder / "masks")
        job_files = self.enter_context(closing(JobFiles(supervisor.overrides)))
        sandbox = self._sandbox_of(state, supervisor, files)
        workdir = Workdir(location.project, location.root, supervisor, env, self.frontend.on_output, sandbox)
        for config in state.definition.known_checkpoints():
            if config.env_file:
                from arios.checkpoint.env_files import readable_variables

                readable_variables(workdir, config)  # An earlier step may print them.
        listener = partial(self._on_event, files, supervisor.redactor, job_files)
        recorder = Recorder(state, supervisor.redactor, journal, listener)
        return RunContext(location, workdir, files, recorder, self._registry, self)

    def _sandbox_of(self, state: RunState, supervisor: Supervisor, files: RunFiles) -> Callable[[], "Sandbox | None"]:
        """It is made for the first command, by the settings that are then in force."""

        @cache
        def opened() -> "Sandbox | None":
            from arios.runner.sandboxing import open_sandbox

            run = state.definition
            sandbox = open_sandbox(
                self.location, run.settings, supervisor, run.hidden, files.folder, run.options.report_dir
            )
            return self._last.enter_context(sandbox)

        return lambda: opened() if state.definition.settings.sandbox else None

    def _on_event(
        self, files: RunFiles, redactor: Redactor, job_files: JobFiles, event: Event, state: RunState
    ) -> None:
        job_files.on_event(event, state)
        # The dashboard, or a report after a crash, may not know this run's secrets.
        for name in filter(None, _documents_of(event)):
            ReportFiles(files.folder, redactor).keep_redacted(name)
        if self.frontend.listener:
            self.frontend.listener(event, state)


def _documents_of(event: Event) -> list[str | None]:
    match event:
        case AttemptFinished(attempt=attempt):
            return [attempt.debug_plan_path, attempt.patch_path]
        case ChangeSaved() | ReviewedChangeSaved():
            return [event.patch_path]
        case CulpritSearched(culprit=culprit) if culprit:
            return [culprit.revert_patch_path]
        case RestoreFinished():
            return [event.patch]
        case GateSettled(patch_path=str()):
            return [FIX_PATCH]
    return []


def start_pulse(context: RunContext) -> None:
    context.files.beat()
    context.workdir.supervisor.pulse = context.files.pulse


def learn_secrets(redactor: Redactor, definition: RunDefinition) -> None:
    """Learns all of a run's secrets at its start, since an earlier step may print one from a later step's `env`."""
    for environment in filter(None, definition.environments()):
        redactor.learn(environment)
