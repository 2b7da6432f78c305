"""Runs one checkpoint on any mix of snapshots, in a work copy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from arios.checkpoint.selection import Selection
from arios.checkpoint.verifier import Verifier
from arios.diagnosis.compare import compare
from arios.journal.files import RunFiles
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.errors import CopyError
from arios.schema.results import Verification
from arios.workspace.copies.work_copy import WorkCopy
from arios.workspace.snapshot import listed


@dataclass(frozen=True)
class Specimen:
    """A tree to try: a snapshot, with some files from another."""

    snapshot: str
    paths: Collection[str] = ()
    taken_from: str | None = None
    texts: Mapping[str, str] = field(default_factory=dict)
    """Files that are in neither snapshot as they should be here."""
    without: Collection[str] = ()
    """Ignored files to leave out."""
    is_commit: bool = False
    """Whether `snapshot` is the id of a commit."""


@dataclass(frozen=True)
class Lab:
    """A checkpoint, and the work copy in which it is tried.

    Any method may raise CopyError, after which no conclusion is to be drawn.
    """

    copy: WorkCopy
    files: RunFiles
    checkpoint: Checkpoint
    config: CheckpointConfig

    def run(
        self, specimen: Specimen, tests: Selection | None = None, sets_up: bool = False, traces: bool = False
    ) -> Verification:
        """Runs the chosen tests, or the whole checkpoint. The copy comes with its dependencies installed."""
        set_to = self.copy.set_to_commit if specimen.is_commit else self.copy.set_to_snapshot
        set_to(specimen.snapshot, specimen.paths, specimen.taken_from)
        root = self.copy.location.root
        try:
            for path, text in specimen.texts.items():
                (root / path).unlink()  # so that nothing is written through a symlink
                (root / path).write_text(text, encoding="utf-8")
            for path in specimen.without:
                (root / path).unlink(missing_ok=True)
        except OSError as error:
            raise CopyError(f"The work copy could not be written: {error}.") from error
        config = self.config
        if not sets_up and "setup" not in (tests or {}):
            config = config.model_copy(update={"setup_command": None})
        with self.copy.checking(config) as config_for_copy:
            if "setup" in (tests or {}) and config.setup_command and not config_for_copy.setup_command:
                raise CopyError(f"The setup can't run in a work copy: {self.copy.outside_setup(config)}.")
            verifier = Verifier(self.copy.workdir, self.files)
            return verifier.verify(self.checkpoint, config_for_copy, tests=tests, keep_going=True, traces=traces)

    def control(self, snapshot: str, in_place: Verification, tests: Selection | None) -> Verification:
        """Runs a tree that has been verified in place, and raises CopyError unless it does as well in the copy."""
        in_copy = self.run(Specimen(snapshot), tests)
        self.require_agreement(in_place, in_copy)
        return in_copy

    def require_agreement(self, in_place: Verification, in_copy: Verification) -> None:
        if problem := what_fails_again(in_place, in_copy):
            raise self.disagreement(f"{problem} passes in the project and fails there")

    def disagreement(self, how: str) -> CopyError:
        return CopyError(f"The work copy gives another result than the project: {how}.{left_out_hint(self.copy)}")


def left_out_hint(copy: WorkCopy) -> str:
    """A sentence to append when the copy behaves otherwise than the project."""
    return f" These ignored files were too large to copy: {listed(copy.left_out, 3)}." if copy.left_out else ""


def what_fails_again(passed: Verification, again: Verification) -> str | None:
    """Names a test or check that passed in the first verification and not in the second."""
    green = {check.name for check in passed.result.checks if check.status == "passed" and not check.exit_code}
    tests = [test for _, test in compare(passed, again).broken]
    checks = [check.name for check in again.result.checks if check.name in green and check.status != "passed"]
    return next(iter(tests + checks), None)
