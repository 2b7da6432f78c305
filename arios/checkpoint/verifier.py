"""Runs a checkpoint's checks once, in order, and sums them up."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from arios.checkpoint.env_files import EnvFileError, with_env_files
from arios.checkpoint.file_and_url import check_file, check_url
from arios.checkpoint.outcome import CheckOutcome, failed
from arios.checkpoint.selection import Scope, Selection, scope_of
from arios.checkpoint.tally import Tally
from arios.journal.files import RunFiles
from arios.journal.recorder import redacted
from arios.process.workdir import Workdir
from arios.schema.checkpoint import STAGES_BEFORE_SERVICES, Check, CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.events import CheckFinished, CheckStarted, Event, NoteKind
from arios.schema.results import Verification

if TYPE_CHECKING:
    from arios.checkpoint.dependencies import Stamps
    from arios.checkpoint.services import Services

_RETRY_SECONDS = 0.2

Checking = Callable[[CheckpointConfig], AbstractContextManager[CheckpointConfig]]


def checks_of(config: CheckpointConfig, only: Collection[str] = ()) -> dict[str, Check]:
    """Stages, services and checks alike, by name. With `only`, services still start for those that may need them."""
    services = config.named_services
    checks = {name: Check(run=command) for name, command in config.stage_commands.items()}
    if config.test_command:
        checks["test"] = Check(run=config.test_command, timeout=config.test_timeout)
    for name, service in services.items():
        checks[name] = Check(run=service.command, timeout=service.timeout, cwd=service.cwd, env=service.env)
    checks |= config.named_checks
    names = config.check_names
    if only:
        needs_services = any(name not in STAGES_BEFORE_SERVICES and not checks[name].file for name in only)
        names = [name for name in names if name in only or (name in services and needs_services)]
    return {name: _with_defaults(checks[name], config) for name in names}


def _with_defaults(check: Check, config: CheckpointConfig) -> Check:
    """Gives a check the folder, environment and timeout of its checkpoint."""
    update = {
        "cwd": check.cwd or config.cwd,
        "env": {"CI": "true", **config.env, **check.env},
        "timeout": check.timeout or (config.timeout if check.run else None),
    }
    return check.model_copy(update=update)


@dataclass
class Verifier:
    """Verifies checkpoints in one workdir, and remembers which setup commands have run there."""

    workdir: Workdir
    files: RunFiles
    record: Callable[[Event], None] = lambda event: None
    """Hears of each check's start and end. By default they are not part of any run's record."""
    names_tests: bool = True
    """Whether to find out each test's result even where the log leaves it out."""
    checking: Checking = nullcontext
    """Is entered around each verification. A work copy gives its own, which fits the checkpoint to the copy."""
    note: Callable[[NoteKind, str], None] = lambda kind, text: None
    """Hears of what is amiss without failing a check, such as a service that could not be stopped."""
    _setups: dict[str, tuple[Stamps, CheckOutcome]] = field(default_factory=dict)

    def verify(
        self,
        checkpoint: Checkpoint,
        config: CheckpointConfig,
        only: Collection[str] = (),
        *,
        tests: Selection | None = None,
        keep_going: bool = False,
        traces: bool = False,
    ) -> Verification:
        """Run the checks. With `tests`, run only those, after the setup, build and start that they need.

        With `keep_going`, test runners don't stop at their first failure. With `traces`, they note which lines
        the chosen tests run.
        """
        with self.checking(config) as fitted:
            return self._verify(checkpoint, fitted, only, tests, keep_going, traces)

    def _verify(
        self,
        checkpoint: Checkpoint,
        config: CheckpointConfig,
        only: Collection[str],
        tests: Selection | None,
        keep_going: bool,
        traces: bool,
    ) -> Verification:
        redactor = self.workdir.redactor
        redactor.learn(config.env)
        checks = checks_of(config, only)
        chosen: Selection = {}
        if tests is not None:
            chosen = {name: tests[redactor.text(name)] for name in checks if redactor.text(name) in tests}
            if not chosen:
                raise ValueError("the selection names no check of the checkpoint")
            checks = checks_of(config, [name for name in checks if name in chosen or name in ("setup", "build")])
        tally = Tally(checkpoint, config, redactor)
        with self._services(config) as services:
            for name, check in checks.items():
                tally.skip(name, check)  # until it has a result
                if not tally.is_blocked and not (services and services.has_died):
                    scope = scope_of(chosen.get(name, ()), keep_going, traces)
                    log = self._begin(checkpoint, name)
                    started = time.monotonic()
                    try:
                        outcome = self._perform(config, name, check, log, scope, services)
                    except EnvFileError as error:
                        outcome = failed("config_error", str(error))
                        tally.block_on(name)
                    if outcome:
                        tally.add(name, check, outcome, time.monotonic() - started)
                        self._note_refused_write(name, outcome)
                self.record(CheckFinished(gate=checkpoint.id, check=tally.checks[name]))
            if services:
                self._finish_services(services, checkpoint, checks, tally)
        return redacted(tally.verification(), redactor)

    def _note_refused_write(self, name: str, outcome: CheckOutcome) -> None:
        if outcome.error and "read-only file system" in outcome.output.lower() and self.workdir.sandbox():
            remedy = "If it must write there, add the folder to `sandbox_writable` in arios.toml."
            self.note("warning", f"The check {name} tried to write where the sandbox doesn't let it. {remedy}")

    def _finish_services(
        self, services: Services, checkpoint: Checkpoint, checks: dict[str, Check], tally: Tally
    ) -> None:
        all_ran = all(result.status != "skipped" for result in tally.checks.values())
        for name, outcome in services.finish(wants_clues=tally.has_failed(tally.checks)):
            tally.add(name, checks[name], outcome, tally.checks[name].duration_seconds, was_ready=all_ran)
            if outcome.error:
                self.record(CheckFinished(gate=checkpoint.id, check=tally.checks[name]))

    def _services(self, config: CheckpointConfig) -> AbstractContextManager[Services | None]:
        if not config.starts_processes:
            return nullcontext()
        from arios.checkpoint.services import Services

        return Services(self.workdir, config, self.files, self.note)

    def _perform(
        self, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope, services: Services | None
    ) -> CheckOutcome | None:
        """Runs a check or starts a service. None if the death of a service cut that short."""
        check = with_env_files(self.workdir, config, name, check)
        stale = None
        if check.run and name != "setup":
            from arios.checkpoint.installed_copies import with_own_sources

            check, stale = with_own_sources(self.workdir, config, check)
        outcome = self._run_or_start(config, name, check, log, scope, services)
        return replace(outcome, replay=stale) if outcome and stale else outcome

    def _run_or_start(
        self, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope, services: Services | None
    ) -> CheckOutcome | None:
        if not services:
            return self._run(config, name, check, log, scope)
        with services.watched():
            if name in config.named_services:
                return services.start(name, check, log)
            return self._run(config, name, check, log, scope)
        return None

    def set_up_again(self, checkpoint: Checkpoint, config: CheckpointConfig) -> None:
        """After a rollback, brings what is installed back in step with the restored manifests."""
        with self.checking(config) as fitted:
            setup = checks_of(fitted)["setup"] if fitted.setup_command else None
            setup = setup and with_env_files(self.workdir, fitted, "setup", setup)
            if setup and not self._earlier_setup(setup):
                self._run(fitted, "setup", setup, self._begin(checkpoint, "setup"), Scope())

    def _begin(self, checkpoint: Checkpoint, name: str) -> Path:
        """Announces a check, and returns the path of its log."""
        name = self.workdir.redactor.text(name)
        log = self.files.new("logs", f"{checkpoint.name}-{name}", ".log")
        self.record(CheckStarted(gate=checkpoint.id, name=name, log=log))
        return self.files.folder / log

    def _run(self, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope) -> CheckOutcome:
        """Runs a check until it passes or its `wait` is over. A setup that is still current is not run again."""
        is_setup = name == "setup" and config.setup_command is not None
        if is_setup and (earlier := self._earlier_setup(check)):
            return earlier
        deadline = time.monotonic() + check.wait
        outcome = self._run_once(config, name, check, log, scope)
        while outcome.error and (left := deadline - time.monotonic()) > 0:
            self.workdir.supervisor.sleep(min(left, _RETRY_SECONDS))
            log.unlink(missing_ok=True)
            outcome = self._run_once(config, name, check, log, scope)
        if is_setup and not outcome.error:
            self._setups[_setup_key(check)] = self._manifest_stamps(check), outcome
        return outcome

    def _run_once(self, config: CheckpointConfig, name: str, check: Check, log: Path, scope: Scope) -> CheckOutcome:
        if check.run:
            from arios.checkpoint.per_test import check_tests

            return check_tests(self.workdir, config, name, check, log, scope, self.names_tests)
        if check.page:
            from arios.checkpoint.pages.check import check_page

            return check_page(self.workdir, config, check, log)
        return check_file(self.workdir, check) if check.file else check_url(self.workdir, check)

    def _earlier_setup(self, setup: Check) -> CheckOutcome | None:
        stamps, outcome = self._setups.get(_setup_key(setup), (None, None))
        return outcome if outcome and stamps == self._manifest_stamps(setup) else None

    def _manifest_stamps(self, setup: Check) -> Stamps:
        from arios.checkpoint.dependencies import manifest_stamps

        return manifest_stamps(self.workdir.folder(setup.cwd), self.workdir.root)


def _setup_key(setup: Check) -> str:
    return repr((setup.run, setup.cwd, setup.env))
