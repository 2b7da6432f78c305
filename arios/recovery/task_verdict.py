"""Judges a task: an agent step and its repairs, as one change."""

from collections.abc import Callable
from dataclasses import replace

from arios.guard.policy import Evidence, Rerun, Task
from arios.guard.violation import Violation
from arios.recovery.agent_work import AgentWork
from arios.recovery.base_run import known_result_at_base
from arios.recovery.context import RunContext
from arios.recovery.experimenter import Experimenter
from arios.recovery.guards import Guard, guard_for
from arios.recovery.step_verdict import doubts_about_ignored_files
from arios.recovery.verdict import verdict_on
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.events import GateVerified, Reviewed
from arios.schema.results import Failure, Verification

TASK = "task"
VERDICT = "verdict"
"""The `check` of a failure that is the rejection of the change."""
ROLLED_BACK = " That file is back as it was."


def guard_of_task(context: RunContext, config: CheckpointConfig, work: AgentWork) -> Guard:
    return guard_for(context, work.start, "task", config.unprotect, work.may_edit)


def task_to_do(guard: Guard, work: AgentWork | None) -> Task | None:
    """The work of which something must be left. None for a task that may change nothing."""
    return None if guard.context.state.definition.may_change_nothing else guard.task(work)


def verify_task(
    context: RunContext,
    checkpoint: Checkpoint,
    config: CheckpointConfig,
    work: AgentWork,
    verify: Callable[[RunContext, Checkpoint, CheckpointConfig], Verification],
) -> Verification:
    """Verifies the step's work. If that is rejected or empty, the result is red and says why, for the next attempt."""
    guard = guard_of_task(context, config, work)
    after = context.workspace.snapshot(rules_from=work.start)
    evidence = Evidence(work.paths, task=task_to_do(guard, work))
    with Experimenter(context, checkpoint, config) as experimenter:
        violations = guard.judge_early(after, evidence, experimenter.is_usable)
        if not violations:
            verification = verify(context, checkpoint, config)
            passed = verification.result.passed
            review = doubts_about_ignored_files(experimenter, work, after, verification) if passed else []
            if at_base := known_result_at_base(context, config):
                evidence = replace(evidence, rerun=Rerun(at_base, verification, guard.before))
            verdict = verdict_on(guard, experimenter, after, evidence, verification)
            violations = verdict.violations
            if not violations:
                # A red result's findings come with the attempt that repairs it.
                context.recorder.record(Reviewed(findings=review + verdict.review if passed else [], source=TASK))
                return verification
    # The rest of the work stays, so that the agent need not do it again.
    offending = {violation.path for violation in violations}
    if offending & work.paths:
        context.restore("step", work.start, work.paths - offending)
    verification = _as_rejected(verify(context, checkpoint, config), violations, guard)
    context.recorder.record(GateVerified(gate=checkpoint.id, result=verification.result))
    return verification


def _as_rejected(verification: Verification, violations: list[Violation], guard: Guard) -> Verification:
    result = verification.result
    failures = [
        Failure(check=VERDICT, message=_reason(violation), file=finding.file, line=finding.line)
        for violation, finding in zip(violations, guard.as_review(violations), strict=True)
    ]
    errors = [failure.message for failure in failures]
    update = {"passed": False, "failures": failures + result.failures, "errors": errors + result.errors}
    return verification.model_copy(update={"result": result.model_copy(update=update)})


def _reason(violation: Violation) -> str:
    return f"The change was rejected ({violation}).{ROLLED_BACK if violation.path else ''}"
