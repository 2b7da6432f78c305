"""One command in flight: its pipes or terminal, and its keeper's reports."""

import contextlib
import fcntl
import os
import select
import signal
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from arios.process.command import LONGEST_ARGUMENT, SHELL, Command, Outcome
from arios.process.held_shell import HOLD_FD, HOLD_VARIABLES
from arios.process.keeper_client import KeeperLink, explain_start_failure
from arios.process.output import Capture, Transcript, WholeLines
from arios.process.redaction import Redactor
from arios.process.watching import Answerer, Watcher
from arios.schema.errors import PatternTooSlow

if TYPE_CHECKING:
    from arios.process.terminal import Terminal

_READ_SIZE = 1 << 16
_FLOOD_READ_SIZE = 1 << 18
_WIDE_PIPE = 1 << 20
_SCRIPT_FROM_FD_3 = 'eval "$(</dev/fd/3)" 3<&-'


class Job:
    def __init__(self, command: Command, redactor: Redactor, ready_pattern: str | None = None) -> None:
        self.command = command
        self.transcript = Transcript(redactor, command.log, command.on_output)
        self.link: KeeperLink | None = None
        self.exit_code: int | None = None
        self.all_gone = False
        self.matched = False
        self.timed_out = False
        self.stopped = False
        self._start_error: str | None = None
        self._started = time.monotonic()
        self._stop_by: float | None = None
        self._release_fd: int | None = None
        self._output = Capture(command.capture)
        self._stderr = Capture(command.capture)
        self._poller = select.poll()
        self._terminal: Terminal | None = None
        self._readers: dict[int, tuple[Capture, WholeLines | None]] = {}
        self._writers: dict[int, memoryview] = {}
        # The command's ends stay open here too. Its end is then one event, the keeper's report, and no write can break.
        self._open_fds: list[int] = []
        self._ready = None if ready_pattern is None else Watcher(ready_pattern)
        self._answerer = Answerer(command.answers) if command.answers else None

    def launch(self, link: KeeperLink, may_linger: bool, pulse: Path | None, held: bool = False) -> None:
        """With `held`, the shell waits for `release` before it runs its script."""
        command = self.command
        if not command.argv or not command.argv[0]:
            raise ValueError("the command is empty; name a program")
        argv: Sequence[str] = command.argv
        environment: Mapping[str, str] = command.env
        fds: dict[int, int] = {}
        if command.on_terminal:
            from arios.process.terminal import Terminal, terminal_environment

            self._terminal = Terminal()
            self._read_from(self._terminal.master, self._output)
            fds[0] = fds[1] = self._terminal.slave
            environment = terminal_environment(command)
        else:
            fds[1] = self._pipe_from_command(self._output)
        fds[2] = self._pipe_from_command(self._stderr) if command.split_stderr else fds[1]
        if command.stdin is not None:
            fds[0] = self._pipe_to_command(command.stdin)
        if len(argv[-1]) > LONGEST_ARGUMENT and tuple(argv[:-1]) == SHELL and "\0" not in argv[-1]:
            fds[3] = self._pipe_to_command(argv[-1].encode(errors="replace"))
            argv = [*SHELL, _SCRIPT_FROM_FD_3]
        if held:
            fds[HOLD_FD], self._release_fd = self._pipe()
            environment = {**environment, **HOLD_VARIABLES}
        link.launch(command, argv, environment, fds, may_linger, pulse)
        self.link = link
        self._poller.register(link.fileno(), select.POLLIN)

    def release(self, command: Command) -> None:
        """Lets a held shell go on to its script, as the command that it was started for."""
        assert self._release_fd is not None
        os.write(self._release_fd, b"\n")
        self.command = command
        self.transcript = Transcript(self.transcript.redactor, command.log, command.on_output)
        self._started = time.monotonic()

    def fail_to_start(self, exit_code: int, message: str) -> None:
        self._start_error = self.transcript.redactor.text(message)
        self.exit_code, self.all_gone = exit_code, True
        self.transcript.write(f"{message}\n".encode(errors="replace"))

    def pump(self, seconds: float) -> None:
        """Handles whatever happens first within that time."""
        for fd, _ in self._poller.poll(max(seconds, 0) * 1000):
            if fd in self._readers:
                self._read(fd)
            elif fd in self._writers:
                self._write(fd)
            else:
                self._take_report()
        self.transcript.tick()
        if self.command.stop_if and self.command.stop_if():
            self.stop()
        if self._stop_by is not None and time.monotonic() > self._stop_by and self.link and not self.all_gone:
            self.link.alive = False
            self.all_gone = True

    def stop(self, timed_out: bool = False) -> None:
        """Begins to stop it; `pump` sees that through. A command that has already ended keeps its exit code."""
        if not self.is_stopping and self.link and not self.all_gone:
            if self.exit_code is None:
                self.timed_out, self.stopped = timed_out, not timed_out
            self._stop_by = time.monotonic() + self.link.stop_patience
            self.link.ask_to_stop()

    @property
    def is_stopping(self) -> bool:
        return self._stop_by is not None

    def wait_until_gone(self) -> None:
        while not self.all_gone:
            self.pump(0.1)

    def abandon(self) -> None:
        """Stops it after an error, which may have come from a callback or in the middle of a keeper's report."""
        self.transcript.stop_listening()
        self.stop()
        if self.link:
            self.link.hang_up()
        self.wait_until_gone()

    def outcome(self) -> Outcome:
        output = self._output.value()
        return Outcome(
            exit_code=None if self.timed_out or self.stopped else self.exit_code,
            timed_out=self.timed_out,
            stopped=self.stopped,
            start_error=self._start_error,
            tail=self.transcript.tail(),
            output=output.replace(b"\r\n", b"\n") if self.command.on_terminal else output,
            stderr=self._stderr.value(),
            truncated=self._output.truncated or self._stderr.truncated,
            log=self.transcript.log,
            duration=time.monotonic() - self._started,
        )

    def stop_reporting(self) -> None:
        """From now on, output only goes to the log."""
        self.transcript.stop_listening()
        self._readers = {fd: (Capture(0), lines) for fd, (_, lines) in self._readers.items()}

    def close(self) -> None:
        while self._open_fds:
            os.close(self._open_fds.pop())
        if self._terminal:
            self._terminal.close()
            self._terminal = None
        try:
            while self._readers:
                _, (_, lines) = self._readers.popitem()
                if lines:
                    self.transcript.write(lines.rest())
        finally:
            self.transcript.close()

    def _pipe(self) -> tuple[int, int]:
        ends = os.pipe()
        self._open_fds += ends
        return ends

    def _pipe_from_command(self, capture: Capture) -> int:
        ours, theirs = self._pipe()
        self._read_from(ours, capture)
        return theirs

    def _read_from(self, fd: int, capture: Capture) -> None:
        os.set_blocking(fd, False)
        # Two streams meet in the log only between lines, or one could cut a secret of the other in two.
        self._readers[fd] = (capture, WholeLines() if self.command.split_stderr else None)
        self._poller.register(fd, select.POLLIN)

    def _pipe_to_command(self, data: bytes) -> int:
        theirs, ours = self._pipe()
        os.set_blocking(ours, False)
        self._writers[ours] = memoryview(data)
        self._poller.register(ours, select.POLLOUT)
        return theirs

    def _write(self, fd: int) -> None:
        with contextlib.suppress(BlockingIOError):
            self._writers[fd] = self._writers[fd][os.write(fd, self._writers[fd]) :]
        if not self._writers[fd]:
            self._poller.unregister(fd)
            del self._writers[fd]
            self._open_fds.remove(fd)
            os.close(fd)

    def _read(self, fd: int) -> int:
        capture, lines = self._readers[fd]
        if self._terminal and fd == self._terminal.master:
            data = self._terminal.read()
        else:
            try:
                data = os.read(fd, _FLOOD_READ_SIZE if capture.size > _WIDE_PIPE else _READ_SIZE)
            except BlockingIOError:
                return 0
        if not data:
            return 0
        if capture.size <= _WIDE_PIPE < capture.size + len(data):
            _widen(fd)
        capture.add(data)
        self.transcript.write(lines.add(data) if lines else data)
        self._match_patterns(fd, data)
        return len(data)

    def _match_patterns(self, fd: int, data: bytes) -> None:
        """Looks for the ready line and for prompts. A pattern that is too slow stops the command, with the reason."""
        try:
            if self._ready and not self.matched:
                self.matched = self._ready.sees(data)
            if self._answerer and self._terminal and fd == self._terminal.master:
                self._terminal.type_lines(self._answerer.answers_to(data))
        except PatternTooSlow as error:
            self._ready = self._answerer = None
            self._start_error = self.transcript.redactor.text(str(error))
            self.transcript.write(f"\n[arios: {error}]\n".encode(errors="replace"))
            self.stop()

    def _take_report(self) -> None:
        assert self.link
        report = self.link.next_report()
        try:
            for fd in self._readers:
                # No more than a pipe holds, since a daemon may write for ever.
                budget = _WIDE_PIPE
                while budget > 0 and (size := self._read(fd)):
                    budget -= size
        finally:
            if report and report.exit_code is not None:
                self.exit_code = report.exit_code
            self.all_gone = report is None or report.all_gone
        if report is None and self.exit_code is None and not self.is_stopping:
            self.exit_code = 128 + signal.SIGKILL
            self.transcript.write(b"\n[arios: the command was stopped, because its parent process was killed]\n")
        elif report and report.start_failure:
            self.fail_to_start(*explain_start_failure(self.command, *report.start_failure))


def _widen(fd: int) -> None:
    """A wider pipe lets a flood's writer run on while arios reads."""
    if hasattr(fcntl, "F_SETPIPE_SZ"):
        with contextlib.suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _WIDE_PIPE)
