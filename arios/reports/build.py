"""Derives the report from a run's state. Everything in the state that it shows is redacted already."""

from collections import Counter
from typing import Any

from arios.journal.files import FIX_PATCH
from arios.journal.state import RunState
from arios.journal.step_state import CheckpointState, StepState
from arios.reports.diagnostic import generate_diagnostic
from arios.reports.tree_state import tree_state
from arios.reports.verdict import KILLED_EXIT_CODE, total_usage
from arios.schema.definition import Checkpoint, schedule
from arios.schema.events import AgentCalled, CheckStarted, Noted, RunFinished, StepStarted, UndoStarted
from arios.schema.plan import Step
from arios.schema.report import Report, StepResult, StepTry
from arios.schema.results import CheckpointResult, CheckResult, RecoveryAttempt, RecoveryResult, ReviewFinding

_MOST_RETRIES = 20
_NOT_AFRESH = "did not run afresh"


def killed(at: str) -> RunFinished:
    """The end of a run that died without recording one."""
    errors = ["The run was killed before it could finish."]
    return RunFinished(at=at, status="interrupted", reason="signal", exit_code=KILLED_EXIT_CODE, errors=errors)


def build_report(
    state: RunState, ending: RunFinished | None = None, is_running: bool = False, edits: str | None = None
) -> Report:
    """Builds the report of a run as it stands. `ending` stands in for an end that is not recorded yet.

    `edits` names the patch of the attempt or agent step in flight, if it has one yet.
    """
    definition = state.definition
    ending = ending or state.finished or (None if is_running else killed(state.latest.at))
    checkpoints = [state.checkpoints[unit.id] for unit in state.units if unit.id in state.checkpoints]
    undone = list(state.undone.values())
    rolled_back = bool(undone or state.run_restore)
    report = Report(
        run_id=state.run_id,
        command=definition.command,
        name=definition.plan.name,
        task=state.started.task or None,
        project_dir=state.started.project_dir,
        **status_fields(ending),
        base=definition.base.name if definition.base else None,
        known_failures=sum(checkpoint.result.known_failures for checkpoint in checkpoints if checkpoint.result),
        verified=bool(ending and ending.exit_code == 0 and is_verified(state)),
        unverified=unverified(state),
        review=state.review,
        violations=[f"{each.rule}: {each.message}" for each in state.violations],
        rejections=state.violations,
        errors=ending.errors if ending else [],
        warnings=[*state.noted("warning"), *_retries(state)],
        started_at=state.started.at,
        finished_at=ending.at if ending else None,
        activity=None if ending else _activity(state),
        unfinished_log=state.command.log if state.command else None,
        unfinished_patch=None if state.attempt_in_flight else edits,
        steps=[
            _step_result(step, phase.id, state.steps.get(step.id), bool(ending))
            for phase in definition.plan.phases
            for step in phase.steps
        ],
        loop_counts=Counter(jump.step_id for jump in state.jumps),
        feedback_history=state.jumps,
        rollback_attempted=rolled_back,
        rollback_success=all(step.status != "failed" for step in undone) if rolled_back else None,
        rollback_steps=undone,
        discarded_patches=[restore.patch for restore in state.restores if restore.patch],
        checkpoints=[
            _with_recovery(checkpoint, checkpoint.result, state.review, _unfinished(state, checkpoint, ending, edits))
            for checkpoint in checkpoints
            if checkpoint.result
        ],
        hidden=state.hidden,
        learned=state.noted("learned"),
        commit=next(reversed(state.noted("commit")), None),
        branch=next(reversed(state.noted("branch")), None),
        work_copy=state.started.work_copy,
        patch_path=state.saved_change,
        applied=state.is_applied,
        reviewed_patch_path=state.reviewed_change,
        usage=total_usage(state.agent_calls, state.agent_returns),
    )
    if definition.backlog:
        report = _with_tasks(report, state)
    report = report.model_copy(update={"tree": tree_state(report, state)})
    is_plain_pass = report.status == "passed" and report.verified and not state.start_snapshot and not state.restores
    if not ending or report.applied or (is_plain_pass and not report.tasks):
        return report
    from arios.reports.advice import with_advice

    return with_advice(report, state, ending)


def _with_tasks(report: Report, state: RunState) -> Report:
    from arios.reports.task_results import task_results, usage_of

    night = state.backlog
    tasks = task_results(state, is_running=report.status == "running")
    update = {"branch": night.branch, "tasks": tasks, "usage": usage_of(night.tasks.values()), "activity": None}
    return report.model_copy(update=update)


def is_verified(state: RunState) -> bool:
    """A checkpoint passed after the last step that isn't `always`, and nothing needs review."""
    if state.definition.options.only or state.review or state.noted("weakened") or replays(state):
        return False
    if state.landed_tasks:
        return not any(_NOT_AFRESH in claim for task in state.landed_tasks for claim in task.outcome.unverified)
    for unit in reversed(schedule(state.definition.plan)):
        if isinstance(unit, Step) and not unit.always:
            return False
        if state.settled_as(unit) in ("passed", "fixed"):
            return True
    return False


