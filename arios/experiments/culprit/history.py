"""The trees that the search can try: snapshots of the work tree, and commits."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from arios.experiments.culprit.repositories import Repositories, owner_of
from arios.experiments.halves import with_tests_of
from arios.experiments.lab import Specimen
from arios.process.supervisor import Supervisor
from arios.project.ecosystem import language_of, read_source
from arios.project.paths import Layout
from arios.project.tree import as_text, joined
from arios.workspace.git import Git
from arios.workspace.substitution import File
from arios.workspace.trees import SnapshotTree
from arios.workspace.workspace import Workspace

_MOST_COMMITS = 4096
_MOST_PATHSPECS = 200
_KINDS_OF_TESTS = ("test", "fixture", "snapshot", "test_config")
_LARGEST_BYTES = 16 << 20
_FORMAT = "--format=%H%x00%P%x00%an%x00%s"


@dataclass(frozen=True)
class Overlay:
    """Files of a snapshot, to be laid over another tree."""

    snapshot: str
    paths: frozenset[str]
    inline_tests: tuple[tuple[str, str], ...] = ()
    """The paths and texts of source files from which only the tests are taken."""
    is_cut: bool = False
    """Whether its tests are cut down to those that fail."""


@dataclass(frozen=True)
class Point:
    """A tree, and the change that led to it."""

    id: str
    subject: str
    is_commit: bool = False
    parents: tuple[str, ...] = ()
    author: str | None = None
    step: str | None = None
    overlay: Overlay | None = None

    @property
    def name(self) -> str:
        return f"commit {self.id[:7]}" if self.is_commit else f"the tree with {self.subject}"


class History:
    """Reads the history behind the snapshot `now`."""

    def __init__(self, workspace: Workspace, supervisor: Supervisor, now: str) -> None:
        self.workspace = workspace
        self.now = now
        self.head = workspace.head_at(now)
        self.project = joined(workspace.location.project_dir)
        self._supervisor = supervisor

    @property
    def today(self) -> Point:
        return Point(self.now, "")

    @cached_property
    def git(self) -> Git:
        location = self.workspace.location
        assert location.git_dir
        return Git.plumbing(self._supervisor, location.root, location.git_dir)

    def commits(self, newest: str, without: str | None = None) -> list[Point]:
        """The line of first parents. With `without`, it ends at the first commit that this one has too."""
        line = self._log("--first-parent", f"-{_MOST_COMMITS}", newest, *([f"^{without}"] if without else []))
        if not without:
            return line
        fork = line[-1].parents[:1] if line else [newest]
        return line + (self._log("-1", *fork) if fork else [])

    def touching(self, paths: Collection[str], since: str | None, most: int) -> list[Point]:
        """The newest commits after `since`, on the line of first parents, that changed one of the files."""
        if not self.head or not paths:
            return []
        names = [f":(top,literal){path}" for path in sorted(paths)[:_MOST_PATHSPECS]]
        return self._log("--first-parent", f"-{most}", self.head, *([f"^{since}"] if since else []), paths=names)

    def paths_ever_in(self, folders: Collection[str]) -> set[str]:
        """The files that these folders hold or once held, subfolders aside."""
        paths = set(self.workspace.files(self.now))
        if self.head and folders:
            names = [f":(top,literal){folder}" for folder in sorted(folders)[:_MOST_PATHSPECS]]
            options = ("-z", "--format=", "--name-only", "--no-renames", "--no-relative", "--diff-filter=D")
            paths.update(self.git.names("log", "--no-show-signature", *options, self.head, "--", *names))
        return {path for path in paths if posixpath.dirname(path) in folders}

    def paths_with(self, pattern: str) -> list[str]:
        """The tracked text files that match the regular expression, in any case."""
        found = self.git.attempt("grep", "-z", "-l", "-I", "-i", "--no-color", "--basic-regexp", "-e", pattern)
        return os.fsdecode(found.output).split("\0")[:-1]

    def tests_among(self, paths: Collection[str], kinds: Collection[str] = _KINDS_OF_TESTS) -> set[str]:
        """Those that are tests, their data or their configuration."""
        layout = Layout(SnapshotTree(self.workspace, self.now), self.project)
        with self.workspace.reading():
            return {path for path in paths if layout.kind(path) in kinds}

    def is_cut_off(self, point: Point) -> bool:
        """Whether a shallow clone lacks the commit's parents."""
        if not point.is_commit or point.parents:
            return False
        return "\nparent " in self.git.run("cat-file", "commit", point.id).partition("\n\n")[0]

    def paths_between(self, old: Point, new: Point) -> set[str]:
        """The files that may differ, overlays aside."""
        if not old.is_commit and not new.is_commit:
            return {change.path for change in self.workspace.changes(old.id, new.id)}
        paths = self._repositories.changed(self._heads(old), self._heads(new))
        return paths.union(*(self.workspace.uncommitted(point.id) for point in (old, new) if not point.is_commit))

    def uncommitted(self, snapshot: str) -> set[str]:
        """The files that differ from HEAD, also where a submodule has only moved to another commit."""
        if not self.head:
            return self.workspace.uncommitted(snapshot)
        return self.paths_between(Point(self.head, "", is_commit=True), Point(snapshot, ""))

    def renames_since(self, point: Point) -> dict[str, str]:
        if not point.is_commit or not self.head or point.id == self.head:
            return {}
        fields = self.git.names("diff-tree", "-r", "-z", "--name-status", "-M", "--diff-filter=R", point.id, self.head)
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def snapshot_of(self, point: Point, paths: Collection[str]) -> str:
        """A snapshot that has these files as the point has them, with the project's filters and line endings."""
        if not point.is_commit:
            return point.id
        heads = self._heads(point)
        present = self.workspace.modes(self.now, paths)
        snapshot = self.now
        for prefix, commit in heads.items():
            if own := [path for path in paths if owner_of(path, heads) == prefix]:
                modes = self._repositories.modes(prefix, commit)
                wanted = {path: (modes.get(path), _git_mode(present.get(path))) for path in own}
                git = self._repositories.gits[prefix]
                snapshot = self.workspace.snapshot_with(snapshot, git, commit, wanted, prefix)
        return snapshot

    def files(self, point: Point, paths: Collection[str]) -> dict[str, File | None]:
        """The files as the point has them, with None for a missing one. Very large ones are left out."""
        laid_over = point.overlay.paths.intersection(paths) if point.overlay else frozenset()
        own = set(paths) - laid_over
        found = self._read(self.snapshot_of(point, own), own)
        return found | (self._read(point.overlay.snapshot, laid_over) if point.overlay else {})

    def overlay(self, files: Mapping[str, File | None], below: Overlay | None = None) -> Overlay:
        snapshot = self.workspace.snapshot_with_files(below.snapshot if below else self.now, files)
        if not below:
            return Overlay(snapshot, frozenset(files))
        return replace(below, snapshot=snapshot, paths=below.paths.union(files))

    def specimen(self, point: Point) -> Specimen:
        overlay = point.overlay
        if not overlay:
            return Specimen(point.id, is_commit=point.is_commit)
        texts = {}
        for path, tests in overlay.inline_tests:
            if file := self.files(point, [path]).get(path):
                language = language_of(path)
                texts[path] = with_tests_of(read_source(as_text(file.content), language), read_source(tests, language))
        return Specimen(point.id, overlay.paths, overlay.snapshot, texts, is_commit=point.is_commit)

    @cached_property
    def _repositories(self) -> Repositories:
        prefixes = self.workspace.heads_at(self.now)
        return Repositories.open(self.git, self._supervisor, self.workspace.location.root, prefixes)

    def _heads(self, point: Point) -> dict[str, str]:
        return self._repositories.heads_of(point.id) if point.is_commit else self.workspace.heads_at(point.id)

    def _read(self, snapshot: str, paths: Iterable[str]) -> dict[str, File | None]:
        files: dict[str, File | None] = dict.fromkeys(paths)
        with self.workspace.reading():
            for path, mode in self.workspace.modes(snapshot, files).items():
                content = self.workspace.read(snapshot, path, _LARGEST_BYTES + 1) or b""
                files[path] = File(mode, content)
        return {path: file for path, file in files.items() if not file or len(file.content) <= _LARGEST_BYTES}

    def _log(self, *arguments: str, paths: Sequence[str] = ()) -> list[Point]:
        points = []
        for line in self.git.run("rev-list", "--encoding=UTF-8", _FORMAT, *arguments, "--", *paths).split("\n"):
            if "\0" in line:
                commit, parents, author, subject = line.split("\0", 3)
                points.append(Point(commit, subject, True, tuple(parents.split()), author))
        return points


def _git_mode(mode: int | None) -> int | None:
    if mode is None:
        return None
    if stat.S_ISLNK(mode):
        return stat.S_IFLNK
    return stat.S_IFREG | (0o755 if mode & stat.S_IXUSR else 0o644)
