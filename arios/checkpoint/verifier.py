"""Runs a checkpoint's checks once, in order, and sums them up."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from arios.checkpoint.commands import check_command
from arios.checkpoint.dependencies import Stamps, manifest_stamps
from arios.checkpoint.finding import Bench, Finding
from arios.checkpoint.resources import check_file, check_url
from arios.checkpoint.tally import Tally
from arios.diagnosis.reader import diagnose_file
from arios.journal.files import RunFiles
from arios.journal.recorder import Recorder, redacted
from arios.process.supervisor import Supervisor
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.definition import Gate
from arios.schema.events import CheckFinished, CheckStarted
from arios.schema.results import Verification

if TYPE_CHECKING:
    from arios.checkpoint.app import App

_RETRY_SECONDS = 0.2


def checks_of(config: CheckpointConfig, only: Collection[str] = ()) -> dict[str, Check]:
    """Stages and checks alike, by name. With `only`, the app is still started for those that may need it."""
    checks = {
        stage: Check(run=command, timeout=config.test_timeout if stage == "test" else None)
        for stage, command in config.stage_commands.items()
    } | config.named_checks
    if not only:
        return checks
    needs_app = any(name not in ("setup", "build", "lint") and not checks[name].file for name in only)
    return {name: check for name, check in checks.items() if name in only or (name == "start" and needs_app)}


class Verifier:
    def __init__(
        self,
        project: Path,
        root: Path,
        supervisor: Supervisor,
        files: RunFiles,
        recorder: Recorder,
        env: Mapping[str, str],
        on_output: Callable[[str], None] | None = None,
    ) -> None:
        self._bench = partial(Bench, project, root, supervisor, env=env, on_output=on_output)
        self._files = files
        self._recorder = recorder
        self._redactor = supervisor.redactor
        self._setups: dict[str, tuple[Stamps, Finding]] = {}

    def verify(self, gate: Gate, config: CheckpointConfig, only: Collection[str] = ()) -> Verification:
        bench = self._bench(config)
        checks = checks_of(config, only)
        self._redactor.learn(config.env)
        tally = Tally(gate, config, self._redactor)
        app: App | None = None
        try:
            for name, check in checks.items():
                if tally.is_blocked:
                    tally.skip(name, check)
                else:
                    log, started = self._begin(gate, name), time.monotonic()
                    if name == "start" and config.start_command:
                        app = _new_app(bench, log)
                        finding = app.start()
                    else:
                        finding = self._run(bench, name, check, log)
                    tally.add(name, check, finding, time.monotonic() - started)
                self._recorder.stage(CheckFinished(gate=gate.id, check=tally.checks[name]))
            if app and not tally.has_failed(["start"]):
                self._finish_app(app, gate, bench, checks["start"], tally)
        finally:
            if app:
                app.close()
        return redacted(tally.verification(), self._redactor)

    def set_up_again(self, gate: Gate, config: CheckpointConfig) -> None:
        """After a rollback, brings what is installed back in step with the restored manifests."""
        if config.setup_command:
            bench = self._bench(config)
            if not self._earlier_setup(bench):
                self._run(bench, "setup", Check(run=config.setup_command), self._begin(gate, "setup"))

    def _begin(self, gate: Gate, name: str) -> Path:
        name = self._redactor.text(name)
        log = self._files.new("logs", f"{gate.name}-{name}", ".log")
        self._recorder.record(CheckStarted(gate=gate.id, name=name, log=log))
        return self._files.folder / log

    def _run(self, bench: Bench, name: str, check: Check, log: Path) -> Finding:
        is_setup = name == "setup" and bench.config.setup_command is not None
        if is_setup and (earlier := self._earlier_setup(bench)):
            return earlier
        deadline = time.monotonic() + check.wait
        while (finding := _look(bench, name, check, log)).error and (left := deadline - time.monotonic()) > 0:
            bench.supervisor.sleep(min(left, _RETRY_SECONDS))
            log.unlink(missing_ok=True)
        if is_setup and not finding.error:
            self._setups[_setup_key(bench)] = manifest_stamps(bench.cwd(), bench.root), finding
        return finding

    def _earlier_setup(self, bench: Bench) -> Finding | None:
        stamps, finding = self._setups.get(_setup_key(bench), (None, None))
        return finding if finding and stamps == manifest_stamps(bench.cwd(), bench.root) else None

    def _finish_app(self, app: App, gate: Gate, bench: Bench, check: Check, tally: Tally) -> None:
        finding = app.finish()
        if not finding.error and tally.has_failed(tally.checks):
            # When a request fails, the reason is usually in the server's log.
            logged = diagnose_file(finding.log, bench.project, bench.cwd()).failures
            clues = [failure.model_copy(update={"severity": "warning"}) for failure in logged if failure.file]
            finding = replace(finding, failures=clues[:3])
        tally.add("start", check, finding, tally.checks["start"].duration_seconds, was_ready=True)
        if finding.error:
            self._recorder.stage(CheckFinished(gate=gate.id, check=tally.checks["start"]))


def _new_app(bench: Bench, log: Path) -> App:
    from arios.checkpoint.app import App

    return App(bench, log)


def _look(bench: Bench, name: str, check: Check, log: Path) -> Finding:
    if check.run:
        return check_command(bench, name, check, log)
    return check_file(bench, check) if check.file else check_url(bench, check)


def _setup_key(bench: Bench) -> str:
    return repr((bench.config.setup_command, bench.config.cwd, bench.config.env))
