"""Keeping what a restore is about to discard."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from arios.workspace.files import UNFINISHED


class Discards:
    """A patch, and beside it a folder for what no patch can hold. Nothing that is already there is replaced."""

    def __init__(self, patch: Path) -> None:
        self._patch = patch
        self.folder = patch.with_name(f"{patch.stem}.files")
        self.notes: list[str] = []

    def write_patch(self, pieces: Iterator[str]) -> None:
        if (first := next(pieces, None)) is None:
            return
        self._patch.parent.mkdir(parents=True, exist_ok=True)
        aside = self._patch.with_name(UNFINISHED)
        try:
            with open(aside, "w", encoding="utf-8", newline="") as file:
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

    def keep_large(self, root: Path, path: str) -> None:
        place = self._free_place(path)
        try:
            os.link(root / path, place, follow_symlinks=False)  # Takes no room, and the tree's name is about to go.
        except OSError:
            shutil.copy(root / path, place, follow_symlinks=False)
        self.notes.append(f"The discarded version of {path} is too large for a patch; it is in {place}.")

    def move(self, root: Path, path: str, what: str) -> None:
        # Under its own name, a repository here would be found by git and by a later snapshot.
        place = self._free_place(path.removesuffix(".git") + "dot-git" if Path(path).name == ".git" else path)
        shutil.move(root / path, place, copy_function=_copy_unless_special)
        self.notes.append(f"{path}, {what}, was moved to {place}.")

    def _free_place(self, path: str) -> Path:
        folder = next(folder for folder in _numbered(self.folder) if _has_room(folder, path))
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        return folder / path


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
