"""Puts the tree in order after a run has died, without losing what a person has done since."""

import os
from typing import Literal

from arios.guard.violation import Violation
from arios.journal.files import last_alive_ns, run_folder
from arios.journal.state import RunState
from arios.recovery.context import RunContext
from arios.recovery.salvaging import tell_losses
from arios.recovery.transaction import end_attempt_in_flight
from arios.schema.errors import Blocked
from arios.schema.events import RecoveryKept, RestoreFinished, Reviewed
from arios.schema.results import ReviewFinding
from arios.workspace.discard import Discards
from arios.workspace.location import Location
from arios.workspace.snapshot import listed, printable

TreeChoice = Literal["keep", "restore"]


def owed_snapshot(state: RunState) -> str | None:
    """The tree that resuming would first return to."""
    if state.restoring:
        return state.restoring.snapshot
    if state.recovery:
        return (state.recovery.in_flight or state.recovery).snapshot
    return state.start_snapshot if _owes_run_restore(state) else None


def refuse_to_discard(run_id: str, changed: list[str]) -> Blocked:
    resume = f"arios resume {run_id}"
    return Blocked(
        "tree_changed",
        f"Resuming would roll back work that was in flight, and with it changes made since the run died: "
        f"{listed(changed)}. "
        f"Run `{resume} --keep-tree` to go on from the tree as it is, "
        f"or `{resume} --restore-tree` to roll back (what is discarded is kept as a patch).",
    )


def restore_tree(context: RunContext, died_at: str) -> None:
    state = context.state
    if unfinished := state.restoring:
        keep = state.kept_paths if unfinished.scope in ("run", "step") else ()
        context.restore(unfinished.scope, unfinished.snapshot, keep)
    if state.attempt_in_flight:
        end_attempt_in_flight(context, ended_at=died_at)
    elif state.recovery:
        context.restore("attempt", state.recovery.snapshot)


def keep_tree(context: RunContext, persons_paths: list[str], died_at: str) -> None:
    state = context.state
    recorder = context.recorder
    if owed := owed_snapshot(state):
        tell_losses(context, owed)
    if unfinished := state.restoring:
        patch = context.files.folder / unfinished.patch
        if (folder := Discards(patch).folder).exists():
            context.warn(f"A rollback that was cut short had set files aside in {folder}.")
        recorder.record(RestoreFinished(scope="attempt", patch=unfinished.patch if patch.exists() else None))
    if recovery := state.recovery:
        violations = _unjudged(context, recovery.snapshot, persons_paths)[1]
        findings = [_kept_unjudged(violation, context.location) for violation in violations]
        recorder.record(Reviewed(source=f"--keep-tree at {state.latest.at}", findings=findings))
        end_attempt_in_flight(context, restore=False, ended_at=died_at)
        recorder.record(RecoveryKept())
    if _owes_run_restore(state):
        recorder.record(RestoreFinished(scope="run"))


def _kept_unjudged(violation: Violation, location: Location) -> ReviewFinding:
    message = printable(f"--keep-tree kept an edit of the interrupted attempt: {violation.message}")
    file = violation.path and printable(os.path.relpath(location.root / violation.path, location.project))
    return ReviewFinding(rule=violation.rule, message=message, file=file, line=violation.line)


def _owes_run_restore(state: RunState) -> bool:
    is_rolling_back = state.failing and state.failing.reason != "unverified" and state.definition.rolls_back
    return bool(is_rolling_back and state.start_snapshot and not state.run_restore)


def judge_leftovers(dead: RunContext) -> str | None:
    """Judges what a killed attempt left in the tree. Returns a warning, or blocks if it broke a rule of the guard."""
    attempt = dead.state.attempt_in_flight
    if not attempt or not dead.workspace.has_snapshot(attempt.snapshot):
        return None
    run_id = dead.state.run_id
    persons_paths = dead.workspace.changed_after(attempt.snapshot, dead.files.last_alive_ns())
    paths, violations = _unjudged(dead, attempt.snapshot, persons_paths)
    if cheats := [violation for violation in violations if violation.rule != "lost_work"]:
        raise Blocked(
            "tree_changed",
            f"Run {run_id} died during an attempt, and left an edit that the guard refuses ({cheats[0]}). Run "
            f"`arios resume {run_id}` to roll it back and go on, or `arios runs archive {run_id}` to accept the tree "
            "as it is.",
        )
    return _leftovers_warning(run_id, paths)


def look_for_leftovers(context: RunContext, dead: RunState) -> str | None:
    """Returns the same warning for `verify`, which holds no lock and is never blocked."""
    attempt = dead.attempt_in_flight
    workspace = context.workspace
    if not attempt or not workspace.has_snapshot(attempt.snapshot):
        return None
    died_ns = last_alive_ns(run_folder(context.location.state_dir, dead.run_id))
    changes = workspace.changes(attempt.snapshot, workspace.snapshot(rules_from=attempt.snapshot))
    paths = {change.path for change in changes}.difference(workspace.changed_after(attempt.snapshot, died_ns))
    return _leftovers_warning(dead.run_id, paths)


def _leftovers_warning(run_id: str, paths: set[str]) -> str | None:
    if not paths:
        return None
    return (
        f"Run {run_id} died during an attempt, whose changes to {listed(paths)} are still in the tree. "
        f"`arios resume {run_id}` rolls them back."
    )


def _unjudged(context: RunContext, before: str, persons_paths: list[str]) -> tuple[set[str], list[Violation]]:
    """The paths that half an attempt changed, and the rules that it broke: the guard never saw it."""
    from arios.guard.policy import Evidence
    from arios.recovery.guards import guard_for

    now = context.workspace.snapshot(rules_from=before)
    paths = {change.path for change in context.workspace.changes(before, now)} - set(persons_paths)
    recovery = context.state.recovery
    failures = [recovery.verification.result] if recovery else []
    return paths, guard_for(context, before).judge(now, Evidence(paths, failures)).violations
