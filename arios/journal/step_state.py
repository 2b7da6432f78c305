"""Where one step, one checkpoint or one recovery stands: the parts of a run's state."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from arios.schema import events as e
from arios.schema.report import StepStatus
from arios.schema.results import CheckpointResult, CheckResult, RecoveryAttempt, ReviewFinding, Verification

_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def real_paths(recorded: Iterable[str]) -> set[str]:
    """Events hold Unicode, so a name's other bytes are recorded as \\xNN. A name may also really be spelt so."""
    names = set(recorded)
    escaped = (os.fsencode(name) for name in names if "\\x" in name)
    return names | {os.fsdecode(_ESCAPED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), name)) for name in escaped}


@dataclass(slots=True)
class Try:
    started: e.StepStarted
    finished: e.StepFinished | None = None


@dataclass(slots=True)
class StepState:
    tries: list[Try] = field(default_factory=list)
    visit: int = 1
    failed_tries: int = 0
    """In this visit."""
    retries: int = 0
    spent: bool = False
    """This visit failed for good, and awaits `on_failure`."""
    skipped: bool = False
    feedback: str = ""
    agent: str | None = None
    """Who has taken over by `escalate`."""
    snapshot: str | None = None
    """The tree before this visit of an agent step."""
    edits: list[e.StepEdited] = field(default_factory=list)
    """What each run of an agent step changed."""
    edited_by_others: set[str] = field(default_factory=set)
    """Paths that a person changed since `snapshot`."""
    rerun_for: e.Jumped | None = None
    """The first jump that made it run again."""
    own_jump: e.Jumped | None = None
    """The first jump that its own failure caused."""

    @property
    def last(self) -> e.StepFinished | None:
        return self.tries[-1].finished if self.tries else None

    @property
    def in_flight(self) -> bool:
        return bool(self.tries) and self.last is None

    @property
    def status(self) -> StepStatus:
        if self.skipped:
            return "skipped"
        if self.last:
            return "passed" if self.last.passed else "failed"
        return "running" if self.tries else "pending"

    def revisit(self) -> None:
        self.visit += 1
        self.edited_by_others = set()
        self.failed_tries, self.spent, self.skipped, self.snapshot = 0, False, False, None


@dataclass
class CheckpointState:
    result: CheckpointResult | None = None
    """Of the tree as recovery left it."""
    settled: e.GateSettled | None = None
    attempts: list[e.AttemptFinished] = field(default_factory=list)
    budget_start: int = 0
    """Attempts before this index were paid from an earlier budget."""
    before_recovery: CheckpointResult | None = None
    fix: e.GateSettled | None = None
    flaked: bool = False
    search: e.CulpritSearched | None = None

    @property
    def counted(self) -> list[e.AttemptFinished]:
        """The agents' attempts under this budget, those given up included."""
        return [finished for finished in self.attempts[self.budget_start :] if finished.attempt.attempt]

    @property
    def attempts_used(self) -> int:
        return sum(uses_attempt(finished.attempt) for finished in self.counted)

    @property
    def attempts_used_earlier(self) -> int:
        """The attempts of earlier budgets, from which the numbers go on after a resume."""
        return sum(uses_attempt(finished.attempt) for finished in self.attempts[: self.budget_start])


@dataclass
class AttemptEvidence:
    """What an attempt has shown so far: its agent's log, and the checks that have judged it."""

    log: str | None = None
    checks: dict[tuple[str, str], CheckResult] = field(default_factory=dict)

    def add_check(self, event: e.CheckFinished, own_checkpoint: str) -> None:
        """Keeps a check's first run, since a rerun may be of a few tests only, unless the rerun ends otherwise."""
        key = (event.gate, event.check.name)
        is_news = key not in self.checks or self.checks[key].status != event.check.status
        if is_news and (event.gate == own_checkpoint or event.check.status == "failed"):
            self.checks[key] = event.check

    def added_to(self, attempt: RecoveryAttempt, verification: Verification | None = None) -> RecoveryAttempt:
        checks = verification.result.checks if verification else list(self.checks.values())
        return attempt.model_copy(update={"log": attempt.log or self.log, "checks": checks})


class EditsInFlight(NamedTuple):
    """An attempt or an agent step that may be editing the tree."""

    snapshot: str
    """The tree before it."""
    patch_path: str
    """The name of the redacted patch that shows its edits while it goes on."""


@dataclass
class OpenRecovery:
    """A transaction on the work tree that has been neither kept nor undone."""

    started: e.RecoveryStarted
    kept: list[e.AttemptFinished] = field(default_factory=list)
    in_flight: e.AttemptStarted | None = None
    evidence: AttemptEvidence = field(default_factory=AttemptEvidence)
    """That of the attempt in flight."""

    @property
    def snapshot(self) -> str:
        """The tree that the next attempt builds on."""
        return (self.kept[-1].snapshot if self.kept else None) or self.started.snapshot

    @property
    def kept_paths(self) -> set[str]:
        return real_paths(path for finished in self.kept for path in finished.attempt.changed_files)

    @property
    def review(self) -> list[ReviewFinding]:
        """What needs review in the repair so far."""
        return self.kept[-1].attempt.review if self.kept else []

    @property
    def verification(self) -> Verification:
        return (self.kept[-1].verification if self.kept else None) or self.started.verification


def uses_attempt(attempt: RecoveryAttempt) -> bool:
    return attempt.attempt > 0 and attempt.outcome != "gave_up"
