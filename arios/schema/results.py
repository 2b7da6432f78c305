"""What verifying and recovering a checkpoint found."""

from collections.abc import Iterable
from typing import ClassVar, Literal

from pydantic import Field

from arios.schema.base import Record

Category = Literal[
    "test_failure",
    "syntax_error",
    "type_error",
    "lint",
    "build_error",
    "missing_dependency",
    "command_not_found",
    "permission",
    "port_in_use",
    "runtime_error",
    "config_error",
    "timeout",
    "not_ready",
    "missing_output",
    "unknown",
]
Verdict = Literal["passed", "failed", "skipped"]
AttemptOutcome = Literal[
    "fixed", "progress", "no_progress", "rejected", "plan_failed", "agent_error", "gave_up", "interrupted"
]
REVERT = "revert"
"""The `agent` of the attempt that takes a culprit back."""


class Failure(Record, defer_build=False):
    """One thing that a check reported as wrong."""

    check: str | None = None
    category: Category = "unknown"
    message: str = ""
    file: str | None = Field(None, description="Relative to the project.")
    line: int | None = None
    test: str | None = None
    severity: Literal["error", "warning"] = "error"
    tool: str | None = Field(None, description="The program whose output this was read from.")

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""

    @property
    def first_line(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def is_understood(self) -> bool:
        """Whether more is known of it than its text."""
        return self.category != "unknown" or bool(self.file)


def errors_first(failures: Iterable[Failure]) -> list[Failure]:
    return sorted(failures, key=lambda failure: failure.severity != "error")


class TestTotals(Record):
    __test__: ClassVar[bool] = False  # or pytest would collect it

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    @property
    def ran(self) -> int:
        return self.passed + self.failed


class Diagnosis(Record):
    """One log, read."""

    failures: list[Failure] = []
    tests: TestTotals | None = None
    test_results: dict[str, Verdict] = Field({}, description="Each test that the log names, by id.")
    runner: str | None = Field(None, description="The test runner that was recognised.")
    blocked: bool = Field(False, description="Code did not compile, import or collect, so tests could not run.")
    unlisted: list[Failure] = Field([], description="The failures beyond those that `failures` has room for.")
    stopped_at: dict[str, tuple[str, int]] = Field({}, description="How far each failed test got in its own file.")
    expected_failures: int = Field(0, description="How many of the skipped tests ran, and failed as they should.")
    flaky: list[str] = Field([], description="The tests that failed, and passed when their runner tried again.")


class CheckResult(Record):
    """One check's run."""

    name: str
    status: Verdict
    exit_code: int | None = None
    log: str | None = Field(None, description="Relative to the report folder.")
    screenshot: str | None = Field(None, description="A PNG of a `page` check, relative to the report folder.")
    tests: TestTotals | None = None
    command: str | None = None
    output: str = Field("", description="The tail of a failed check's output.")
    error: str | None = None
    duration_seconds: float = 0.0
    runner: str | None = None
    blocked: bool = Field(False, description="It failed before it could judge: a build, start, import or collection.")
    known_failures: int = Field(0, description="How many of its failures also occur at the base.")
    replay: str | None = Field(None, description="If it ran a cache or an installed copy, this says what to change.")
    flaky_tests: list[str] = Field([], description="These tests failed, and passed when their runner tried again.")


class ReviewFinding(Record, defer_build=False):
    """A place that a person should look at, although the checks pass."""

    rule: str
    message: str
    file: str | None = Field(None, description="Relative to the project.")
    line: int | None = None

    @property
    def location(self) -> str:
        return Failure(file=self.file, line=self.line).location

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.rule, self.location, self.message)))


class RecoveryAttempt(Record):
    """One try at repairing a checkpoint."""

    attempt: int = Field(description="From 1, and counting on after a resume; a replay and a revert are 0.")
    agent: str = ""
    diagnosis: str = ""
    debug_plan_path: str | None = None
    patch_path: str | None = None
    result: Literal["fixed", "failed"] = "failed"
    outcome: AttemptOutcome = Field(
        "no_progress",
        description="`fixed` made the checkpoint green and `progress` got further; both are kept. The others are "
        "rolled back: `rejected` broke a rule, `plan_failed` had a step of its debug plan fail, "
        "`agent_error` crashed or timed out and left nothing, `gave_up` could not help and uses no "
        "attempt, `interrupted` was stopped and counts, and `no_progress` is any other result.",
    )
    violations: list[str] = Field([], description='Each is "rule: what broke it".')
    review: list[ReviewFinding] = Field([], description="What needs review in the whole repair so far.")
    detail: str = Field("", description="Why the attempt ended as it did.")
    changed_files: list[str] = []
    patch_replayable: bool = Field(True, description="False if redaction altered the patch, or a file was too large.")
    log: str | None = None
    checks: list[CheckResult] = Field([], description="The checks that judged it.")
    cost_usd: float | None = None
    started_at: str | None = None
    finished_at: str | None = None


