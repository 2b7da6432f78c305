"""Times commands, each with all its descendants, in turns."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")

SECRET = "made-up-4f9d2c71b8e6a035"
_MEMORY_INTERVAL = 0.01


class InvalidRun(Exception):
    """A command did not do the work that was to be timed."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int = 0


def median_cost(costs: Sequence[Cost]) -> Cost:
    """The median times, and the highest peak."""
    walls, cpus, peaks = zip(*((cost.wall, cost.cpu, cost.peak_bytes) for cost in costs), strict=True)
    return Cost(median(walls), median(cpus), max(peaks))


def interleaved(trials: Mapping[Key, Callable[[], Result]], rounds: int) -> dict[Key, list[Result]]:
    """Every other round goes backwards, so that a drifting machine favours no trial."""
    results: dict[Key, list[Result]] = {key: [] for key in trials}
    for number in range(rounds):
        for key in list(trials)[:: -1 if number % 2 else 1]:
            results[key].append(trials[key]())
    return results


def environment() -> dict[str, str]:
    """Nothing of the user's but PATH, so no key or setting can turn a tool's telemetry on."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": tempfile.gettempdir(),
        "TMPDIR": tempfile.gettempdir(),
        "LANG": "C.UTF-8",
        "LANGSMITH_TRACING": "false",
        "BENCH_API_TOKEN": SECRET,  # Gives redaction something to look for.
    }


def timed(argv: Sequence[str | Path], folder: Path, exit_code: int = 0, watch_memory: bool = False) -> Cost:
    """What the command prints is left in `printed(folder)`."""
    with printed(folder).open("wb") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            argv, cwd=folder, env=environment(), stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT
        )
    watcher: contextlib.AbstractContextManager[dict[int, int]]
    watcher = _memory_peaks(process.pid) if watch_memory else contextlib.nullcontext({})
    with process, watcher as peaks:
        try:
            _, status, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            process.terminate()
            raise
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        command = " ".join(map(str, argv))
        tail = printed(folder).read_text(errors="replace")[-3000:]
        raise InvalidRun(f"`{command}` exited with {process.returncode}, not {exit_code}:\n{tail}")
    return Cost(wall, usage.ru_utime + usage.ru_stime + _orphans_cpu(), sum(peaks.values()))


def printed(folder: Path) -> Path:
    return folder.with_name("printed")


def _orphans_cpu() -> float:
    """Waits for the processes that a command left to this one, whose time it did not collect."""
    seconds = 0.0
    with contextlib.suppress(ChildProcessError):
        while True:
            usage = os.wait4(-1, 0)[2]
            seconds += usage.ru_utime + usage.ru_stime
    return seconds


@contextlib.contextmanager
def _memory_peaks(pid: int) -> Iterator[dict[int, int]]:
    """The kernel's high-water marks for arios and its keepers. `ru_maxrss` would give only the largest of them."""
    peaks: dict[int, int] = {}
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_MEMORY_INTERVAL):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                for watched in (pid, *_python_children(pid)):
                    if match := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{watched}/status").read_text()):
                        peaks[watched] = int(match[1]) * 1024

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        finished.set()
        watcher.join()
    if len(peaks) < 2:
        raise InvalidRun("No keeper of arios was seen in /proc, so its memory would go uncounted.")


def _python_children(pid: int) -> Iterator[int]:
    own_arguments = Path(f"/proc/{pid}/cmdline").read_bytes()
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            # Until it has started its own program, a child shows its parent's arguments and memory.
            started = Path(f"/proc/{child}/cmdline").read_bytes() != own_arguments
            if started and Path(f"/proc/{child}/exe").samefile(sys.executable):
                yield int(child)
