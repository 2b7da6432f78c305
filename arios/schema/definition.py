"""Everything that a run was asked to do, read once and kept in the journal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from arios.schema.backlog import Backlog
from arios.schema.base import Model
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import RunOptions, Settings
from arios.schema.plan import Phase, Plan, Step
from arios.schema.results import Failure


@dataclass(frozen=True)
class Checkpoint:
    """One checkpoint at the end of one phase."""

    phase: Phase
    name: str
    reference: str | CheckpointConfig

    @property
    def id(self) -> str:
        # Step ids are file names, so this can't collide with one.
        return f"{self.phase.id}/{self.name}"


Unit = Step | Checkpoint


def units_of(phase: Phase) -> list[Unit]:
    return [*phase.steps, *(Checkpoint(phase, name, reference) for name, reference in phase.checkpoints.items())]


def schedule(plan: Plan, defer_approvals: bool = False) -> list[Unit]:
    """The plan's steps and checkpoints in the order that they run."""
    units = [unit for phase in plan.phases for unit in units_of(phase)]
    if defer_approvals:
        units.sort(key=lambda unit: isinstance(unit, Step) and unit.deferrable)
    return units


class Base(Model):
    """The commit whose failures don't count."""

    name: str
    commit: str
    forgives_unloaded: bool = False
    """Whether a test counts as failing there if its file could not be loaded."""


class ReviewScope(Model):
    """What `arios review` looks at."""

    runs_checks: bool = True
    flags: list[str] = []
    """What to type after `arios review` for the same review again."""
    index: str | None = None
    """The index file that is judged in place of the work tree."""
    brings_checkpoint: bool = False
    """The base has no such checkpoint, so it comes from the change."""


class EarlierWork(Model):
    """What a task's agent has done already, in a try that could not be judged."""

    commit: str
    """A child of the commit that this try starts from."""
    summary: str


class RunDefinition(Model):
    """`recover`, `verify`, `work`, `review` and `bisect` are plans of one phase without steps."""

    command: Literal["execute", "recover", "verify", "work", "review", "bisect"]
    plan: Plan
    plan_path: str | None = None
    checkpoints: dict[str, CheckpointConfig] = {}
    """The named checkpoints. `default` is absent when it is to be detected."""
    files: list[str] = []
    """Where the plan and checkpoints came from, relative to the project if inside it."""
    base: Base | None = None
    good: Base | None = None
    """For `bisect`: the commit beyond which it does not look."""
    hidden: list[str] = []
    """The absolute paths of the hidden checkpoints. What they hold stays out of the journal, which agents can read."""
    settings: Settings
    options: RunOptions
    task: str = ""
    variables: dict[str, str] = {}
    review: ReviewScope | None = None
    backlog: Backlog | None = None
    part_of: str | None = None
    """The id of the run of `arios work` for which this run does a task or verifies a commit."""
    task_id: str | None = None
    start_commit: str | None = None
    """The run works in a copy at this commit, and not on the tree as it is."""
    judged_as_task: bool = False
    """The plan is one agent step and one checkpoint, which judges the step and its repairs as one change."""
    may_change_nothing: bool = False
    earlier_work: EarlierWork | None = None
    """It takes the place of the task's call of its agent."""
    held_failures: list[Failure] = []
    """How the held tests that a task starts with fail."""
    is_last_task: bool = False
    """No other task is left to write the code for the held tests, so their failures are for this one to repair."""

    @property
    def is_isolated(self) -> bool:
        """Whether the run takes place in a work copy. `work` itself doesn't, though its parts do."""
        if self.start_commit:
            return self.command != "work"
        return self.settings.isolate and self.command in ("execute", "recover")

    @property
    def reviewer(self) -> str | None:
        """None for `verify` and `bisect`, which change nothing that could be reviewed."""
        return None if self.command in ("verify", "bisect") else self.settings.reviewer

    @property
    def rolls_back(self) -> bool:
        return self.command == "execute" and self.settings.policy.rollback_on_failure

    def known_checkpoints(self) -> Iterator[CheckpointConfig]:
        """The checkpoints in files and in the plan, which are all but the detected and the hidden ones."""
        yield from self.checkpoints.values()
        for phase in self.plan.phases:
            yield from (reference for reference in phase.checkpoint if isinstance(reference, CheckpointConfig))

    def environments(self) -> Iterator[dict[str, str]]:
        """Every table of variables in the run, any of which may hold a secret."""
        yield self.variables
        yield from self.plan.environments()
        yield from (agent.env for agent in self.settings.agents.values())
        for config in self.checkpoints.values():
            yield from config.environments()
