"""The literal executor: steps in order, one at a time, every try recorded. Running and resuming are one loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from arios.executor.shell import anticipate, run_script
from arios.executor.tool import Call, Performed, Performer
from arios.journal.files import EMPTY_LOG, RunFiles, StepOutputs
from arios.journal.recorder import Recorder
from arios.process.text import plain_text
from arios.process.workdir import Workdir
from arios.schema.base import now
from arios.schema.config import ExecutionPolicy
from arios.schema.definition import Checkpoint, Unit
from arios.schema.errors import Blocked, RunFailed
from arios.schema.events import StepFinished, StepStarted, StepWithdrawn, UndoFinished, UndoStarted
from arios.schema.plan import Step
from arios.schema.report import RollbackStep
from arios.schema.results import Failure

_TAIL_CHARACTERS = 4000
_LONGEST_DELAY = 3600.0


class Hooks(NamedTuple):
    """What the executor leaves to its caller."""

    performer: Callable[[Step], Performer]
    pass_checkpoint: Callable[[Checkpoint], None] = lambda checkpoint: None
    """Raises RunFailed unless the checkpoint ends green."""
    route: Callable[[Step], bool] = lambda step: False
    """Records the jump that `on_failure` asks for, if there is one."""
    review: Callable[[Call, Performed], Performed] = lambda call, performed: performed
    """May fail a try that its performer passed."""
    diagnose: Callable[[Call, Performed], list[Failure]] = lambda call, performed: []
    before_unit: Callable[[Unit], None] = lambda unit: None
    after_unit: Callable[[], None] = lambda: None


@dataclass
class Sequencer:
    units: Sequence[Unit]
    policy: ExecutionPolicy
    workdir: Workdir
    files: RunFiles
    outputs: StepOutputs
    recorder: Recorder
    hooks: Hooks

    def __post_init__(self) -> None:
        self._steps = {unit.id: unit for unit in self.units if isinstance(unit, Step)}
        self._successors = {unit.id: successor for unit, successor in pairwise(self.units)}
        self._state = self.recorder.state

    def run(self) -> None:
        """Runs all that is not done yet. Raises RunFailed or Blocked where it can go no further."""
        while failed := self._run_until_failure():
            if not self.hooks.route(failed):
                last = self._state.step(failed.id).last
                raise RunFailed("step_failed", f"Step {failed.id} failed: {last.error if last else 'unknown error'}")

    def run_always_steps(self) -> None:
        for step in self._steps.values():
            state = self._state.step(step.id)
            may_run = step.id not in self._state.holds and (step.rerun or not state.in_flight)
            if step.always and may_run and step.id not in self._state.done:
                try:
                    self._run_step(step, cleanup=True)
                except (Blocked, RunFailed) as obstacle:
                    self.recorder.note("warning", f"The `always` step {step.id} could not run: {obstacle}")

    def undo_steps(self) -> None:
        """Best effort, in reverse: a failed undo doesn't stop the others."""
        for step_id in reversed(self._state.to_undo):
            if step_id in self._steps and step_id not in self._state.undone:
                self._undo(self._steps[step_id])

    def _run_until_failure(self) -> Step | None:
        for unit in self.units:
            if unit.id in self._state.done:
                continue
            self.hooks.before_unit(unit)
            if isinstance(unit, Checkpoint):
                self.hooks.pass_checkpoint(unit)
            elif not self._run_step(unit):
                return unit
            self.hooks.after_unit()
        return None

    def _run_step(self, step: Step, cleanup: bool = False) -> bool:
        if reason := self._state.holds.get(step.id):
            raise Blocked("approval", f"Step {step.id} {reason}.")
        state = self._state.step(step.id)
        while not state.spent and step.id not in self._state.done:
            if state.failed_tries:
                self.workdir.supervisor.sleep(self._delay(state.failed_tries))
            self._try(step, cleanup)
        return not state.spent

    def _try(self, step: Step, cleanup: bool) -> None:
        state = self._state.step(step.id)
        self.workdir.supervisor.check()
        log = self.files.new("logs", step.id, ".log")
        backup_key = f"{step.id}/{state.visit}-{state.failed_tries}"
        call = Call(self.workdir, self.outputs, step, self.files.folder / log, state.feedback, backup_key)
        self.recorder.record(StepStarted(step_id=step.id, log=log, agent=state.agent or step.agent, cleanup=cleanup))
        try:
            performed = self.hooks.performer(step).perform(call)
        except (Blocked, RunFailed):
            self.recorder.record(StepWithdrawn(step_id=step.id))
            raise
        performed = self.hooks.review(call, _held_to_marker(step, performed))
        if step.run and not performed.error:
            self._anticipate_successor(call)
        self.outputs.save(step.id, performed.output)
        finished = StepFinished(
            step_id=step.id,
            passed=not performed.error,
            will_retry=bool(performed.error) and self._may_retry(step, performed, state.failed_tries),
            exit_code=performed.exit_code,
            log=f"logs/{performed.log.name}" if performed.log else self._log_of_output(log, performed),
            output=self._tail(performed),
            error=performed.error,
            failures=self.hooks.diagnose(call, performed) if performed.error else [],
            undo=performed.undo,
        )
        if finished.passed:
            self.recorder.stage(finished)
        else:
            self.recorder.record(finished.model_copy(update=self._as_written(step)))

    def _anticipate_successor(self, call: Call) -> None:
        """Has the next step's shell start while this step's end and that step's start are being recorded."""
        successor = self._successors.get(call.step.id)
        if not isinstance(successor, Step) or not successor.run or successor.id in self._state.done:
            return
        if not successor.always:  # such a step may come to run only after an undo has replaced its folder
            anticipate(call._replace(step=successor, feedback=""))

    def _as_written(self, step: Step) -> dict[str, object]:
        """What the report needs to show a failed step as the plan has it."""
        from arios.loading.step_lines import step_line

        line = step_line(self.workdir.project, self._state.definition.plan, step)
        return {"command": step.command, "description": step.description, "line": line}

    def _may_retry(self, step: Step, performed: Performed, retries_used: int) -> bool:
        allowed = self.policy.max_retries_per_step if step.retries is None else step.retries
        is_retryable = not step.approve and (not step.retry_on_exit or performed.exit_code in step.retry_on_exit)
        return is_retryable and retries_used < allowed

    def _delay(self, failures: int) -> float:
        delay = self.policy.retry_delay_seconds
        for _ in range(1, failures if self.policy.retry_backoff > 1 else 1):
            delay = min(delay * self.policy.retry_backoff, max(delay, _LONGEST_DELAY))
        return delay

    def _tail(self, performed: Performed) -> str:
        if performed.tail is not None:
            return performed.tail
        # Redacted whole, since a cut could fall inside a secret.
        return self.workdir.redactor.text(plain_text(performed.output))[-_TAIL_CHARACTERS:]

    def _log_of_output(self, log: str, performed: Performed) -> str:
        """Tools that start no process have written no log themselves."""
        if not performed.output:
            return EMPTY_LOG
        (self.files.folder / log).write_bytes(self.workdir.redactor.data(performed.output))
        return log

    def _undo(self, step: Step) -> None:
        self.workdir.supervisor.check()
        started_at = now()
        self.recorder.record(UndoStarted(step_id=step.id))
        call = Call(
            self.workdir, self.outputs, step, self.files.folder / self.files.new("logs", f"undo-{step.id}", ".log")
        )
        if step.undo:
            results = [run_script(call, step.undo)]
        else:
            performer = self.hooks.performer(step)
            undone = (performer.undo(call, data) for data in reversed(self._state.to_undo[step.id]))
            results = [result for result in undone if result]
        errors = [f"{result.error}\n{self._tail(result)[-1000:]}".strip() for result in results if result.error]
        result = RollbackStep(
            step_id=step.id,
            tool=step.tool or ("shell" if step.run else "agent" if step.agent else "approval"),
            operation=step.operation or ("execute_command" if step.run else step.agent or "approve"),
            status="failed" if errors else "undone" if results else "skipped",
            success=bool(results) and not errors,
            error=errors[0] if errors else None,
            started_at=started_at,
            finished_at=now(),
        )
        self.recorder.record(UndoFinished(result=result))


def _held_to_marker(step: Step, performed: Performed) -> Performed:
    if performed.error or not step.expects:
        return performed
    from arios.executor.markers import has_marker

    if has_marker(performed.output, step.expects):
        return performed
    return performed._replace(error=f"no line of its output starts with {step.expects!r}")
