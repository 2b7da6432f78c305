"""A project's files, read and never written. Paths are POSIX and start at the work tree's root, which is ""."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path

LARGEST_TEXT = 4_000_000
_MOST_TEXT_KEPT = 3 * LARGEST_TEXT


def as_text(data: bytes) -> str:
    return data[:LARGEST_TEXT].decode("utf-8-sig", "replace").replace("\r\n", "\n")


def joined(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def upward(folder: str) -> Iterator[str]:
    """The folder, then each folder above it."""
    yield folder
    while folder:
        folder = posixpath.dirname(folder).rstrip("/")
        yield folder


class Tree(ABC):
    """The files on disk, in a snapshot or in a commit."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._texts: dict[str, str] = {}
        self._text_length = 0

    @property
    @abstractmethod
    def files(self) -> Collection[str]: ...

    @abstractmethod
    def data(self, path: str) -> bytes:
        """The file's content, or nothing for a missing one. It may stop after LARGEST_TEXT bytes and one more."""

    def has(self, path: str) -> bool:
        return path in self.files

    def text(self, path: str) -> str:
        """The start of the file, with its lines ending in LF."""
        if path not in self._texts:
            if self._text_length > _MOST_TEXT_KEPT:
                self._texts.clear()
                self._text_length = 0
            self._texts[path] = as_text(self.data(path))
            self._text_length += len(self._texts[path])
        return self._texts[path]

    def holding(self, word: str, is_wanted: Callable[[str], bool]) -> list[str]:
        """The wanted files that hold the word. A tree that can search quickly asks only about those that do."""
        return [path for path in self.files if is_wanted(path) and word in self.text(path)]

    def nearest(self, folder: str, name: str) -> str | None:
        """The file of that name in `folder`, or in the closest folder above it."""
        paths = (joined(above, name) for above in upward(folder))
        return next(filter(self.has, paths), None)

    def resolve(self, folder: str, path: str) -> str:
        """The path that a command in `folder` means, which it may have spelt out in full."""
        return joined(os.path.relpath(self.root / folder / path, self.root))

    def names_in(self, folder: str) -> list[str]:
        """The names in a folder, those of subfolders with a final slash."""
        return sorted(self._folders[folder])

    def walk(self, folder: str, enters: Callable[[str], bool]) -> Iterator[str]:
        """The files below a folder, leaving out each subfolder whose path `enters` refuses."""
        pending = [folder]
        for folder in pending:
            for name in self.names_in(folder):
                path = joined(folder, name)
                if not name.endswith("/"):
                    yield path
                elif enters(path):
                    pending.append(path)

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        folders = defaultdict(set)
        for path in self.files:
            ending = ""
            while path:
                path, _, name = path.rpartition("/")
                folders[path].add(name + ending)
                ending = "/"
        return folders


class DiskTree(Tree):
    """Looks at the disk only where it is asked, and sees ignored files too."""

    @cached_property
    def files(self) -> Collection[str]:
        return set(self.walk("", lambda folder: not folder.endswith(".git")))

    def has(self, path: str) -> bool:
        return os.path.isfile(self.root / path)

    def data(self, path: str) -> bytes:
        if not self.has(path) or not os.access(self.root / path, os.R_OK):
            return b""
        with (self.root / path).open("rb") as file:
            return file.read(LARGEST_TEXT + 1)

    def names_in(self, folder: str) -> list[str]:
        try:
            with os.scandir(self.root / folder) as entries:
                return sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
        except (OSError, ValueError):
            return []
