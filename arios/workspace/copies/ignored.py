"""Finds the ignored files that a copy needs: installed dependencies, and others that are small."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from arios.project.copying import is_build_cache, is_dependency_cache, is_dependency_folder
from arios.project.ecosystem import any_ecosystem
from arios.workspace.copies.folders import walk
from arios.workspace.copies.mirror import Item
from arios.workspace.files import UNFINISHED
from arios.workspace.generated import CACHES
from arios.workspace.snapshot import ancestors

BYTECODE = "__pycache__"
_NEVER_COPIED = CACHES | {".git", ".arios", UNFINISHED}
# Each ignored file or folder is copied whole or not at all, since half a folder would mislead.
_SMALL_BYTES = 50 << 20
_SMALL_FILES = 5000
_ALL_SMALL_BYTES = 250 << 20

Items = dict[str, Item]


@dataclass
class IgnoredFiles:
    dependency_folders: list[str] = field(default_factory=list)
    dependencies: Items = field(default_factory=dict)
    small: Items = field(default_factory=dict)
    build_caches: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The ignored files and folders that are too large to copy."""

    def changes_in(self, later: "IgnoredFiles") -> list[str]:
        """The files that were added, changed or deleted, bytecode aside."""
        old = self.dependencies | self.small
        new = later.dependencies | later.small
        changed = file_versions(dict(old.items() ^ new.items()))
        return sorted({*changed, *set(self.left_out).symmetric_difference(later.left_out)})


def file_versions(items: Items) -> dict[str, int]:
    """By path, a number that changes with the file. Folders and bytecode have none, as any run changes them."""
    files = (path for path, item in items.items() if not stat.S_ISDIR(item.mode) and f"{BYTECODE}/" not in path)
    return {path: items[path].version for path in files}


def list_ignored(root: str, paths: Iterable[str]) -> IgnoredFiles:
    """Classifies the topmost ignored `paths` of the tree at `root`, and reads the status of each file to be copied."""
    found = IgnoredFiles()
    candidates: dict[str, Items] = {}
    for top in sorted(paths):
        if os.path.basename(top) in _NEVER_COPIED:
            continue
        if is_build_cache(root, top):
            found.build_caches.append(top)
        elif any(is_dependency_folder(root, folder) for folder in (top, *ancestors(top))):
            found.dependency_folders.append(top)
            found.dependencies.update(_items(root, top, _NEVER_COPIED - {BYTECODE}))
        elif (items := _items_if_small(root, top)) is not None:
            candidates[top] = items
        else:
            found.left_out.append(top)
    room = _ALL_SMALL_BYTES
    for top in sorted(candidates, key=lambda top: size_of_items(candidates[top])):
        room -= size_of_items(candidates[top])
        if room >= 0:
            found.small.update(candidates[top])
        else:
            found.left_out.append(top)
    return found


def list_built_dependencies(root: str, build_cache: str) -> Items:
    items: Items = {}
    for part in any_ecosystem().built_dependencies:
        items.update(_items(root, f"{build_cache}/{part}", _NEVER_COPIED))
    return items


def size_of_items(items: Items) -> int:
    return sum(item.size for item in items.values())


def _items_if_small(root: str, top: str) -> Items | None:
    items: Items = {}
    size = 0
    for path, item in _items(root, top, _NEVER_COPIED):
        items[path] = item
        size += item.size
        if size > _SMALL_BYTES or len(items) > _SMALL_FILES:
            return None
    return items


def _items(root: str, top: str, skipped_names: frozenset[str]) -> Iterator[tuple[str, Item]]:
    def is_copied(folder: str) -> bool:
        return folder.rpartition("/")[2] not in skipped_names and not is_dependency_cache(folder)

    for path, status in walk(root, top, is_copied):
        # A file named .git leads to another work tree's repository.
        if (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) and not path.endswith("/.git"):
            yield path, _file(status)
        elif stat.S_ISDIR(status.st_mode) and is_copied(path):
            yield path, Item(status.st_mode)


def _file(status: os.stat_result) -> Item:
    # Installers link files from a shared cache, and each further link changes the ctime of all the others.
    ctime_ns = status.st_ctime_ns if status.st_nlink == 1 else 0
    version = hash((status.st_ino, status.st_size, status.st_mtime_ns, ctime_ns))
    return Item(status.st_mode, status.st_size, version, status.st_mtime_ns)
