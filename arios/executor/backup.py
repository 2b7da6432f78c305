"""Copies of the few paths that one filesystem step changes, so that the step can undo itself."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from arios.workspace.files import write_file


class Backup:
    def __init__(self, folder: Path, root: Path) -> None:
        self.folder = folder
        # Paths are stored relative to it, since a project may move before its run is resumed.
        self._root = root.resolve()
        self._index = folder / "index.json"

    @property
    def exists(self) -> bool:
        return self._index.exists()

    def save(self, paths: Iterable[Path]) -> None:
        self.discard()
        self.folder.mkdir(parents=True)
        entries = []
        for number, path in enumerate(paths):
            if path.is_symlink() or path.is_file():
                shutil.copy(path, self.folder / str(number), follow_symlinks=False)
            new_folders = [os.path.relpath(parent, self._root) for parent in path.parents if not parent.exists()]
            entries.append({"path": os.path.relpath(path, self._root), "newFolders": new_folders})
        # The index comes last and at once, so a backup that has one is whole.
        unfinished = self._index.with_suffix(".tmp")
        unfinished.write_text(json.dumps(entries))
        unfinished.replace(self._index)

    def restore(self) -> None:
        for number, entry in reversed(list(enumerate(json.loads(self._index.read_text())))):
            path, copy = self._root / entry["path"], self.folder / str(number)
            if path.parent.resolve() != path.parent:
                raise OSError(f"{path.parent} has become a symbolic link, which is not followed")
            if os.path.lexists(copy):
                path.parent.mkdir(parents=True, exist_ok=True)
                content = os.fsencode(os.readlink(copy)) if copy.is_symlink() else copy.read_bytes()
                write_file(path, copy.lstat().st_mode, [content])
                continue
            with suppress(FileNotFoundError, NotADirectoryError):
                path.unlink()
            for folder in entry["newFolders"]:
                with suppress(OSError):  # something else has moved in since
                    os.rmdir(self._root / folder)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
