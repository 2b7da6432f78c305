"""Applying a patch to a folder, byte for byte and all or nothing. Git's index, filters and settings play no part."""

import hashlib
import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from arios.process.supervisor import Supervisor
from arios.schema.errors import StorageError
from arios.workspace.diff import NAMED_ONLY
from arios.workspace.files import adopt_owner, drop_bytecode, is_out_of_space, status_of, write_file
from arios.workspace.hunks import has_object_id, patched
from arios.workspace.patch_parser import FilePatch, PatchError, parse_patch
from arios.workspace.snapshot import ancestors, printable

__all__ = ["PatchError", "apply_patch", "apply_saved_patch", "patch_paths", "saved_patch_paths"]

_MOST_BYTES_IN_MEMORY = 16 << 20


@dataclass(frozen=True)
class _File:
    """A version of a file. Its content lies in the edit's spool."""

    mode: int
    digest: bytes
    start: int = field(compare=False)
    size: int = field(compare=False)


def patch_paths(supervisor: Supervisor, folder: Path, patch: str) -> list[str]:
    """Every path that the patch names, relative to `folder`; also those that `apply_patch` would refuse."""
    supervisor.check()
    return _paths_of(_read_patch(folder, patch))


def apply_patch(supervisor: Supervisor, folder: Path, patch: str, reverse: bool = False) -> None:
    files = _read_patch(folder, patch)
    with _editing(supervisor, folder, is_exact=False) as edit:
        files = [file.reversed() for file in reversed(files)] if reverse else files
        for file in files:
            if file.move == "rename" and file.old_path:
                edit.vacate(file.old_path)
        for file in files:
            supervisor.check()
            edit.add(file)


def saved_patch_paths(folder: Path, saved: Path) -> list[str]:
    return _paths_of(_read_saved_patch(folder, saved))


def apply_saved_patch(supervisor: Supervisor, folder: Path, saved: Path, beside: Collection[Path] = ()) -> list[str]:
    """Applies a patch that arios wrote, and returns its paths. Only one of its files is in memory at a time.

    Files that were too large for the patch are looked for in the folders `beside`.
    """
    paths = []
    with _editing(supervisor, folder, is_exact=True) as edit:
        for file in _read_saved_patch(folder, saved):
            supervisor.check()
            if file.is_only_named:
                file.binary = [("literal", _large_content(file, beside))]
            edit.add(file)
            paths += _paths_of([file])
    return list(dict.fromkeys(paths))


def _large_content(file: FilePatch, folders: Collection[Path]) -> bytes:
    if not file.new_path:
        return b""
    for kept in (folder / file.new_path for folder in folders):
        if kept.is_file() and has_object_id(content := kept.read_bytes(), file.object_ids[1]):
            return content
    raise PatchError(f"{file.new_path} was too large for the patch, and the run kept no copy of it.")


@contextmanager
def _editing(supervisor: Supervisor, folder: Path, is_exact: bool) -> Iterator["_Edit"]:
    """Writes the edit when the block ends without an error."""
    try:
        with SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY) as spool:
            edit = _Edit(folder, spool, is_exact)
            yield edit
            with supervisor.uninterruptible():
                edit.write()
    except PatchError as error:
        raise PatchError(*map(printable, error.messages)) from None
    except OSError as error:
        cause = printable(f"Cannot patch {error.filename2 or error.filename or folder} ({error.strerror})")
        if is_out_of_space(error):
            raise StorageError(f"{cause}; free some disk space and try again.") from error
        raise PatchError(f"{cause}; nothing was changed.") from error


def _paths_of(files: Iterable[FilePatch]) -> list[str]:
    return list(dict.fromkeys(path for file in files for path in (file.old_path, file.new_path) if path))


