"""The one place that starts processes, and that answers for their end."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from arios.process.command import Command, Outcome
from arios.process.held_shell import can_be_held
from arios.process.job import Job
from arios.process.keeper_client import KeeperLink, explain_start_failure
from arios.process.preemption import Preemption, indivisible
from arios.process.redaction import Redactor
from arios.process.running import WAIT_SLICE, Running
from arios.schema.errors import Interrupted, OutOfTime

__all__ = ["Running", "Supervisor"]


class Supervisor:
    def __init__(
        self, redactor: Redactor | None = None, hold_fds: Sequence[int] = (), pulse: Path | None = None
    ) -> None:
        self.redactor = redactor or Redactor()
        self.hold_fds = hold_fds
        """Files, such as a lock, that stay open until the last process is dead, even if arios dies first."""
        self.pulse = pulse
        """A file whose mtime says when the run was last alive. A change takes effect with the next command."""
        self.deadline: float | None = None
        """By time.monotonic(). Past it, work in flight is stopped and OutOfTime is raised."""
        self.overrides: dict[str, str] = {}
        """New values for variables that commands would otherwise inherit from arios."""
        self.after_command: Callable[[Outcome], None] | None = None
        self._preemption = Preemption(self.check)
        self._watches: list[Callable[[], None]] = []
        self._signals: list[int] = []
        self._shields: list[int] = []
        self._uninterruptible = 0
        self._idle: list[KeeperLink] = []
        self._held: list[Job] = []
        self._in_flight: list[Job] = []
        self._apps: list[Running] = []
        self._daemons: list[Running] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warm_up(self) -> None:
        """Starts the keeper without waiting for it, so that it is ready by the first command."""
        if not self._idle:
            with contextlib.suppress(OSError):  # the first command will say why
                self._idle.append(KeeperLink(self.hold_fds, self.pulse))

    @indivisible
    def anticipate(self, command: Command) -> None:
        """Starts the shell of a command that is likely to be run next. Its script waits until it is."""
        if can_be_held(command):
            job = self._launch(_as_held(command), shares_keeper=True, may_linger=False, held=True)
            if job.link:
                self._held.append(job)
            else:
                job.close()  # `run` will say why it can't start

    @indivisible
    def run(self, command: Command) -> Outcome:
        self.check()
        shares_keeper = not (command.keep_running or command.on_terminal)
        job = self._take_held_shell(command) or self._launch(command, shares_keeper, command.keep_running)
        self._in_flight.append(job)
        try:
            if command.meanwhile:
                command.meanwhile()
            self._follow(job)
        except (Interrupted, OutOfTime):
            try:
                job.stop()
                job.wait_until_gone()
            finally:
                self._release(job, reuse=shares_keeper and job.all_gone)
            raise
        except BaseException:
            try:
                job.abandon()
            finally:
                self._release(job, reuse=False)
            raise
        finally:
            self._in_flight.remove(job)
        if job.all_gone:
            self._release(job, reuse=shares_keeper)
            outcome = job.outcome()
        else:
            outcome = job.outcome()
            job.stop_reporting()
            self._daemons = [*_unfinished(self._daemons), Running(job, self.check)]
        if self.after_command:
            self.after_command(outcome)
        if not outcome.ok:
            self.check()  # a signal sent to every process is an interruption, not the command's failure
        return outcome

    @indivisible
    def start(self, command: Command, ready_pattern: str | None = None) -> Running:
        """Runs it in the background, without a timeout. It and its descendants live until `stop`."""
        self.check()
        job = self._launch(command, shares_keeper=False, may_linger=True, ready_pattern=ready_pattern)
        running = Running(job, self.check)
        self._apps = [*_unfinished(self._apps), running]
        return running

    @contextlib.contextmanager
    def as_will(self, command: Command) -> Iterator[None]:
        """If arios dies inside the block, a keeper runs the command, and holds the run's locks until it has ended."""
        command = self._with_overrides(command)
        with contextlib.closing(KeeperLink(self.hold_fds, self.pulse)) as link:
            with open(os.devnull, "wb") as nowhere:
                fds = dict.fromkeys((1, 2), nowhere.fileno())
                link.launch(command, command.argv, command.env, fds, may_linger=False, pulse=self.pulse, as_will=True)
            try:
                yield
            finally:
                link.ask_to_stop()

    @contextlib.contextmanager
    def holding(self, fd: int) -> Iterator[None]:
        """The keepers that start inside also keep this file open."""
        self.hold_fds = [*self.hold_fds, fd]
        try:
            yield
        finally:
            self.hold_fds = [held for held in self.hold_fds if held != fd]

    @contextlib.contextmanager
    def watching(self, watch: Callable[[], None]) -> Iterator[None]:
        """Inside, every wait calls `watch` often. If that raises, the work in flight is stopped."""
        self._watches.append(watch)
        try:
            yield
        finally:
            self._watches.remove(watch)

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        self.check()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, WAIT_SLICE))
            self.check()

    def check(self) -> None:
        if self._uninterruptible:
            return
        ignored = self._shields[-1] if self._shields else 0
        if len(self._signals) > ignored:
            raise Interrupted(self._signals[ignored])
        if self._shields:
            return
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise OutOfTime
        for running in self._apps + self._daemons:
            running.raise_error()
        for watch in self._watches:
            watch()

    def interrupt(self, signal_number: int) -> None:
        """Safe in a signal handler and from any thread."""
        self._signals.append(signal_number)
        self._preemption.begin_in(0)

    @contextlib.contextmanager
    def preempting(self) -> Iterator[None]:
        """Inside, a signal or the deadline also stops work that never calls `check`."""
        with self._preemption.allowed():
            if self.deadline is not None:
                self._preemption.begin_in(self.deadline - time.monotonic())
            yield

    @contextlib.contextmanager
    def shielded(self) -> Iterator[None]:
        """For clean-up: earlier signals and the deadline are ignored inside, but a new signal still interrupts."""
        self._shields.append(len(self._signals))
        try:
            yield
        finally:
            self._shields.pop()

    @contextlib.contextmanager
    def uninterruptible(self) -> Iterator[None]:
        """For restores: signals and the deadline wait for the first check after it."""
        self._uninterruptible += 1
        try:
            yield
        finally:
            self._uninterruptible -= 1

    @contextlib.contextmanager
    def handling_signals(self) -> Iterator[None]:
        with contextlib.ExitStack() as handlers:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    if number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN:
                        continue  # under nohup
                    previous = signal.signal(number, lambda received, _: self.interrupt(received))
                    handlers.callback(signal.signal, number, signal.SIG_DFL if previous is None else previous)
            yield

    @indivisible
    def stop_daemons(self) -> None:
        _stop_together(self._daemons)

    def close(self) -> None:
        while self._held:
            self._dismiss(self._held.pop())
        for job in list(self._in_flight):
            job.stop()
        _stop_together(self._apps + self._daemons)
        self._apps, self._daemons = [], []
        while self._idle:
            self._idle.pop().close()

    def _with_overrides(self, command: Command) -> Command:
        if not self.overrides:
            return command
        inherited = [name for name in self.overrides if command.env.get(name) == os.environ.get(name)]
        return replace(command, env={**command.env, **{name: self.overrides[name] for name in inherited}})

    def _take_held_shell(self, command: Command) -> Job | None:
        """Releases the shell that was started ahead if it is this command's, and otherwise ends it."""
        try:
            job = self._held.pop()
        except IndexError:
            return None
        command = self._with_overrides(command)
        if _as_held(command) != job.command:
            self._dismiss(job)
            return None
        job.release(command)
        return job

    def _dismiss(self, job: Job) -> None:
        job.stop()
        job.wait_until_gone()
        self._release(job, reuse=True)

    def _launch(
        self,
        command: Command,
        shares_keeper: bool,
        may_linger: bool,
        ready_pattern: str | None = None,
        held: bool = False,
    ) -> Job:
        command = self._with_overrides(command)
        self.redactor.learn(command.env)
        job = Job(command, self.redactor, ready_pattern)
        link = self._take_idle_keeper() if shares_keeper else None
        reused = link is not None
        try:
            link = link or KeeperLink(self.hold_fds, self.pulse)
            job.launch(link, may_linger, self.pulse, held)
        except ValueError as error:
            job.fail_to_start(126, str(error))
        except OSError as error:
            if reused and isinstance(error, ConnectionError):  # it was killed while idle
                job.close()
                return self._launch(command, shares_keeper, may_linger, ready_pattern, held)
            job.fail_to_start(*explain_start_failure(command, error.errno or 0, "program"))
        finally:
            if link and not job.link:
                link.close()
        return job

    def _take_idle_keeper(self) -> KeeperLink | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _follow(self, job: Job) -> None:
        timeout_at = time.monotonic() + job.command.timeout
        while not job.all_gone:
            left = timeout_at - time.monotonic()
            if job.is_stopping:
                job.pump(WAIT_SLICE)
            elif job.exit_code is None:
                self.check()
                job.pump(min(left, WAIT_SLICE))
                if left <= 0 and job.exit_code is None:
                    job.stop(timed_out=True)
            elif job.command.keep_running:
                return
            else:
                job.stop()  # its keeper is at it already; this bounds the wait

    def _release(self, job: Job, reuse: bool) -> None:
        if job.link and job.link.alive and reuse:
            self._idle.append(job.link)
        elif job.link:
            job.link.close()
        job.close()


def _as_held(command: Command) -> Command:
    """Where a held shell's output goes is settled only when it is released."""
    return replace(command, log=None, on_output=None)


def _unfinished(background: list[Running]) -> list[Running]:
    return [running for running in background if not running.finished]


def _stop_together(background: list[Running]) -> None:
    """So that they share one grace period."""
    for running in background:
        running.ask_to_stop()
    for running in background:
        running.join()
