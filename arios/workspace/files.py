"""Reading and replacing single files, never through a symlink or a hard link."""

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arios.workspace.snapshot import Entry
from arios.workspace.store import CHUNK, Store

# A file is written under this name beside its place, then renamed. A crash may leave one, which is never snapshotted.
UNFINISHED = ".arios-unfinished"
SMALL_FILE_BYTES = 1 << 20
SECOND = 1_000_000_000
_CLOCK_TICK = SECOND // 50


def read_entry(store: Store, name: str, status: os.stat_result, known: Entry | None, folder_fd: int | None) -> Entry:
    """Stores a file's or symlink's content, unless its status shows that it is still as `known`."""
    mode, changed = status.st_mode, status.st_ctime_ns
    if known and known[:5] == (mode, status.st_size, status.st_ino, status.st_mtime_ns, changed) and changed:
        return known
    if is_recent(changed):
        changed = 0
    if stat.S_ISLNK(mode):
        digest, size = store.put_chunks([os.fsencode(os.readlink(name, dir_fd=folder_fd))])
    elif stat.S_ISREG(mode):
        fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder_fd)
        try:
            data = os.read(fd, status.st_size + 1) if status.st_size < CHUNK else None
            if data is not None and len(data) == status.st_size:
                digest, size = store.put(data), len(data)
            else:
                digest, size = store.put_chunks(_chunks(fd))
        finally:
            os.close(fd)
    else:
        return Entry(mode)
    return Entry(mode, size, status.st_ino, status.st_mtime_ns, changed, digest)


def is_recent(time_ns: int) -> bool:
    """Whether the file system's clock may not have ticked since, so that another edit would get the same time."""
    has_whole_seconds = not time_ns % SECOND
    return time.time_ns() - time_ns < (2 * SECOND if has_whole_seconds else _CLOCK_TICK)


def holds(path: Path, entry: Entry, store: Store) -> bool:
    """Whether the file or symlink has the mode and the content of the entry. What can't be read is taken to."""
    try:
        status = path.lstat()
        if (status.st_mode, status.st_size) != (entry.mode, entry.size):
            return False
        if (status.st_ino, status.st_mtime_ns, status.st_ctime_ns) == (entry.inode, entry.mtime_ns, entry.ctime_ns):
            return True
        content = os.fsencode(os.readlink(path)) if stat.S_ISLNK(entry.mode) else path.read_bytes()
    except OSError as error:
        return isinstance(error, PermissionError)
    return content == store.read(entry.digest, entry.size)


def restore_entry(store: Store, path: Path, entry: Entry) -> None:
    """Writes a stored file with its old time, and makes the folders above it."""
    for folder in reversed([folder for folder in path.parents if not folder.exists()]):
        folder.mkdir()
        adopt_owner(folder)
    write_file(path, entry.mode, store.chunks(entry.digest, entry.size), entry.mtime_ns)


def _chunks(fd: int) -> Iterator[bytes]:
    with open(fd, "rb", closefd=False) as file:
        file.seek(0)
        while len(chunk := file.read(CHUNK)) == CHUNK:
            yield chunk
        if chunk:
            yield chunk


def file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from _chunks(file.fileno())


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_out_of_space(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_file(path: Path, mode: int, content: Iterable[bytes], mtime_ns: int | None = None) -> None:
    """Puts a file, symlink or FIFO in place of whatever is there but a folder, in one step."""
    replaced = status_of(path)
    aside = path.with_name(UNFINISHED)
    aside.unlink(missing_ok=True)
    try:
        if stat.S_ISLNK(mode):
            os.symlink(os.fsdecode(b"".join(content)), aside)
        elif stat.S_ISFIFO(mode):
            os.mkfifo(aside)
        else:
            with open(os.open(aside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.writelines(content)
        adopt_owner(aside, replaced)
        if not stat.S_ISLNK(mode):
            aside.chmod(stat.S_IMODE(mode))
            if mtime_ns := mtime_ns or _later_second(aside, replaced):
                os.utime(aside, ns=(mtime_ns, mtime_ns))
        aside.replace(path)
    except BaseException:
        aside.unlink(missing_ok=True)
        raise
    drop_bytecode(path)


def write_unless_empty(path: Path, pieces: Iterable[bytes]) -> int:
    """Writes the file in one step and returns its size. With no content, there is no such file afterwards."""
    aside = path.with_name(UNFINISHED)
    try:
        with aside.open("wb") as file:
            file.writelines(pieces)
            size = file.tell()
        if size:
            aside.replace(path)
        else:
            path.unlink(missing_ok=True)
    finally:
        aside.unlink(missing_ok=True)
    return size


def _later_second(written: Path, replaced: os.stat_result | None) -> int | None:
    """Caches that go by size and whole seconds must see that the file is another."""
    if replaced and 0 <= replaced.st_mtime_ns // SECOND - written.stat().st_mtime_ns // SECOND <= 2:
        return (replaced.st_mtime_ns // SECOND + 1) * SECOND
    return None


def adopt_owner(path: Path, replaced: os.stat_result | None = None) -> None:
    """Root, as in a container, must not leave files that the project's owner can't edit."""
    if os.geteuid() == 0:
        model = replaced or path.parent.stat()
        with suppress(OSError):
            os.chown(path, model.st_uid, model.st_gid, follow_symlinks=False)


def drop_bytecode(source: Path) -> None:
    """Python would run the old code after an edit of the same size within the same second."""
    if source.suffix != ".py":
        return
    caches = [source.with_name("__pycache__")]
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        caches.append(Path(prefix, *source.parent.absolute().parts[1:]))
    for cache in caches:
        with suppress(OSError):
            for name in () if cache.is_symlink() else os.listdir(cache):
                if name.startswith(f"{source.stem}.") and name.endswith(".pyc"):
                    (cache / name).unlink()
