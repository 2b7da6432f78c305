"""Turns the paths that tools print, on this machine or another, into files of the project."""

import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

_NOT_A_FILE = r"^(?:node:|internal/.*\.js$|<|\[(?:eval|stdin)|[a-z]{2,12}://|data:|native$|evalmachine)"
_BUNDLED = (
    r"^(?:.*\b(?:webpack(?:-internal)?|turbopack|ng):(?://[^/]*(?:/[^/.]+(?=/\./))?)?/(?:\([\w-]+\)/|\[project\]/)?"
    r"|https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::\d+)?/)"
)
_SYSTEM = r"/(?:usr/(?:local/)?(?:lib|lib64|include|bin|share)|lib|bin|opt/hostedtoolcache|nix/store)/"
# Where CI services, containers and people keep a checkout.
_USUAL_ROOT = (
    r"(?:/home/runner/work|/Users/runner/work|/__w|/[A-Za-z]:/a|/builds)/[^/]+/[^/]+(?=/)"
    r"|(?:/github/workspace|/usr/src/app|/workspaces/[^/]+|/workspace|/app|/code)(?=/)"
    r"|(?:/home/[^/]+|(?:/[A-Za-z]:)?/Users/[^/]+|/root)"
    r"(?:/(?i:code|dev|documents|desktop|git|github|projects?|repos|src|work|workspace))*/[^/]+(?=/)"
)
_SOURCE_FOLDER = r"/(?:src|lib|tests?|__tests__|spec|packages|apps|cmd|internal|pkg|scripts)/"
_UNINDEXED = r"(?:^|/)(?:\.[^/]*|target|dist|vendor)$"
_MOST_INDEXED = 20_000
_MOST_ROOTS = 50
_DEEPEST_SUFFIX = 12


class Origin(NamedTuple):
    """Where the tool that is printing runs, as far as the log says."""

    folder: str = ""
    package: str = ""  # of a monorepo, by its name or its folder


class Frame(NamedTuple):
    path: str
    line: int | None = None


def frames_in(pattern: str, text: str) -> list[Frame]:
    """Return a frame for each match of a pattern whose groups are a path and, if it has two, a line."""
    return [frame(*match.groups()) for match in re.finditer(pattern, text)]


def frame(path: str | None, line: str | None = None) -> Frame:
    """Make a frame from a path or file URL and digits, as printed. Evidence drops a frame without a path."""
    path = (path or "").strip()
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://").partition("?")[0]).replace("\0", "")
    path = _unbundled(path.replace("\\", "/"))
    if path[1:3] == ":/":
        path = f"/{path}"
    return Frame(path, int(line) if line and re.fullmatch(r"0{0,8}[1-9][0-9]{0,8}", line) else None)


def _unbundled(path: str) -> str:
    """Return the source file behind the address that a bundler or a browser runner gave it."""
    source, count = re.subn(_BUNDLED, "", path)
    if count:
        source = re.sub(r"^(?:@fs|absolute)(?=/)|^base/", "", unquote(source).replace("\0", ""))
    return re.sub(r"(?<=\w)\?[\w&=.%-]*$", "", source)


def _is_library(path: str) -> bool:
    # A green log names no paths, so the ecosystems wait for the first one.
    from arios.project.ecosystem import any_ecosystem
    from arios.project.paths import is_installed

    return is_installed(path) or bool(re.search(rf"(?:^|/)(?:{any_ecosystem().libraries})/", path))


