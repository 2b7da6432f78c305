"""`--base`: finds out what already fails at a commit, and takes those failures out of a verification."""

from collections.abc import Callable
from dataclasses import dataclass, field

from arios.checkpoint.selection import covers
from arios.checkpoint.verifier import checks_of
from arios.diagnosis.compare import compare, failures_by_identity
from arios.experiments.base_changes import BaseChanges
from arios.experiments.base_results import BaseResults, environment_digest, part_of
from arios.experiments.comparable import why_not_comparable
from arios.experiments.known_failures import without_known
from arios.experiments.lab import Lab, Specimen, left_out_hint
from arios.journal.files import RunFiles
from arios.process.workdir import Workdir
from arios.schema.checkpoint import Check, CheckpointConfig
from arios.schema.definition import Base, Checkpoint
from arios.schema.errors import CopyError
from arios.schema.events import NoteKind
from arios.schema.results import Failure, Verification
from arios.workspace.copies.lending import borrow_copy
from arios.workspace.location import Location


@dataclass
class Baseline:
    location: Location
    workdir: Workdir
    files: RunFiles
    base: Base
    snapshot: Callable[[], str]
    """Takes a snapshot of the work tree, for the control."""
    note: Callable[[NoteKind, str], None]
    _results: dict[tuple[str, str], Verification | None] = field(default_factory=dict)
    """By checkpoint and check, what this run has found at the base. None where it could not find out."""

    def excuse(
        self,
        checkpoint: Checkpoint,
        config: CheckpointConfig,
        verification: Verification,
        may_run: bool = True,
        earlier: Verification | None = None,
    ) -> Verification:
        """Move the failures that also occur at the base to `known`. The verification must have kept going.

        Without `may_run`, only cached results are used. A test that passed in `earlier` is never excused.
        """
        checks = self._comparable_checks(config, verification)
        changes = BaseChanges(self.location, self.workdir.supervisor, self.base.commit)
        unknown = {name: check for name, check in checks.items() if (checkpoint.id, name) not in self._results}
        if unknown:
            found = self._find(checkpoint, config, verification, unknown, changes, may_run)
            self._results.update({(checkpoint.id, name): found.get(name) for name in unknown})

        broken = compare(earlier, verification).broken if earlier else []
        known: list[Failure] = []
        for name, check in checks.items():
            if at_base := self._results[checkpoint.id, name]:
                now = part_of(verification, name)
                known += _known(at_base, now, changes.renames(at_base, now, check.cwd), self.base.forgives_unloaded)
        return without_known(
            verification, [failure for failure in known if (failure.check, failure.test) not in broken]
        )

    def _comparable_checks(self, config: CheckpointConfig, verification: Verification) -> dict[str, Check]:
        """Return the failed commands whose failures can be matched, by the names that results carry."""
        checks = {self.workdir.redactor.text(name): check for name, check in checks_of(config).items()}
        comparable = {}
        for result in verification.result.failed_checks:
            check = checks.get(result.name)
            if not check or not check.run or result.name in verification.selected:
                continue
            if reason := why_not_comparable(self.workdir, self.files, check, result, verification):
                self.note("warning", f"The check {result.name} can't be compared with {self.base.name}: {reason}.")
            else:
                comparable[result.name] = check
        return comparable

    def _find(
        self,
        checkpoint: Checkpoint,
        config: CheckpointConfig,
        now: Verification,
        checks: dict[str, Check],
        changes: BaseChanges,
        may_run: bool,
    ) -> dict[str, Verification]:
        """Return each check's result at the base: from the cache, from the tree itself, or from a work copy."""
        cache = BaseResults(self.location.state_dir, self.location.project_dir)
        environments = {name: environment_digest(self.workdir, config, check) for name, check in checks.items()}
        found = {}
        for name in checks:
            # Where the dependencies have changed since, the installed ones say nothing about the base.
            environment = None if changes.changed_dependencies else environments[name]
            cached = cache.get(self.base.commit, config, name, environment)
            if cached and not _failing_otherwise(cached, now):
                found[name] = cached
        wanted = [name for name in checks if name not in found]
        if not wanted:
            return found
        try:
            if changes.is_unchanged:
                at_base = now
            elif may_run:
                at_base = self._run_in_copy(checkpoint, config, now, wanted, changes.changed_dependencies)
            else:
                raise CopyError("Its commands have effects, so arios does not run them there.")
        except CopyError as error:
            subject = f"Checkpoint {checkpoint.name} was not compared with {self.base.name}"
            self.note("unverified", f"{subject}, so every failure counts. {error}")
            return found
        for name in wanted:
            found[name] = part_of(at_base, name)
            cache.put(self.base.commit, config, found[name], environments[name])
        return found

    def _run_in_copy(
        self,
        checkpoint: Checkpoint,
        config: CheckpointConfig,
        now: Verification,
        names: list[str],
        changed_dependencies: str | None,
    ) -> Verification:
        """Run the checks at the base, after a control: the tree as it is must fail in the copy as it did in place."""
        lacks_setup = (
            f"{changed_dependencies} has changed since, and the dependencies installed here may be what breaks the "
            "checks. Give the checkpoint a setup_command that installs them inside the project."
        )
        if changed_dependencies and not config.setup_command:
            raise CopyError(lacks_setup)
        self.note("progress", f"Running {', '.join(names)} at {self.base.name}, to see what fails there already")
        whole_checks: dict[str, list[str]] = {name: [] for name in names}
        snapshot = self.snapshot()
        with borrow_copy(self.location, self.workdir) as copy:
            copy.set_to_snapshot(snapshot)
            if changed_dependencies and copy.outside_setup(config):
                raise CopyError(lacks_setup)
            lab = Lab(copy, self.files, checkpoint, config)
            control = lab.run(Specimen(snapshot), whole_checks)
            for name in names:
                if difference := _difference(part_of(now, name), part_of(control, name)):
                    raise CopyError(
                        f"In a work copy, {difference} gives another result than here.{left_out_hint(copy)}"
                    )
            at_base = lab.run(Specimen(self.base.commit, is_commit=True), whole_checks, sets_up=True)
        if any(check.status == "skipped" for check in at_base.result.checks):
            raise CopyError(f"The checks can't run there: {at_base.result.errors[0]}")
        return at_base


