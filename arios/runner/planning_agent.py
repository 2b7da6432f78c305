"""Calls an agent outside any run, under the project's lock, and leaves the tree as it was."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from arios.agents.call import AgentResult, cost_warning
from arios.agents.presets.base import Job
from arios.agents.read_only import call_in_place_or_copy
from arios.agents.resolution import Agent
from arios.process.sandbox import Sandbox
from arios.process.supervisor import Supervisor
from arios.process.workdir import Workdir
from arios.runner.env_files import project_redactor
from arios.runner.sandboxing import open_sandbox, require_sandbox
from arios.schema.config import Settings
from arios.schema.protocol import AgentRequest
from arios.workspace.forgetting import forget_snapshots
from arios.workspace.location import Location
from arios.workspace.lock import ProjectLock
from arios.workspace.workspace import Workspace

KEPT_FOLDERS = 10


@dataclass
class PlanningAgent:
    agent: Agent
    location: Location
    supervisor: Supervisor
    max_cost: float | None
    notify: Callable[[str], None]
    sandbox: Sandbox | None = None
    cost_usd: float | None = None

    def __post_init__(self) -> None:
        self.folder = self.location.state_dir / "planning" / f"plan-{time.time_ns()}-{os.getpid()}"
        self.folder.mkdir(parents=True)
        self._workspace = Workspace(self.location, self.supervisor, self.folder.name, warn=self.notify)
        self._snapshot = self._workspace.snapshot()

    def close(self) -> None:
        self._workspace.close()

    @property
    def files(self) -> list[str]:
        """Relative to the project."""
        prefix = "" if self.location.project_dir == "." else f"{self.location.project_dir}/"
        return [path.removeprefix(prefix) for path in self._workspace.files(self._snapshot) if path.startswith(prefix)]

    @property
    def is_over_budget(self) -> bool:
        return self.max_cost is not None and (self.cost_usd or 0) >= self.max_cost

    def ask(self, request: AgentRequest) -> AgentResult:
        folder = self.folder / str(request.attempt)
        job = Job(
            self.agent,
            request,
            Workdir(self.location.project, self.location.root, self.supervisor, sandbox=lambda: self.sandbox),
            folder,
            log=folder / "agent.log",
            cwd=self.location.project,
            read_only=True,
            max_cost_usd=self.max_cost and self.max_cost - (self.cost_usd or 0),
            on_notice=self.notify,
        )
        try:
            result = call_in_place_or_copy(job, self.location, lambda: self._snapshot)
        finally:
            self._roll_back(self.folder / f"discarded-{request.attempt}.patch")
        if self.max_cost is not None and request.attempt == 1 and (warning := cost_warning(self.agent, result.spent)):
            self.notify(warning)
        if result.spent.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + result.spent.cost_usd
        return result

    def _roll_back(self, discarded: Path) -> None:
        with self.supervisor.uninterruptible():
            notes = self._workspace.restore(self._snapshot, discarded)
        if discarded.exists():
            self.notify(f"Files changed while the agent was planning. That is undone, and kept as {discarded}")
        for note in notes:
            self.notify(note)


@contextmanager
def planning_agent(
    agent: Agent, location: Location, settings: Settings, notify: Callable[[str], None]
) -> Iterator[PlanningAgent]:
    budget = settings.budget
    if settings.sandbox:
        require_sandbox(location)
    location.create_state_dir()
    with (
        ProjectLock(location, "arios plan") as lock,
        Supervisor(project_redactor(location.project), hold_fds=lock.fds) as supervisor,
        supervisor.handling_signals(),
        open_sandbox(location, settings, supervisor) if settings.sandbox else nullcontext() as sandbox,
    ):
        if budget.max_time:
            supervisor.deadline = time.monotonic() + budget.max_time
        try:
            planner = PlanningAgent(agent, location, supervisor, budget.max_cost_usd, notify, sandbox)
            with closing(planner), supervisor.preempting():
                yield planner
        finally:
            with supervisor.uninterruptible():
                _tidy(location, supervisor)
        # A signal that came during the clean-up still means that nothing is saved.
        supervisor.deadline = None
        supervisor.check()


def _tidy(location: Location, supervisor: Supervisor) -> None:
    """Frees the snapshots, those of a killed `plan` too, and old logs. Discarded work is never deleted."""
    folders = sorted((location.state_dir / "planning").glob("plan-*"))
    forget_snapshots(location, supervisor, [folder.name for folder in folders])
    for folder in folders[:-KEPT_FOLDERS]:
        if not any(folder.glob("discarded-*")):
            shutil.rmtree(folder, ignore_errors=True)
