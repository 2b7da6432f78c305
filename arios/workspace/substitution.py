"""Makes a snapshot of a git tree out of a snapshot of the work tree, by storing only the files that differ."""

import stat
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from arios.workspace.files import read_entry
from arios.workspace.git import Git, nul_terminated
from arios.workspace.snapshot import Entry, Snapshot, Table, ancestors, put_snapshot, put_tables
from arios.workspace.store import Store

Modes = Mapping[str, tuple[int | None, int | None]]
"""For each path that differs, its mode in the git tree and in the work tree. None where it is absent."""


class File(NamedTuple):
    mode: int
    content: bytes
    """For a symlink, its target."""


def with_files(store: Store, snapshot: Snapshot, files: Mapping[str, File | None]) -> Snapshot:
    """Store the snapshot with these files, and without those that are None."""
    entries = {path: entry for path, entry in snapshot.entries.items() if path not in files}
    for path, file in files.items():
        if file:
            digest, size = store.put_content(file.content)
            entries[path] = Entry(file.mode, size, digest=digest)
            for above in ancestors(path):
                entries.setdefault(above, Entry(stat.S_IFDIR | 0o755))
    _drop_emptied_folders(entries, files)
    return put_snapshot(store, replace(snapshot, entries=entries, tables=put_tables(store, entries, snapshot)))


def substituted(store: Store, snapshot: Snapshot, git: Git, tree: str, modes: Modes, prefix: str = "") -> Snapshot:
    """Store the snapshot with the paths of `modes` as `tree` has them. `prefix` is the folder of a submodule's tree."""
    entries = {path: entry for path, entry in snapshot.entries.items() if path not in modes}
    with store.scratch() as scratch:
        wanted = [path for path, (mode, _) in modes.items() if mode]
        folder = _check_out(git, tree, prefix, wanted, scratch)
        for path in wanted:
            entry = read_entry(store, str(folder / path), (folder / path).lstat(), None, None)
            present = snapshot.file(path)
            # Git records only whether a file is executable, so the other bits are not part of the difference.
            if present and modes[path][0] == modes[path][1]:
                entry = entry._replace(mode=present.mode)
            entries[path] = entry
            for above in ancestors(path):
                entries.setdefault(above, Entry((folder / above).stat().st_mode))
    _drop_emptied_folders(entries, modes)
    return put_snapshot(store, replace(snapshot, entries=entries, tables=put_tables(store, entries, snapshot)))


def _check_out(git: Git, tree: str, prefix: str, paths: list[str], scratch: Path) -> Path:
    """Have git write the files, since only git knows the project's filters and line endings."""
    folder = scratch / "files"
    if paths:
        private = git.with_env(GIT_INDEX_FILE=str(scratch / "index"))
        private.run("read-tree", *([f"--prefix={prefix}"] if prefix else []), tree)
        private.run("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=nul_terminated(paths))
    return folder


def _drop_emptied_folders(entries: Table, changed: Iterable[str]) -> None:
    emptied = {folder for path in changed for folder in ancestors(path)}
    for path, entry in entries.items():
        if emptied and not entry.is_folder:
            emptied.difference_update([path, *ancestors(path)])
    for folder in emptied:
        entries.pop(folder, None)
