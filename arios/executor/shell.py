"""`run` steps, `undo` commands and the `shell` tool."""

from collections.abc import Callable
from typing import Any

from arios.executor.tool import Call, Performed, Performer, argument_problems
from arios.schema.plan import Step

OUTPUT_BYTES = 4 * 1024 * 1024


class Shell(Performer):
    operations = ("execute_command",)

    def problems(self, step: Step) -> list[str]:
        return argument_problems(step, ["command"]) if step.tool else []

    def perform(self, call: Call) -> Performed:
        return self.perform_after(lambda: None, call)

    def perform_after(self, first: Callable[[], None], call: Call) -> Performed:
        step = call.step
        return run_script(
            call,
            step.run or step.arguments["command"],
            terminal=step.pty,
            answers=[(answer.expect, answer.send) for answer in step.answers],
            keep_running=step.keep_running,
            first=first,
            meanwhile=call.outputs.prepare,
        )


def run_script(call: Call, script: str, **options: Any) -> Performed:
    """Runs a script in the step's folder and environment. `options` are fields of `Command`."""
    command = call.workdir.script(script, call.cwd, call.env, call.timeout, call.log, capture=OUTPUT_BYTES, **options)
    workdir = call.workdir.with_sandbox(lambda _: None) if call.step.outside_sandbox else call.workdir
    outcome = workdir.run(command)
    # A daemon may write to its log long after its step has ended.
    log = call.log if command.keep_running else outcome.log
    return Performed(outcome.error(call.timeout), outcome.output, outcome.tail, outcome.exit_code, log)
