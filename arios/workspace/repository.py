"""Reading a repository's state: HEAD, refs, the stash, the index and any merge in progress. It seldom runs git."""

import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arios.process.supervisor import Supervisor
from arios.workspace.files import is_recent, read_entry, status_of
from arios.workspace.git import Git
from arios.workspace.ignore import read_excludes, read_git_file
from arios.workspace.location import common_dir_of, git_dir_of
from arios.workspace.objects import keep_objects, object_folders
from arios.workspace.snapshot import Entry, Excludes, Repository, Table, get_names, get_table, put_names, put_table
from arios.workspace.stash import STASH, StashEntry, read_stash
from arios.workspace.store import Store
from arios.workspace.worktrees import other_worktrees

_STATE_FILE = re.compile(
    r"index|index\.lock|config\.worktree|sharedindex\.\w+|(?!FETCH_)[A-Z_]+_HEAD|(MERGE|BISECT)_[A-Z_]+|SQUASH_MSG|AUTO_MERGE"
)
OWN_REFS = ("refs/bisect", "refs/rewritten", "refs/worktree")
"""Each worktree has its own, and git never packs them, so they are kept as files."""
STATE_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer", *OWN_REFS)
ROLLBACK = "arios: rollback"
_SETTINGS = ("config", "info/exclude", "info/attributes", "info/sparse-checkout")
_BRANCHES_AND_TAGS = ("refs/heads/", "refs/tags/")
# These mirror a remote, or are read in another way.
_NOT_LISTED = ("refs/remotes", "refs/prefetch", "refs/arios", STASH, *OWN_REFS)
_OBJECT_ID = re.compile(r"[0-9a-f]{40,64}")
_PACKED_REF = re.compile(r"^([0-9a-f]+) (refs/.+)$", re.MULTILINE)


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
        git = Git.plumbing(self._supervisor, folder, git_dir)
        head, refs = read_refs(git, git_dir)
        files = _read_files(store, state_files(git_dir), previous.files if previous else "")
        shared = _read_files(store, _shared_files(git_dir), previous.shared if previous else "")
        digest, size = store.put_content(json.dumps(read_stash(git, common_dir_of(git_dir))).encode())
        shared[STASH] = Entry(stat.S_IFREG, size, digest=digest)
        objects = common_dir_of(git_dir) / "objects"
        times = object_folders(objects)
        settled = not any(is_recent(mtime) for _, mtime in times)
        # Pruning removes kept objects, but not those that a remaining snapshot lists.
        stamp = (times, previous.objects) if settled and previous else object()
        names = self._recall("objects", objects, stamp, lambda: keep_objects(store, objects))
        return Repository(
            git_dir=os.path.relpath(git_dir, folder),
            pointer=read_git_file(folder / ".git", follow_symlink=False),
            head=head,
            commit=refs.get(head.removeprefix("ref: ")) if head.startswith("ref: ") else head or None,
            refs=put_names(store, [f"{name} {value}" for name, value in sorted(refs.items())]),
            files=put_table(store, files),
            objects=put_names(store, names),
            shared=put_table(store, shared),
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


def _read_files(store: Store, files: Iterable[tuple[str, Path]], known_table: str) -> Table:
    known = get_table(store, known_table)
    table: Table = {}
    for name, path in files:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            table[name] = read_entry(store, str(path), path.lstat(), known.get(name), None)
    return table


def _shared_files(git_dir: Path) -> Iterator[tuple[str, Path]]:
    """The hooks, and git's record of each other linked worktree."""
    common_dir = common_dir_of(git_dir)
    hooks = [] if (common_dir / "hooks").is_symlink() else files_below(common_dir / "hooks")
    paths = [path for path in hooks if path.suffix != ".sample"]
    for record in (other.git_dir for other in other_worktrees(git_dir) if other.git_dir != common_dir):
        paths += [record / name for name in ("HEAD", "commondir", "gitdir", "locked", "logs/HEAD")]
        paths += [path for _, path in state_files(record) if path.is_relative_to(record) and path.suffix != ".lock"]
    return ((path.relative_to(common_dir).as_posix(), path) for path in paths)


def _stamp(path: Path) -> object:
    status = status_of(path)
    return status and (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def state_file(git_dir: Path, name: str) -> Path:
    shared = name in _SETTINGS and name != "info/sparse-checkout"
    return (common_dir_of(git_dir) if shared else git_dir) / name


def state_files(git_dir: Path) -> Iterator[tuple[str, Path]]:
    for name in sorted(filter(_STATE_FILE.fullmatch, os.listdir(git_dir))):
        yield name, git_dir / name
    for name in STATE_FOLDERS:
        yield from ((path.relative_to(git_dir).as_posix(), path) for path in files_below(git_dir / name))
    yield from ((name, state_file(git_dir, name)) for name in _SETTINGS)


def files_below(folder: Path) -> list[Path]:
    return sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def read_refs(git: Git, git_dir: Path) -> tuple[str, dict[str, str]]:
    """HEAD, and the branches, tags, notes and the like by name."""
    common_dir = common_dir_of(git_dir)
    if (common_dir / "reftable").is_dir():
        listing = git.run("for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)")
        branch = os.fsdecode(git.attempt("symbolic-ref", "-q", "HEAD").output).strip()
        head = f"ref: {branch}" if branch else git.run("rev-parse", "HEAD").strip()
        return head, _listed_refs(listing)
    # Loose refs first: one that is being packed meanwhile is then found in one place or the other.
    loose = {}
    namespaces = [folder for folder in common_dir.glob("refs/*") if f"refs/{folder.name}" not in _NOT_LISTED]
    for path in (path for namespace in namespaces for path in files_below(namespace)):
        value = read_git_file(path).strip()
        if path.suffix != ".lock" and _OBJECT_ID.fullmatch(value):
            loose[path.relative_to(common_dir).as_posix()] = value
    return read_git_file(git_dir / "HEAD").strip(), _listed_refs(read_git_file(common_dir / "packed-refs")) | loose


def _listed_refs(listing: str) -> dict[str, str]:
    pairs = _PACKED_REF.findall(listing)
    return {name: value for value, name in pairs if "/".join(name.split("/", 2)[:2]) not in _NOT_LISTED}


def saved_refs(store: Store, repository: Repository) -> dict[str, str]:
    return {name: value for name, _, value in (line.rpartition(" ") for line in get_names(store, repository.refs))}


def saved_stash(store: Store, repository: Repository) -> list[StashEntry]:
    entry = get_table(store, repository.shared).get(STASH)
    return [StashEntry(*fields) for fields in json.loads(store.read(entry.digest, entry.size))] if entry else []


def is_run_branch(name: str) -> bool:
    """Whether it is the branch of a run in a work copy, which may go on beside this one."""
    return name.startswith("refs/heads/arios/")


def refs_to_restore(store: Store, git_dir: Path, then: Repository, now: Repository) -> list[str]:
    """The branches and tags that differ. Other worktrees share them, so with any around only this one's own count."""
    old, new = saved_refs(store, then), saved_refs(store, now)
    names = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    own = {head.removeprefix("ref: ") for head in (then.head, now.head)}
    if others := other_worktrees(git_dir):
        names &= own - {other.branch for other in others if other.git_dir != common_dir_of(git_dir)}
    names = {name for name in names if name in own or not is_run_branch(name)}
    return sorted(name for name in names if name.startswith(_BRANCHES_AND_TAGS))
