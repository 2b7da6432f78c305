"""A snapshot and a commit, each as a read-only tree."""

import os
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from arios.project.tree import LARGEST_TEXT, Tree, as_text
from arios.workspace.blobs import small_blobs
from arios.workspace.git import Git
from arios.workspace.snapshot_keeper import Change
from arios.workspace.workspace import Workspace

_KINDS: dict[str, Literal["added", "deleted"]] = {"A": "added", "D": "deleted"}


class Version(Tree):
    """A tree that can be compared with another of its kind. The guard needs no more than this."""

    def __init__(self, root: Path, version_id: str) -> None:
        super().__init__(root)
        self.id = version_id

    @abstractmethod
    def changes_to(self, newer: Self) -> list[Change]: ...

    @cached_property
    def uncommitted(self) -> set[str]:
        return set()

    @property
    def in_git(self) -> bool:
        return True


class SnapshotTree(Version):
    def __init__(self, workspace: Workspace, snapshot: str) -> None:
        super().__init__(workspace.location.root, snapshot)
        self.workspace = workspace
        self.snapshot = snapshot

    @classmethod
    def of_commit(cls, workspace: Workspace, now: str, commit: "CommitTree", work_tree: "CommitTree") -> Self:
        """The commit as a snapshot, for experiments. The snapshot `now` and `work_tree` must hold the same."""
        modes = {change.path: (change.old_mode, change.new_mode) for change in commit.changes_to(work_tree)}
        tree = cls(workspace, workspace.snapshot_with(now, commit.git, commit.id, modes))
        tree.uncommitted = set()
        return tree

    @cached_property
    def files(self) -> Collection[str]:
        return self.workspace.files(self.snapshot)

    def data(self, path: str) -> bytes:
        return self.workspace.read(self.snapshot, path, LARGEST_TEXT + 1) or b""

    def holding(self, word: str, is_wanted: Callable[[str], bool]) -> list[str]:
        with self.workspace.reading():
            return super().holding(word, is_wanted)

    def committed_text(self, path: str) -> str:
        """The file as the commit that was checked out has it."""
        return as_text(self.workspace.read_committed(self.snapshot, path))

    def changes_to(self, newer: "SnapshotTree") -> list[Change]:
        return self.workspace.changes(self.snapshot, newer.snapshot)

    @cached_property
    def uncommitted(self) -> set[str]:
        """The paths that were edited, staged or untracked. Outside git, that is every file."""
        return self.workspace.uncommitted(self.snapshot)

    @property
    def in_git(self) -> bool:
        return self.workspace.location.git_dir is not None


class CommitTree(Version):
    """A commit, or a tree object such as the index or the work tree makes."""

    def __init__(self, git: Git, commit: str) -> None:
        super().__init__(git.folder, commit)
        self.git = git
        self._preloaded: dict[str, bytes] = {}

    @cached_property
    def files(self) -> Collection[str]:
        return set(self.git.names("ls-tree", "-r", "-z", "--name-only", "--full-tree", self.id))

    def data(self, path: str) -> bytes:
        if path in self._preloaded:
            return self._preloaded[path]
        # The supervisor keeps half of this from the start of the output.
        kept = 2 * (LARGEST_TEXT + 1)
        return self.git.attempt("cat-file", "blob", f"{self.id}:{path}", capture=kept).output

    def linked_data(self, path: str) -> bytes:
        """The file's content, through any symlinks that stay inside the tree."""
        name = os.fsencode(f"{self.id}:{path}\n")
        header = self.git.run("cat-file", "--batch-check", "--follow-symlinks", stdin=name).split()
        return self.git.attempt("cat-file", "blob", header[0]).output if header[1] == "blob" else b""

    def holding(self, word: str, is_wanted: Callable[[str], bool]) -> list[str]:
        found = self.git.attempt("grep", "--no-color", "--full-name", "-lzF", "-e", word, self.id).output
        paths = (name.removeprefix(f"{self.id}:") for name in os.fsdecode(found).split("\0")[:-1])
        return list(filter(is_wanted, paths))

    def changes_to(self, newer: "CommitTree") -> list[Change]:
        """It leaves out submodules, and reads the small files that differ in one go."""
        fields = self.git.names("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules", self.id, newer.id)
        changes = []
        old_blobs = {}
        new_blobs = {}
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blobs[path], new_blobs[path], status = details.removeprefix(":").split()
            changes.append(Change(path, _KINDS.get(status, "modified"), _mode(old_mode), _mode(new_mode)))
        self._preload(old_blobs)
        newer._preload(new_blobs)
        return changes

    def _preload(self, blobs: Mapping[str, str]) -> None:
        wanted = {path: blob for path, blob in blobs.items() if path not in self._preloaded}
        contents = small_blobs(self.git, wanted.values()) if wanted else {}
        self._preloaded.update({path: contents[blob] for path, blob in wanted.items() if blob in contents})


def _mode(octal: str) -> int | None:
    return int(octal, 8) or None
