"""The run loop: from wherever the journal stands, to one of the ends."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from arios.recovery.context import RunContext
from arios.recovery.transaction import abandon_recovery, reinstall_dependencies
from arios.reports.build import is_verified, unverified
from arios.runner.delivery import (
    Delivered,
    commit_changes,
    deliver,
    ending_in_error,
    notify_of_end,
    warn_of_unfinished_work,
    withdraw_last_report,
)
from arios.runner.edits_so_far import showing_edits_so_far
from arios.runner.faults import describe_fault
from arios.runner.session import Frontend
from arios.runner.wiring import Wiring
from arios.schema.base import format_duration
from arios.schema.config import BUILTIN
from arios.schema.errors import Blocked, Interrupted, OutOfTime, RunFailed
from arios.schema.events import RunFailing, RunFinished, SnapshotTaken
from arios.schema.exit_codes import EXIT_CODES, signal_exit_code

if TYPE_CHECKING:
    from arios.recovery.hidden import HiddenChecks


class Run:
    def __init__(self, context: RunContext, frontend: Frontend) -> None:
        self._context = context
        self._state = context.state
        self._recorder = context.recorder
        self._supervisor = context.workdir.supervisor
        self._wiring = Wiring(context, frontend)
        self._hidden: HiddenChecks | None = None
        self._deadline: float | None = None

    def to_its_end(self) -> Delivered:
        try:
            withdraw_last_report(self._context)
            ending = self._end_of_work()
        except Exception as fault:  # a bug or a failing disk; the run still owes its clean-up and a report
            ending = self._end_in_error(fault)
        with self._supervisor.uninterruptible():
            self._supervisor.stop_daemons()
            self._context.files.release_space()
            if self._hidden:
                self._hidden.reveal(self._context.files)
            delivered = deliver(self._context, ending)
        return notify_of_end(self._context, delivered)

    def _end_of_work(self) -> RunFinished:
        try:
            if not self._state.failing:
                self._work()
            return self._end_red(self._state.failing) if self._state.failing else self._end_green()
        except Blocked as blocked:
            abandon_recovery(self._context)
            return RunFinished(
                status="blocked", reason=blocked.reason, exit_code=EXIT_CODES["blocked"], errors=blocked.messages
            )
        except Interrupted as signal:
            self._clean_up()
            exit_code = signal_exit_code(signal.signal_number)
            return RunFinished(status="interrupted", reason="signal", exit_code=exit_code, errors=[str(signal)])

    def _work(self) -> None:
        limit = self._context.settings.budget.max_time if self._state.definition.command != "verify" else None
        self._deadline = limit and time.monotonic() + limit - self._state.spent_seconds
        self._supervisor.deadline = self._deadline
        try:
            self._carry_out()
            if self._state.review:
                self._wiring.summaries.withdraw_all()
                self._wiring.summaries.write_those_verified()
            if self._context.options.require_verified and not is_verified(self._state):
                reasons = unverified(self._state) or ["No checkpoint passed after the last step."]
                raise RunFailed("unverified", "The run is not verified (--require-verified).", *reasons[:5])
        except OutOfTime:
            message = f"The run has used its {format_duration(limit or 0)} of active time (--max-time)."
            self._recorder.record(RunFailing(reason="budget", errors=[message]))
        except RunFailed as failure:
            self._recorder.record(RunFailing(reason=failure.reason, errors=failure.messages))
        finally:
            self._supervisor.deadline = None

    def _carry_out(self) -> None:
        with self._supervisor.preempting(), showing_edits_so_far(self._context):
            self._begin()
            self._wiring.sequencer.run()
            self._judge_final_tree()

    def _judge_final_tree(self) -> None:
        if any(step.edits for step in self._state.steps.values()) and not self._state.definition.judged_as_task:
            from arios.recovery.final_verdict import review_final_tree

            review_final_tree(self._context)
        if self._hidden:
            try:
                self._hidden.require_pass()
            except RunFailed:
                self._wiring.summaries.withdraw_all()
                raise
        if self._state.definition.reviewer:
            from arios.recovery.reviewer import review_run

            review_run(self._context)
        if self._state.review and not self._state.started.work_copy:
            from arios.recovery.final_verdict import save_reviewed_change

            save_reviewed_change(self._context)

    def _begin(self) -> None:
        """Notes the plan's warnings and takes the first snapshot. It is safe to repeat, since a run may die in it."""
        definition, state = self._state.definition, self._state
        if not state.steps and not state.checkpoints:
            self._wiring.summaries.skip_finished_plans()
        for warning in definition.plan.warnings:
            self._recorder.note_once("warning", warning)
        for phase in definition.plan.phases:
            if phase.unverified and not any(state.step(step.id).skipped for step in phase.steps):
                for claim in phase.unverified:
                    self._recorder.note_once("unverified", claim)
        if definition.options.commit:
            warn_of_unfinished_work(self._context)
        if definition.options.only:
            self._recorder.note_once("unverified", f"Only {', '.join(definition.options.only)} ran (--only).")
        has_agent_steps = any(step.agent for step in definition.plan.iter_steps())
        needs_snapshot = definition.rolls_back or definition.options.commit or definition.reviewer or has_agent_steps
        if needs_snapshot and self._recorder.journal and not state.start_snapshot:
            self._recorder.record(SnapshotTaken(snapshot=self._context.workspace.snapshot()))
        if definition.hidden:
            self._hidden = self._context.hidden
        self._wiring.summaries.write_those_verified()

    def _end_green(self) -> RunFinished:
        self._supervisor.stop_daemons()
        if self._context.options.commit:
            self._commit()
        checkpoints = self._state.checkpoints.values()
        is_flaky = any(checkpoint.flaked for checkpoint in checkpoints)
        status = "recovered" if any(checkpoint.fix for checkpoint in checkpoints) else "flaky" if is_flaky else "passed"
        return RunFinished(status=status, exit_code=0, needs_review=bool(self._state.review))

    def _commit(self) -> None:
        commit_changes(self._context, self._deadline)

    def _end_red(self, failing: RunFailing) -> RunFinished:
        context, state, sequencer = self._context, self._state, self._wiring.sequencer
        # Nothing failed in an unverified run, so there is nothing to take back.
        rolls_back = state.definition.rolls_back and failing.reason != "unverified"
        abandon_recovery(context)
        self._wiring.summaries.withdraw_from_red_wave()
        reinstall_dependencies(context)
        if rolls_back:
            sequencer.undo_steps()
        sequencer.run_always_steps()
        self._supervisor.stop_daemons()
        if rolls_back and state.start_snapshot and not state.run_restore:
            context.restore("run", state.start_snapshot, state.kept_paths)
        return RunFinished(
            status="failed",
            reason=failing.reason,
            exit_code=EXIT_CODES["failed"],
            errors=failing.errors,
            spare_agent=self._spare_agent(),
        )

    def _spare_agent(self) -> str | None:
        has_tried = any(checkpoint.attempts for checkpoint in self._state.checkpoints.values())
        if not has_tried or self._context.settings.ladder != [BUILTIN]:
            return None
        from arios.agents.resolution import installed_presets

        workdir = self._context.workdir
        return next(iter(installed_presets(workdir.environment(workdir.project, {}).get("PATH"))), None)

    def _end_in_error(self, fault: Exception) -> RunFinished:
        self._context.files.release_space()
        errors = [describe_fault(fault)]
        with suppress(Exception):
            self._clean_up()
        if self._state.recovery or self._state.restoring:
            errors[0] = f"The rollback is unfinished; `arios resume` completes it. {errors[0]}"
        return ending_in_error(fault, errors)

    def _clean_up(self) -> None:
        """Undoes an open recovery and runs the `always` steps, which a second signal cuts short."""
        with suppress(Interrupted), self._supervisor.shielded():
            try:
                abandon_recovery(self._context)
            finally:
                self._wiring.sequencer.run_always_steps()
