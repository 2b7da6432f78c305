"""Keeping what a restore is about to discard."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from arios.workspace.diff import LARGEST_IN_PATCH, Difference, PatchWriter
from arios.workspace.files import UNFINISHED, restore_entry
from arios.workspace.snapshot import Table, listed
from arios.workspace.store import Store

_PATCH_BYTES = 2 * LARGEST_IN_PATCH


class Discards:
    """A patch, and beside it a folder for what no patch can hold. Nothing that is already there is replaced."""

    def __init__(self, patch: Path) -> None:
        self._patch = patch
        self.folder = patch.with_name(f"{patch.stem}.files")
        self.notes: list[str] = []

    def save(self, root: Path, differences: Sequence[Difference], writer: PatchWriter) -> None:
        """Keeps the versions that are about to go.

        Signals wait for this, so the patch gets only so much. The largest files are linked, which takes no time.
        """
        in_patch = set()
        room = _PATCH_BYTES
        for difference in sorted(differences, key=lambda difference: difference.size):
            if not difference.is_too_large and difference.size <= room:
                in_patch.add(difference.path)
                room -= difference.size
        self._write_patch(writer.pieces([difference for difference in differences if difference.path in in_patch]))
        if large := [path for path, _, new in differences if new and path not in in_patch]:
            self._keep_large(root, large)

    def _write_patch(self, pieces: Iterator[bytes]) -> None:
        if (first := next(pieces, None)) is None:
            return
        self._patch.parent.mkdir(parents=True, exist_ok=True)
        aside = self._patch.with_name(UNFINISHED)
        try:
            with open(aside, "wb") as file:
                file.writelines(itertools.chain([first], pieces))
                file.flush()
                os.fsync(file.fileno())
            place = next(
                place
                for place in _numbered(self._patch)
                if not place.exists() or filecmp.cmp(aside, place, shallow=False)
            )
            aside.replace(place)
        finally:
            aside.unlink(missing_ok=True)
        if place != self._patch:
            self.notes.append(f"More was discarded after {self._patch.name} was written; it is in {place}.")

    def _keep_large(self, root: Path, paths: Sequence[str]) -> None:
        folder = self._free_folder(paths)
        for path in paths:
            try:
                os.link(root / path, folder / path, follow_symlinks=False)  # It takes no room and no time.
            except OSError:
                shutil.copy(root / path, folder / path, follow_symlinks=False)
        place = folder / paths[0] if len(paths) == 1 else folder
        self.notes.append(f"The discarded version of {listed(paths)} is too large for a patch; it is in {place}.")

    def keep_copies(self, store: Store, files: Table) -> Path:
        """Writes stored files into a folder, and returns that."""
        folder = self._free_folder(list(files))
        for path, entry in files.items():
            restore_entry(store, folder / path, entry)
        return folder

    def set_aside(self, root: Path, path: str) -> Path:
        """Moves it out of the tree, and returns the folder in which it now has that path."""
        folder = self._free_folder([path])
        shutil.move(root / path, folder / path, copy_function=_copy_unless_special)
        return folder

    def move(self, root: Path, path: str, what: str) -> None:
        # Under its own name, a repository here would be found by git and by a later snapshot.
        name = path.removesuffix(".git") + "dot-git" if Path(path).name == ".git" else path
        place = self._free_folder([name]) / name
        shutil.move(root / path, place, copy_function=_copy_unless_special)
        self.notes.append(f"{path}, {what}, was moved to {place}.")

    def _free_folder(self, paths: Sequence[str]) -> Path:
        folder = next(folder for folder in _numbered(self.folder) if all(_has_room(folder, path) for path in paths))
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        return folder


def _copy_unless_special(source: str, target: str) -> None:
    if os.path.isfile(source):
        shutil.copy2(source, target)


def _has_room(folder: Path, path: str) -> bool:
    parents = (folder / parent for parent in Path(path).parents)
    in_the_way = any(parent.is_symlink() or parent.is_file() for parent in parents)
    return not in_the_way and not os.path.lexists(folder / path)


def _numbered(path: Path) -> Iterable[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{path.stem}.{number}{path.suffix}")
