"""One work copy, and all that can be done with it while it is borrowed."""

import json
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from arios.process.workdir import Workdir
from arios.project.ecosystems.python_manifests import is_python_project
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.errors import CopyError, StorageError
from arios.workspace.copies.app_lock import app_lock
from arios.workspace.copies.checkout import Checkout, Source
from arios.workspace.copies.checkpoints import CheckpointFit
from arios.workspace.copies.environment import CopyEnvironment
from arios.workspace.copies.folders import remove
from arios.workspace.copies.ignored import IgnoredFiles, list_ignored
from arios.workspace.copies.mirror import Mirror
from arios.workspace.copies.pool import Slot
from arios.workspace.copies.repositories import Repositories
from arios.workspace.copies.survey import survey
from arios.workspace.copies.syncing import Sync
from arios.workspace.git import GitError
from arios.workspace.location import Location
from arios.workspace.snapshot import Snapshot, load_snapshot, printable
from arios.workspace.store import open_store


class WorkCopy:
    """Set it to a snapshot or a commit, then run commands through `workdir`. Any method may raise CopyError."""

    def __init__(self, slot: Slot, original: Location, workdir: Workdir) -> None:
        self.slot = slot
        self.original = original
        git_dir = slot.root / ".git" if original.git_dir else None
        self.location = Location(slot.root / original.project_dir, slot.root, git_dir, original.state_dir)
        self.is_broken = False
        """After a failure to write it. It is then removed, which also frees a disk that it has filled."""
        self._original_workdir = workdir
        self._supervisor = workdir.supervisor
        self._repositories = Repositories(self._supervisor, original.root, slot.root)
        self._records = slot.folder / "records.json"
        self._stand_ins = slot.folder / "environments"
        self._tree, self._dependencies, self._small_files = self._load_mirrors()
        self._ignored = IgnoredFiles()
        self._files: list[str] = []
        self._was_set_since_sync = False
        self._displaced: list[str] = []
        self._environment: CopyEnvironment
        self.workdir: Workdir

    @property
    def left_out(self) -> list[str]:
        """The ignored files and folders that are too large to copy. If the control fails, these may be why."""
        return self._ignored.left_out

    def sync_ignored(self) -> None:
        """Takes the dependencies and small ignored files from the original as it is now. Set the copy afterwards."""
        with self._making():
            remove(str(self._stand_ins))
            self.find_environment()
            sync = Sync(str(self.original.root), self._environment.relocation, self._supervisor.check)
            is_new = not self.slot.root.exists()
            self.slot.root.mkdir(parents=True, exist_ok=True)
            (self.slot.folder / "ignored").mkdir(exist_ok=True)
            sync.dependencies(self._dependencies, self._ignored)
            sync.small_files(self._small_files, self._ignored)
            for folder in self._ignored.build_caches if is_new else ():
                sync.built_dependencies(str(self.slot.root), str(self.slot.folder / "scratch"), folder)
        self._was_set_since_sync = False
        self._displaced = []

    def find_environment(self) -> None:
        """Makes `workdir`, and changes no file of the tree."""
        with self._making():
            self._files, ignored = survey(self.original, self._supervisor)
            self._ignored = list_ignored(str(self.original.root), ignored)
            workdir = self._original_workdir
            self._environment = CopyEnvironment(self.original, workdir, self.location, self._stand_ins, self.left_out)
            if is_python_project(self._files):
                self._environment.stand_in_for_active()
            variables = self._environment.variables()
            workdir = workdir.allowing(self._stand_ins)
            workdir = replace(workdir, original_root=workdir.original_root or self.original.root)
            self.workdir = replace(workdir, project=self.location.project, root=self.location.root, env=variables)

    def ignored_changes(self) -> list[str]:
        """The ignored files that have changed in the original since the last sync, caches aside."""
        with self._making():
            _, ignored = survey(self.original, self._supervisor)
            return self._ignored.changes_in(list_ignored(str(self.original.root), ignored))

    def set_to_snapshot(self, snapshot: str, paths: Collection[str] = (), taken_from: str | None = None) -> None:
        """Makes the copy what the snapshot holds, but with `paths` as they are in the snapshot `taken_from`."""
        with self._making():
            wanted = self._load(snapshot)
            source = Source(dict(wanted.entries), repositories=list(wanted.repositories))
            self._write(source, paths, taken_from)
            with open_store(self.original.state_dir) as store:
                self._repositories.set_to_snapshot(store, wanted)

    def set_to_commit(self, commit: str, paths: Collection[str] = (), taken_from: str | None = None) -> None:
        """Checks out a commit of the original, but with `paths` as they are in the snapshot `taken_from`."""
        with self._making():
            commits = self._repositories.read_commit(commit)
            files = {path for commit in commits for path in commit.files}
            source = Source(committed=files, repositories=[commit.prefix for commit in commits])
            checkout = self._write(source, paths, taken_from)
            for each in commits:
                self._repositories.check_out(each, source.committed, self._tree)
                checkout.relocate_links(source.committed.intersection(each.links))

    @contextmanager
    def checking(self, config: CheckpointConfig) -> Iterator[CheckpointConfig]:
        """Gives the checkpoint as it must run in this copy. Verify it inside the block.

        It names the copy wherever it named the original, and has no setup if `outside_setup` objects to that. One with
        an app waits here until no other copy is running one.
        """
        if reason := self.why_not_its_code(config):
            raise CopyError(f"The checks can't run in a work copy: {reason}.")
        relocated = self._fit.relocated(config)
        if self._fit.outside_setup(relocated):
            relocated = relocated.model_copy(update={"setup_command": None})
        with ExitStack() as locks:
            if config.starts_processes:
                with self._making():
                    locks.enter_context(app_lock(self._supervisor))
            yield relocated

    def why_not_its_code(self, config: CheckpointConfig) -> str | None:
        """Why the checks would load the original's code in spite of `checking`, or None. It runs no check."""
        with self._making():
            return self._fit.why_not_its_code(self._fit.relocated(config), self._files)

    def outside_setup(self, config: CheckpointConfig) -> str | None:
        """Why the checkpoint's setup must not run in this copy, or None if it may."""
        with self._making():
            return self._fit.outside_setup(self._fit.relocated(config))

    def export(self, commit: str) -> None:
        """Puts a commit that was made in the copy among the original's objects. No branch names it there."""
        self._repositories.export(commit)

    def save_records(self) -> None:
        """Notes what the copy holds, so that the next borrower need write only what differs."""
        mirrors = (self._tree, self._dependencies, self._small_files)
        self._tree.forget_old_mtimes()
        self._records.write_text(json.dumps([[mirror.fingerprints, mirror.last_seconds] for mirror in mirrors]))

    @property
    def _fit(self) -> CheckpointFit:
        return CheckpointFit(self.workdir, self._environment)

    def _load_mirrors(self) -> list[Mirror]:
        roots = [str(self.slot.root), str(self.slot.root), str(self.slot.folder / "ignored")]
        with suppress(OSError, ValueError, TypeError):
            records = json.loads(self._records.read_bytes())
            return [Mirror(root, *fields) for root, fields in zip(roots, records, strict=True)]
        return [Mirror(root) for root in roots]

    def _load(self, snapshot: str) -> Snapshot:
        with open_store(self.original.state_dir) as store:
            if not store.has(snapshot):
                raise CopyError(f"No work copy could be made: snapshot {snapshot[:12]} is no longer stored.")
            return load_snapshot(store, snapshot)

    def _write(self, source: Source, paths: Collection[str], taken_from: str | None) -> Checkout:
        if taken_from:
            source.take(paths, self._load(taken_from).entries)
        relocation = self._environment.relocation
        original = str(self.original.root)
        checkout = Checkout(
            original, self._tree, self._ignored, self._small_files.root, relocation, self._supervisor.check
        )
        if self._displaced:
            Sync(original, relocation, self._supervisor.check).dependencies(self._dependencies, self._ignored)
        with ExitStack() as stack:
            store = stack.enter_context(open_store(self.original.state_dir)) if source.entries else None
            self._displaced = checkout.run(source, store, spares_installed=self._was_set_since_sync)
        self._files = [*source.entries, *source.committed]
        self._was_set_since_sync = True
        return checkout

    @contextmanager
    def _making(self) -> Iterator[None]:
        try:
            yield
        except (OSError, GitError, StorageError) as error:
            self.is_broken = True
            raise copy_error(error) from error


def copy_error(error: OSError | GitError | StorageError) -> CopyError:
    cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
    if not isinstance(cause, OSError):
        return CopyError(f"No work copy could be made. {error}")
    place = f" at {cause.filename}" if cause.filename else ""
    return CopyError(
        printable(f"No work copy could be made: {cause.strerror or cause}{place}. ")
        + "Set ARIOS_WORK_DIR to a folder that has room and that you can write to."
    )
