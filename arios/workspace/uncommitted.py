"""The user's uncommitted work at a snapshot, and which of it a later state no longer has."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.diff import object_id
from arios.workspace.files import restore_entry, write_file
from arios.workspace.git import Git
from arios.workspace.snapshot import Entry, Repository, Snapshot, get_table
from arios.workspace.store import Store

_NAMES = ("--name-only", "-z", "--no-renames", "--ignore-submodules=all")
_LARGEST_TEXT = 4 << 20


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
    git = _with_saved_index(git, store, repository, scratch)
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


def _with_saved_index(git: Git, store: Store, repository: Repository, scratch: Path) -> Git:
    for name, entry in get_table(store, repository.files).items():
        if name == "index" or name.startswith("sharedindex."):
            restore_entry(store, scratch / name, entry)
    return git.with_env(GIT_INDEX_FILE=str(scratch / "index"))


def taken_back(
    supervisor: Supervisor, store: Store, root: Path, then: Snapshot, now: Snapshot, dirty: Collection[str]
) -> Iterator[str]:
    """Those of the changed `dirty` files in which nothing of the uncommitted work is left. Moving one loses nothing."""
    moved = {entry.digest for path, entry in now.entries.items() if path not in then.entries}
    for path in sorted(dirty):
        old = then.file(path)
        new = now.file(path)
        if not old or not old.size or old.digest in moved or (new and new.digest == old.digest):
            continue
        if not new or not new.size:
            yield path
        elif max(old.size, new.size) > _LARGEST_TEXT:
            blob = _of_commit(supervisor, root, then, path, "rev-parse", "-q", "--verify").decode().strip()
            if blob == object_id(store, new, _format_of(blob)):
                yield path
        elif not _has_work_left(store, old, new, committed_content(supervisor, root, then, path)):
            yield path


def committed_content(supervisor: Supervisor, root: Path, then: Snapshot, path: str) -> bytes:
    """The file as the snapshot's commit has it. Of a very large one, the middle is left out."""
    return _of_commit(supervisor, root, then, path, "cat-file", "blob")


def _of_commit(supervisor: Supervisor, root: Path, then: Snapshot, path: str, *command: str) -> bytes:
    """What git prints of the file as the snapshot's commit has it. Empty if that has no such file."""
    prefix = max((prefix for prefix in then.repositories if path.startswith(prefix)), key=len, default="")
    repository = then.repositories.get(prefix)
    if not repository or not repository.commit or not (root / prefix).is_dir():
        return b""
    git = Git.plumbing(supervisor, root / prefix, (root / prefix / repository.git_dir).resolve())
    return git.attempt(*command, f"{repository.commit}:{path[len(prefix) :]}", capture=2 * _LARGEST_TEXT).output


def _has_work_left(store: Store, old: Entry, new: Entry, committed: bytes) -> bool:
    def lines(content: bytes) -> set[bytes]:
        return set(map(bytes.strip, content.split(b"\n"))) - {b""}

    content = store.read(new.digest, new.size)
    work = lines(store.read(old.digest, old.size)) - lines(committed)
    return not work.isdisjoint(lines(content)) if work else content != committed


def lost_staged_versions(git: Git, store: Store, prefix: str, then: Snapshot, now: Snapshot) -> dict[str, str]:
    """By path, the ids of versions that only the earlier index had, as after `git add -p`, and that the later lacks."""
    states = [then.repositories[prefix], now.repositories[prefix]]
    old_index, new_index = (get_table(store, state.files).get("index") for state in states)
    if not old_index or (new_index and new_index.digest == old_index.digest):
        return {}
    staged, present = (_staged(git, store, state, states[0].commit) for state in states)
    lost = {}
    for path, blob in staged.items():
        files = (snapshot.file(prefix + path) for snapshot in (then, now))
        if blob != present.get(path) and all(object_id(store, file, _format_of(blob)) != blob for file in files):
            lost[prefix + path] = blob
    return lost


def _format_of(blob: str) -> str:
    return "sha256" if len(blob) == 64 else "sha1"


def _staged(git: Git, store: Store, repository: Repository, commit: str | None) -> dict[str, str]:
    """The ids of the files that differ between the saved index and the commit. A damaged index has none."""
    with store.scratch() as scratch:
        git = _with_saved_index(git, store, repository, scratch)
        tree = commit or git.empty_tree()
        options = ("-z", "--no-renames", "--ignore-submodules=all", "--ita-invisible-in-index", "--diff-filter=AMT")
        fields = os.fsdecode(git.attempt("diff-index", "--cached", *options, tree).output).split("\0")[:-1]
    return {path: record.split()[3] for record, path in zip(fields[::2], fields[1::2], strict=True)}
