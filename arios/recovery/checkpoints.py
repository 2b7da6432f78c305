"""Takes a checkpoint to its verdict: verify, tell a flake from a fault, and hand a fault to the recovery loop."""

from arios.loading.file_globs import find_paths
from arios.recovery.agent_work import work_before
from arios.recovery.context import RunContext
from arios.recovery.transaction import save_fix
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.errors import InvalidInput, RunFailed
from arios.schema.events import CheckpointDetected, GateSettled, GateVerified, Reviewed
from arios.schema.results import CheckpointResult, Verification
from arios.workspace.history import head_commit


def pass_checkpoint(context: RunContext, checkpoint: Checkpoint) -> None:
    config = None
    if _has_subject(context, checkpoint):
        config = context.state.config_of(checkpoint) or detect_default(context)
    if not config:
        context.recorder.record(GateSettled(gate=checkpoint.id, outcome="absent"))
        return
    resumed = context.state.recovery
    if context.state.baseline and not resumed:
        _refuse_planted_programs(context)
    work = work_before(context.state, checkpoint)
    is_task = context.state.definition.judged_as_task
    if resumed:
        verification = resumed.verification
    elif work and is_task:
        from arios.recovery.task_verdict import verify_task

        verification = verify_task(context, checkpoint, config, work, verify_with_triage)
        if context.state.definition.task_id and not verification.result.passed:
            from arios.recovery.tests_first import stop_if_tests_await_code

            stop_if_tests_await_code(context, config, work, verification)
    else:
        verification = verify_with_triage(context, checkpoint, config)
    result = verification.result
    if resumed or not result.passed:
        _stop_unless_repairs_are_allowed(context, checkpoint, config, verification)
        from arios.recovery.loop import RecoveryLoop

        result = RecoveryLoop(context, checkpoint, config, verification).run()
        context.recorder.record(GateVerified(gate=checkpoint.id, result=result))
    if work and not is_task:
        from arios.recovery.step_verdict import review_steps

        latest = context.state.recovery.verification if context.state.recovery else verification
        review_steps(context, checkpoint, config, work, latest if latest.result.passed else Verification(result=result))
    _settle(context, checkpoint, result)


def _stop_unless_repairs_are_allowed(
    context: RunContext, checkpoint: Checkpoint, config: CheckpointConfig, red: Verification
) -> None:
    recovery = context.settings.recovery
    if checkpoint.phase.recover and (recovery.max_attempts or recovery.revert):
        return
    if checkpoint.phase.recover and not context.state.recovery:
        from arios.recovery.culprit import search_within_recovery

        search_within_recovery(context, checkpoint, config, red, None)
    raise RunFailed("check_failed", f"Checkpoint {checkpoint.name} failed.")


def _refuse_planted_programs(context: RunContext) -> None:
    from arios.recovery.guards import planted_since_baseline

    if planted := planted_since_baseline(context):
        raise RunFailed("check_failed", *map(str, planted))


def _has_subject(context: RunContext, checkpoint: Checkpoint) -> bool:
    """Whether `verify_if_exists` matches. Asked only once, so that deleting the files can't turn a red check off."""
    patterns = checkpoint.phase.verify_if_exists
    if not patterns or context.state.checkpoint(checkpoint.id).result:
        return True
    return any(next(find_paths(pattern, context.workdir.project), None) for pattern in patterns)


def detect_default(context: RunContext) -> CheckpointConfig | None:
    from arios.project.detection import detect

    try:
        detection = detect(context.workdir)
    except InvalidInput as error:  # steps have run, so this is no longer a matter of bad input
        raise RunFailed("check_failed", *error.messages) from error
    if detection.config:
        context.recorder.record(CheckpointDetected(config=detection.config))
    for warning in detection.warnings:
        context.recorder.note_once("warning", warning)
    for claim in detection.unverified:
        context.recorder.note_once("unverified", claim)
    return detection.config


def verify_with_triage(context: RunContext, checkpoint: Checkpoint, config: CheckpointConfig) -> Verification:
    reruns = context.settings.recovery.reruns if checkpoint.phase.recover else 0
    verification = context.verify(checkpoint, config)
    context.recorder.record(GateVerified(gate=checkpoint.id, result=verification.result))
    for _ in range(reruns):
        if verification.result.passed:
            break
        from arios.recovery.reruns import as_flaky, verify_unchanged

        context.recorder.note("progress", f"Running {checkpoint.name} again unchanged, to rule out a flake")
        verification = verify_unchanged(context, checkpoint, config, verification)
        if verification.result.passed:
            _note_flake(context, checkpoint)
            verification = as_flaky(verification)
        context.recorder.record(GateVerified(gate=checkpoint.id, result=verification.result))
    return verification


def _note_flake(context: RunContext, checkpoint: Checkpoint) -> None:
    failure = context.state.checkpoint(checkpoint.id).result
    for error in failure.errors if failure else ():
        context.recorder.note(
            "warning", f"Checkpoint {checkpoint.name} failed, then passed unchanged. It said: {error}"
        )


def _settle(context: RunContext, checkpoint: Checkpoint, result: CheckpointResult) -> None:
    if result.flaky and context.options.fail_on_flaky:
        raise RunFailed("flaky", f"Checkpoint {checkpoint.name} failed and then passed unchanged (--fail-on-flaky).")
    if context.state.restores:
        context.recorder.record(Reviewed(source="leftovers", findings=context.leftovers.findings()))
    recovery = context.state.recovery
    if not recovery or not recovery.kept:
        context.recorder.record(GateSettled(gate=checkpoint.id, outcome="passed"))
        if not result.known_failures:
            _remember_green_commit(context, checkpoint)
    elif context.options.dry_run:
        if context.settings.reviewer:
            from arios.recovery.reviewer import review_run

            review_run(context)
        context.recorder.record(
            GateSettled(gate=checkpoint.id, outcome="dry_run", patch_path=save_fix(context, recovery))
        )
        found = "A fix that needs review was found" if context.state.review else "A fix was verified"
        raise RunFailed("check_failed", f"Checkpoint {checkpoint.name} is red. {found}, but not kept (--dry-run).")
    else:
        context.recorder.record(
            GateSettled(gate=checkpoint.id, outcome="fixed", patch_path=save_fix(context, recovery))
        )


def _remember_green_commit(context: RunContext, checkpoint: Checkpoint) -> None:
    """Notes the commit at which the checkpoint passed, so that a later debug prompt can show what changed since."""
    journal = context.recorder.journal
    if journal and not context.options.only and (commit := head_commit(context.location, context.workdir.supervisor)):
        journal.set_green_commit(checkpoint.name, commit)
