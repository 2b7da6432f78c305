"""Writes the work tree or an index as a git tree, which costs little more than `git status`.

An agent's hook does this at every stop, so this module imports nothing heavy.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, Self

from arios.workspace.generated import GENERATED

_NEVER_ADDED = sorted({*GENERATED, ".arios", ".venv"})
_LARGEST_UNTRACKED = 8 << 20
_IDENTITY = {f"GIT_{role}_{key}": "arios" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


class RunsGit(Protocol):
    @property
    def folder(self) -> Path: ...

    def with_env(self, **env: str) -> Self: ...

    def run(self, *arguments: str, stdin: bytes | None = None) -> str: ...


def write_index(git: RunsGit, index: Path) -> str:
    """Return the id of the tree that the index holds."""
    with _on_copy_of(git, index) as private:
        return private.run("write-tree", "--missing-ok").strip()


def write_work_tree(git: RunsGit, index: Path) -> str:
    """Return the id of the tree that `git add --all` would stage, but for caches and large untracked files."""
    with _on_copy_of(git, index) as private:
        excludes = [f"--exclude={name}" for name in _NEVER_ADDED]
        listing = private.run("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", *excludes)
        # The checks see a file on disk, even if `git update-index --skip-worktree` tells git not to look.
        if skipped := [path for path in _tagged("S", listing) if os.path.lexists(git.folder / path)]:
            private.run("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=_joined(skipped))
        # This also finds the edits that `git update-index --assume-unchanged` would hide.
        private.run("update-index", "-q", "--unmerged", "--really-refresh")
        edited = private.run("diff-files", "-z", "--name-only").split("\0")[:-1]
        paths = edited + [path for path in _tagged("?", listing) if _is_small_file(git.folder / path)]
        if paths:
            update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            private.run("-c", "core.safecrlf=false", *update, stdin=_joined(paths))
        return private.run("write-tree", "--missing-ok").strip()


def write_commit(git: RunsGit, tree: str, subject: str, parent: str | None = None) -> str:
    """Make a commit that no branch names, and that git will therefore clear away in time."""
    parents = ("-p", parent) if parent else ()
    return git.with_env(**_IDENTITY).run("commit-tree", "--no-gpg-sign", "-m", subject, *parents, tree).strip()


@contextmanager
def _on_copy_of(git: RunsGit, index: Path) -> Iterator[RunsGit]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        with suppress(FileNotFoundError):  # A new repository has no index yet.
            shutil.copy2(index, copy)  # with its time, by which git knows which entries to distrust
        yield git.with_env(GIT_INDEX_FILE=str(copy))


def _tagged(tag: str, listing: str) -> list[str]:
    """The paths that `git ls-files -z -t` gave this tag."""
    return [entry.partition("\0")[0] for entry in f"\0{listing}".split(f"\0{tag} ")[1:]]


def _joined(paths: list[str]) -> bytes:
    return os.fsencode("\0".join(paths) + "\0")


def _is_small_file(path: Path) -> bool:
    """False too for a nested repository, which git lists as a folder."""
    try:
        return path.is_symlink() or (path.is_file() and path.stat().st_size <= _LARGEST_UNTRACKED)
    except OSError:
        return False
