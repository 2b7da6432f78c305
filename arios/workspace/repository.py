"""Reading a repository's state: HEAD, branches, the index and any merge in progress. Mostly without running git."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.files import SECOND, read_entry, status_of
from arios.workspace.git import Git
from arios.workspace.ignore import read_excludes, read_rules
from arios.workspace.location import common_dir_of, git_dir_of
from arios.workspace.objects import keep_objects, object_folders
from arios.workspace.snapshot import Excludes, Repository, Table, get_names, get_table, put_names, put_table
from arios.workspace.store import Store

_STATE_FILE = re.compile(
    r"index|index\.lock|config\.worktree|sharedindex\.\w+|(?!FETCH_)[A-Z_]+_HEAD|(MERGE|BISECT)_[A-Z_]+|SQUASH_MSG|AUTO_MERGE"
)
STATE_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")
_SETTINGS = ("config", "info/exclude", "info/attributes", "info/sparse-checkout")
_NAMESPACES = ("refs/heads", "refs/tags")
_OBJECT_ID = re.compile(r"[0-9a-f]{40,64}")
_PACKED_REF = re.compile(r"^([0-9a-f]+) (refs/(?:heads|tags)/.+)$", re.MULTILINE)


class RepositoryReader:
    """Remembers what is slow to find out, for as long as the files that it came from stay the same."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._remembered: dict[tuple[str, Path], tuple[object, list[str]]] = {}

    def excludes(self, store: Store, folder: Path) -> Excludes | None:
        if not (git_dir := git_dir_of(folder)):
            return None
        git = Git.plumbing(self._supervisor, folder, git_dir)

        def tracked() -> list[str]:
            # A damaged index tracks nothing, and is no reason to go without a snapshot.
            return sorted(os.fsdecode(git.attempt("ls-files", "-z").output).split("\0")[:-1])

        settings = self._settings(folder, git_dir)
        return Excludes(
            read_excludes(folder, common_dir_of(git_dir), settings.get("core.excludesfile")),
            settings.get("core.ignorecase", "false").lower() in ("", "true", "yes", "on", "1"),
            put_names(store, self._recall("tracked", git_dir, _stamp(git_dir / "index"), tracked)),
        )

    def object_format(self, folder: Path) -> str:
        git_dir = git_dir_of(folder)
        is_sha256 = git_dir and self._settings(folder, git_dir).get("extensions.objectformat") == "sha256"
        return "sha256" if is_sha256 else "sha1"

    def state(self, store: Store, folder: Path, previous: Repository | None) -> Repository | None:
        if not (git_dir := git_dir_of(folder)):
            return None
        head, refs = read_refs(Git.plumbing(self._supervisor, folder, git_dir), git_dir)
        known = get_table(store, previous.files) if previous else {}
        files: Table = {}
        for name, path in state_files(git_dir):
            with suppress(FileNotFoundError, PermissionError):
                files[name] = read_entry(store, str(path), path.lstat(), known.get(name), None)
        objects = common_dir_of(git_dir) / "objects"
        times = object_folders(objects)
        settled = all(time.time_ns() - mtime > (SECOND // 50 if mtime % SECOND else 2 * SECOND) for _, mtime in times)
        # Pruning removes kept objects, but not those that a remaining snapshot lists.
        stamp = (times, previous.objects) if settled and previous else object()
        names = self._recall("objects", objects, stamp, lambda: keep_objects(store, objects))
        return Repository(
            git_dir=os.path.relpath(git_dir, folder),
            pointer=read_rules(folder / ".git", follow_symlink=False),
            head=head,
            commit=refs.get(head.removeprefix("ref: ")) if head.startswith("ref: ") else head or None,
            refs=put_names(store, [f"{name} {value}" for name, value in sorted(refs.items())]),
            files=put_table(store, files),
            objects=put_names(store, names),
        )

    def _settings(self, folder: Path, git_dir: Path) -> dict[str, str]:
        def ask() -> list[str]:
            git = Git.plumbing(self._supervisor, folder, git_dir)
            wanted = r"^(core\.(excludesfile|ignorecase)|extensions\.objectformat)$"
            return os.fsdecode(git.attempt("config", "-z", "--get-regexp", wanted).output).split("\0")

        lines = self._recall("settings", git_dir, _stamp(common_dir_of(git_dir) / "config"), ask)
        return {key: value for key, _, value in (line.partition("\n") for line in lines)}

    def _recall(self, what: str, place: Path, stamp: object, find: Callable[[], list[str]]) -> list[str]:
        remembered = self._remembered.get((what, place))
        if remembered is None or remembered[0] != stamp:
            remembered = self._remembered[what, place] = (stamp, find())
        return remembered[1]


def _stamp(path: Path) -> object:
    status = status_of(path)
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def state_file(git_dir: Path, name: str) -> Path:
    shared = name in _SETTINGS and name != "info/sparse-checkout"
    return (common_dir_of(git_dir) if shared else git_dir) / name


def state_files(git_dir: Path) -> Iterator[tuple[str, Path]]:
    for name in sorted(os.listdir(git_dir)):
        if _STATE_FILE.fullmatch(name):
            yield name, git_dir / name
        elif name in STATE_FOLDERS:
            yield from ((path.relative_to(git_dir).as_posix(), path) for path in files_below(git_dir / name))
    yield from ((name, state_file(git_dir, name)) for name in _SETTINGS)


def files_below(folder: Path) -> list[Path]:
    return sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def read_refs(git: Git, git_dir: Path) -> tuple[str, dict[str, str]]:
    """HEAD, and the branches and tags by name."""
    common_dir = common_dir_of(git_dir)
    if (common_dir / "reftable").is_dir():
        listing = git.run("for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)")
        branch = os.fsdecode(git.attempt("symbolic-ref", "-q", "HEAD").output).strip()
        head = f"ref: {branch}" if branch else git.run("rev-parse", "HEAD").strip()
        return head, {name: value for value, name in _PACKED_REF.findall(listing)}
    # Loose refs first: one that is being packed meanwhile is then found in one place or the other.
    loose = {
        path.relative_to(common_dir).as_posix(): value
        for namespace in _NAMESPACES
        for path in files_below(common_dir / namespace)
        if path.suffix != ".lock" and _OBJECT_ID.fullmatch(value := read_rules(path).strip())
    }
    packed = {name: value for value, name in _PACKED_REF.findall(read_rules(common_dir / "packed-refs"))}
    return read_rules(git_dir / "HEAD").strip(), packed | loose


def saved_refs(store: Store, repository: Repository) -> dict[str, str]:
    return {name: value for name, _, value in (line.rpartition(" ") for line in get_names(store, repository.refs))}


def refs_to_restore(store: Store, git_dir: Path, then: Repository, now: Repository) -> list[str]:
    """Those that differ. Other worktrees share the branches, so with any around only this one's own count."""
    old, new = saved_refs(store, then), saved_refs(store, now)
    names = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    common_dir = common_dir_of(git_dir)
    others = [
        other
        for other in (common_dir, *(common_dir / "worktrees").glob("*"))
        if other != git_dir and (other == common_dir or os.path.exists(other / read_rules(other / "gitdir").strip()))
    ]
    if others:
        own = {then.head, now.head} - {read_rules(other / "HEAD").strip() for other in others if other != common_dir}
        names &= {head.removeprefix("ref: ") for head in own}
    return sorted(names)