class Paths:
    def __init__(self, project: Path, cwd: Path | None) -> None:
        self.origin = Origin()
        self._project = os.path.abspath(project)
        self._cwd = os.path.join(self._project, cwd or "").rstrip("/") or "/"
        self._ran_here = cwd is not None
        self._stated_roots: set[str] = set()
        self._matched_roots: set[str] = set()
        self._shared_folder: str | None = None
        self._is_checkout = self._ran_here

    def enter(self, folder: str) -> None:
        self.origin = Origin(frame(folder).path)
        self.note_root(self.origin.folder)

    def enter_package(self, name: str) -> None:
        # A task's label may be the package's folder, which says more than the name in the banner that follows.
        if not _is_folder(self.origin.package):
            self.origin = self.origin._replace(package=name)

    def may_be_source(self, path: str) -> bool:
        """Rule out the runtime and installed packages, and note where the latter show the project to have been."""
        if not path or re.search(_NOT_A_FILE, path):
            return False
        if path.startswith(self._project + "/"):
            return not _is_library(path[len(self._project) :])
        if owner := re.search(r"/(?:node_modules|\.?venv)/", path):
            self.note_root(path[: owner.start()])
        return not (_is_library(path) or re.match(_SYSTEM, path))

    def study(self, paths: Iterable[str]) -> None:
        """Learn from all of a log's paths together whether they are this project's, and another machine's root."""
        distinct = set(paths)
        absolute = [posixpath.normpath(path) for path in distinct if path.startswith("/")]
        self._ran_here = self._ran_here or any(self._inside(path) for path in absolute)
        self._is_checkout = self._ran_here or self._holds_files_like(distinct)
        if absolute and not self._ran_here:
            self._shared_folder = posixpath.commonpath([posixpath.dirname(path) for path in absolute])
            suffixes = ((path, self.existing_suffix(path)) for path in absolute[: 10 * _MOST_ROOTS])
            self._matched_roots = {path.removesuffix(f"/{suffix}") for path, suffix in suffixes if suffix}

    def locate(self, frames: Sequence[Frame], origin: Origin) -> tuple[str | None, int | None]:
        """Return the first frame that is a file of the project. Without a checkout, what looks like one must do."""
        for path, line in frames:
            file = self._absolute(posixpath.normpath(path)) if path.startswith("/") else self._relative(path, origin)
            if file and not _is_library(file) and self._is_file(file):
                return file.encode(errors="replace").decode(), line
        return None, None

    def existing_suffix(self, path: str) -> str | None:
        """Return the longest end of `path` that names a file below the working folder or the project."""
        parts = [part for part in path.split("/") if part not in ("", ".", "..")][-_DEEPEST_SUFFIX:]
        for start in range(len(parts)):
            suffix = "/".join(parts[start:])
            if any(os.path.isfile(f"{base}/{suffix}") for base in {self._cwd, self._project}):
                return suffix
        return None

    def note_root(self, folder: str) -> None:
        is_home = re.fullmatch(r"/root|/(?:home|Users)/[^/]+", folder)
        if folder.startswith("/") and not is_home and len(self._stated_roots) < _MOST_ROOTS:
            self._stated_roots.add(folder.rstrip("/"))

    def _holds_files_like(self, paths: set[str]) -> bool:
        """Tell whether the project is a repository with files of the kinds that the log names."""
        project = Path(self._project)
        if not paths or not any(os.path.exists(folder / ".git") for folder in (project, *project.parents)):
            return False
        suffixes = {posixpath.splitext(path)[1] for path in paths} - {""}
        return any(posixpath.splitext(name)[1] in suffixes for name in self._index)

    def _is_file(self, file: str) -> bool:
        if self._is_checkout:
            return os.path.isfile(f"{self._project}/{file}")
        return file != "." and file.count("(") == file.count(")")

    def _inside(self, path: str) -> str | None:
        if path == self._project or path.startswith(self._project.rstrip("/") + "/"):
            return posixpath.relpath(path, self._project)
        if not os.path.exists(os.path.dirname(path)):
            return None
        relative = posixpath.relpath(os.path.realpath(path), os.path.realpath(self._project))
        return None if relative.partition("/")[0] == ".." else relative

    def _absolute(self, path: str) -> str | None:
        if inside := self._inside(path):
            return inside
        if self._ran_here and os.path.exists(path):
            return None
        suffix = self.existing_suffix(path)
        root = self._foreign_root(path)
        # A bare name such as index.js matches too easily to outweigh other signs of the root.
        if suffix and ("/" in suffix or root is None):
            return self._relative(suffix, Origin())
        return None if root is None else path[len(root) :].lstrip("/")

    def _foreign_root(self, path: str) -> str | None:
        if self._ran_here:
            return None
        for roots in (self._stated_roots, self._matched_roots):
            if above := [root for root in roots if path.startswith(root + "/")]:
                return min(above, key=len)
        if usual := re.match(_USUAL_ROOT, path):
            return usual[0]
        if source_folder := re.search(_SOURCE_FOLDER, path):
            return path[: source_folder.start()]
        return self._shared_folder if self._shared_folder != "/" else None

    def _relative(self, path: str, origin: Origin) -> str | None:
        package = self._folder_of(origin.package)
        # Tools of a workspace, such as cargo, print paths from its root, which may lie above the working folder.
        bases = [package, os.path.join(self._cwd, origin.folder), self._cwd, *map(str, Path(self._cwd).parents)]
        for base in filter(None, bases):
            candidate = posixpath.normpath(f"{base}/{path}")
            if os.path.isfile(candidate) and (inside := self._inside(candidate)):
                return inside
        beside = posixpath.normpath(f"{self._cwd}/{path}")
        if os.path.isfile(beside):
            return None
        # A build in a folder of its own names its sources from there, as in ../src/cart.c.
        ending = "/" + re.sub(r"^(?:\.\./)+", "", posixpath.normpath(path))
        namesakes = [file for file in self._index.get(posixpath.basename(path), []) if file.endswith(ending)]
        in_package = [file for file in namesakes if package and file.startswith(f"{package}/")]
        if len(in_package or namesakes) == 1:
            return self._inside((in_package or namesakes)[0])
        return self._inside(posixpath.normpath(f"{package}/{path}") if package else beside)

    def _folder_of(self, package: str) -> str | None:
        if _is_folder(package):
            return f"{self._cwd}/{package}"
        return self._packages.get(package) if package else None

    @cached_property
    def _packages(self) -> dict[str, str]:
        """The folder of each package by its name, and by the folder's own name, which Nx and concurrently may use."""
        from arios.project.package_scripts import read_package
        from arios.project.tree import DiskTree

        folders = [posixpath.dirname(manifest) for manifest in self._index.get("package.json", [])]
        tree = DiskTree(Path(self._project))
        by_name = {str(read_package(tree, folder).get("name")): folder for folder in reversed(folders)}
        return {posixpath.basename(folder): folder for folder in folders} | by_name

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """The project's files by name, for tools that print paths from a folder that they don't name."""
        from arios.project.tree import DiskTree

        index: dict[str, list[str]] = {}
        files = DiskTree(Path(self._project)).walk("", _is_indexed)
        for path in islice(files, _MOST_INDEXED):
            index.setdefault(posixpath.basename(path), []).append(f"{self._project}/{path}")
        return index


def _is_folder(package: str) -> bool:
    return "/" in package and not package.startswith("@")


def _is_indexed(folder: str) -> bool:
    from arios.project.paths import is_installed

    return not re.search(_UNINDEXED, folder) and not is_installed(f"{folder}/")
