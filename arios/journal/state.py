"""Where a run stands. Running, resuming and reporting all read this one state, which only `folding` changes."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from arios.journal.files import FIX_PATCH
from arios.journal.step_state import (
    CheckpointState,
    EditsInFlight,
    OpenRecovery,
    StepState,
    real_paths,
)
from arios.schema import events as e
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint, RunDefinition, Unit, schedule
from arios.schema.report import Feedback, RollbackStep
from arios.schema.results import CheckpointResult, OutsideTree, RecoveryAttempt, ReviewFinding

if TYPE_CHECKING:
    from arios.journal.task_state import BacklogState, TaskState


class RunState:
    def __init__(self, started: e.RunStarted) -> None:
        self.started = started
        self.definition: RunDefinition = started.definition
        self.session: e.RunStarted | e.RunResumed = started
        self.latest: e.Event = started
        self.command: e.StepStarted | e.CheckStarted | e.AgentCalled | None = None
        """The start of the step, check or agent call that has not ended."""
        self.failing: e.RunFailing | None = None
        self.finished: e.RunFinished | None = None
        self.notes: dict[tuple[e.NoteKind, str], None] = {}
        """An ordered set."""

        self.done: set[str] = set()
        self.steps: dict[str, StepState] = {}
        self.checkpoints: dict[str, CheckpointState] = {}
        self.detected: CheckpointConfig | None = None
        self.parts: dict[str, bool] = {}
        self.approvals: dict[str, str] = {}
        self.awaited: list[str] = []
        self.holds: dict[str, str] = {}

        self.jumps: list[Feedback] = []
        self.feedback_values: dict[str, str] = {}
        self.to_undo: dict[str, list[Any]] = {}
        """Undo data of each success, with the steps in the order that they last succeeded."""
        self.undone: dict[str, RollbackStep] = {}

        self.start_snapshot: str | None = None
        self.first_snapshot: str | None = None
        """Unlike `start_snapshot`, it stays when a run that was rolled back is resumed."""
        self.saved_change: str | None = None
        self.is_applied = False
        self.reviewed_change: str | None = None
        self.kept_paths: set[str] = set()
        self.baseline: OutsideTree | None = None
        self.recovery: OpenRecovery | None = None
        self.restoring: e.RestoreStarted | None = None
        self.restores: list[e.RestoreFinished] = []
        self.run_restore: e.RestoreFinished | None = None
        self.fix_patches: list[str] = []
        self.repaired_files: set[str] = set()
        """What the repairs that are still in place have changed."""

        self.repairs: list[tuple[OpenRecovery, str | None]] = []
        """The recoveries that ended fixed since the run last ended, each with the name of its patch."""
        self.hidden: list[CheckpointResult] = []
        self.reviews: dict[tuple[str | None, str], e.Reviewed] = {}
        """The latest findings of each step and source."""
        self.review_of_repairs: list[ReviewFinding] = []
        self.review_of_dry_run: list[ReviewFinding] = []

        self.awaits_code = False

        self.agent_calls = 0
        self.agent_returns: list[e.AgentReturned] = []
        self.grant_budget()

    @cached_property
    def backlog(self) -> "BacklogState":
        from arios.journal.task_state import BacklogState

        return BacklogState(self.started.definition.backlog)

    @property
    def landed_tasks(self) -> "list[TaskState]":
        return self.backlog.landed if self.definition.backlog else []

    @property
    def run_id(self) -> str:
        return self.started.run_id

    @property
    def spent_seconds(self) -> float:
        """Active time before this session."""
        return self.session.spent_seconds if isinstance(self.session, e.RunResumed) else 0.0

    @property
    def fixed_paths(self) -> set[str]:
        """What the attempts that were kept have changed."""
        return real_paths(path for attempt in self.kept_attempts for path in attempt.changed_files)

    @property
    def has_fix_patch(self) -> bool:
        """Whether fix.patch fits the user's tree. An isolated run's repairs may build on steps that aren't there."""
        if self.started.work_copy and not self.definition.options.dry_run:
            return self.saved_change == FIX_PATCH
        return bool(self.fix_patches)

    @property
    def unkept_patch(self) -> str | None:
        """The changes that a red run rolled back at its end, or else left in its copy."""
        if self.run_restore and self.run_restore.patch:
            return self.run_restore.patch
        return None if self.saved_change == FIX_PATCH else self.saved_change

    @property
    def kept_attempts(self) -> list[RecoveryAttempt]:
        attempts = chain.from_iterable(checkpoint.attempts for checkpoint in self.checkpoints.values())
        return [finished.attempt for finished in attempts if finished.snapshot]

    @property
    def review(self) -> list[ReviewFinding]:
        """What a person should look at in the run's work: its steps, its repairs and the whole."""
        findings = [finding for reviewed in self.reviews.values() for finding in reviewed.findings]
        findings += [finding for task in self.landed_tasks for finding in task.outcome.review]
        return list(dict.fromkeys(findings + self.review_of_repairs + self.review_of_dry_run))

    @property
    def violations(self) -> list[ReviewFinding]:
        return [violation for reviewed in self.reviews.values() for violation in reviewed.violations]

    @property
    def attempt_in_flight(self) -> e.AttemptStarted | None:
        return self.recovery.in_flight if self.recovery else None

    @property
    def edits_in_flight(self) -> EditsInFlight | None:
        attempt = self.attempt_in_flight
        if attempt and attempt.patch_path:
            return EditsInFlight(attempt.snapshot, attempt.patch_path.removesuffix(".patch") + "-so-far.patch")
        if attempt or not isinstance(self.command, e.AgentCalled):
            return None
        before = next((step.snapshot for step in self.steps.values() if step.in_flight and step.snapshot), None)
        return EditsInFlight(before, f"patches/step-{before[:12]}-so-far.patch") if before else None

    @property
    def units(self) -> list[Unit]:
        """The steps and checkpoints, in the order that they run."""
        return schedule(self.definition.plan, self.definition.options.defer_approvals)

    def config_of(self, checkpoint: Checkpoint) -> CheckpointConfig | None:
        """None for a `default` of which nothing has been detected."""
        if isinstance(checkpoint.reference, CheckpointConfig):
            return checkpoint.reference
        return self.definition.checkpoints.get(checkpoint.reference) or self.detected

    def configured_checkpoints(self) -> Iterator[tuple[Checkpoint, CheckpointConfig]]:
        """Each checkpoint whose configuration is known by now, in order."""
        for unit in self.units:
            if isinstance(unit, Checkpoint) and (config := self.config_of(unit)):
                yield unit, config

    def settled_as(self, unit: Unit) -> str | None:
        """How a checkpoint ended; None for one that has not ended, and for a step."""
        state = self.checkpoints.get(unit.id)
        return state.settled.outcome if state and state.settled else None

    def noted(self, kind: e.NoteKind) -> list[str]:
        return [text for noted_kind, text in self.notes if noted_kind == kind]

    def step(self, step_id: str) -> StepState:
        return self.steps.get(step_id) or self.steps.setdefault(step_id, StepState())

    def checkpoint(self, checkpoint_id: str) -> CheckpointState:
        return self.checkpoints.get(checkpoint_id) or self.checkpoints.setdefault(checkpoint_id, CheckpointState())

    def grant_budget(self) -> None:
        self.recoveries = 0
        self.cost_usd = 0.0
        self.loops: dict[str, int] = {}
        for checkpoint in self.checkpoints.values():
            checkpoint.budget_start = len(checkpoint.attempts)
