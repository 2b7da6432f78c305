"""One service, or the app: started on a terminal, awaited, kept up while the checks run, and stopped."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from arios.checkpoint.commands import command_of
from arios.checkpoint.outcome import CheckOutcome, failure_of
from arios.checkpoint.readiness import Probes
from arios.diagnosis.complaints import last_complaint
from arios.diagnosis.reader import diagnose_file
from arios.process.command import Command, shell
from arios.process.descendants import GRACE
from arios.process.supervisor import Running
from arios.process.text import last_line
from arios.process.workdir import Workdir
from arios.schema.base import format_duration
from arios.schema.checkpoint import APP, Check, Service
from arios.schema.results import Category, Failure

_READY_WHEN_ALIVE_SECONDS = 2.0
_POLL_SECONDS = 0.02
_COMMAND_POLL_SECONDS = 0.1
_PORT_WATCH_SECONDS = 1.0
_LEAST_LIFE_SECONDS = 0.3
"""A program that crashes right after its ready line is caught, however quick the checks are."""
_SERVICE_GRACE = 10.0
_STOP_COMMAND_SECONDS = 60.0

Problem = tuple[Category, str]


class RunningService:
    def __init__(self, workdir: Workdir, service: Service, check: Check, log: Path) -> None:
        """`check` has the service's command, with the folder and environment of its checkpoint."""
        self.service = service
        self.is_app = service.name == APP
        self.title = "the app" if self.is_app else f"the service {service.name}"
        self.problem: Problem | None = None
        self.is_ready = False
        self._workdir = workdir
        grace = service.stop_timeout or (GRACE if self.is_app else _SERVICE_GRACE)
        self.command = replace(command_of(workdir, check, log), terminal=True, grace=grace)
        self.probes = Probes(workdir, service, self.command)
        self._running: Running
        self._will = ExitStack()
        self._ready_at = 0.0
        self._watched_at = 0.0
        self._is_launcher = False
        self._had_daemons = False
        self._exit_code: int | None = None

    def launch(self) -> None:
        """After this, `stop` is owed."""
        with ExitStack() as will:
            if self.service.stop_command:
                will.enter_context(self._workdir.as_will(self._stop_command(None)))
            self._running = self._workdir.start(self.command, self.service.ready_pattern)
            self._will = will.pop_all()

    def await_ready(self) -> None:
        self.problem = self._why_never_ready()
        self.is_ready = not self.problem
        self._ready_at = time.monotonic()
        has_exited = self._running.exit_code == 0 and not self.service.ready_pattern
        self._is_launcher = has_exited or bool(self.service.stop_command)
        self._had_daemons = self._running.has_survivors

    def glance(self) -> None:
        """Notices a death while the checks run. It is cheap enough to be called all the time."""
        exit_code = self._running.exit_code
        if exit_code is None or self.problem:
            return
        self._had_daemons |= self._running.has_survivors
        if exit_code or not self.probes.can_tell_life:
            self._note_death(self._exit_without_successor())
        elif time.monotonic() - self._watched_at > _PORT_WATCH_SECONDS:
            self._watched_at = time.monotonic()
            self._note_death(self._closed_port())

    def examine(self) -> None:
        """Finds out, after the checks, whether it has lasted."""
        running = self._running
        while running.exit_code is None and (left := self._ready_at + _LEAST_LIFE_SECONDS - time.monotonic()) > 0:
            running.wait(left)
        # A wrapper such as nodemon outlives the server that it runs, so the probes are asked too.
        symptom = self._closed_port() or self._failed_ready_command()
        if symptom and running.exit_code is None:
            running.wait(_LEAST_LIFE_SECONDS)
        has_detached = running.exit_code == 0 and self.probes.can_tell_life
        self._note_death(symptom if has_detached else self._exit_without_successor() or symptom)

    def stop(self, log: Path | None) -> str | None:
        """Runs the stop command, and ends the processes that are left. Returns how the stop command failed."""
        self._exit_code = self._running.exit_code
        with self._will:
            try:
                if not self.service.stop_command:
                    return None
                command = self._stop_command(log)
                return failure_of(self._workdir.run(command), command.timeout)
            finally:
                self._running.stop()

    def outcome(self, wants_clues: bool) -> CheckOutcome:
        """What became of a stopped service. When a request has failed, the reason is usually in the server's log."""
        ran = self._running.stop()
        if not self.problem and not wants_clues:
            return CheckOutcome(output=ran.tail, log=ran.log)
        exit_code = self._exit_code if self.problem and self.problem[0] != "not_ready" else None
        logged = diagnose_file(ran.log, self._workdir.project, self.command.cwd, exit_code).failures
        if not self.problem:
            clues = [failure.model_copy(update={"severity": "warning"}) for failure in logged if failure.file]
            return CheckOutcome(failures=clues[:3], output=ran.tail, log=ran.log)
        category, message = self.problem
        understood = [failure for failure in logged if failure.is_understood]
        own = Failure(category=category, message=ran.start_error or message)
        if not understood and not ran.start_error and not self.is_app and (words := _last_words(ran.tail)):
            own = Failure(category=category, message=f"{message}. It said: {words}")
        failures = [own, *understood] if category == "not_ready" or not understood else understood
        return CheckOutcome(ran.start_error or message, failures, exit_code=exit_code, output=ran.tail, log=ran.log)

    def _stop_command(self, log: Path | None) -> Command:
        seconds = self.service.stop_timeout or _STOP_COMMAND_SECONDS
        argv = shell(self.service.stop_command or "")
        return replace(self.command, argv=argv, timeout=seconds, log=log, terminal=False, grace=GRACE)

    def _why_never_ready(self) -> Problem | None:
        service = self.service
        running = self._running
        started = time.monotonic()
        deadline = started + service.timeout
        while True:
            exit_code = running.exit_code
            waited = time.monotonic() - started
            if service.ready_pattern and not running.matched:
                awaited: str | None = f"its output never matched {service.ready_pattern!r}"
            elif self.probes.are_given or service.ready_pattern:
                awaited = self.probes.still_awaited(deadline)
            else:
                lasted = waited >= min(_READY_WHEN_ALIVE_SECONDS, service.timeout)
                awaited = None if lasted or exit_code == 0 else "it had only just started"
            # `docker compose up -d` exits 0 long before its port opens.
            if exit_code or (exit_code == 0 and awaited and not self.probes.are_given and not running.has_survivors):
                return "runtime_error", f"{self.title} exited with code {exit_code} before it was ready"
            if not awaited:
                return None
            if time.monotonic() >= deadline:
                return "not_ready", f"{self.title} was not ready after {format_duration(service.timeout)}: {awaited}"
            # Probes slow down with time, so that a failing health check doesn't flood the log.
            shortest = _COMMAND_POLL_SECONDS if service.ready_command else _POLL_SECONDS
            pause = min(shortest * max(1.0, waited / 2), 0.5)
            if exit_code is None:
                running.wait(pause)
            else:
                self._workdir.supervisor.sleep(pause)

    def _exit_without_successor(self) -> str | None:
        running = self._running
        if running.exit_code is None or (running.exit_code == 0 and running.has_survivors):
            return None
        if running.exit_code == 0 and self._had_daemons and not self.is_app:
            return "ended in the background"
        return None if running.exit_code == 0 and self._is_launcher else f"exited with code {running.exit_code}"

    def _closed_port(self) -> str | None:
        port = self.probes.closed_port()
        return f"stopped listening on port {port}" if port else None

    def _failed_ready_command(self) -> str | None:
        return "stopped passing its `ready_command`" if self.probes.command_failure() else None

    def _note_death(self, how: str | None) -> None:
        if how and not self.problem:
            self.problem = "runtime_error", f"{self.title} {how} before the checks ended"


def _last_words(output: str) -> str:
    return last_complaint(output)[:300] or last_line(output)
