"""Notices, from file stamps alone, when a project's dependencies may have changed."""

import os
from collections.abc import Iterator
from pathlib import Path

from arios.project.ecosystem import any_ecosystem
from arios.project.paths import is_installed, is_manifest

_WORKSPACE_DEPTH = 2

Stamps = frozenset[tuple[str, int, int]]


def manifest_stamps(cwd: Path, root: Path) -> Stamps:
    """Stamp the manifests, and note which install folders exist. A manifest that was restored has a new stamp too."""
    installs = {glob.partition("/")[0] for glob in any_ecosystem().installed_packages}
    stamps = set()
    for folder in _upward(cwd, root):
        for entry in _entries(folder, _WORKSPACE_DEPTH if folder == cwd else 0):
            if entry.name in installs:
                stamps.add((entry.path, 0, 0))
            elif is_manifest(entry.path):
                stamps.add(_stamp(entry.path))
    return frozenset(stamps)


def install_stamps(cwd: Path, root: Path) -> Stamps:
    """Stamp the installed packages. They are ignored files, so only this shows that an agent has installed some."""
    patterns = any_ecosystem().installed_packages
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
        is_folder = depth and entry.is_dir(follow_symlinks=False)
        if is_folder and not entry.name.startswith(".") and not is_installed(f"{entry.name}/"):
            yield from _entries(entry.path, depth - 1)
