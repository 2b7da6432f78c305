"""The user's uncommitted work, and commits that leave it out."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.schema.errors import AriosError
from arios.workspace.files import write_file
from arios.workspace.git import Git, nul_terminated
from arios.workspace.snapshot import Snapshot, get_table, is_within, listed
from arios.workspace.store import Store

_UNFINISHED_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_NAMES = ("--name-only", "-z", "--no-renames", "--ignore-submodules=all")


def uncommitted_paths(
    supervisor: Supervisor, store: Store, root: Path, then: Snapshot, changed_since: Collection[str]
) -> set[str]:
    """Works it out afterwards, from the saved index and content, so that taking a snapshot need not ask git."""
    by_repository: dict[str, set[str]] = {prefix: set() for prefix in ("", *then.repositories)}
    prefixes = sorted(by_repository, key=len, reverse=True)
    for path, entry in then.entries.items():
        if entry.has_content:
            prefix = next(prefix for prefix in prefixes if path.startswith(prefix))
            by_repository[prefix].add(path.removeprefix(prefix))
    found: set[str] = set()
    for prefix, files in by_repository.items():
        repository = then.repositories.get(prefix)
        if repository and (git_dir := (root / prefix / repository.git_dir).resolve()).is_dir():
            git = Git.plumbing(supervisor, root / prefix, git_dir)
            changed = {path.removeprefix(prefix) for path in changed_since if path.startswith(prefix)}
            with store.scratch() as scratch:
                files = _uncommitted_in(git, store, then, prefix, files, changed, scratch)
        found.update(prefix + path for path in files)
    return found


def _uncommitted_in(
    git: Git, store: Store, then: Snapshot, prefix: str, files: set[str], changed: set[str], scratch: Path
) -> set[str]:
    repository = then.repositories[prefix]
    for name, entry in get_table(store, repository.files).items():
        if name == "index" or name.startswith("sharedindex."):
            write_file(scratch / name, entry.mode, store.chunks(entry.digest, entry.size), entry.mtime_ns)
    git = git.with_env(GIT_INDEX_FILE=str(scratch / "index"))
    tracked = set(git.names("ls-files", "-z"))
    if repository.commit is None:
        return files | tracked
    found = (files - tracked) | set(git.names("diff-index", "--cached", *_NAMES, repository.commit))
    found |= _edited(git) - changed
    if changed & tracked:
        # What has changed since is laid out as it was, and compared through the user's own filters.
        tree = scratch / "tree"
        tree.mkdir()
        for path in changed & tracked & files:
            entry = then.entries[prefix + path]
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            write_file(tree / path, entry.mode, store.chunks(entry.digest, entry.size))
        # A new index has no assume-unchanged marks to hide an edit behind.
        git = replace(git, folder=tree).with_env(GIT_WORK_TREE=str(tree), GIT_INDEX_FILE=str(scratch / "new-index"))
        git.run("read-tree", repository.commit)
        found |= _edited(git) & changed
    return found


def _edited(git: Git) -> set[str]:
    git.attempt("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
    return set(git.names("diff-files", *_NAMES))


def commit_paths(
    git: Git, git_dir: Path, scratch: Path, paths: Collection[str], dirty: Collection[str], message: str
) -> str | None:
    """Commits the paths as they are now, through an index of its own. None if HEAD already has them so."""
    if unfinished := [name for name in _UNFINISHED_OPERATIONS if (git_dir / name).exists()]:
        raise AriosError(f"Nothing was committed: a merge or rebase is unfinished ({unfinished[0]}); finish it first.")
    if (git_dir / "index.lock").exists():
        raise AriosError(f"Nothing was committed: {git_dir / 'index.lock'} exists; if no git is running, delete it.")
    parent = git.attempt("rev-parse", "-q", "--verify", "HEAD").output.decode().strip()
    own = git.with_env(GIT_INDEX_FILE=str(scratch / "index"))
    own.run("read-tree", parent or "--empty")
    tree_before = own.run("write-tree")
    present = {path for path in paths if _is_file_in_tree(git.folder, path)}
    own.run("update-index", "-z", "--force-remove", "--stdin", stdin=nul_terminated(set(paths) - present))
    own.run("update-index", "-z", "--add", "--replace", "--stdin", stdin=nul_terminated(sorted(present)))
    if own.run("write-tree") == tree_before:
        return None
    outcome = _with_identity(own).attempt("commit", "-q", "--file=-", stdin=message.encode(errors="replace"))
    if not outcome.ok:
        raise AriosError(f"Nothing was committed; the changes are in the work tree. {git.failure('commit', outcome)}")
    with git.supervisor.uninterruptible():
        return _settle(git, parent, dirty)


def _settle(git: Git, parent: str, dirty: Collection[str]) -> str:
    """Brings the user's index up to date with the new commit, unless a hook slipped their work into it."""
    commit = git.run("rev-parse", "HEAD").strip()
    fields = git.names("diff-tree", "-r", "-z", "--no-renames", "--no-commit-id", parent or "--root", commit)
    committed = dict(zip(fields[1::2], map(str.split, fields[::2]), strict=True))
    if swept := [path for path in committed if path in dirty]:
        git.run("update-ref", "-m", "arios: undo commit", *(("HEAD", parent) if parent else ("-d", "HEAD")))
        raise AriosError(f"Nothing was committed: a hook added your own work in {listed(swept)}; commit by hand.")
    records = [f"{mode} {blob}\t{path}" for path, (_, mode, _, blob, _) in committed.items()]
    git.run("update-index", "-z", "--index-info", stdin=nul_terminated(sorted(records)))
    git.attempt("update-index", "-q", "--unmerged", "--refresh")
    return commit


def _is_file_in_tree(root: Path, path: str) -> bool:
    place = root / path
    return os.path.realpath(place.parent) == str(place.parent) and (place.is_symlink() or place.is_file())


def _with_identity(git: Git) -> Git:
    strict = replace(git, settings=("user.useConfigOnly=true",))
    if os.environ.get("EMAIL") or all(
        strict.attempt("var", f"GIT_{role}_IDENT").ok for role in ("AUTHOR", "COMMITTER")
    ):
        return git
    fallback = {"user.name": "arios", "user.email": "arios@localhost"}
    unset = [f"{key}={value}" for key, value in fallback.items() if not git.attempt("config", key).output.strip()]
    return replace(git, settings=tuple(unset))


def without_ignored(git: Git, paths: Collection[str]) -> list[str]:
    """Drops the untracked paths that today's rules ignore, such as the output of a project that the run created."""
    present = [f"./{path}" for path in paths if _is_file_in_tree(git.folder, path)]
    outcome = git.attempt("check-ignore", "-z", "--stdin", stdin=nul_terminated(present))
    if outcome.exit_code not in (0, 1):
        raise git.failure("check-ignore", outcome)
    ignored = {path.removeprefix("./") for path in os.fsdecode(outcome.output).split("\0")}
    return [path for path in paths if not is_within(path, ignored)]
