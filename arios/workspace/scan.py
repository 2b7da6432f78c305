"""Walking the work tree: what is ignored is noted and skipped, the rest is stored."""

import errno
import os
import shutil
import stat
from bisect import bisect_left
from collections.abc import Callable, Collection
from pathlib import Path

from arios.workspace.files import SECOND, UNFINISHED, drop_bytecode, read_entry
from arios.workspace.generated import GENERATED
from arios.workspace.ignore import Chain, extended, is_ignored, read_git_file
from arios.workspace.repository import RepositoryReader
from arios.workspace.snapshot import Entry, Ignored, Rules, Snapshot, Table, get_names
from arios.workspace.store import Store

NEVER_READ = frozenset({".git", ".arios", UNFINISHED})
_LARGE_BYTES = 256 * 1024
_COPIES_KEPT = 4  # in the store, in a patch and in the report, with some to spare
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_UNREADABLE = (errno.EACCES, errno.EPERM, errno.ENAMETOOLONG)


class Scan:
    """One walk. With `frozen`, paths are judged by that snapshot's rules; otherwise rules are read on the way."""

    def __init__(
        self,
        root: Path,
        store: Store,
        reader: RepositoryReader,
        excluded: Collection[str],
        known: Table,
        frozen: Snapshot | None,
        restoring: bool,
    ) -> None:
        self._root = root
        self._store = store
        self._reader = reader
        self._known = known
        self._frozen = frozen
        self._restoring = restoring
        self._seen_before = frozen.entries if frozen else {}
        self._ignored_before = frozen.ignored if frozen else {}
        self.rules = frozen.rules if frozen else Rules({}, {}, sorted(excluded))
        self._excluded = {*excluded, *self.rules.excluded}
        self._tracked: dict[str, list[str]] = {}
        # Each with its rules (None inside an ignored folder, where only tracked files count) and its repository.
        self._pending: list[tuple[str, Chain | None, str]] = [("", (), "")]
        self.entries: Table = {}
        self.ignored: dict[str, Ignored] = {}
        self.without_room: list[str] = []

    def run(self, check: Callable[[], None]) -> None:
        while self._pending:
            check()
            prefix, chain, repository = self._pending.pop()
            try:
                self._read_folder(prefix, chain, repository)
            except OSError as error:
                if not prefix:
                    raise
                self.entries.pop(prefix[:-1], None)
                self._skip_unreadable(prefix[:-1], error)

    def _read_folder(self, prefix: str, chain: Chain | None, repository: str) -> None:
        fd = os.open(f"{self._root}/{prefix[:-1]}", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            with os.scandir(fd) as listing:
                children = {child.name: child for child in listing}
            if prefix and self._is_environment(prefix[:-1], children, repository):
                self._ignore(prefix[:-1], os.fstat(fd))
                del self.entries[prefix[:-1]]
                return
            if not self._frozen:
                self._read_rules(prefix, children)
            if excludes := self.rules.repositories.get(prefix):
                chain, repository = extended((), prefix, excludes.patterns, excludes.ignore_case), prefix
            if chain is not None and (text := self.rules.ignore_files.get(prefix)):
                excludes = self.rules.repositories.get(repository)
                chain = extended(chain, prefix, text, bool(excludes and excludes.ignore_case))
            for name, child in children.items():
                try:
                    self._visit(prefix + name, name, child.stat(follow_symlinks=False), fd, chain, repository)
                except OSError as error:
                    self._skip_unreadable(prefix + name, error)
        finally:
            os.close(fd)

    def _read_rules(self, prefix: str, names: Collection[str]) -> None:
        if ".git" in names and (excludes := self._reader.excludes(self._store, self._root / prefix)):
            self.rules.repositories[prefix] = excludes
        if ".gitignore" in names:
            self.rules.ignore_files[prefix] = read_git_file(self._root / prefix / ".gitignore", follow_symlink=False)

    def _visit(
        self, path: str, name: str, status: os.stat_result, fd: int, chain: Chain | None, repository: str
    ) -> None:
        is_folder = stat.S_ISDIR(status.st_mode)
        if name in NEVER_READ or path in self._excluded:
            return self._ignore(path, status)
        # A file that these rules let in once needs no second look.
        if is_folder or path not in self._seen_before or self._seen_before[path].is_folder:
            if (before := self._ignored_before.get(path)) and before.is_folder == is_folder:
                return self._ignore(path, status)
            if chain is None or name in GENERATED or is_ignored(chain, path, name, is_folder):
                if not self._is_tracked(path, is_folder, repository):
                    return self._ignore(path, status)
                chain = None
        needed = 0o500 if is_folder else 0o400
        if self._restoring and status.st_mode & needed != needed and status.st_uid == os.geteuid():
            status = self._make_readable(name, status, needed, fd)
        if is_folder:
            self.entries[path] = Entry(status.st_mode)
            self._pending.append((path + "/", chain, repository))
            return None
        if self._restoring and path not in self._seen_before and self._lacks_room(path, status):
            # A runaway file that has filled the disk must not keep the others from being restored.
            self.without_room.append(path)
            return self._ignore(path, status)
        return self._read_file(path, name, status, fd)

    def _read_file(self, path: str, name: str, status: os.stat_result, fd: int) -> None:
        known = self._known.get(path)
        entry = self.entries[path] = read_entry(self._store, name, status, known, fd)
        if known and known.digest != entry.digest and abs(known.mtime_ns - entry.mtime_ns) < 2 * SECOND:
            drop_bytecode(self._root / path)

    def _lacks_room(self, path: str, status: os.stat_result) -> bool:
        is_unstored = status.st_size > _LARGE_BYTES and path not in self._known
        return is_unstored and status.st_size * _COPIES_KEPT > shutil.disk_usage(self._store.folder).free

    @staticmethod
    def _make_readable(name: str, status: os.stat_result, needed: int, fd: int) -> os.stat_result:
        if not os.access(name, needed >> 6, dir_fd=fd):
            os.chmod(name, stat.S_IMODE(status.st_mode) | needed, dir_fd=fd)
        return os.stat(name, dir_fd=fd, follow_symlinks=False)

    def _is_environment(self, path: str, names: Collection[str], repository: str) -> bool:
        """A virtual environment or Cargo's output. Planting a marker in a folder of the project doesn't make it one."""
        marked = (
            ("pyvenv.cfg" in names and ("bin" in names or "lib" in names))
            or ("conda-meta" in names and os.path.exists(self._root / path / "conda-meta/history"))
            or ("CACHEDIR.TAG" in names and os.path.basename(path) == "target")
        )
        if not marked or self._is_tracked(path, True, repository):
            return False
        return path not in self._seen_before or not any(other.startswith(path + "/") for other in self._seen_before)

    def _is_tracked(self, path: str, is_folder: bool, repository: str) -> bool:
        """For a folder: whether it holds a tracked file, or is a submodule."""
        if repository not in self._tracked:
            excludes = self.rules.repositories.get(repository)
            self._tracked[repository] = get_names(self._store, excludes.tracked) if excludes else []
        tracked, name = self._tracked[repository], path[len(repository) :]

        def first_from(start: str) -> str:
            index = bisect_left(tracked, start)
            return tracked[index] if index < len(tracked) else ""

        return first_from(name) == name or (is_folder and first_from(name + "/").startswith(name + "/"))

    def _ignore(self, path: str, status: os.stat_result) -> None:
        self.ignored[path] = Ignored(stat.S_ISDIR(status.st_mode), status.st_ino, status.st_mtime_ns)

    def _skip_unreadable(self, path: str, error: OSError) -> None:
        """What can't be read can't be put back, so it is left alone like an ignored file."""
        if error.errno in _UNREADABLE:
            try:
                self._ignore(path, (self._root / path).lstat())
            except OSError:
                self.ignored[path] = Ignored(False, 0, 0)
        elif error.errno not in _GONE:
            raise error
