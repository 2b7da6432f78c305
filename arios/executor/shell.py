"""`run` steps, `undo` commands and the `shell` tool."""

from arios.executor.tool import Call, Performed, Performer, argument_problems
from arios.process.command import Command, Outcome, command_environment, shell
from arios.schema.base import format_duration
from arios.schema.plan import Step

OUTPUT_BYTES = 4 * 1024 * 1024


class Shell(Performer):
    operations = ("execute_command",)

    def problems(self, step: Step) -> list[str]:
        return argument_problems(step, ["command"]) if step.tool else []

    def perform(self, call: Call) -> Performed:
        return run_script(call, call.step.run or call.step.arguments["command"], with_step_options=True)


def run_script(call: Call, script: str, with_step_options: bool = False) -> Performed:
    site, step, cwd = call.site, call.step, call.cwd
    command = Command(
        argv=shell(script),
        cwd=cwd,
        env=command_environment(cwd, site.root, call.env),
        timeout=call.timeout,
        log=call.log,
        capture=OUTPUT_BYTES,
        terminal=with_step_options and step.pty,
        answers=[(answer.expect, answer.send) for answer in step.answers] if with_step_options else (),
        keep_running=with_step_options and step.keep_running,
        on_output=site.on_output,
        meanwhile=site.outputs.prepare if with_step_options else None,
    )
    outcome = site.supervisor.run(command)
    # A daemon may write to its log long after its step has ended.
    log = call.log if command.keep_running else outcome.log
    return Performed(_error(outcome, call.timeout), outcome.output, outcome.tail, outcome.exit_code, log)


def _error(outcome: Outcome, timeout: float) -> str | None:
    if outcome.timed_out:
        return f"timed out after {format_duration(timeout)}"
    if outcome.start_error:
        return f"could not start: {outcome.start_error}"
    return None if outcome.ok else f"exited with code {outcome.exit_code}"
