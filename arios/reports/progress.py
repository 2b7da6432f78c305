"""A run's events as lines, for logs and for the terminal alike. They leave to the summary what it will tell."""

from contextlib import suppress
from typing import TextIO

from arios.journal.state import RunState
from arios.reports.terminal import Line, Tone, safe_line, shorten
from arios.reports.verdict import NEEDS_REVIEW, attempt_state, count, spaced
from arios.schema import events as e
from arios.schema.results import REVERT, CheckResult

_LONGEST_LINE = 400
_TAIL_LINES = 12


def lines_for(event: e.Event, state: RunState) -> list[Line]:
    lines = _step_lines(event, state) or _checkpoint_lines(event, state) or _run_lines(event)
    if not lines and state.definition.backlog:
        from arios.reports.task_progress import task_lines

        lines = task_lines(event, state)
    return [Line(safe_line(shorten(text, _LONGEST_LINE)), tone) for text, tone in lines]


class PlainProgress:
    """A line when work starts and one when it ends, so that a CI log shows where a run hangs."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def on_event(self, event: e.Event, state: RunState) -> None:
        # A passed step's line leaves with the next one, which follows at once.
        self.show(lines_for(event, state), flush=not isinstance(event, e.StepFinished))

    def show(self, lines: list[Line], flush: bool = True) -> None:
        # A reader that has gone away, as `head` does, must not stop the run.
        with suppress(OSError):
            self._stream.writelines(f"{line.text}\n" for line in lines)
            if flush:
                self._stream.flush()


def _step_lines(event: e.Event, state: RunState) -> list[Line]:
    match event:
        case e.StepStarted():
            retry = state.step(event.step_id).failed_tries
            notes = [f"retry {retry}" if retry else "", event.agent or "", "always" if event.cleanup else ""]
            remark = f" ({', '.join(filter(None, notes))})" if any(notes) else ""
            return [Line(f"step {event.step_id}: running{remark}", "faint")]
        case e.StepFinished(passed=True):
            return [Line(f"step {event.step_id}: passed", "good")]
        case e.StepFinished() if event.will_retry or _has_another_way(event.step_id, state):
            return [Line(f"step {event.step_id}: failed, {event.error}", "bad"), *_tail(event.output)]
        case e.StepFinished():
            return [Line(f"step {event.step_id}: failed", "bad")]
        case e.Jumped(jump=jump):
            where = {"retry": "retrying", "loop_back": f"back to {jump.to_step}", "escalate": f"over to {jump.agent}"}
            return [Line(f"step {jump.step_id}: {where[jump.action]} (loop {jump.loop})", "notable")]
        case e.UnitsSkipped():
            return [Line(f"skipped: {event.text}", "faint")]
        case e.UndoFinished(result=result):
            return [Line(f"undo {result.step_id}: {result.status}", "bad" if result.status == "failed" else "plain")]
    return []


def _has_another_way(step_id: str, state: RunState) -> bool:
    """Whether the run may go on after the step's failure, so that the summary may not show it."""
    step = next((step for step in state.definition.plan.iter_steps() if step.id == step_id), None)
    if not step or not step.on_failure or step.on_failure.action == "stop":
        return False
    return state.loops.get(step_id, 0) < step.on_failure.max_loops


def _checkpoint_lines(event: e.Event, state: RunState) -> list[Line]:
    match event:
        case e.CheckpointDetected(config=config):
            commands = config.stage_commands | {name: c.run or c.label for name, c in config.named_checks.items()}
            return [Line(f"detected {name}: {command}") for name, command in commands.items()]
        case e.CheckStarted() if event.gate in state.done:
            return [Line(f"earlier check {event.name}: running", "faint")]
        case e.CheckFinished(check=check) if event.gate in state.done:
            return [Line(f"earlier {_check_line(check).text}", "faint")]
        case e.CheckStarted():
            return [Line(f"check {event.name}: running", "faint")]
        case e.CheckFinished(check=check):
            return [_check_line(check)]
        case e.GateVerified(result=result):
            word = "flaky" if result.flaky else "passed" if result.passed else "failed"
            if result.known_failures:
                word += f" ({result.new_failures} new, {result.known_failures} known)"
            return [Line(f"checkpoint {result.name}: {word}", "good" if result.passed else "bad")]
        case e.GateSettled(outcome="absent"):
            return [Line(f"checkpoint {event.gate}: nothing to check", "notable")]
        case e.AttemptStarted(attempt=0):
            return [Line("taking the cause back" if event.agent == REVERT else "replaying a remembered fix", "notable")]
        case e.AttemptStarted():
            return [Line(f"attempt {event.attempt} of {event.max_attempts}: asking {event.agent}", "notable")]
        case e.AttemptFinished(attempt=attempt):
            title = f"attempt {attempt.attempt}" if attempt.attempt else REVERT if attempt.agent == REVERT else "replay"
            tone: Tone = "notable" if attempt.review else "good"
            return [Line(f"{title}: {spaced(attempt_state(attempt))}", tone if event.snapshot else "bad")]
    return []


def _run_lines(event: e.Event) -> list[Line]:
    match event:
        case e.RunStarted(definition=definition):
            return [Line(f"arios {definition.command} {definition.plan.name} (run {event.run_id})")]
        case e.RunResumed():
            return [Line("resuming" + (" with a new budget" if event.new_budget else ""))]
        case e.Reviewed(findings=findings) if findings:
            subject = f"step {event.step_id}" if event.step_id else "the change"
            return [Line(f"{subject}: {NEEDS_REVIEW}, {count(len(findings), 'finding')}", "notable")]
        case e.Noted(kind="progress"):
            return [Line(event.text)]
    return []


def _check_line(check: CheckResult) -> Line:
    counts = [f"{number} {word}" for word, number in check.tests if number] if check.tests else []
    why_skipped = f", {check.error}" if check.error and check.status == "skipped" else ""
    text = f"check {check.name}: {check.status}{why_skipped}"
    tone: Tone = "good" if check.status == "passed" else "bad" if check.status == "failed" else "faint"
    return Line(f"{text} ({', '.join(counts)})" if counts else text, tone)


def _tail(output: str) -> list[Line]:
    return [Line(f"  | {line}") for line in output.rstrip().splitlines()[-_TAIL_LINES:]]
