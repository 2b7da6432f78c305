"""Runs a user's computation in a fork of arios, where the kernel bounds its time and memory."""

import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_RESULT, _ERROR = b"R", b"E"
_END = b"."


class ComputationFailed(Exception):
    """The computation raised an error, or passed a limit."""


def compute_within_limits(compute: Callable[[], str], seconds: int, megabytes: int) -> str:
    """Returns what `compute` returns. `seconds` is processor time, and `megabytes` is on top of what arios uses."""
    ours, theirs = os.pipe()
    with open(ours, "rb") as pipe:
        try:
            child = os.fork()
            if not child:
                _serve(compute, theirs, seconds, megabytes)
        finally:
            os.close(theirs)
        try:
            reply = pipe.read()
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            with suppress(ChildProcessError):  # a program that ignores SIGCHLD has no child to wait for
                os.waitpid(child, 0)
    if not reply.endswith(_END):
        raise ComputationFailed(f"it takes more than {seconds} seconds")
    text = reply[1:-1].decode(errors="surrogatepass")
    if reply.startswith(_ERROR):
        raise ComputationFailed(text)
    return text


def _serve(compute: Callable[[], str], pipe: int, seconds: int, megabytes: int) -> NoReturn:
    try:
        # Signals are for the parent, which ends this process if they concern it.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        _lower_limit(resource.RLIMIT_CPU, seconds)
        with suppress(OSError):  # only Linux tells the size, and only Linux would enforce the limit
            pages = int(Path("/proc/self/statm").read_text().split()[0])
            _lower_limit(resource.RLIMIT_AS, pages * resource.getpagesize() + megabytes * 2**20)
        reply = _reply(compute, megabytes)
        with open(pipe, "wb") as file:
            file.write(reply + _END)
    finally:
        os._exit(0)


def _reply(compute: Callable[[], str], megabytes: int) -> bytes:
    try:
        return _RESULT + compute().encode(errors="surrogatepass")
    except MemoryError:
        cause = f"it needs more than {megabytes} MB of memory"
    except Exception as error:  # the code is the user's, so whatever it raises is its own fault
        cause = str(error) or type(error).__name__
    return _ERROR + cause.encode(errors="surrogatepass")


def _lower_limit(kind: int, limit: int) -> None:
    current = resource.getrlimit(kind)[0]
    if current == resource.RLIM_INFINITY or limit < current:
        resource.setrlimit(kind, (limit, limit))
