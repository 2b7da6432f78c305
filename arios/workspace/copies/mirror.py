"""Keeps a folder the same as a list of files, and touches only what differs."""

import os
import shutil
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from arios.schema.errors import CopyError
from arios.workspace.copies.folders import remove, walk
from arios.workspace.files import SECOND, drop_bytecode

# A copy must leave room for the run's own journal, snapshots and report.
_SPARE_BYTES = 64 << 20
_BLOCK_BYTES = 4096


class Item(NamedTuple):
    """A file, symlink or folder that should be there."""

    mode: int
    size: int = 0
    version: int = 0
    """A number that changes whenever the content does."""
    mtime_ns: int = 0


FOLDER = Item(stat.S_IFDIR | 0o755)


@dataclass
class Mirror:
    root: str
    fingerprints: dict[str, int] = field(default_factory=dict)
    """For each file that was written, a hash of its version and of its status afterwards. Folders have 0."""
    last_seconds: dict[str, int] = field(default_factory=dict)
    """The mtimes of files that were removed lately, which their successors must not have again."""
    _doubtful: dict[str, os.stat_result] = field(default_factory=dict)
    """The wanted files that `clear_out` found in place, but not as they were written."""

    def clear_out(self, wanted: Mapping[str, Item], tops: Iterable[str], spares: Callable[[str], bool]) -> list[str]:
        """Removes what is not wanted below `tops`, unless `spares` says so, and makes the folders that are missing.

        Returns the wanted files that are missing or may differ.
        """
        intact: dict[str, int] = {}
        unwanted_folders: list[str] = []
        spared: set[str] = set()
        self._doubtful = {}
        for top in tops:
            for path, status in walk(self.root, top, lambda folder: folder not in spared):
                item = wanted.get(path)
                is_folder = stat.S_ISDIR(status.st_mode)
                if item is None and spares(path):
                    spared.add(path)
                elif item is None or is_folder != stat.S_ISDIR(item.mode):
                    if is_folder:
                        self._set_folder_mode(path, status, stat.S_IRWXU)
                        unwanted_folders.append(path)
                    else:
                        self.retire(path)
                elif is_folder:
                    self._set_folder_mode(path, status, item.mode)
                    intact[path] = 0
                elif self.fingerprints.get(path) == (fingerprint := _fingerprint(item, status)):
                    intact[path] = fingerprint
                else:
                    self._doubtful[path] = status
        for path in unwanted_folders:
            remove(f"{self.root}/{path}")
        self.fingerprints = intact
        missing = sorted(wanted.keys() - intact.keys())
        for path in missing:
            if stat.S_ISDIR(wanted[path].mode):
                os.mkdir(f"{self.root}/{path}", stat.S_IMODE(wanted[path].mode) | stat.S_IRWXU)
                self.fingerprints[path] = 0
        return [path for path in missing if not stat.S_ISDIR(wanted[path].mode)]

    def require_room(self, items: Iterable[Item]) -> None:
        needed = sum(item.size + _BLOCK_BYTES for item in items)
        free = shutil.disk_usage(self.root).free
        if needed and needed + _SPARE_BYTES > free:
            raise CopyError(
                f"No work copy could be made: it needs {(needed + _SPARE_BYTES) >> 20} MB, and its disk has "
                f"{free >> 20} MB free. Free some space, or set ARIOS_WORK_DIR to a folder on another disk."
            )

    def write(self, path: str, item: Item, content: Iterable[bytes], mtime_ns: int | None = None) -> None:
        """Writes a new file, never into the old one, which may be a hard link. By default it has its own mtime."""
        try:
            status = self._create(path, item, content, mtime_ns or self._later_mtime(path))
        except FileExistsError:
            self.retire(path)
            status = self._create(path, item, content, mtime_ns or self._later_mtime(path))
        self.fingerprints[path] = _fingerprint(item, status)

    def adopt(self, path: str, item: Item, content: Callable[[], bytes]) -> bool:
        """Whether the file is as wanted, although `write` didn't make it so. Leaving it saves a rebuild."""
        place = f"{self.root}/{path}"
        status = self._doubtful.get(path)
        if status is None or not stat.S_ISREG(item.mode) or status.st_nlink != 1:
            return False
        if (status.st_mode, status.st_size) != (item.mode, item.size):
            return False
        if Path(place).read_bytes() != content():
            return False
        drop_bytecode(Path(place))
        self.fingerprints[path] = _fingerprint(item, status)
        return True

    def retire(self, path: str) -> None:
        """Removes a file, if it is there, and the bytecode that was made from it."""
        place = Path(self.root, path)
        try:
            second = place.lstat().st_mtime_ns // SECOND
        except FileNotFoundError:
            return
        self.last_seconds[path] = max(second, self.last_seconds.get(path, 0))
        place.unlink()
        drop_bytecode(place)

    def give_own_mtime(self, path: str) -> None:
        """For a file that another program wrote after `retire`."""
        if mtime_ns := self._later_mtime(path):
            os.utime(f"{self.root}/{path}", ns=(mtime_ns, mtime_ns), follow_symlinks=False)

    def forget_old_mtimes(self) -> None:
        recently = int(time.time()) - 1
        self.last_seconds = {path: second for path, second in self.last_seconds.items() if second >= recently}

    def _later_mtime(self, path: str) -> int | None:
        """Caches that go by size and whole seconds must see that the file is another. None if now will do."""
        last = self.last_seconds.get(path)
        if last is None or last < int(time.time()) - 1:
            return None
        return max((last + 1) * SECOND, time.time_ns())

    def _create(self, path: str, item: Item, content: Iterable[bytes], mtime_ns: int | None) -> os.stat_result:
        place = f"{self.root}/{path}"
        if stat.S_ISLNK(item.mode):
            os.symlink(b"".join(content), os.fsencode(place))
            return os.lstat(place)
        fd = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, item.mode & 0o777)
        try:
            for chunk in content:
                while chunk:
                    chunk = chunk[os.write(fd, chunk) :]
            if mtime_ns:
                os.utime(fd, ns=(mtime_ns, mtime_ns))
            status = os.fstat(fd)
            if status.st_mode != item.mode:  # because of the umask
                os.fchmod(fd, item.mode & 0o777)
                status = os.fstat(fd)
            return status
        finally:
            os.close(fd)

    def _set_folder_mode(self, path: str, status: os.stat_result, mode: int) -> None:
        """A folder of the copy is always writable, so that it can be set again."""
        wanted = stat.S_IMODE(mode) | stat.S_IRWXU
        if stat.S_IMODE(status.st_mode) != wanted:
            os.chmod(f"{self.root}/{path}", wanted)


def _fingerprint(item: Item, status: os.stat_result) -> int:
    # The hash of whole numbers is the same in every process.
    return hash((item.mode, item.version, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
