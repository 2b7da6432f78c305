"""arios's side of a keeper."""

import _socket  # `socket` builds enumerations at every start, and nothing here needs them
import contextlib
import errno
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from arios.process import keeper
from arios.process.command import Command
from arios.process.descendants import GRACE, KILL_PATIENCE

# How long a keeper can take to stop everything after the grace period, with room for a loaded machine.
_PATIENCE_AFTER_GRACE = KILL_PATIENCE + 10
_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(keeper.__file__)))
# A bare stand-in for the top package, so that the keeper needs neither site-packages nor arios/__init__.py.
_START_KEEPER = (
    "import sys; top = sys.modules['arios'] = type(sys)('arios'); top.__path__ = [sys.argv.pop(1)]; "
    "from arios.process.keeper import main; main()"
)


class Report(NamedTuple):
    exit_code: int | None
    all_gone: bool
    start_failure: tuple[int, str] | None


class KeeperLink:
    def __init__(self, hold_fds: Sequence[int], pulse: Path | None) -> None:
        self._channel, theirs = _socket.socketpair()
        self._channel.settimeout(None)
        self._environment: dict[str, str] | None = None
        self._bash = os.path.abspath(shutil.which("bash") or "/bin/bash")
        self.alive = True
        self.stop_patience = GRACE + _PATIENCE_AFTER_GRACE
        options = "-ISB" if sys.dont_write_bytecode else "-IS"
        with contextlib.closing(theirs):
            theirs.settimeout(None)
            try:
                self._process = subprocess.Popen(
                    [sys.executable, options, "-c", _START_KEEPER, _PACKAGE, _absolute(pulse), *map(str, hold_fds)],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    pass_fds=hold_fds,
                    start_new_session=True,
                )
            except OSError:
                self._channel.close()
                raise

    def fileno(self) -> int:
        return self._channel.fileno()

    def launch(
        self,
        command: Command,
        argv: Sequence[str],
        environment: Mapping[str, str],
        fds: Mapping[int, int],
        may_linger: bool,
        pulse: Path | None,
        as_will: bool = False,
    ) -> None:
        """Raises ValueError for what no program can be given, and ConnectionError if the keeper is dead.

        A will runs only if arios hangs up without having asked to stop.
        """
        self.stop_patience = command.grace + _PATIENCE_AFTER_GRACE
        changed = None if environment == self._environment else _encoded_environment(environment)
        distinct = list(set(fds.values()))
        request = (
            # Neither a step's PATH nor a file planted in node_modules/.bin may replace the shell that runs the checks.
            os.fsencode(self._bash if argv[0] == "bash" else argv[0]),
            [_encoded(argument, "the command") for argument in argv],
            [_encoded(argument, "the sandbox's set-up") for argument in command.prefix],
            _encoded(_absolute(command.cwd), "the folder's name"),
            changed,
            {slot: distinct.index(fd) for slot, fd in fds.items()},
            command.on_terminal,
            may_linger,
            os.fsencode(_absolute(pulse)),
            command.grace,
            command.timeout if as_will else None,
        )
        keeper.send(self._channel, request, distinct)
        if changed is not None:
            self._environment = dict(environment)

    def next_report(self) -> Report | None:
        """None once the keeper and all that it kept are gone."""
        message, _ = keeper.receive(self._channel)
        self.alive = message is not None
        return Report(*message) if self.alive else None

    def ask_to_stop(self) -> None:
        with contextlib.suppress(OSError):
            keeper.send(self._channel, "stop")

    def hang_up(self) -> None:
        """Makes the keeper stop what it runs and leave."""
        with contextlib.suppress(OSError):
            self._channel.shutdown(_socket.SHUT_WR)

    def close(self) -> None:
        """Returns once the keeper has let go of the held files."""
        self.alive = False
        self.hang_up()
        with contextlib.suppress(OSError):
            self._channel.settimeout(self.stop_patience)
            while self._channel.recv(4096):
                pass
            self._process.wait()
        self._channel.close()


def explain_start_failure(command: Command, number: int, place: str) -> tuple[int, str]:
    """The exit code that a shell would give, and the cause and remedy."""
    program, reason = command.argv[0], os.strerror(number)
    if place == "cwd":
        return 126, f"can't enter the folder {command.cwd} ({reason}); create it or correct `cwd`"
    if number == errno.E2BIG:
        sizes = {f"the variable {name}": len(value) for name, value in command.env.items()}
        if program != "bash":
            sizes["an argument"] = max(map(len, command.argv))
        largest = max(sizes, key=sizes.__getitem__, default="an argument")
        return 126, (
            f"the environment and arguments are too large to start {program} (the largest is {largest}); "
            "pass large values in a file"
        )
    if number == errno.ENOENT:
        return 127, f"{program}: command not found; install it (and its interpreter, if a script) or correct the name"
    if number in (errno.EACCES, errno.ENOEXEC):
        return 126, f"{program}: {reason}; make it executable (chmod +x), with a #! line if it is a script"
    return 126, f"can't start {program} ({reason}); check the machine's limits on processes, memory and open files"


def _absolute(path: Path | None) -> str:
    if path is None:
        return ""
    name = os.fspath(path)
    return name if name.startswith("/") else os.path.join(os.getcwd(), name)


def _encoded(text: str, what: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{what} holds a NUL character, which no program can be given; remove it")
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def _encoded_environment(environment: Mapping[str, str]) -> dict[bytes, bytes]:
    for name in environment:
        if not name or "=" in name:
            raise ValueError(f"{name!r} can't be the name of an environment variable; rename it")
    return {
        _encoded(name, "a variable's name"): _encoded(value, f"the variable {name}")
        for name, value in environment.items()
    }