def unverified(state: RunState) -> list[str]:
    absent = [
        f"Phase {unit.phase.id}: the checkpoint {unit.name} found nothing to check."
        for unit in state.units
        if isinstance(unit, Checkpoint) and state.settled_as(unit) == "absent"
    ]
    of_tasks = dict.fromkeys(claim for task in state.landed_tasks for claim in task.outcome.unverified)
    noted = [*state.noted("weakened"), *state.noted("unverified")]
    return [*map(str, state.review), *noted, *replays(state), *of_tasks, *absent]


def replays(state: RunState) -> list[str]:
    """Name each check whose last pass came out of a cache."""
    return [f"The check {check.name} {_NOT_AFRESH}: {check.replay}" for check in _checks(state) if check.replay]


def _retries(state: RunState) -> list[str]:
    tests = [test for check in _checks(state) for test in check.flaky_tests]
    return [f"{test} failed, then passed when its runner tried again." for test in tests[:_MOST_RETRIES]]


def _checks(state: RunState) -> list[CheckResult]:
    results = (checkpoint.result for checkpoint in state.checkpoints.values())
    return [check for result in results if result for check in result.checks]


def status_fields(ending: RunFinished | None) -> dict[str, Any]:
    return ending.model_dump(include={"status", "reason", "exit_code"}) if ending else {"status": "running"}


def _step_result(step: Step, phase: str, state: StepState | None, has_ended: bool) -> StepResult:
    if not state:
        return StepResult(id=step.id, phase=phase, status="pending", tries=[], failures=[])
    last = state.last
    return StepResult(
        id=step.id,
        phase=phase,
        status="interrupted" if state.status == "running" and has_ended else state.status,
        retries_attempted=state.retries,
        output=last.output if last else "",
        error=last.error if last else None,
        failures=last.failures if last else [],
        command=last.command if last else None,
        description=last.description if last else None,
        file=step.source if state.status == "failed" else None,
        line=last.line if last else None,
        tries=[
            StepTry(
                exit_code=end.exit_code if end else None,
                started_at=start.at,
                finished_at=end.at if end else None,
                log=end.log if end else start.log,
                passed=bool(end and end.passed),
                agent=start.agent,
                error=end.error if end else None,
            )
            for start, end in ((attempt.started, attempt.finished) for attempt in state.tries)
        ],
    )


def _unfinished(
    state: RunState, checkpoint: CheckpointState, ending: RunFinished | None, edits: str | None
) -> RecoveryAttempt | None:
    """The checkpoint's attempt in flight."""
    started = state.attempt_in_flight
    if not state.recovery or not started or state.checkpoints[started.gate] is not checkpoint:
        return None
    attempt = RecoveryAttempt(
        attempt=started.attempt,
        agent=started.agent,
        outcome="interrupted",
        patch_path=edits,
        started_at=started.at,
        finished_at=ending.at if ending else None,
    )
    return state.recovery.evidence.added_to(attempt)


def _with_recovery(
    checkpoint: CheckpointState,
    result: CheckpointResult,
    review: list[ReviewFinding],
    unfinished: RecoveryAttempt | None,
) -> CheckpointResult:
    update: dict[str, object] = {"flaky": checkpoint.flaked}
    if search := checkpoint.search:
        update |= search.as_fields()
    if checkpoint.before_recovery:
        attempts = [finished.attempt for finished in checkpoint.attempts]
        fix = checkpoint.fix if checkpoint.settled else None
        update["recovery"] = RecoveryResult(
            fixed=bool(fix),
            verified=bool(fix) and not review and not any(check.replay for check in result.checks),
            review=review,
            final_diagnostic=generate_diagnostic(attempts, result),
            attempts=attempts,
            unfinished=unfinished,
            failures=checkpoint.before_recovery.failures,
            checks=checkpoint.before_recovery.checks,
            checked_at=checkpoint.before_recovery.started_at,
            patch_path=FIX_PATCH if fix and fix.patch_path else None,
        )
    return result.model_copy(update=update)


def _activity(state: RunState) -> str:
    attempt = state.attempt_in_flight
    prefix = f"Attempt {attempt.attempt} of {attempt.max_attempts}: " if attempt and attempt.attempt else ""
    match state.latest if isinstance(state.latest, UndoStarted) else state.command:
        case StepStarted(step_id=step_id):
            return f"Running step {step_id}"
        case UndoStarted(step_id=step_id):
            return f"Undoing step {step_id}"
        case CheckStarted(name=name):
            doing = f"running the check {name}"
        case AgentCalled(agent=agent):
            doing = f"waiting for the agent {agent}"
        case _:
            doing = state.latest.text if isinstance(state.latest, Noted) and state.latest.kind == "progress" else ""
            doing = doing[:1].lower() + doing[1:] or "working"
    return prefix + doing if prefix else doing[0].upper() + doing[1:]