def _read_saved_patch(folder: Path, saved: Path) -> Iterator[FilePatch]:
    """Each file's part can be read alone, since arios writes no renames."""
    part = bytearray()
    with saved.open("rb") as lines:
        for line in lines:
            if line.startswith(b"diff --git "):
                yield from _read_saved_part(folder, part.decode())
                part.clear()
            part += line
    yield from _read_saved_part(folder, part.decode())


def _read_saved_part(folder: Path, part: str) -> Iterator[FilePatch]:
    text, notice, _ = part.partition(NAMED_ONLY)
    for file in _read_patch(folder, text):
        file.is_only_named = bool(notice)
        yield file


def _read_patch(folder: Path, patch: str) -> list[FilePatch]:
    files = parse_patch(patch) if patch.strip() else []
    for file in files:
        if not (file.old_path or file.new_path) or "\0" in f"{file.old_path}{file.new_path}":
            raise PatchError("A part of the patch names no usable file; give it `--- a/FILE` and `+++ b/FILE` lines.")
        if not (file.from_git or file.hunks):
            raise PatchError(printable(f"The patch has no hunk for {file.new_path}; start each with an `@@` line."))
        if not file.move and _has_prefixes(folder, file):
            file.old_path, file.new_path = (path and path.partition("/")[2] for path in (file.old_path, file.new_path))
        file.old_path, file.new_path = (path and _normal(folder, path) for path in (file.old_path, file.new_path))
        if file.old_path and file.new_path and not (file.move or file.from_git):
            # As in `diff -u app.py.orig app.py`: two names for one file.
            exists = os.path.lexists(folder / file.new_path)
            file.old_path = file.new_path = file.new_path if exists else file.old_path
    return files


def _has_prefixes(folder: Path, file: FilePatch) -> bool:
    if file.old_path and file.new_path:
        old_prefix, _, old_rest = file.old_path.partition("/")
        new_prefix, _, new_rest = file.new_path.partition("/")
        if old_prefix != new_prefix:
            return bool(old_rest) and (old_rest == new_rest or (old_prefix, new_prefix) == ("a", "b"))
        return old_prefix in ("a", "b") and bool(old_rest) and not os.path.lexists(folder / file.old_path)
    # A new or deleted file has one name, so the header of git's own is needed to tell a prefix from a folder.
    if file.from_git:
        return file.header_prefixed
    prefix, slash, _ = (file.old_path or file.new_path or "").partition("/")
    usual = "a" if file.old_path else "b"
    return bool(slash) and (prefix == usual or (prefix in ("a", "b") and not (folder / prefix).is_dir()))


def _normal(folder: Path, path: str) -> str:
    return os.path.relpath(path, folder) if posixpath.isabs(path) else posixpath.normpath(path)


