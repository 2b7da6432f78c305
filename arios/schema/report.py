"""report.json. Paths of logs, plans and patches are relative to the report folder."""

from typing import Literal

from pydantic import Field

from arios.schema.base import Record
from arios.schema.results import CheckpointResult, Failure, ReviewFinding

SCHEMA_VERSION = 1

Status = Literal["passed", "recovered", "flaky", "failed", "invalid", "blocked", "error", "interrupted", "running"]
Reason = Literal[
    "check_failed",
    "step_failed",
    "exhausted",
    "stuck",
    "gave_up",
    "budget",
    "flaky",
    "unverified",
    "invalid_input",
    "approval",
    "agent_unavailable",
    "locked",
    "tree_changed",
    "internal",
    "signal",
]
StepStatus = Literal["passed", "failed", "skipped", "pending", "interrupted", "running"]
TaskStatus = Literal["done", "review", "failed", "blocked", "skipped", "pending"]


class StepTry(Record):
    """One run of a step."""

    exit_code: int | None = None
    started_at: str
    finished_at: str | None = None
    log: str | None = None
    passed: bool = False
    agent: str | None = None
    error: str | None = None


class StepResult(Record):
    """What became of one step."""

    id: str
    phase: str
    status: StepStatus
    retries_attempted: int = 0
    output: str = ""
    error: str | None = None
    tries: list[StepTry] = []
    failures: list[Failure] = Field([], description="Read from the output of a failed step.")
    command: str | None = Field(None, description="What a failed step ran.")
    description: str | None = Field(None, description="What the plan says of a failed step.")
    file: str | None = Field(None, description="The plan that holds a failed step, relative to the project.")
    line: int | None = Field(None, description="The line of a failed step in `file`.")


class Feedback(Record):
    """One `on_failure` jump."""

    step_id: str
    action: Literal["retry", "loop_back", "escalate"]
    to_step: str
    loop: int
    feedback: str
    agent: str | None = Field(None, description="Who takes over, after `escalate`.")
    reasoning: str | None = Field(None, description="Set when an agent chose the action.")
    at: str = ""


class RollbackStep(Record):
    """The undoing of one step."""

    step_id: str
    tool: str
    operation: str
    status: Literal["undone", "failed", "skipped"]
    success: bool
    error: str | None = None
    started_at: str
    finished_at: str


class Usage(Record):
    """What the agents used, as far as they report it."""

    agent_calls: int = 0
    cost_usd: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class TaskResult(Record):
    """One task of `arios work`."""

    id: str
    title: str
    status: TaskStatus = Field(
        description="`done` and `review` have landed, and `review` needs a person's look. `failed` is kept on a "
        "branch of its own. `blocked` depends on a task that did not land. `skipped` was done already, "
        "or is put off in the backlog. `pending` was not finished when the run stopped."
    )
    commit: str | None = Field(None, description="The commit that it landed as, or that keeps its failed work.")
    branch: str | None = None
    files: list[str] = []
    summary: str = ""
    review: list[ReviewFinding] = []
    errors: list[str] = []
    failures: list[Failure] = []
    cost_usd: float | None = None
    needs: list[str] = Field([], description="The ids of the tasks that it depends on.")
    round: int | None = Field(None, description="With --dry-run: its turn. Tasks of one round can run side by side.")
    run_id: str | None = Field(None, description="The run of its last try, which has the logs and attempts.")
    worker: str | None = Field(None, description="With --temporal, this is the worker that ran its last try.")
    logs: list[str] = Field([], description="With --temporal, these are the logs that its workers sent.")
    started_at: str | None = None
    finished_at: str | None = None
    activity: str | None = Field(None, description="What a pending task is doing, while the run is in progress.")


class TreeState(Record):
    """What the run has left in the user's work tree."""

    state: Literal["unchanged", "restored", "changed", "committed", "unfinished"] = Field(
        description="`unfinished` means that work is going on or was cut short, and that nothing has judged its edits."
    )
    summary: str = Field(description="The same, in sentences.")
    files: list[str] = Field(
        [], description="What the run's kept work changed, in the tree or in its patch. Only agents' edits are known."
    )


class NextStep(Record):
    """The one thing to do next."""

    text: str
    command: str | None = Field(None, description="A shell command that does it, from the project's folder.")

    def __str__(self) -> str:
        return f"{self.text}: `{self.command}`." if self.command else f"{self.text}."


