"""How each event changes the state of its run."""

from arios.journal.state import RunState
from arios.journal.step_state import (
    AttemptEvidence,
    OpenRecovery,
    Try,
    real_paths,
    uses_attempt,
)
from arios.schema import events as e
from arios.schema.plan import HUMAN

_COMMAND_STARTS = (e.StepStarted, e.CheckStarted, e.AgentCalled)
_COMMAND_ENDS = (e.StepFinished, e.StepWithdrawn, e.CheckFinished, e.AgentReturned, e.RunResumed)


def apply_event(state: RunState, event: e.Event) -> None:
    state.latest = event
    if isinstance(event, _COMMAND_STARTS):
        state.command = event
    elif isinstance(event, _COMMAND_ENDS):
        state.command = None
    if state.definition.backlog:
        state.cost_usd += state.backlog.apply(event)
    if not _apply_to_steps(state, event) and not _apply_to_checkpoints(state, event):
        _apply_to_run(state, event)


def _apply_to_steps(state: RunState, event: e.Event) -> bool:
    match event:
        case e.StepStarted():
            step = state.step(event.step_id)
            step.retries += bool(step.failed_tries and not step.in_flight)
            step.tries.append(Try(event))
        case e.StepFinished():
            _finish_step(state, event)
        case e.StepEdited():
            state.step(event.step_id).edits.append(event)
        case e.StepWithdrawn():
            state.step(event.step_id).tries.pop()
        case e.ApprovalsAwaited():
            state.awaited = event.step_ids
        case e.Approved() if event.step_id in state.holds:
            del state.holds[event.step_id]
            step = state.step(event.step_id)
            step.feedback = "\n\n".join(filter(None, (step.feedback, event.answer)))
        case e.Approved():
            state.approvals[event.step_id] = event.answer
        case e.Jumped():
            _jump(state, event)
        case e.UnitsSkipped():
            state.done.update(event.ids)
            for unit_id in event.ids:
                state.step(unit_id).skipped = True
                state.holds.pop(unit_id, None)
        case e.UndoFinished():
            state.undone[event.result.step_id] = event.result
        case _:
            return False
    return True


def _apply_to_checkpoints(state: RunState, event: e.Event) -> bool:
    match event:
        case e.CheckpointDetected():
            state.detected = event.config
        case e.GateVerified():
            checkpoint = state.checkpoint(event.gate)
            checkpoint.result = event.result
            checkpoint.flaked |= event.result.flaky
            if not state.recovery:
                checkpoint.search = None
        case e.GateSettled():
            checkpoint = state.checkpoint(event.gate)
            checkpoint.settled = event
            checkpoint.fix = event if event.outcome in ("fixed", "dry_run") else checkpoint.fix
            state.fix_patches += [event.patch_path] if event.patch_path else []
            if state.recovery and state.recovery.kept:
                state.repairs.append((state.recovery, event.patch_path))
            if event.outcome != "dry_run":
                state.done.add(event.gate)
                state.baseline = None
                _keep_recovery(state)
            elif state.recovery:
                state.review_of_dry_run = state.recovery.review
        case e.HiddenVerified():
            state.hidden.append(event.result)
        case e.CulpritSearched():
            state.checkpoint(event.gate).search = event
        case e.RecoveryStarted():
            state.recovery = OpenRecovery(event)
            state.checkpoint(event.gate).before_recovery = event.verification.result
        case e.RecoveryKept():
            _keep_recovery(state)
        case e.AttemptStarted() | e.AttemptWithdrawn() if state.recovery:
            state.recovery.in_flight = event if isinstance(event, e.AttemptStarted) else None
            state.recovery.evidence = AttemptEvidence()
        case e.CheckFinished() if state.recovery:
            state.recovery.evidence.add_check(event, state.recovery.started.gate)
        case e.AttemptFinished():
            _finish_attempt(state, event)
        case _:
            return False
    return True


def _apply_to_run(state: RunState, event: e.Event) -> None:
    match event:
        case e.RunResumed():
            _resume(state, event)
        case e.RunFailing():
            state.failing = event
        case e.RunFinished():
            state.finished = event
            state.repairs = []
        case e.Noted() if event.kind != "progress":
            state.notes[event.kind, event.text] = None
        case e.Reviewed():
            state.reviews[event.step_id, event.source] = event
        case e.SnapshotTaken() if event.step_id:
            state.step(event.step_id).snapshot = event.snapshot
        case e.SnapshotTaken():
            state.start_snapshot, state.kept_paths = event.snapshot, set()
            state.first_snapshot = state.first_snapshot or event.snapshot
        case e.ChangeSaved():
            state.saved_change = event.patch_path
        case e.ChangeApplied():
            state.is_applied = True
        case e.ReviewedChangeSaved():
            state.reviewed_change = event.patch_path
        case e.BaselineTaken():
            state.baseline = event.baseline
        case e.PathsKept():
            paths = real_paths(event.paths)
            state.kept_paths.update(paths)
            for step in state.steps.values():
                step.edited_by_others.update(paths if step.snapshot else ())
        case e.RestoreStarted():
            state.restoring = event
        case e.RestoreFinished():
            _finish_restore(state, event)
        case e.AgentCalled():
            state.agent_calls += 1
            if state.recovery:
                state.recovery.evidence.log = event.log
        case e.AgentReturned():
            state.agent_calls -= not event.answered
            state.agent_returns.append(event)
            state.cost_usd += event.cost_usd or 0.0
        case e.TestsAwaitCode():
            state.awaits_code = True
        case e.PartRecorded():
            state.parts[event.source] = event.verified


