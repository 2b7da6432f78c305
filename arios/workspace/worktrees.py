"""A repository's other worktrees: keeping their uncommitted files, and making one again that was removed."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arios.process.supervisor import Supervisor
from arios.workspace.files import SMALL_FILE_BYTES, read_entry, restore_entry, write_file
from arios.workspace.git import Git
from arios.workspace.ignore import read_git_file
from arios.workspace.location import common_dir_of
from arios.workspace.snapshot import Entry, Table
from arios.workspace.store import Store

_MOST_FILES = 2000
_MOST_BYTES = 32 * SMALL_FILE_BYTES
_DELETED = Entry(0)


class Worktree(NamedTuple):
    folder: Path
    git_dir: Path

    @property
    def branch(self) -> str:
        """The full name of its branch, or its commit if it has none."""
        return read_git_file(self.git_dir / "HEAD").strip().removeprefix("ref: ")


def other_worktrees(git_dir: Path) -> list[Worktree]:
    """Those that exist, but for the one that `git_dir` belongs to."""
    common_dir = common_dir_of(git_dir)
    found = [Worktree(common_dir.parent if common_dir.name == ".git" else common_dir, common_dir)]
    for record in sorted((common_dir / "worktrees").glob("*")):
        folder = folder_of(record, read_git_file(record / "gitdir"))
        if (folder / ".git").exists():
            found.append(Worktree(folder, record))
    return [worktree for worktree in found if worktree.git_dir != git_dir]


def folder_of(record: Path, pointer: str) -> Path:
    """The worktree that the text of a record's `gitdir` file names."""
    return Path(os.path.normpath(record / pointer.strip().removesuffix(".git")))


def uncommitted_in(supervisor: Supervisor, worktree: Worktree) -> list[Path]:
    git = Git.plumbing(supervisor, worktree.folder, worktree.git_dir)
    outcome = git.attempt("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules", capture=None)
    return [worktree.folder / line[3:] for line in os.fsdecode(outcome.output).split("\0")[:-1]]


def read_worktree_files(supervisor: Supervisor, store: Store, git_dir: Path, known: Table) -> Table:
    """Stores what git could not give back of the other worktrees, as far as the limits allow."""
    table: Table = {}
    for worktree in other_worktrees(git_dir):
        room = _MOST_BYTES
        for path in uncommitted_in(supervisor, worktree)[:_MOST_FILES]:
            if not os.path.lexists(path):
                table[str(path)] = _DELETED
            with suppress(OSError):
                status = path.lstat()
                if not stat.S_ISDIR(status.st_mode) and status.st_size <= room:
                    table[str(path)] = read_entry(store, str(path), status, known.get(str(path)), None)
                    room -= status.st_size
    return table


def files_of(worktree: Worktree, table: Table) -> Iterator[tuple[Path, Entry]]:
    for name, entry in table.items():
        if Path(name).is_relative_to(worktree.folder):
            yield Path(name), entry


def return_worktree(supervisor: Supervisor, store: Store, worktree: Worktree, record: Table, files: Table) -> None:
    """Puts back what is missing of git's record of the worktree, and its files if its folder is gone.

    The record's `gitdir` goes last, so that a call that was cut short is repeated.
    """
    is_gone = not os.path.lexists(worktree.folder) or not os.listdir(worktree.folder)
    unfinished = worktree.git_dir / "arios-unfinished"
    worktree.git_dir.mkdir(parents=True, exist_ok=True)
    if is_gone:
        unfinished.touch()
    (worktree.git_dir / "gitdir").unlink(missing_ok=True)
    for name, entry in record.items():
        if name != "gitdir" and not os.path.lexists(worktree.git_dir / name):
            restore_entry(store, worktree.git_dir / name, entry)
    worktree.folder.mkdir(parents=True, exist_ok=True)
    write_file(worktree.folder / ".git", stat.S_IFREG | 0o644, [b"gitdir: %s\n" % os.fsencode(worktree.git_dir)])
    if unfinished.exists():
        # It skips files with a conflict, which are among the uncommitted ones.
        Git.plumbing(supervisor, worktree.folder, worktree.git_dir).run("checkout-index", "--all", "--force")
        for path, entry in files_of(worktree, files):
            if entry.has_content:
                restore_entry(store, path, entry)
            elif not path.is_dir():
                path.unlink(missing_ok=True)
        unfinished.unlink()
    restore_entry(store, worktree.git_dir / "gitdir", record["gitdir"])