class _Edit:
    """Works out every file's new state before any is written."""

    def __init__(self, folder: Path, spool: IO[bytes], is_exact: bool) -> None:
        self._is_exact = is_exact
        self._folder = folder
        self._spool = spool
        self._before: dict[str, _File | None] = {}
        self._after: dict[str, _File | None] = {}

    def vacate(self, path: str) -> None:
        self._current(path)
        self._after[path] = None

    def add(self, file: FilePatch) -> None:
        source = None
        if file.old_path:
            current = self._current(file.old_path)
            # Git's renames and copies all start from the tree before the patch, so two files can swap names.
            source = self._before[file.old_path] if file.move else current
            only_adds = {sign for hunk in file.hunks for sign, _ in hunk.lines} == {b"+"}
            if source is None and (file.move or self._is_exact or not only_adds):
                raise PatchError(
                    f"The patch changes {file.old_path}, which is missing or behind a symlink; "
                    f"name files by their real path within {self._folder}."
                )
            if source and stat.S_ISLNK(source.mode) != stat.S_ISLNK(file.old_mode or 0) and file.hunks:
                raise PatchError(
                    f"{file.old_path} and the patch disagree on whether it is a symlink; patch its target."
                )
        old_content = self._content(source) if source else b""
        content = patched(old_content, file, file.old_path or file.new_path or "", self._is_exact)
        if file.new_path is None and content and (file.hunks or file.object_ids[0]):
            raise PatchError(f"The patch deletes {file.old_path}, which has lines that the patch doesn't know of.")
        if file.old_path and file.old_path != file.new_path and not file.move:
            self._after[file.old_path] = None
        if file.new_path:
            if file.new_path != file.old_path and self._current(file.new_path):
                raise PatchError(f"The patch creates {file.new_path}, which already exists; change that file instead.")
            self._after[file.new_path] = self._version(_new_mode(source, file), content)

    def write(self) -> None:
        changed = {path: file for path, file in self._after.items() if file != self._before[path]}
        for path in (path for path, file in changed.items() if file):
            for parent in ancestors(path):
                if self._current(parent, content=False):
                    raise PatchError(f"The patch writes {path}, but {parent} is a symlink or a file, not a folder.")
        done: dict[str, _File | None] = {}
        try:
            self._install(changed, done)
        except OSError:
            self._install({path: self._before[path] for path in done}, {})
            raise

    def _install(self, files: dict[str, _File | None], done: dict[str, _File | None]) -> None:
        for path, file in sorted(files.items(), key=lambda item: item[1] is not None):
            place = self._folder / path
            if file is None:
                place.unlink()
                drop_bytecode(place)
                self._remove_empty_folders(path)
            else:
                try:
                    self._make_room(path)
                    write_file(place, file.mode, [self._content(file)])
                except OSError:
                    self._remove_empty_folders(path)
                    raise
            done[path] = file

    def _make_room(self, path: str) -> None:
        for parent in reversed(list(ancestors(path))):
            if not (self._folder / parent).is_dir():
                (self._folder / parent).mkdir()
                adopt_owner(self._folder / parent)
        if not (self._folder / path).is_symlink():
            for empty, _, _ in os.walk(self._folder / path, topdown=False):
                os.rmdir(empty)

    def _remove_empty_folders(self, path: str) -> None:
        with suppress(OSError):
            for parent in ancestors(path):
                (self._folder / parent).rmdir()

    def _current(self, path: str, content: bool = True) -> _File | None:
        if path in self._after:
            return self._after[path]
        if path.split("/")[0] in ("..", ".") or ".git" in path.lower().split("/"):
            raise PatchError(f"The patch names {path}; it may only touch files in {self._folder}, outside .git.")
        place = self._folder / path
        beyond_symlink = any((self._folder / parent).is_symlink() for parent in ancestors(path))
        status = None if beyond_symlink else status_of(place)
        file = None
        if status and stat.S_ISLNK(status.st_mode):
            file = self._version(status.st_mode, os.fsencode(os.readlink(place)))
        elif status and stat.S_ISREG(status.st_mode):
            file = self._version(status.st_mode, place.read_bytes() if content else b"")
        if content:
            self._before[path] = self._after[path] = file
        return file

    def _version(self, mode: int, content: bytes) -> _File:
        start = self._spool.seek(0, os.SEEK_END)
        self._spool.write(content)
        return _File(mode, hashlib.sha256(content).digest(), start, len(content))

    def _content(self, file: _File) -> bytes:
        self._spool.seek(file.start)
        return self._spool.read(file.size)


def _new_mode(source: _File | None, file: FilePatch) -> int:
    """A patch knows only whether a file is executable; its other permissions stay."""
    if source and (file.new_mode is None or file.new_mode == file.old_mode):
        return source.mode
    mode = file.new_mode or stat.S_IFREG
    if stat.S_ISLNK(mode):
        return stat.S_IFLNK | 0o777
    if not stat.S_ISREG(mode):
        raise PatchError(f"The patch makes {file.new_path} a submodule; use `git submodule` for that.")
    plain = source.mode & 0o666 if source and stat.S_ISREG(source.mode) else 0o666 & ~_umask()
    return stat.S_IFREG | plain | ((plain & 0o444) >> 2 if mode & stat.S_IXUSR else 0)


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask
