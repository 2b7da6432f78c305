"""Collects the findings of one verification into its result."""

from collections.abc import Iterable

from arios.checkpoint.finding import Finding
from arios.journal.files import EMPTY_LOG
from arios.process.redaction import Redactor
from arios.schema.base import now
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.definition import Gate
from arios.schema.results import CheckpointResult, CheckResult, Failure, Verification

BLOCKING_STAGES = ("setup", "build", "start")
_OUTPUT_CHARACTERS = 8000


class Tally:
    def __init__(self, gate: Gate, config: CheckpointConfig, redactor: Redactor) -> None:
        self.checks: dict[str, CheckResult] = {}
        self._findings: dict[str, Finding] = {}
        self._gate = gate
        self._blocking = [stage for stage in BLOCKING_STAGES if stage in config.stage_commands]
        # A check without a name goes by its command or URL, which may hold a token.
        self._shown = redactor.text
        self._started_at = now()

    @property
    def is_blocked(self) -> bool:
        """A stage has failed that the later checks depend on."""
        return self.has_failed(self._blocking)

    def has_failed(self, names: Iterable[str]) -> bool:
        return any(self.checks[name].status == "failed" for name in names if name in self.checks)

    def skip(self, name: str, check: Check) -> None:
        self.checks[name] = CheckResult(name=self._shown(name), status="skipped", command=check.run)

    def add(self, name: str, check: Check, finding: Finding, seconds: float, was_ready: bool = False) -> None:
        diagnosis = finding.diagnosis
        blocks = (name in self._blocking and not was_ready) or bool(diagnosis and diagnosis.blocked)
        self._findings[name] = finding
        self.checks[name] = CheckResult(
            name=self._shown(name),
            status="failed" if finding.error else "passed",
            exit_code=finding.exit_code,
            log=f"logs/{finding.log.name}" if finding.log else EMPTY_LOG,
            tests=diagnosis.tests if diagnosis else None,
            command=check.run,
            output=finding.output if finding.error else "",
            error=finding.error,
            duration_seconds=round(seconds, 3),
            runner=diagnosis.runner if diagnosis else None,
            blocked=bool(finding.error) and blocks,
        )

    def verification(self) -> Verification:
        red = {name: finding for name, finding in self._findings.items() if finding.error}
        failures = [
            failure.model_copy(update={"check": self._shown(name)})
            for name, finding in self._findings.items()
            for failure in finding.failures
        ]
        tests = [check for name, check in self.checks.items() if name.partition(":")[0] == "test" or check.tests]
        output = "\n".join(finding.output for finding in (red or self._findings).values() if finding.output)
        result = CheckpointResult(
            name=self._gate.name,
            phase=self._gate.phase.id,
            passed=all(check.status == "passed" for check in self.checks.values()),
            app_runs="start" not in self.checks or self.checks["start"].status == "passed",
            tests_pass=all(check.status == "passed" for check in tests),
            output=output[-_OUTPUT_CHARACTERS:],
            errors=[_headline(name, finding) for name, finding in red.items()],
            checks=list(self.checks.values()),
            failures=sorted(failures, key=lambda failure: failure.severity != "error"),
            started_at=self._started_at,
            finished_at=now(),
        )
        ledgers = {
            self._shown(name): {self._shown(test): verdict for test, verdict in finding.diagnosis.ledger.items()}
            for name, finding in self._findings.items()
            if finding.diagnosis and finding.diagnosis.ledger
        }
        return Verification(result=result, ledgers=ledgers)


def _headline(name: str, finding: Finding) -> str:
    first: Failure | None = next(iter(finding.failures), None)
    if not first or (finding.error or "") in first.message:
        return f"{name}: {first.message if first else finding.error}"
    cause = first.message.partition("\n")[0]
    return f"{name}: {finding.error}: " + (f"{first.location}: {cause}" if first.location else cause)
