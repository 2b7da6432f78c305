"""What a snapshot holds, and its stored form."""

import json
import os
import stat
import struct
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from arios.workspace.store import FORMAT, Store


class Entry(NamedTuple):
    """A file, symlink, folder or special file. Only the first two have more than a mode."""

    mode: int
    size: int = 0
    inode: int = 0
    mtime_ns: int = 0
    ctime_ns: int = 0  # 0 if it was so recent that a later edit might not change it
    digest: bytes = bytes(32)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def has_content(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)


class Ignored(NamedTuple):
    """Enough to know an ignored file or folder again under another name."""

    is_folder: bool
    inode: int
    mtime_ns: int


class Excludes(NamedTuple):
    """What a repository adds to the .gitignore files of its tree."""

    patterns: str
    ignore_case: bool
    tracked: str  # a blob of paths, which no rule ignores


class Rules(NamedTuple):
    """All that decides what is ignored. Keys are prefixes: "" or a folder with its final slash."""

    ignore_files: dict[str, str]
    repositories: dict[str, Excludes]
    excluded: list[str]


class Repository(NamedTuple):
    git_dir: str  # relative to the top of its work tree
    pointer: str  # the text of `.git`, where that is a file
    head: str  # "ref: refs/heads/NAME", or a commit
    commit: str | None
    refs: str  # a blob: branches, tags, notes and the like
    files: str  # a table: the index, and the state of a merge or rebase
    objects: str  # a blob: the names of the object files that were kept
    shared: str = ""  # a table: the stash, hooks and other worktrees' records. The first release has none.


Table = dict[str, Entry]


@dataclass(frozen=True)
class Snapshot:
    id: str
    root_mode: int
    entries: Table
    ignored: dict[str, Ignored]
    rules: Rules
    repositories: dict[str, Repository]  # by prefix
    tables: list[str]  # a whole table, then perhaps one of differences from it
    ignored_files: str = ""  # a table: the small ignored files
    worktree_files: str = ""  # a table: what is uncommitted in the repository's other worktrees, by absolute path

    @cached_property
    def files(self) -> Collection[str]:
        return {path: None for path in sorted(self.entries) if self.entries[path].has_content}.keys()

    def file(self, path: str) -> Entry | None:
        entry = self.entries.get(path)
        return entry if entry and entry.has_content else None


_RECORD = struct.Struct("<IQQqq32s")
_REMOVED = Entry(0)


def put_names(store: Store, names: list[str]) -> str:
    return store.put(os.fsencode("\0".join(names))).hex()


def get_names(store: Store, blob: str) -> list[str]:
    data = store.get(bytes.fromhex(blob))
    return os.fsdecode(data).split("\0") if data else []


def put_table(store: Store, table: Table) -> str:
    records = b"".join([_RECORD.pack(*entry) for entry in table.values()])
    return store.put(len(table).to_bytes(8) + records + os.fsencode("\0".join(table))).hex()


def get_table(store: Store, blob: str) -> Table:
    if not blob:
        return {}
    data = store.get(bytes.fromhex(blob))
    end = 8 + int.from_bytes(data[:8]) * _RECORD.size
    paths = os.fsdecode(data[end:]).split("\0") if data[end:] else []
    return dict(zip(paths, map(Entry._make, _RECORD.iter_unpack(data[8:end])), strict=True))


def put_tables(store: Store, entries: Table, previous: Snapshot | None) -> list[str]:
    """A few edits to a large tree are stored as differences from the last whole table."""
    if previous:
        before = previous.entries
        differences = get_table(store, previous.tables[1]) if previous.tables[1:] else {}
        differences.update({path: entry for path, entry in entries.items() if before.get(path) != entry})
        differences.update(dict.fromkeys(sorted(before.keys() - entries.keys()), _REMOVED))
        if not differences:
            return previous.tables
        if len(differences) < len(entries) // 4:
            return [previous.tables[0], put_table(store, differences)]
    return [put_table(store, entries)]


def _get_tables(store: Store, blobs: list[str]) -> Table:
    whole, *differences = blobs
    entries = get_table(store, whole)
    for blob in differences:
        for path, entry in get_table(store, blob).items():
            if entry == _REMOVED:
                entries.pop(path, None)
            else:
                entries[path] = entry
    return entries


def put_snapshot(store: Store, snapshot: Snapshot) -> Snapshot:
    """Stores all but its tables, and gives it its id."""
    names = ("root_mode", "ignored", "rules", "tables", "ignored_files", "worktree_files")
    header = {name: getattr(snapshot, name) for name in names}
    # What was added since the first release has keys of its own, so that each release reads the other's headers.
    header["repositories"] = {prefix: fields[:-1] for prefix, fields in snapshot.repositories.items()}
    header["shared"] = {prefix: repository.shared for prefix, repository in snapshot.repositories.items()}
    return replace(snapshot, id=store.put(json.dumps({"format": FORMAT, **header}, sort_keys=True).encode()).hex())


def load_snapshot(store: Store, snapshot_id: str, with_entries: bool = True) -> Snapshot:
    header = json.loads(store.get(bytes.fromhex(snapshot_id)))
    entries = _get_tables(store, header["tables"]) if with_entries else {}
    ignore_files, excludes, excluded = header["rules"]
    shared = header.get("shared", {})
    return Snapshot(
        snapshot_id,
        header["root_mode"],
        entries,
        {path: Ignored(*fields) for path, fields in header["ignored"].items()},
        Rules(ignore_files, {prefix: Excludes(*fields) for prefix, fields in excludes.items()}, excluded),
        {prefix: Repository._make([*row, shared.get(prefix, "")]) for prefix, row in header["repositories"].items()},
        header["tables"],
        header.get("ignored_files", ""),
        header.get("worktree_files", ""),
    )


def differing(old: Table, new: Table) -> list[str]:
    """The paths whose kind, mode or content differs, each folder before what it holds."""
    paths = [
        path
        for path, entry in new.items()
        if (before := old.get(path)) is not entry
        and (before is None or before.digest != entry.digest or before.mode != entry.mode or before.size != entry.size)
    ]
    return sorted([*paths, *(old.keys() - new.keys())])


def ancestors(path: str) -> Iterator[str]:
    """Nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_within(path: str, places: Container[str]) -> bool:
    return path in places or any(folder in places for folder in ancestors(path))


def printable(text: str) -> str:
    """Valid Unicode, whatever bytes a file's name has."""
    return os.fsencode(text).decode(errors="backslashreplace")


def listed(paths: Collection[str], most: int = 5) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return printable(", ".join(sorted(paths)[:most]) + more)
