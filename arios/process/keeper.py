"""The keeper: the parent of every command, which outlives arios just long enough to stop them all.

It runs as a script, with a socket to arios as its stdin, and starts with every run, so it imports only the cheapest
modules of the standard library. As a subreaper it inherits every orphan: having no child proves that nothing is left.
"""

import _socket
import errno
import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any
else:
    import _signal as signal

GRACE = 2.0
KILL_PATIENCE = 5.0
_PULSE_INTERVAL = 1.0
_PR_SET_CHILD_SUBREAPER = 36
_LINUX = sys.platform == "linux"


def send(channel: _socket.socket, message: "Any", fds: "Sequence[int]" = ()) -> None:
    body = marshal.dumps(message)
    data = len(body).to_bytes(4) + body
    numbers = b"".join([fd.to_bytes(4, sys.byteorder) for fd in fds])
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)] if fds else []
    quietly = getattr(_socket, "MSG_NOSIGNAL", 0)
    sent = channel.sendmsg([data], rights, quietly)
    if sent < len(data):
        channel.sendall(data[sent:], quietly)


def receive(channel: _socket.socket) -> "tuple[Any, list[int]]":
    """The next message and its file descriptors. The message is None once the other side is gone."""
    try:
        header, rights, _, _ = channel.recvmsg(4, 64)
        size = int.from_bytes(header)
        body = b""
        while len(body) < size and (part := channel.recv(size - len(body))):
            body += part
    except ConnectionError:
        return None, []
    if not body or len(body) < size:
        return None, []
    return marshal.loads(body), memoryview(rights[0][2]).cast("i").tolist() if rights else []


