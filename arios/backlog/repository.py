"""The user's repository, used only through its objects and refs, so that the checkout and its index never change."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from arios.process.supervisor import Supervisor
from arios.workspace.commits import with_identity
from arios.workspace.git import Git
from arios.workspace.git_locks import remove_dead_locks
from arios.workspace.location import Location

_REGULAR_FILE = "100644"


class Change(NamedTuple):
    base: str
    commit: str


class Conflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(", ".join(paths[:10]))


class Repository:
    def __init__(self, location: Location, supervisor: Supervisor) -> None:
        assert location.git_dir
        self._location = location
        self._git_dir = location.git_dir
        self._git = Git.plumbing(supervisor, location.root, location.git_dir)

    def resolve(self, name: str) -> str | None:
        return self._git.attempt("rev-parse", "-q", "--verify", name).output.decode().strip() or None

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def tree(self, commit: str) -> str:
        return self._git.run("rev-parse", f"{commit}^{{tree}}").strip()

    def contains(self, tip: str, commit: str) -> bool:
        return self._git.attempt("merge-base", "--is-ancestor", commit, tip).ok

    def is_branch_name(self, name: str) -> bool:
        is_special = name in ("HEAD", "@") or name.startswith("-") or "\0" in name
        return not is_special and self._git.attempt("check-ref-format", f"refs/heads/{name}").ok

    def branch_in_the_way(self, name: str) -> str | None:
        """Return a branch that keeps `name` from being made, as `fix` does `fix/search`."""
        others = self._git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/").splitlines()
        return next((other for other in others if name.startswith(f"{other}/") or other.startswith(f"{name}/")), None)

    def is_checked_out(self, branch: str) -> bool:
        """Whether any work tree is on the branch, whose files would seem to change if it moved."""
        return f"branch refs/heads/{branch}" in self._git.run("worktree", "list", "--porcelain").splitlines()

    def has_uncommitted_edits(self, but_for: str | None) -> bool:
        ignored = [f":(top,literal,exclude){but_for}"] if but_for else []
        return bool(self._git.run("status", "--porcelain", "--", ":/", *ignored))

    def is_edited(self, path: str) -> bool:
        """Whether a file that HEAD has, or one in that folder, differs in the checkout."""
        status = self._git.run("status", "--porcelain", "--untracked-files=no", "--", f":(top,literal){path}")
        return any(not line.startswith("A") for line in status.splitlines())

    def move(self, branch: str, new: str, old: str | None) -> bool:
        """Move the branch if it is still at `old`, or with None create it. False if someone else was quicker."""
        arguments = ("update-ref", "-m", "arios work", f"refs/heads/{branch}", new, old or "")
        if self._git.attempt(*arguments).ok:
            return True
        if self.tip(branch) != old:
            return False
        # A git that was killed with an earlier stretch of the run has left its lock.
        remove_dead_locks(self._git.supervisor, self._location.root, self._git_dir, keep_index_lock=True)
        self._git.run(*arguments)
        return True

    def trailers(self, key: str, since: str, tip: str) -> set[str]:
        listed = self._git.run("rev-list", f"--format=%(trailers:key={key},valueonly)", tip, f"^{since}", "--")
        return set(listed.splitlines())

    def path_of(self, name: str) -> str | None:
        """Return where a file of the project stands in the repository. None if it lies outside."""
        path = Path(os.path.realpath(self._location.project / name))
        return path.relative_to(self._location.root).as_posix() if path.is_relative_to(self._location.root) else None

    def read(self, tree: str, path: str) -> bytes | None:
        outcome = self._git.attempt("cat-file", "blob", f"{tree}:{path}")
        return outcome.output if outcome.ok else None

    def combine(self, onto: str, change: Change) -> str:
        """Return the tree of `onto` with the change merged in. Raises Conflict."""
        if change.base == onto:
            return self.tree(change.commit)
        with self._index_of(onto) as git:
            if patch := git.run("diff-tree", "-p", "--binary", "--full-index", *change):
                _apply(git, os.fsencode(patch))
            return git.run("write-tree").strip()

    def with_files(self, tree: str, files: Mapping[str, bytes]) -> str:
        """Return the tree with those exact bytes at those paths."""
        if not files:
            return tree
        with self._index_of(tree) as git:
            for path, data in files.items():
                blob = git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=data).strip()
                mode = git.run("ls-files", "--stage", "--", f":(literal){path}").partition(" ")[0] or _REGULAR_FILE
                git.run("update-index", "--add", "--cacheinfo", mode, blob, path)
            return git.run("write-tree").strip()

    def commit(self, tree: str, parent: str, message: str) -> str:
        text = message.replace("\0", "").encode(errors="replace")
        return self._committer.run("commit-tree", tree, "-p", parent, stdin=text).strip()

    @cached_property
    def _committer(self) -> Git:
        return with_identity(self._git)

    @contextmanager
    def _index_of(self, tree: str) -> Iterator[Git]:
        """Yield git with an index and an empty work tree of its own, as even `apply --cached` may write files."""
        with tempfile.TemporaryDirectory(prefix="arios-index-") as folder:
            work_tree = Path(folder, "tree")
            work_tree.mkdir()
            git = Git.plumbing(self._git.supervisor, work_tree, self._git_dir)
            git = git.with_env(GIT_INDEX_FILE=f"{folder}/index", LC_ALL="C")
            git.run("read-tree", tree)
            yield git


def _apply(git: Git, patch: bytes) -> None:
    outcome = git.attempt("apply", "--cached", "--3way", "--whitespace=nowarn", "--no-ignore-whitespace", stdin=patch)
    if outcome.ok:
        return
    unmerged = [entry.partition("\t")[2] for entry in git.names("ls-files", "-z", "--unmerged")]
    refused = re.findall(r"(?m)^error: (.+): (?:does not exist|already exists|patch does not)", outcome.tail)
    raise Conflict(list(dict.fromkeys(unmerged or refused)) or [outcome.tail.strip()])
