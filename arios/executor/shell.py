"""`run` steps, `undo` commands and the `shell` tool."""

from typing import Any

from arios.executor.tool import Call, Performed, Performer, argument_problems
from arios.process.command import Command
from arios.schema.plan import Step

OUTPUT_BYTES = 4 * 1024 * 1024


class Shell(Performer):
    operations = ("execute_command",)

    def problems(self, step: Step) -> list[str]:
        return argument_problems(step, ["command"]) if step.tool else []

    def perform(self, call: Call) -> Performed:
        return _run(call, _step_command(call))


def anticipate(call: Call) -> None:
    """Starts the shell for a `run` step that is about to be performed. This has no effect if it never is."""
    call.workdir.anticipate(_step_command(call))


def run_script(call: Call, script: str) -> Performed:
    """Runs a script in the step's folder and environment."""
    return _run(call, _command(call, script))


def _step_command(call: Call) -> Command:
    step = call.step
    return _command(
        call,
        step.run or step.arguments["command"],
        terminal=step.pty,
        answers=[(answer.expect, answer.send) for answer in step.answers],
        keep_running=step.keep_running,
        meanwhile=call.outputs.prepare,
    )


def _command(call: Call, script: str, **options: Any) -> Command:
    return call.workdir.script(script, call.cwd, call.env, call.timeout, call.log, capture=OUTPUT_BYTES, **options)


def _run(call: Call, command: Command) -> Performed:
    workdir = call.workdir.with_sandbox(lambda _: None) if call.step.outside_sandbox else call.workdir
    outcome = workdir.run(command)
    # A daemon may write to its log long after its step has ended.
    log = call.log if command.keep_running else outcome.log
    return Performed(outcome.error(call.timeout), outcome.output, outcome.tail, outcome.exit_code, log)
