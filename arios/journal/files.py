"""A run's private folder: logs, step outputs, debug plans and patches."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

EMPTY_LOG = "logs/empty.log"
"""Shared by all commands that print nothing, which saves a file each."""
FIX_PATCH = "fix.patch"

PULSE = "pulse"
_UNSAFE = re.compile(r"[^A-Za-z0-9]+")
_NUMBERED_FOLDERS = ("logs", "plans", "patches", "calls")
_RESERVE_BYTES = 2 * 1024 * 1024


def run_folder(state_dir: Path, run_id: str) -> Path:
    return state_dir / "runs" / run_id


def is_running(folder: Path) -> bool:
    try:
        with (folder / "owner").open() as owner:
            fcntl.flock(owner, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def last_alive_ns(folder: Path) -> int:
    """The last moment at which the run is known to have been alive, or 0."""
    try:
        return (folder / PULSE).stat().st_mtime_ns
    except FileNotFoundError:
        return 0


class RunFiles:
    """Names are relative to the folder, and the report folder repeats them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pulse = folder / PULSE
        """Its mtime is the last moment at which the run is known to have been alive."""
        self.outputs = StepOutputs(folder)
        for name in _NUMBERED_FOLDERS:
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / EMPTY_LOG).touch()
        numbers = (name.partition("-")[0] for kind in _NUMBERED_FOLDERS for name in os.listdir(folder / kind))
        self._count = max((int(number) for number in numbers if number.isdigit()), default=0)

    def new(self, kind: str, label: str, suffix: str = "") -> str:
        """An unused name, numbered so that a listing shows the order of events."""
        self._count += 1
        return f"{kind}/{self._count:04d}-{_UNSAFE.sub('-', label)[:48].strip('-')}{suffix}"

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_bytes(text.encode())
        return name

    def read(self, name: str | None, limit: int = -1) -> str:
        """The file's text, or that of its first `limit` bytes; empty if there is no such file."""
        if name and (self.folder / name).exists():
            with (self.folder / name).open("rb") as file:
                return file.read(limit).decode(errors="replace")
        return ""

    def join(self, name: str, parts: Iterable[str]) -> None:
        """Writes a file that holds those of the parts that exist, one after the other."""
        with (self.folder / name).open("wb") as whole:
            for part in parts:
                with suppress(FileNotFoundError), (self.folder / part).open("rb") as file:
                    shutil.copyfileobj(file, whole)

    def beat(self) -> None:
        self.pulse.touch()
        os.utime(self.pulse, ns=(time.time_ns(), time.time_ns()))

    def last_alive_ns(self) -> int:
        return last_alive_ns(self.folder)

    def reserve_space(self) -> None:
        """Held back for the rollback and the report, should a command fill the disk."""
        with suppress(OSError):
            size = min(_RESERVE_BYTES, shutil.disk_usage(self.folder).free // 3)
            (self.folder / "reserve").write_bytes(os.urandom(size))  # zeros take no room on a disk that compresses

    def release_space(self) -> None:
        with suppress(OSError):
            (self.folder / "reserve").unlink()

    @contextmanager
    def processes_lock(self, sleep: Callable[[float], None]) -> Iterator[int]:
        """Waits for a lock that is meant to be inherited, so that it is free only once every process has ended."""
        with (self.folder / "processes").open("w") as lock:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                sleep(0.05)
            yield lock.fileno()

    @contextmanager
    def owned(self) -> Iterator[None]:
        """While inside, `is_running` holds. The kernel drops the lock however this process dies."""
        with (self.folder / "owner").open("w") as owner:
            fcntl.flock(owner, fcntl.LOCK_EX)
            yield


class StepOutputs(Mapping[str, str]):
    """The exact output of each finished step, a file per id: `$ARIOS_OUTPUTS`."""

    def __init__(self, parent: Path) -> None:
        self.folder = parent / "outputs"
        self.backups = parent / "backups"
        """Where filesystem steps keep what they need to undo themselves."""
        self._next = f"{self.folder}.next"
        self.folder.mkdir(parents=True, exist_ok=True)

    def prepare(self) -> None:
        """Making a file is the slow part of `save`, and this can be done while the step still runs."""
        with suppress(OSError):  # `save` will say why
            os.close(os.open(self._next, os.O_WRONLY | os.O_CREAT, 0o666))

    def save(self, step_id: str, output: bytes) -> None:
        with open(self._next, "ab") as file:
            if file.tell():  # a crash left something; ext4 flushes a file that was truncated, so only then
                file.truncate(0)
            file.write(output)
        os.replace(self._next, f"{self.folder}/{step_id}")

    def __getitem__(self, step_id: str) -> str:
        try:
            return (self.folder / step_id).read_bytes().decode(errors="replace").rstrip("\n")
        except FileNotFoundError:
            raise KeyError(step_id) from None

    def __iter__(self) -> Iterator[str]:
        return iter(os.listdir(self.folder))

    def __len__(self) -> int:
        return len(os.listdir(self.folder))