class Report(Record):
    """The result of a run, as report.json holds it."""

    schema_version: int = Field(
        SCHEMA_VERSION, description="The version of this format. Later releases may add keys to it."
    )
    run_id: str | None = Field(None, description="Null when nothing ran.")
    command: str = Field("", description="The command that started the run, such as `recover`.")
    name: str = Field("", description="Of the plan or checkpoint.")
    task: str | None = Field(None, description="The task that `execute` was given.")
    project_dir: str = Field(".", description="The project, relative to its repository.")
    status: Status = Field(
        description="At exit 0 it is `recovered` if a repair was kept, else `flaky` if a checkpoint failed and "
        "then passed unchanged, else `passed`, even if a step needed a retry or a loop."
    )
    reason: Reason | None = Field(None, description="Why the run is not green.")
    exit_code: int | None = Field(None, description="Null while the run is in progress.")
    base: str | None = Field(None, description="What `--base` named.")
    known_failures: int = Field(0, description="The failures that also occur at the base, and so don't count.")
    verified: bool = Field(
        False,
        description="The run exits 0, a checkpoint passed after the last step that isn't `always`, and nothing "
        "needs review.",
    )
    unverified: list[str] = Field(
        [], description="Each claim that no check covered, and each reason why the run is not verified."
    )
    review: list[ReviewFinding] = Field([], description="What a person should look at. Each is in `unverified` too.")
    violations: list[str] = Field([], description='What `arios review` rejected. Each is "rule: what broke it".')
    rejections: list[ReviewFinding] = Field([], description="The violations, each with its place.")
    errors: list[str] = Field([], description="What ended the run. `--json` prints these even when nothing ran.")
    warnings: list[str] = Field([], description="What went wrong without changing the verdict.")
    started_at: str | None = None
    finished_at: str | None = None
    activity: str | None = Field(None, description="What a run in progress is doing.")
    unfinished_log: str | None = Field(None, description="The log of the command that is running, or was cut short.")
    unfinished_patch: str | None = Field(None, description="The edits of an agent step that runs, or was killed.")
    steps: list[StepResult] = Field(
        [], description="Each step in the plan's order, with the end of its output and every try."
    )
    loop_counts: dict[str, int] = Field({}, description="By step, how many `on_failure` jumps it caused.")
    feedback_history: list[Feedback] = Field([], description="Each `on_failure` jump, in order.")
    rollback_attempted: bool = Field(False, description="Whether a red run undid its steps or restored the tree.")
    rollback_success: bool | None = Field(None, description="Whether no undo failed. Null if there was no rollback.")
    rollback_steps: list[RollbackStep] = Field([], description="Each step that was undone.")
    discarded_patches: list[str] = Field([], description="What restoring the tree took away.")
    checkpoints: list[CheckpointResult] = Field([], description="Each checkpoint as recovery left it.")
    hidden: list[CheckpointResult] = Field([], description="Each run of a hidden checkpoint; `phase` says when.")
    tree: TreeState | None = Field(None, description="Null when nothing ran, and for merged jobs.")
    next_step: NextStep | None = Field(None, description="Null when nothing is left to do.")
    recommendations: list[str] = Field([], description="All advice as sentences, the next step included.")
    learned: list[str] = Field([], description="What the run added to the knowledge base, or changed in it.")
    commit: str | None = Field(None, description="The commit that `--commit` made.")
    work_copy: str | None = Field(None, description="Where an isolated run worked.")
    patch_path: str | None = Field(None, description="The whole change of an isolated run: fix.patch if it is green.")
    applied: bool = Field(False, description="Whether `arios apply` has since put the verified patch into the tree.")
    reviewed_patch_path: str | None = Field(None, description="The change that the findings are about, for reading.")
    branch: str | None = Field(None, description="The branch that the run's commits are on, if it made one.")
    tasks: list[TaskResult] = Field([], description="Of `arios work`, in the backlog's order.")
    usage: Usage = Field(default_factory=Usage)

    @property
    def success(self) -> bool:
        return self.exit_code == 0

    @property
    def needs_review(self) -> bool:
        """The third verdict: the checks pass, and a person should look at the places in `review`."""
        return self.success and bool(self.review)


class RunSummary(Record):
    """One row of `arios runs list`."""

    run_id: str
    command: str
    name: str
    status: Status
    reason: Reason | None = None
    exit_code: int | None = None
    started_at: str
    finished_at: str | None = None
    needs_review: bool = False
    archived: bool = False
