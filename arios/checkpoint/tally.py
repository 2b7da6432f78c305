"""Collects the outcomes of one verification into its result."""

from collections.abc import Callable, Iterable

from arios.checkpoint.outcome import CheckOutcome
from arios.checkpoint.selection import is_load_error
from arios.journal.files import EMPTY_LOG
from arios.process.redaction import Redactor
from arios.schema.base import now
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.results import CheckpointResult, CheckResult, Failure, Verification, errors_first

_BLOCKING_STAGES = ("setup", "build")
_OUTPUT_CHARACTERS = 8000


class Tally:
    def __init__(self, checkpoint: Checkpoint, config: CheckpointConfig, redactor: Redactor) -> None:
        self.checks: dict[str, CheckResult] = {}
        self._outcomes: dict[str, CheckOutcome] = {}
        self._checkpoint = checkpoint
        self._blocking = [stage for stage in _BLOCKING_STAGES if stage in config.stage_commands]
        self._blocking += config.named_services
        self._services = list(config.named_services)
        # A check without a name goes by its command or URL, which may hold a token.
        self._shown = redactor.text
        self._started_at = now()

    @property
    def is_blocked(self) -> bool:
        """A stage has failed that the later checks depend on."""
        return self.has_failed(self._blocking)

    def block_on(self, name: str) -> None:
        """If this check fails, the later ones can't run."""
        self._blocking.append(name)

    def has_failed(self, names: Iterable[str]) -> bool:
        return any(self.checks[name].status == "failed" for name in names if name in self.checks)

    def skip(self, name: str, check: Check) -> None:
        self.checks[name] = CheckResult(name=self._shown(name), status="skipped", command=check.run)

    def add(self, name: str, check: Check, outcome: CheckOutcome, seconds: float, was_ready: bool = False) -> None:
        diagnosis = outcome.diagnosis
        blocks = (name in self._blocking and not was_ready) or diagnosis.blocked
        self._outcomes[name] = outcome
        self.checks[name] = CheckResult(
            name=self._shown(name),
            status="failed" if outcome.error else "passed",
            exit_code=outcome.exit_code,
            log=f"logs/{outcome.log.name}" if outcome.log else EMPTY_LOG,
            screenshot=f"logs/{outcome.screenshot.name}" if outcome.screenshot else None,
            tests=diagnosis.tests,
            command=check.run,
            output=outcome.output if outcome.error else "",
            error=outcome.error,
            duration_seconds=round(seconds, 3),
            runner=diagnosis.runner,
            blocked=bool(outcome.error) and blocks,
            replay=outcome.replay or self.checks[name].replay,  # A service is added again when it ends.
            flaky_tests=list(map(self._shown, diagnosis.flaky)),
        )

    def verification(self) -> Verification:
        red = {name: outcome for name, outcome in self._outcomes.items() if outcome.error}
        failures = []
        unlisted = []
        test_results = {}
        stopped_at = {}
        for name, outcome in self._outcomes.items():
            shown = self._shown(name)
            failures += of_check(shown, outcome.failures)
            unlisted += of_check(shown, outcome.diagnosis.unlisted if outcome.error else [])
            if results := outcome.diagnosis.test_results:
                test_results[shown] = {self._shown(test): verdict for test, verdict in results.items()}
            if places := outcome.diagnosis.stopped_at:
                stopped_at[shown] = {self._shown(test): place for test, place in places.items()}
        tests = [check for name, check in self.checks.items() if name.partition(":")[0] == "test" or check.tests]
        output = "\n".join(outcome.output for outcome in (red or self._outcomes).values() if outcome.output)
        result = CheckpointResult(
            name=self._checkpoint.name,
            phase=self._checkpoint.phase.id,
            passed=all(check.status == "passed" for check in self.checks.values()),
            flaky=not red and any(check.flaky_tests for check in self.checks.values()),
            app_runs=all(self.checks[name].status == "passed" for name in self._services if name in self.checks),
            tests_pass=all(check.status == "passed" for check in tests),
            output=output[-_OUTPUT_CHARACTERS:],
            errors=[_headline(name, outcome) for name, outcome in red.items()],
            checks=list(self.checks.values()),
            failures=errors_first(failures),
            started_at=self._started_at,
            finished_at=now(),
        )
        return Verification(
            result=result,
            test_results=test_results,
            unlisted=unlisted,
            kept_going=[self._shown(name) for name, outcome in self._outcomes.items() if outcome.kept_going],
            selected=self._by_check(lambda outcome: outcome.selected),
            missing=self._by_check(lambda outcome: outcome.missing),
            unloadable=self._by_check(_unloadable),
            stopped_at=stopped_at,
            called=next((outcome.called for outcome in red.values() if outcome.called), {}),
        )

    def _by_check(self, tests_of: Callable[[CheckOutcome], list[str]]) -> dict[str, list[str]]:
        found = {name: tests_of(outcome) for name, outcome in self._outcomes.items()}
        return {self._shown(name): list(map(self._shown, tests)) for name, tests in found.items() if tests}


def _unloadable(outcome: CheckOutcome) -> list[str]:
    by_message = [failure.test for failure in outcome.failures if failure.test and is_load_error(failure.message)]
    return list(dict.fromkeys([*outcome.unloadable, *by_message]))


def of_check(name: str, failures: Iterable[Failure]) -> list[Failure]:
    return [failure.model_copy(update={"check": name}) for failure in failures]


def _headline(name: str, outcome: CheckOutcome) -> str:
    first = next(iter(outcome.failures), None)
    if not first or (outcome.error or "") in first.message:
        return f"{name}: {first.message if first else outcome.error}"
    return f"{name}: {outcome.error}: " + ": ".join(filter(None, (first.location, first.first_line)))
