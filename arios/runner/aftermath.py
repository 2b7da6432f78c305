"""Puts the tree in order after a run has died, without losing what a person has done since."""

from typing import Literal

from arios.journal.state import RunState
from arios.recovery.context import RunContext
from arios.recovery.transaction import end_attempt_in_flight
from arios.schema.errors import Blocked
from arios.schema.events import RecoveryKept, RestoreFinished

TreeChoice = Literal["keep", "restore"]

_PATHS_NAMED = 5


def owed_snapshot(state: RunState) -> str | None:
    """The tree that resuming would first return to."""
    if state.restoring:
        return state.restoring.snapshot
    if state.recovery:
        return state.recovery.in_flight.snapshot if state.recovery.in_flight else state.recovery.snapshot
    return state.start_snapshot if _owes_run_restore(state) else None


def refuse_to_discard(context: RunContext, changed: list[str]) -> Blocked:
    names = ", ".join(changed[:_PATHS_NAMED]) + (
        f" and {len(changed) - _PATHS_NAMED} more" * (len(changed) > _PATHS_NAMED)
    )
    resume = f"arios resume {context.state.run_id}"
    return Blocked(
        "tree_changed",
        f"Resuming would roll back work that was in flight, and with it changes made since the run died: {names}. "
        f"Run `{resume} --keep-tree` to go on from the tree as it is, "
        f"or `{resume} --restore-tree` to roll back (what is discarded is kept as a patch).",
    )


def restore_tree(context: RunContext) -> None:
    state = context.state
    if unfinished := state.restoring:
        keep = state.kept_paths if unfinished.scope in ("run", "step") else ()
        context.restore(unfinished.scope, unfinished.snapshot, keep)
    if state.recovery and state.recovery.in_flight:
        end_attempt_in_flight(context)
    elif state.recovery:
        context.restore("attempt", state.recovery.snapshot)


def keep_tree(context: RunContext, persons_paths: list[str]) -> None:
    state, recorder = context.state, context.recorder
    if state.restoring:
        recorder.record(RestoreFinished(scope="attempt"))
    if recovery := state.recovery:
        _note_unjudged_cheats(context, recovery.snapshot, persons_paths)
        end_attempt_in_flight(context, restore=False)
        recorder.record(RecoveryKept())
    if _owes_run_restore(state):
        recorder.record(RestoreFinished(scope="run"))


def _owes_run_restore(state: RunState) -> bool:
    is_rolling_back = state.failing and state.failing.reason != "unverified" and state.definition.rolls_back
    return bool(is_rolling_back and state.start_snapshot and not state.run_restore)


def _note_unjudged_cheats(context: RunContext, before: str, persons_paths: list[str]) -> None:
    """The kept tree holds half an attempt, which the guard never saw."""
    from arios.recovery.guards import guard_for

    now = context.workspace.snapshot(rules_from=before)
    agents_paths = {change.path for change in context.workspace.changes(before, now)} - set(persons_paths)
    for violation in guard_for(context, before).check_files(now, None, agents_paths):
        context.recorder.note("weakened", f"--keep-tree kept an edit of the interrupted attempt. {violation}")