def _known(at_base: Verification, now: Verification, renames: dict[str, str], forgives_unloaded: bool) -> list[Failure]:
    """Return the failures that are matched at the base. One without a test or a file says too little to match."""
    comparison = compare(at_base, now, renames)
    known = [failure for failure in comparison.remaining if failure.test or failure.file]
    if forgives_unloaded:
        unloaded = [entry for entries in at_base.unloadable.values() for entry in entries]
        known += [new for new in comparison.new if any(covers(entry, new.test or "") for entry in unloaded)]
    return [] if _unnamed_tests(now) > _unnamed_tests(at_base) else known


def _unnamed_tests(verification: Verification) -> int:
    """Count the failed tests that the runner counted and that no failure stands for."""
    counted = sum(check.tests.failed for check in verification.result.checks if check.tests)
    listed = [*verification.result.failures, *verification.unlisted]
    named = sum(map(len, failures_by_identity(verification).values()))
    return max(0, counted - max(named, len(listed)))


def _difference(in_place: Verification, in_copy: Verification) -> str | None:
    """Name something that fails in only one of the two, or fails in another way."""
    comparison = compare(in_place, in_copy)
    different = [*comparison.new, *comparison.fixed, *_failing_otherwise(in_place, in_copy)]
    if different:
        return different[0].test or different[0].location or different[0].check
    return next((check.name for check in in_copy.result.checks if check.status != "failed"), None)


def _failing_otherwise(one: Verification, other: Verification) -> list[Failure]:
    """Return the tests that fail in both with different kinds of error, as when a file or a service was missing."""
    kinds = {(failure.check, failure.test): _kind(failure) for failure in one.result.failures}
    tests = (failure for failure in other.result.failures if failure.test)
    last = {(failure.check, failure.test): failure for failure in tests}
    return [failure for key, failure in last.items() if kinds.get(key, _kind(failure)) != _kind(failure)]


def _kind(failure: Failure) -> str:
    """Return the first word of the message without its digits, which is usually the name of the exception."""
    return "".join(filter(str.isalpha, failure.first_line.partition(" ")[0]))