def _finish_step(state: RunState, event: e.StepFinished) -> None:
    step = state.step(event.step_id)
    step.tries[-1].finished = event
    state.approvals.pop(event.step_id, None)
    if event.passed:
        state.done.add(event.step_id)
        step.feedback = ""
        if step.own_jump:
            state.baseline = None
        state.to_undo[event.step_id] = [*state.to_undo.pop(event.step_id, []), event.undo]
    else:
        step.failed_tries += 1
        step.spent = not event.will_retry


def _jump(state: RunState, event: e.Jumped) -> None:
    jump = event.jump
    state.jumps.append(jump)
    state.loops[jump.step_id] = state.loops.get(jump.step_id, 0) + 1
    state.recoveries += 1
    state.step(jump.step_id).own_jump = state.step(jump.step_id).own_jump or event
    _redo(state, event.redo)
    for unit_id in event.redo:
        if unit_id in state.steps:
            state.steps[unit_id].rerun_for = state.steps[unit_id].rerun_for or event
    state.feedback_values |= dict.fromkeys(event.variables, jump.feedback)
    if jump.action == "loop_back":
        state.feedback_values[f"{jump.to_step}_failed_at"] = jump.step_id
    else:
        state.feedback_values[f"{jump.step_id}_previous_error"] = event.error
    target = state.step(jump.to_step)
    target.feedback = jump.feedback
    if jump.agent == HUMAN:
        state.holds[jump.to_step] = "failed and was escalated to a person"
    elif jump.agent:
        target.agent = jump.agent


def _redo(state: RunState, unit_ids: list[str]) -> None:
    state.done.difference_update(unit_ids)
    for unit_id in unit_ids:
        if unit_id in state.checkpoints:
            state.checkpoints[unit_id].settled = None
        elif unit_id in state.steps:
            state.steps[unit_id].revisit()


def _finish_attempt(state: RunState, event: e.AttemptFinished) -> None:
    checkpoint = state.checkpoint(event.gate)
    if state.recovery:
        attempt = state.recovery.evidence.added_to(event.attempt, event.verification)
        event = event.model_copy(update={"attempt": attempt})
    checkpoint.attempts.append(event)
    state.recoveries += uses_attempt(event.attempt)
    if state.recovery:
        state.recovery.in_flight = None
        if event.verification:
            state.recovery.kept.append(event)
            checkpoint.result = event.verification.result


def _keep_recovery(state: RunState) -> None:
    """Closes the recovery with its changes in place. Their findings then count, even if it is not fixed yet."""
    if state.recovery:
        state.review_of_repairs += state.recovery.review
        state.repaired_files.update(path for kept in state.recovery.kept for path in kept.attempt.changed_files)
    state.recovery = None


def _finish_restore(state: RunState, event: e.RestoreFinished) -> None:
    state.restoring = None
    state.restores.append(event)
    if event.scope == "run":
        state.run_restore = event
        state.repaired_files.clear()
    elif event.scope == "recovery" and state.recovery:
        state.checkpoint(state.recovery.started.gate).result = state.recovery.started.verification.result
        state.recovery = None


def _resume(state: RunState, event: e.RunResumed) -> None:
    state.session, state.definition, state.finished = event, event.definition, None
    state.hidden = []
    state.saved_change = None
    state.is_applied = False
    state.reviewed_change = None
    _redo(state, event.redo)
    state.holds |= event.holds
    if not event.new_budget:
        return
    state.grant_budget()
    state.review_of_dry_run = []
    if state.run_restore and state.run_restore.patch:
        # The work that these were about has been taken back.
        state.reviews = {}
        for step in state.steps.values():
            step.edits = []
        state.review_of_repairs = []
    state.notes = {note: None for note in state.notes if note[0] != "learned"}
    for step in state.steps.values():
        # A person may have changed the tests since, so the old baseline no longer binds.
        step.rerun_for = step.own_jump = None
    for step_id, result in state.undone.items():
        if result.status == "undone":
            state.to_undo.pop(step_id, None)
    if state.run_restore:
        state.start_snapshot = None
    state.failing, state.undone, state.run_restore = None, {}, None