def _kill(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _descendants(session: int) -> "Iterator[tuple[int, int]]":
    """Ids and process groups. The newest come first, and at once, to catch a process that keeps forking away."""
    ours = {os.getpid(): True, 0: False}
    if not _LINUX:
        yield from _descendants_by_ps(session)
        return
    for name in reversed(os.listdir("/proc")):
        if name.isdigit() and (pid := int(name)) != os.getpid():
            parent, group = _parent_and_group(pid)
            line = [pid]
            while parent not in ours and parent not in line:
                line.append(parent)
                parent = _parent_and_group(parent)[0]
            ours.update(dict.fromkeys(line, ours.get(parent, False)))
            if ours[pid]:
                yield pid, group


def _parent_and_group(pid: int) -> tuple[int, int]:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
            fields = status.read(512).rpartition(b")")[2].split(None, 3)
        return int(fields[1]), int(fields[2])
    except (OSError, IndexError):
        return 0, 0


def _descendants_by_ps(session: int) -> "Iterator[tuple[int, int]]":
    """Without subreapers, orphans can be told only by their session."""
    import contextlib
    import subprocess

    listing = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=,ppid=,pgid="], start_new_session=True)
    rows = [[int(field) for field in line.split()] for line in listing.splitlines()]
    ours = set()
    for pid, _, _ in rows:
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session:
                ours.add(pid)
    while children := {pid for pid, parent, _ in rows if parent in ours} - ours:
        ours |= children
    return ((pid, group) for pid, _, group in rows if pid in ours and pid != os.getpid())


def _stop_descendants(session: int, told_group: int, are_gone: "Callable[[float], bool]") -> bool:
    """TERM, a grace period, then KILL. `are_gone` may wait that many seconds. False if something can't be killed."""
    for pid, group in list(_descendants(session)):
        if group != told_group:  # many programs take a second TERM as "skip the clean-up"
            _kill(pid, signal.SIGTERM)
        _kill(pid, signal.SIGCONT)
    kill_at = time.monotonic() + GRACE
    while not are_gone(0.02 if time.monotonic() < kill_at else 0.002):
        if time.monotonic() >= kill_at:
            for pid, group in _descendants(session):
                if group > 1 and group != os.getpgrp():
                    _kill(-group, signal.SIGKILL)  # unlike a walk, this can't be outrun by forking
                _kill(pid, signal.SIGKILL)
        if time.monotonic() > kill_at + KILL_PATIENCE:
            return False
    return True


def _reap(statuses: dict[int, int]) -> bool:
    """Collects the children that have ended, and tells whether none is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = ended[1]
    except ChildProcessError:
        return True
    return False


def _find(program: bytes, environment: dict[bytes, bytes]) -> bytes:
    if b"/" in program:
        return program
    for folder in environment.get(b"PATH", os.defpath.encode()).split(b":"):
        if os.access(path := os.path.join(folder or b".", program), os.X_OK) and not os.path.isdir(path):
            return path
    raise FileNotFoundError(errno.ENOENT, "not on PATH")


def _spawn_on_terminal(program: bytes, argv: list[bytes], environment: dict[bytes, bytes], fds: dict[int, int]) -> int:
    """The keeper owns the terminal: if the command did, its exit would hang up on the daemons that it started."""
    import fcntl
    import subprocess
    import termios

    def take_the_foreground() -> None:
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(1, os.getpgrp())
        signal.signal(signal.SIGTTOU, signal.SIG_DFL)
        if 3 in fds:
            os.dup2(fds[3], 3)

    fcntl.ioctl(fds[1], termios.TIOCSCTTY, 0)
    process = subprocess.Popen(
        argv,
        executable=program,
        env=environment,
        stdin=fds[0],
        stdout=fds[1],
        stderr=fds[2],
        close_fds=False,
        process_group=0,
        preexec_fn=take_the_foreground,
    )
    process.returncode = 0  # or Popen would reap it behind our back
    return process.pid


class _Keeper:
    """Runs one command at a time. Reports are (exit code, whether nothing is left, errno and place of a bad start)."""

    def __init__(self, pulse: bytes) -> None:
        self.channel = _socket.socket(fileno=0)
        self.connected = True
        self.pulse = pulse
        self.next_pulse = 0.0
        self.environment: dict[bytes, bytes] = {}
        self.leader = 0
        self.told_group = 0
        self.must_stop = False
        self.wakeup, wakeup_writer = os.pipe()
        os.set_blocking(wakeup_writer, False)
        signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
        self.poller = select.poll()
        self.poller.register(0, select.POLLIN)
        self.poller.register(self.wakeup, select.POLLIN)

    def serve(self) -> None:
        while self.connected:
            request, fds = self.listen(_PULSE_INTERVAL)
            if request and not self.keep(request, fds):
                return

    def listen(self, seconds: float) -> "tuple[Any, list[int]]":
        """Waits for a child's end or for word from arios. Returns a request to run, if that is what came."""
        if self.connected and time.monotonic() >= self.next_pulse:
            self.beat()
        if self.connected:
            seconds = max(0, min(seconds, self.next_pulse - time.monotonic()))
        for fd, _ in self.poller.poll(seconds * 1000):
            if fd == self.wakeup:
                os.read(fd, 4096)
                continue
            message, fds = receive(self.channel)
            if isinstance(message, tuple):
                return message, fds
            self.must_stop = True
            if message is None:
                self.tell_group()
                self.beat()
                self.connected = False
                self.poller.unregister(0)
        return None, []

    def beat(self) -> None:
        self.next_pulse = time.monotonic() + _PULSE_INTERVAL
        if self.pulse:
            now = time.time_ns()
            try:
                if not os.access(self.pulse, os.F_OK):
                    os.close(os.open(self.pulse, os.O_WRONLY | os.O_CREAT, 0o600))
                os.utime(self.pulse, ns=(now, now))
            except OSError:
                return  # an older pulse only makes resume more careful

    def tell_group(self) -> None:
        if self.leader and not self.told_group:
            self.told_group = self.leader
            _kill(-self.leader, signal.SIGTERM)

    def keep(self, request: "Any", fds: list[int]) -> bool:
        """Sees a command and its descendants to their end. False if one of them can't be killed."""
        program, argv, cwd, environment, slots, on_terminal, may_linger, pulse = request
        if environment is not None:
            self.environment = environment
        if pulse != self.pulse:
            self.pulse = pulse
            self.beat()
        self.must_stop, self.told_group, self.leader = False, 0, 0
        if not self.spawn(program, argv, cwd, {slot: fds[index] for slot, index in slots.items()}, on_terminal):
            return True
        while not self.must_stop:
            self.listen(_PULSE_INTERVAL)
            if self.are_gone():
                return True
            if not self.leader and not may_linger:
                break
        self.tell_group()

        def are_gone(seconds: float) -> bool:
            self.listen(seconds)
            return self.are_gone()

        return _stop_descendants(os.getpid(), self.told_group, are_gone)

    def spawn(self, program: bytes, argv: list[bytes], cwd: bytes, fds: dict[int, int], on_terminal: bool) -> bool:
        place = "cwd"
        for fd in fds.values():
            os.set_inheritable(fd, False)
        try:
            os.chdir(cwd)
            place = "program"
            program = _find(program, self.environment)
            if on_terminal:
                self.leader = _spawn_on_terminal(program, argv, self.environment, fds)
            else:
                # The keeper's own stdout is /dev/null.
                actions = [(os.POSIX_SPAWN_DUP2, fd, slot) for slot, fd in sorted({0: 1, **fds}.items())]
                self.leader = os.posix_spawn(program, argv, self.environment, file_actions=actions, setpgroup=0)
        except OSError as error:
            self.report(None, True, (error.errno, place))
        finally:
            os.chdir("/")
            for fd in set(fds.values()):
                os.close(fd)
        return bool(self.leader)

    def are_gone(self) -> bool:
        """Reaps, and tells arios what is new."""
        statuses: dict[int, int] = {}
        gone = _reap(statuses)
        if gone and not _LINUX:
            gone = not any(_descendants(os.getpid()))
        exit_code = None
        if self.leader in statuses:
            code = os.waitstatus_to_exitcode(statuses[self.leader])
            exit_code = code if code >= 0 else 128 - code
            self.leader = 0  # from now on its id may be given to a stranger
        if gone or exit_code is not None:
            self.report(exit_code, gone, None)
        return gone

    def report(self, exit_code: int | None, gone: bool, failure: tuple[int | None, str] | None) -> None:
        try:
            send(self.channel, (exit_code, gone, failure))
        except OSError:
            return  # arios is dead, as listen() is about to find


def _become_subreaper() -> None:
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _stand_behind(keeper: int) -> None:
    """A command may stop or kill its parent. The keeper's own parent then wakes it, or inherits and ends the rest."""
    while os.WIFSTOPPED(status := os.waitpid(keeper, os.WUNTRACED)[1]):
        os.kill(keeper, signal.SIGCONT)

    def are_gone(seconds: float) -> bool:
        time.sleep(seconds)
        return _reap({}) if _LINUX else not any(_descendants(keeper))

    if status:
        _stop_descendants(keeper, 0, are_gone)


def main() -> None:
    pulse, *held_fds = sys.argv[1:]
    for fd in held_fds:
        os.set_inheritable(int(fd), False)
    # Handlers, unlike ignored signals, go back to the default in the commands.
    faults = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL if number in faults else lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _become_subreaper()
    if keeper := os.fork():
        _stand_behind(keeper)
    else:
        os.setsid()
        _become_subreaper()
        _Keeper(os.fsencode(pulse)).serve()
    os._exit(0)


if __name__ == "__main__":
    main()