def is_revert(attempt: int, agent: str) -> bool:
    return attempt == 0 and agent == REVERT


class RecoveryResult(Record):
    """All the attempts on one checkpoint."""

    fixed: bool
    verified: bool = Field(False, description="It is fixed, and nothing needs review.")
    review: list[ReviewFinding] = Field([], description="What needs review in the run, as in the report.")
    final_diagnostic: str = ""
    attempts: list[RecoveryAttempt] = []
    unfinished: RecoveryAttempt | None = Field(
        None, description="The attempt that is running, or in which the run was killed. Its edits are not rolled back."
    )
    failures: list[Failure] = Field([], description="What was wrong when recovery began.")
    checks: list[CheckResult] = Field([], description="The checks as they were when recovery began.")
    checked_at: str | None = Field(None, description="When those checks started.")
    patch_path: str | None = Field(None, description="The fix, whole.")


class CulpritHunk(Record):
    """One place in the change that broke a checkpoint."""

    file: str = Field(description="Relative to the project.")
    line: int | None = Field(None, description="In the file as it is now; null if the file is gone or is not text.")
    text: str = Field("", description="The start of what the change did there: removed lines with -, added with +.")

    @property
    def location(self) -> str:
        return Failure(file=self.file, line=self.line).location


class Culprit(Record):
    """The change that turned a checkpoint red."""

    commit: str | None = Field(None, description="Null for uncommitted changes and for the run's own steps.")
    subject: str = Field("", description="The commit's subject, or what the uncommitted change is.")
    author: str | None = None
    step: str | None = Field(None, description="The id of the run's step that made the change, if that is known.")
    last_green: str | None = Field(None, description="The commit before the change, at which what fails now passed.")
    hunks: list[CulpritHunk] = Field([], description="The fewest places whose undoing passes; empty if not found.")
    revert_patch_path: str | None = Field(None, description="A patch that takes those hunks back.")
    revert_passes: bool = Field(False, description="The whole checkpoint passed with that patch.")

    @property
    def label(self) -> str:
        """The change in a few words, such as `commit 1a2b3c4 (Tidy up)`."""
        return f"commit {self.commit[:7]} ({self.subject})" if self.commit else self.subject


class CheckpointResult(Record):
    """The last verification of one checkpoint."""

    name: str = "default"
    phase: str | None = None
    passed: bool
    flaky: bool = False
    app_runs: bool = True
    tests_pass: bool = True
    output: str = ""
    errors: list[str] = []
    checks: list[CheckResult] = []
    failures: list[Failure] = []
    known_failures: int = Field(0, description="How many more failures there are that also occur at the base.")
    new_failures: int | None = Field(None, description="Beside known failures: how many others, listed or not.")
    culprit: Culprit | None = Field(None, description="What turned it red. It stays when a repair has followed.")
    culprit_note: str | None = Field(None, description="Why there is no culprit, or what the one found leaves open.")
    suspects: list[str] = Field([], description="With no culprit: the commits that may be it, newest first.")
    recovery: RecoveryResult | None = None
    started_at: str | None = None
    finished_at: str | None = None

    @property
    def failed_checks(self) -> list[CheckResult]:
        return [check for check in self.checks if check.status == "failed"]

    @property
    def attempts(self) -> list[RecoveryAttempt]:
        return self.recovery.attempts if self.recovery else []


class Verification(Record):
    """A result with the evidence that comparisons need and the report leaves out."""

    result: CheckpointResult
    # The first release's journals hold it under the alias.
    test_results: dict[str, dict[str, Verdict]] = Field({}, alias="ledgers", description="By check name and test id.")
    unlisted: list[Failure] = Field([], description="The failures beyond those that the result lists.")
    known: list[Failure] = Field([], description="The failures that also occur at the base, and so don't count.")
    kept_going: list[str] = Field([], description="The checks whose runner was made to go on after a failure.")
    selected: dict[str, list[str]] = Field({}, description="For each check that ran only in part, what was chosen.")
    missing: dict[str, list[str]] = Field({}, description="By check, the chosen tests that did not run.")
    unloadable: dict[str, list[str]] = Field(
        {}, description="By check, the tests and files that could not load, compile, set up or resolve a name."
    )
    stopped_at: dict[str, dict[str, tuple[str, int]]] = Field(
        {}, description="By check and failed test, the file and line that the test's own code had reached."
    )
    called: dict[str, list[int]] = Field(
        {}, description="By file, the lines that the failed tests ran, if they were traced."
    )


class OutsideTree(Record):
    """What the guard looks at that no snapshot holds."""

    in_git: bool
    excludes: str = Field(description="The text of git's info/exclude.")
    stand_ins: dict[str, str] = Field(description="By path, a digest of each handmade program that is first on PATH.")
