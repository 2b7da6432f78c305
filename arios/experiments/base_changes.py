"""How the work tree differs from a base commit, as far as comparing their failures needs."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from arios.diagnosis.compare import failures_by_identity
from arios.process.supervisor import Supervisor
from arios.project.ecosystem import ecosystems
from arios.project.manifests import read_ini, read_json, read_toml
from arios.project.paths import is_installed, is_lock_file, is_manifest
from arios.project.tree import DiskTree, joined
from arios.schema.results import Verification
from arios.workspace.git import Git
from arios.workspace.location import Location
from arios.workspace.trees import CommitTree

_DEPENDENCY_KEY = r"(?i)dependenc|requires?$|resolutions"
_LEAST_SIMILARITY = 0.5  # as in git
_MOST_PAIRS = 250_000


class BaseChanges:
    """It reads the work tree itself, so a file that was moved counts before it is staged."""

    def __init__(self, location: Location, supervisor: Supervisor, commit: str) -> None:
        assert location.git_dir
        self._git = Git.plumbing(supervisor, location.root, location.git_dir)
        self._commit = commit
        self._project = joined(location.project_dir)
        self._base = CommitTree(self._git, commit)
        self._now = DiskTree(location.root)

    @cached_property
    def is_unchanged(self) -> bool:
        return not self._paths

    @cached_property
    def changed_dependencies(self) -> str | None:
        """A changed file that declares other packages than at the base, of those that are installed beforehand."""
        for path in self._paths:
            if not is_installed_from(path, self._project):
                continue
            # A tool may have written a lock file that the project doesn't keep.
            if is_lock_file(path) and not self._base.has(path):
                continue
            if declared_dependencies(path, self._base.text(path)) != declared_dependencies(path, self._now.text(path)):
                return path
        return None

    def renames(self, at_base: Verification, now: Verification, cwd: str | None) -> dict[str, str]:
        """Return the new names of the moved files that have failures, and of tests whose ids hold a moved module."""
        renames: dict[str, str] = {}
        for folder in {self._project, joined(self._project, cwd or "")}:
            renames.update(self._moved(_files_named(at_base), _files_named(now), folder))
        modules = {_as_module(old): _as_module(new) for old, new in renames.items()}
        for test in _failed_tests(at_base):
            for old, new in modules.items():
                if test.startswith(old):
                    renames[test] = new + test.removeprefix(old)
        return renames

    def _moved(self, old_names: set[str], new_names: set[str], folder: str) -> Iterator[tuple[str, str]]:
        """Pair each file that is gone with the most similar of those that are new."""
        gone = [name for name in sorted(old_names - new_names) if not self._now.has(joined(folder, name))]
        gone = [name for name in gone if self._base.has(joined(folder, name))]
        added = [name for name in sorted(new_names) if gone and not self._base.has(joined(folder, name))]
        if len(gone) * len(added) > _MOST_PAIRS:
            return
        candidates = {name: _lines(self._now.text(joined(folder, name))) for name in added}
        for name in gone:
            lines = _lines(self._base.text(joined(folder, name))) if candidates else Counter()
            scores = [(_similarity(lines, other), new_name) for new_name, other in candidates.items()]
            score, new_name = max(scores, default=(0.0, ""))
            if score >= _LEAST_SIMILARITY:
                del candidates[new_name]
                yield name, new_name

    @cached_property
    def _paths(self) -> list[str]:
        """The paths that may differ from the base or are untracked, but for caches that the checks have left."""
        # Unlike `git diff`, neither command writes the index.
        if self._git.attempt("rev-parse", "-q", "--verify", "HEAD").ok:
            committed = self._git.names("diff-tree", "-r", "-z", "--name-only", self._commit, "HEAD")
        else:  # An agent's session may start before the first commit.
            committed = list(self._base.files)
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
        status = self._git.names("status", *options)
        uncommitted = [line[3:] for line in status if not (line.startswith("??") and is_installed(line[3:]))]
        return sorted({*committed, *uncommitted, *self._unwatched()})

    def _unwatched(self) -> list[str]:
        """The files that git was told not to look at, with `--assume-unchanged` or `--skip-worktree`."""
        marked = (line[2:] for line in self._git.names("ls-files", "-z", "-v") if line[0].islower() or line[0] == "S")
        return [path for path in marked if os.path.lexists(self._git.folder / path)]


def is_installed_from(path: str, project: str) -> bool:
    """Tell whether the file declares packages of the project that are installed before its checks run."""
    is_near = _is_below(path, project) or _is_below(f"{project}/", posixpath.dirname(path))
    return is_near and any(is_manifest(path, ecosystem) for ecosystem in ecosystems() if ecosystem.installed_packages)


def _is_below(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def declared_dependencies(path: str, text: str) -> object:
    """Return the parts of a manifest that name packages, or the whole text of a lock file or a plain list."""
    read = {".json": read_json, ".toml": read_toml, ".cfg": read_ini}.get(posixpath.splitext(path)[1])
    if not read or is_lock_file(path):
        return text
    return list(_declarations(read(text)))


def _declarations(value: object) -> Iterator[object]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if re.search(_DEPENDENCY_KEY, key):
            yield key, inner
        else:
            yield from _declarations(inner)


def _failed_tests(verification: Verification) -> list[str]:
    return [same[0].test for same in failures_by_identity(verification).values() if same[0].test]


def _files_named(verification: Verification) -> set[str]:
    files = {failure.file for failure in verification.result.failures if failure.file}
    return files | {re.split("::| > ", test)[0] for test in _failed_tests(verification)}


def _as_module(path: str) -> str:
    return posixpath.splitext(path)[0].replace("/", ".") + "."


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, text.splitlines())))


def _similarity(one: Counter[str], other: Counter[str]) -> float:
    return (one & other).total() / max(one.total(), other.total(), 1)
