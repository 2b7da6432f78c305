"""A step's output, read as a checkpoint's would be."""

from pathlib import Path

from arios.checkpoint.tally import of_check
from arios.diagnosis.reader import diagnose_file
from arios.process.text import plain_text
from arios.process.workdir import Workdir
from arios.recovery.context import RunContext
from arios.schema.plan import Step
from arios.schema.results import CheckpointResult, CheckResult, Verification

_HEAD_CHARACTERS = 3000
_TAIL_CHARACTERS = 5000
_FAILURES_LISTED = 10


def error_digest(context: RunContext, step: Step) -> str:
    """`{{error}}`: why the step failed, the failures read from its output, and that output itself."""
    last = context.state.step(step.id).last
    assert last
    output = context.redactor.text(plain_text(context.files.outputs.get(step.id, ""))).strip()
    failures = []
    if len(output) > _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        output = f"{output[:_HEAD_CHARACTERS]}\n[...]\n{output[-_TAIL_CHARACTERS:]}"
        failures = [f"- {f.location} {f.message[:300]}" for f in last.failures[:_FAILURES_LISTED]]
    return "\n".join(filter(None, [f"Step {step.id} failed: {last.error}", *failures, output]))


def _tail(log: Path | None) -> str:
    return plain_text(log.read_bytes()[-_TAIL_CHARACTERS:]) if log else ""


def as_verification(workdir: Workdir, step: Step, log: Path | None, exit_code: int | None) -> Verification:
    """Reads a step's log as a check's, so that two runs of a step such as a test command can be compared."""
    diagnosis = diagnose_file(log, workdir.project, workdir.folder(step.cwd), exit_code)
    check = CheckResult(
        name=step.id,
        status="passed" if exit_code == 0 else "failed",
        exit_code=exit_code,
        tests=diagnosis.tests,
        command=step.run,
        output=_tail(log),
        runner=diagnosis.runner,
        blocked=diagnosis.blocked,
    )
    failures = of_check(step.id, diagnosis.failures)
    result = CheckpointResult(name=step.id, passed=exit_code == 0, checks=[check], failures=failures)
    return Verification(result=result, test_results={step.id: diagnosis.test_results})
