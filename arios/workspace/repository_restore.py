"""Putting a repository's HEAD, branches, index and merge state back. The stash and the configuration are left alone."""

import shutil
import stat
import time
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.files import adopt_owner, write_file
from arios.workspace.git import Git, GitError
from arios.workspace.location import common_dir_of, git_dir_of
from arios.workspace.objects import return_objects
from arios.workspace.repository import (
    STATE_FOLDERS,
    RepositoryReader,
    files_below,
    refs_to_restore,
    saved_refs,
    state_file,
)
from arios.workspace.snapshot import Repository, Table, differing, get_names, get_table
from arios.workspace.store import Store

_REASON = "arios: rollback"
# A lock that outlasts this belongs to a git that was killed, not to an editor that is looking at the status.
_LOCK_PATIENCE_SECONDS = 1.0


def restore_repository(
    supervisor: Supervisor, store: Store, reader: RepositoryReader, folder: Path, then: Repository
) -> list[str]:
    """Returns notes for the user."""
    files = get_table(store, then.files)
    git_dir = (folder / then.git_dir).resolve()
    notes = []
    if then.pointer and git_dir.is_dir() and git_dir_of(folder) != git_dir:
        write_file(folder / ".git", stat.S_IFREG | 0o644, [then.pointer.encode(errors="surrogateescape")])
    if not git_dir_of(folder) and then.git_dir == ".git":
        _rebuild(store, git_dir, then, files)
        notes.append(f"{git_dir} was deleted or damaged. Its branches are back; any hooks, stash and reflog are not.")
    if git_dir_of(folder) != git_dir or not (now := reader.state(store, folder, then)):
        return [f"The git directory {git_dir} is gone, so only the files in {folder} were restored."]
    if now.objects != then.objects:
        return_objects(store, common_dir_of(git_dir) / "objects", get_names(store, then.objects))
    _remove_stale_locks(git_dir, had_index_lock="index.lock" in files)
    _restore_files(store, git_dir, files, get_table(store, now.files))
    try:
        notes += _restore_refs(Git.plumbing(supervisor, folder, git_dir), store, git_dir, then, now)
    except GitError as error:
        notes.append(f"The files are restored, but HEAD is not back at {then.commit or then.head}: {error}")
    return notes


def has_its_objects(store: Store, folder: Path, then: Repository) -> bool:
    git_dir = git_dir_of(folder)
    if not git_dir:
        return False
    objects = common_dir_of(git_dir) / "objects"
    return all((objects / name).exists() for name in get_names(store, then.objects))


def _rebuild(store: Store, git_dir: Path, then: Repository, files: Table) -> None:
    for folder in (git_dir, git_dir / "objects", git_dir / "refs"):
        folder.mkdir(exist_ok=True)
        adopt_owner(folder)
    if (config := files.get("config")) and not (git_dir / "config").exists():
        write_file(git_dir / "config", config.mode, store.chunks(config.digest, config.size))
    write_file(git_dir / "HEAD", stat.S_IFREG | 0o644, [f"{then.head}\n".encode(errors="surrogateescape")])


def _remove_stale_locks(git_dir: Path, had_index_lock: bool) -> None:
    common_dir = common_dir_of(git_dir)
    locks = [git_dir / "HEAD.lock", common_dir / "packed-refs.lock", common_dir / "reftable/tables.list.lock"]
    locks += [path for path in files_below(common_dir / "refs/heads") if path.suffix == ".lock"]
    if not had_index_lock:
        locks.append(git_dir / "index.lock")
    deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
    while (locks := [lock for lock in locks if lock.exists()]) and time.monotonic() < deadline:
        time.sleep(0.02)
    for lock in locks:
        lock.unlink(missing_ok=True)


def _restore_files(store: Store, git_dir: Path, then: Table, now: Table) -> None:
    # In reverse, so that a split index finds its shared part in place.
    for name in reversed(differing(then, now)):
        path = state_file(git_dir, name)
        if name in ("config", "index.lock"):
            continue
        if entry := then.get(name):
            path.parent.mkdir(parents=True, exist_ok=True)
            # Git compares the index's time with its files' to know which of them it must read again.
            write_file(path, entry.mode, store.chunks(entry.digest, entry.size), entry.mtime_ns)
        elif not name.startswith("sharedindex."):
            path.unlink(missing_ok=True)
    for folder in STATE_FOLDERS:
        if (git_dir / folder).is_dir() and not any(name.startswith(f"{folder}/") for name in then):
            shutil.rmtree(git_dir / folder)


def _restore_refs(git: Git, store: Store, git_dir: Path, then: Repository, now: Repository) -> list[str]:
    if (then.head, then.refs) == (now.head, now.refs):
        return []
    old, new = saved_refs(store, then), saved_refs(store, now)
    names = refs_to_restore(store, git_dir, then, now)
    # Deletions go first and apart, since a branch `a/b` stands in the way of a branch `a`.
    for commands in (
        [f"delete {name}\n" for name in names if name not in old],
        [f"update {name} {old[name]}\n" for name in names if name in old],
    ):
        if commands:
            script = "".join(commands).encode(errors="surrogateescape")
            git.run("update-ref", "-m", _REASON, "--no-deref", "--stdin", stdin=script)
    if then.head != now.head and then.head.startswith("ref: "):
        git.run("symbolic-ref", "-m", _REASON, "HEAD", then.head.removeprefix("ref: "))
    elif then.head != now.head:
        # `git status` says where HEAD was detached by the last entry of this form.
        git.run(
            "update-ref", "-m", f"checkout: moving from {now.commit} to {then.head}", "--no-deref", "HEAD", then.head
        )
    left = {name: new[name] for name in names if name in new}
    if now.head == now.commit != then.commit:
        left["HEAD"] = now.head
    return [
        f"{name} in {git.folder} was {'moved back' if name in old or name == 'HEAD' else 'removed'}; "
        f"`git show {commit[:12]}` shows where it was."
        for name, commit in left.items()
    ]
