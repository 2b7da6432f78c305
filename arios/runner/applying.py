"""`arios apply`: puts a patch that a run has kept into the work tree."""

from dataclasses import dataclass

from arios.journal.files import FIX_PATCH, run_folder
from arios.journal.state import RunState
from arios.journal.store import Journal
from arios.process.supervisor import Supervisor
from arios.runner.session import open_journal
from arios.schema.errors import InvalidInput
from arios.schema.events import ChangeApplied
from arios.workspace.location import Location
from arios.workspace.lock import ProjectLock
from arios.workspace.patches import PatchError, apply_saved_patch, saved_patch_paths


@dataclass(frozen=True)
class PatchChoice:
    """By default, the verified patch of the latest run."""

    run: str | None = None
    attempt: int | None = None
    checkpoint: str | None = None
    discarded: bool = False


@dataclass(frozen=True)
class Applied:
    run_id: str
    files: list[str]
    conflicts: list[str]
    """If there are any, no file was changed."""
    needs_review: bool


def apply_run(location: Location, choice: PatchChoice) -> Applied:
    """Applies all of the patch or nothing. It is the run's exact one, and not the report's, which is redacted."""
    with open_journal(location, read_only=True) as journal:
        state = _find_run(journal, choice.run)
    folder = run_folder(location.state_dir, state.run_id)
    file = folder / _patch_name(state, choice)
    if not file.is_file():
        raise InvalidInput(f"The patch of run {state.run_id} is gone: {file} was deleted.")
    beside = [*folder.glob("*.files"), *folder.glob("patches/*.files")]
    is_fix = file.name == FIX_PATCH
    conflicts = []
    with (
        ProjectLock(location, f"arios apply (run {state.run_id})"),
        Supervisor() as supervisor,
        supervisor.handling_signals(),
    ):
        try:
            files = apply_saved_patch(supervisor, location.root, file, beside)
        except PatchError as conflict:
            files = saved_patch_paths(location.root, file)
            # The remedy after the semicolon is for whoever writes a patch.
            conflicts = [message.rsplit("; ", 1)[0] for message in conflict.messages]
        if is_fix and state.finished and not conflicts:
            with open_journal(location) as journal:
                journal.append(state.run_id, [ChangeApplied()])
    return Applied(state.run_id, files, conflicts, needs_review=is_fix and bool(state.review))


def _find_run(journal: Journal, prefix: str | None) -> RunState:
    run = journal.find(prefix) if prefix else journal.latest(["execute", "recover"])
    if not run:
        raise InvalidInput("There is no run with a patch in this project. Start one with `arios recover --isolate`.")
    if run.project != journal.project:
        raise InvalidInput(f"Run {run.id} belongs to the project {run.project}. Apply it there, with `arios -C`.")
    return journal.load(run.id)


def _patch_name(state: RunState, choice: PatchChoice) -> str:
    if state.definition.backlog:
        raise InvalidInput(f"Run {state.run_id} put its work on a branch, which `arios report {state.run_id}` names.")
    if choice.attempt is not None:
        return _attempt_patch(state, choice.attempt, choice.checkpoint)
    if choice.discarded:
        if not state.unkept_patch:
            raise InvalidInput(f"Run {state.run_id} did not end by discarding its changes. Leave --discarded out.")
        return state.unkept_patch
    if state.has_fix_patch:
        return FIX_PATCH
    others = [f"--attempt {number}" for number in sorted({number for _, number in _attempt_patches(state)})]
    others += ["--discarded"] if state.unkept_patch else []
    hint = f"For one that is not verified, add {' or '.join(others)}." if others else "See `arios runs list`."
    raise InvalidInput(f"Run {state.run_id} has no verified patch. {hint}")


def _attempt_patch(state: RunState, number: int, wanted: str | None) -> str:
    """`wanted` is a checkpoint's name or, as one name may be in several phases, PHASE/NAME."""
    found = {
        checkpoint: patch
        for (checkpoint, attempt), patch in _attempt_patches(state).items()
        if attempt == number and wanted in (None, checkpoint, checkpoint.partition("/")[2])
    }
    if not found:
        raise InvalidInput(
            f"Run {state.run_id} has no patch of an attempt {number}. See `arios report {state.run_id}`."
        )
    if len(found) > 1:
        choices = " or ".join(f"--checkpoint {checkpoint}" for checkpoint in found)
        raise InvalidInput(f"Several checkpoints of run {state.run_id} had an attempt {number}. Add {choices}.")
    return found.popitem()[1]


def _attempt_patches(state: RunState) -> dict[tuple[str, int], str]:
    """By checkpoint and number."""
    patches = {}
    for checkpoint_id, checkpoint in state.checkpoints.items():
        for attempt in (finished.attempt for finished in checkpoint.attempts):
            if attempt.patch_path:
                patches[checkpoint_id, attempt.attempt] = attempt.patch_path
    return patches
