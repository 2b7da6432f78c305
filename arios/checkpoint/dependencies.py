"""Notices, from file stamps alone, when a project's dependencies may have changed."""

import os
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

_MANIFESTS = frozenset(
    {"package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "bun.lock", "bun.lockb", ".npmrc"}
    | {"pnpm-lock.yaml", "pnpm-workspace.yaml", "pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock"}
    | {"pdm.lock", "Pipfile", "Pipfile.lock", "Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "go.work", "Gemfile"}
    | {"Gemfile.lock", "composer.json", "composer.lock", "pom.xml", "build.gradle", "build.gradle.kts"}
)
_INSTALLS = ("node_modules", ".venv", "venv")
_WORKSPACE_DEPTH = 2

Stamps = frozenset[tuple[str, int, int]]


def manifest_stamps(cwd: Path, root: Path) -> Stamps:
    """A manifest that was changed and then restored has a new stamp too."""
    stamps = set()
    for folder in _upward(cwd, root):
        for entry in _entries(folder, _WORKSPACE_DEPTH if folder == cwd else 0):
            if entry.name in _INSTALLS:
                stamps.add((entry.path, 0, 0))
            elif entry.name in _MANIFESTS or fnmatch(entry.path, "*requirements*.txt"):
                stamps.add(_stamp(entry.path))
    return frozenset(stamps)


def install_stamps(cwd: Path, root: Path) -> Stamps:
    """Installed packages are ignored files, so only this shows that an agent has installed some."""
    patterns = ("node_modules/[!.]*", ".venv/lib/*/site-packages/[!_]*", "venv/lib/*/site-packages/[!_]*")
    paths = (path for folder in _upward(cwd, root) for pattern in patterns for path in folder.glob(pattern))
    return frozenset((str(path), path.lstat().st_ino, 0) for path in paths)


def _upward(cwd: Path, root: Path) -> list[Path]:
    return [cwd, *(parent for parent in cwd.parents if parent.is_relative_to(root))]


def _stamp(path: str) -> tuple[str, int, int]:
    status = os.lstat(path)
    return path, status.st_ctime_ns, status.st_size


def _entries(folder: str | Path, depth: int) -> Iterator[os.DirEntry[str]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return
    for entry in entries:
        yield entry
        if depth and entry.is_dir(follow_symlinks=False) and entry.name not in _INSTALLS and entry.name[0] != ".":
            yield from _entries(entry.path, depth - 1)
