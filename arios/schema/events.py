"""The journal's events. Their class names and fields are a stored format: add to them, never rename.

A start without its end means that the work was in flight when the run died.
"""

from typing import Any, Literal

from pydantic import Field

from arios.schema.base import Record, new_list, now
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import RunDefinition
from arios.schema.errors import FailReason
from arios.schema.plan import Step
from arios.schema.report import Feedback, Reason, RollbackStep, Status
from arios.schema.results import (
    CheckpointResult,
    CheckResult,
    Culprit,
    Failure,
    OutsideTree,
    RecoveryAttempt,
    ReviewFinding,
    Verification,
)


class Event(Record):
    at: str = Field(default_factory=now)

    def to_json(self) -> str:
        self.model_fields_set.add("at")
        return self.model_dump_json(exclude_unset=True)


class RunStarted(Event):
    run_id: str
    project_dir: str
    definition: RunDefinition
    task: str = ""
    """As the report shows it: redacted, unlike the definition's."""
    titles: list[str] = []
    """Those of the backlog's tasks, redacted likewise."""
    work_copy: str | None = None
    """The project's folder in the copy, if the run is isolated."""


class RunResumed(Event):
    definition: RunDefinition
    new_budget: bool
    spent_seconds: float
    redo: list[str] = []
    """Finished steps and checkpoints that must run again."""
    holds: dict[str, str] = {}
    """Steps that wait for `--approve`, with the reason."""


class RunFailing(Event):
    """The run is red; what remains is to undo and clean up."""

    reason: FailReason
    errors: list[str]


class RunFinished(Event):
    status: Status
    reason: Reason | None = None
    exit_code: int
    errors: list[str] = []
    needs_review: bool = False
    resumable: bool = True
    """False once the run's own record or snapshots are lost."""
    spare_agent: str | None = None
    """A coding agent that is installed, when only the built-in debugger has tried."""


NoteKind = Literal["warning", "learned", "unverified", "weakened", "commit", "branch", "progress"]


class Noted(Event):
    kind: NoteKind
    """`progress` is only shown while running. `weakened`, the first release's `Reviewed`, makes `verified` false."""
    text: str


class Reviewed(Event):
    """What needs review in a step's work, or in the run's. It replaces what the same step or source found before."""

    findings: list[ReviewFinding]
    step_id: str | None = None
    source: str = ""
    """For findings on the run: who looked, such as "reviewer"."""
    subject: str = ""
    """A digest of what was looked at, for a source that must not judge the same change twice."""
    violations: list[ReviewFinding] = []
    """What rejects the change, in `arios review`."""


class UnitsSkipped(Event):
    ids: list[str]
    text: str


class StepStarted(Event):
    step_id: str
    log: str | None = None
    agent: str | None = None
    cleanup: bool = False
    """An `always` step, run out of turn because the run is ending."""


class StepFinished(Event):
    step_id: str
    passed: bool
    will_retry: bool = False
    exit_code: int | None = None
    log: str | None = None
    output: str = ""
    error: str | None = None
    failures: list[Failure] = Field(default_factory=new_list)
    undo: Any = None
    """What the tool needs to take the step back."""
    command: str | None = None
    """This and the next two are set when it failed. They are redacted, unlike the plan."""
    description: str | None = None
    line: int | None = None


class StepWithdrawn(Event):
    """The try never happened: it waits for a person, an agent or a budget."""

    step_id: str


class ApprovalsAwaited(Event):
    step_ids: list[str]


class Approved(Event):
    step_id: str
    answer: str = ""


class Jumped(Event):
    jump: Feedback
    redo: list[str]
    variables: list[str]
    """The template names that now hold the feedback."""
    error: str
    log: str | None = None
    snapshot: str | None = None
    """The tree at the failure, against which rerun agent steps are guarded."""


class UndoStarted(Event):
    step_id: str


class UndoFinished(Event):
    result: RollbackStep


class SnapshotTaken(Event):
    snapshot: str
    step_id: str | None = None
    """The agent step that it precedes; None for the start of the run."""


class StepEdited(Event):
    """What one run of an agent step changed since the snapshot `before`."""

    step_id: str
    before: str
    paths: list[str]
    ignored: list[str] = []


class BaselineTaken(Event):
    """What repairs are judged against outside the snapshots, until a checkpoint or the failed step passes."""

    baseline: OutsideTree


class PathsKept(Event):
    """A person changed these while the run was not running, so they are not the run's to restore or commit."""

    paths: list[str]


RestoreScope = Literal["attempt", "recovery", "step", "run"]


class RestoreStarted(Event):
    scope: RestoreScope
    snapshot: str
    patch: str


class RestoreFinished(Event):
    scope: RestoreScope
    patch: str | None = None
    """What was discarded; None if nothing."""


class CheckpointDetected(Event):
    config: CheckpointConfig


class CheckStarted(Event):
    gate: str
    name: str
    log: str | None = None


class CheckFinished(Event):
    gate: str
    check: CheckResult


class GateVerified(Event):
    """A verification of the tree as it stands, outside any attempt."""

    gate: str
    result: CheckpointResult


class GateSettled(Event):
    gate: str
    outcome: Literal["passed", "fixed", "dry_run", "absent"]
    patch_path: str | None = None


class HiddenVerified(Event):
    """A run of a hidden checkpoint. It is recorded only at the run's end, when no agent is left to read it."""

    result: CheckpointResult


class CulpritSearched(Event):
    """The search for what turned a checkpoint red has ended. While it runs, it notes its progress."""

    gate: str
    culprit: Culprit | None = None
    detail: str | None = None
    suspects: list[str] = []

    def as_fields(self) -> dict[str, object]:
        """Those of the checkpoint's result."""
        return {"culprit": self.culprit, "culprit_note": self.detail, "suspects": self.suspects}


class RecoveryStarted(Event):
    gate: str
    snapshot: str
    verification: Verification


class RecoveryKept(Event):
    """The recovery ends without a fix, and the tree stays as it is."""


class AttemptStarted(Event):
    gate: str
    attempt: int
    max_attempts: int
    agent: str
    snapshot: str
    patch_path: str | None = None
    """Where its patch will be, so that a run which dies before the attempt ends still leads to it."""


class AttemptFinished(Event):
    gate: str
    attempt: RecoveryAttempt
    steps: list[Step] = []
    fingerprint: str | None = None
    """Equal for attempts that made the same change and met the same failure."""
    snapshot: str | None = None
    verification: Verification | None = None
    """With `snapshot`, set when the attempt is kept."""
    written_by_checks: list[str] = []
    """Data files that changed while the checks judged it."""


class AttemptWithdrawn(Event):
    """The agent was unavailable, which uses no attempt."""

    gate: str


class AgentCalled(Event):
    agent: str
    log: str


class AgentReturned(Event):
    answered: bool = True
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class PartRecorded(Event):
    """Whether a PLAN.md file is known to be done, whatever SUMMARY.md may lie beside it."""

    source: str
    verified: bool


class ChangeSaved(Event):
    """An isolated run has ended green or red, and this is what differs in its copy."""

    patch_path: str | None = None


class ChangeApplied(Event):
    """After the run's end, `arios apply` has put its verified patch into the work tree."""


class ReviewedChangeSaved(Event):
    """The change that the findings are about, where no other patch of the run has it."""

    patch_path: str


class TestsAwaitCode(Event):
    """In a task's own run: it only adds tests, and only those fail."""


EVENT_TYPES = {event.__name__: event for event in Event.__subclasses__()}
"""By name. `task_events.py` adds those of a backlog, which other runs need not load."""
