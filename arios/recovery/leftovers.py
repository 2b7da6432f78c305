"""Notices changes to the ignored files that no snapshot holds, such as installed dependencies.

A rollback can't undo those. So the report names them, and a later pass that may rest on them needs review.
"""

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arios.project.paths import is_build_output, is_litter, is_manifest
from arios.schema.results import ReviewFinding
from arios.workspace.copies.ignored import file_versions, list_ignored
from arios.workspace.files import status_of, write_unless_empty
from arios.workspace.snapshot import ancestors, listed
from arios.workspace.workspace import Workspace

_LEFT_BEHIND = "left-behind"
_REMEDY = "If they are installed ones, install them afresh."

Stamps = dict[str, int]
"""By path, a number that changes with the content."""


@dataclass
class Leftovers:
    workspace: Workspace
    folder: Path
    """Stamps are kept here, so that a resumed run has them."""
    warn: Callable[[str], None]

    def remember(self, *snapshots: str) -> None:
        """Notes how things stand now, for each of the snapshots that has no such note yet."""
        if new := [snapshot for snapshot in snapshots if not (self.folder / snapshot).exists()]:
            stamps = self._stamps(snapshots[0])
            for snapshot in new:
                self._save(snapshot, stamps)

    def after_rollback(self, snapshot: str) -> None:
        before = self._load(snapshot)
        if before is None:
            return
        now = self._stamps(self.workspace.snapshot(rules_from=snapshot))
        changed = {path for path, _ in before.items() ^ now.items()}
        if not changed:
            return
        left = self._load(_LEFT_BEHIND) or {}
        with suppress(OSError):  # A full disk must not stop the rollback.
            self._save(_LEFT_BEHIND, left | {path: now.get(path, 0) for path in changed})
        if named := [path for path in changed if not is_build_output(path)]:
            self.warn(f"These ignored files changed, and no rollback can undo that: {listed(named)}. {_REMEDY}")

    def after_kept_change(self, before: str, after: str, paths: Collection[str]) -> None:
        """Warns of files that it overwrote or deleted. With a changed manifest, that is what an install does."""
        old = self._load(before)
        if not old or any(map(is_manifest, paths)):
            return
        if damaged := [path for path, _ in old.items() - self._stamps(after).items() if not is_build_output(path)]:
            self.warn(f"These ignored files were overwritten or deleted: {listed(damaged)}. {_REMEDY}")

    def findings(self) -> list[ReviewFinding]:
        """For a tree that has passed: whatever of the undone work is still as that work left it."""
        left = self._load(_LEFT_BEHIND)
        if not left:
            return []
        now = self._stamps(self.workspace.snapshot())
        present = [path for path, stamp in left.items() if now.get(path, 0) == stamp]
        if not present:
            return []
        message = f"the checks may pass only because of what a rolled-back attempt did to {listed(present)}"
        return [ReviewFinding(rule="leftover", message=message)]

    def _stamps(self, snapshot: str) -> Stamps:
        """Each installed file has a stamp. Any other folder has one for all, since a build renews it as a whole."""
        root = self.workspace.location.root
        tops = {top for top in self.workspace.not_held(snapshot) if not is_litter(top)}
        found = list_ignored(str(root), tops)
        stamps = file_versions(found.dependencies)
        for path, item in found.small.items():
            if not is_litter(path):
                top = next(place for place in (path, *ancestors(path)) if place in tops)
                stamps[top] = stamps.get(top, 0) ^ item.version
        for top in found.left_out:
            if status := status_of(root / top):
                stamps[top] = hash((status.st_ino, status.st_size, status.st_mtime_ns))
        return stamps

    def _save(self, name: str, stamps: Stamps) -> None:
        self.folder.mkdir(exist_ok=True)
        write_unless_empty(self.folder / name, [json.dumps(stamps).encode()])

    def _load(self, name: str) -> Stamps | None:
        try:
            stamps: Stamps = json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return stamps
