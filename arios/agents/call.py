"""One call of an agent: start it, wait out rate limits, and read what it said."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from arios.agents.cli_errors import CliError, Unusable, refusal_to_start
from arios.agents.health import require_flags, require_own_sandbox
from arios.agents.json_objects import valid_unicode
from arios.agents.limits import Waiting
from arios.agents.presets.base import Cli, Job, Launch, Output, Reading, events
from arios.agents.presets.command import failure_to_start, launch_builtin, launch_command
from arios.agents.programs import missing_program
from arios.agents.remedies import unusable
from arios.agents.reply import MAX_REPLY_BYTES, ends_with_reply, has_reply, parse_reply, without_echo
from arios.agents.resolution import Agent, not_installed
from arios.agents.sandbox_rights import with_own_rights
from arios.agents.watching import SHORT_WAIT, Watch
from arios.process.command import Command, Outcome
from arios.process.text import plain_text
from arios.schema.base import format_duration
from arios.schema.config import BUILTIN
from arios.schema.errors import Blocked
from arios.schema.protocol import AgentReply

DEFAULT_TIMEOUT = 20 * 60.0
# The supervisor keeps the head and the tail, and the tail must hold a reply of the largest size.
_CAPTURE = 2 * MAX_REPLY_BYTES + 2**20


@dataclass(frozen=True)
class AgentResult:
    text: str
    """The final text, exact."""
    reply: AgentReply
    error: str | None
    """It crashed, timed out or replied with unusable steps. What it left is judged all the same."""
    exit_code: int | None
    log: Path | None
    spent: Reading
    """Its cost and tokens."""
    own_text: str
    """`text` without any echo of the prompt: the text to hold against `expects`."""


class AgentUnavailable(Blocked):
    """Carries what the call had spent before it was blocked."""

    def __init__(self, message: str, spent: Reading) -> None:
        super().__init__("agent_unavailable", message)
        self.spent = spent


def call_agent(job: Job) -> AgentResult:
    agent = job.agent
    # A step's prompt is otherwise exact, and may quote a command's output.
    request = job.request.model_copy(update={"prompt": job.workdir.redactor.without_withheld(job.request.prompt)})
    job = replace(
        job,
        request=request,
        folder=job.folder.absolute(),
        read_only=job.read_only or agent.config.read_only,
        timeout=job.timeout or agent.config.timeout,
    )
    _write_request(job)
    job = with_own_rights(job)
    outcome, reading = _call_cli(agent.cli, job) if agent.cli else _call_command(job)
    text = valid_unicode(reading.text)
    own_text = without_echo(text, request.prompt)
    reply, reply_error = parse_reply(own_text[-MAX_REPLY_BYTES:], request.kind)
    problems = [_how_it_failed(outcome, reading.cli_error, job.timeout or DEFAULT_TIMEOUT), reply_error]
    return AgentResult(
        text=own_text if request.kind in ("decide", "plan") else text,
        own_text=own_text,
        reply=reply,
        error=job.workdir.redactor.text(valid_unicode("; ".join(filter(None, problems)))) or None,
        exit_code=outcome.exit_code,
        log=job.log if job.log.exists() else None,
        # A CLI measures its cost; a figure in its model's words is made up.
        spent=reading if agent.cli else replace(reading, cost_usd=reply.cost_usd),
    )


def cost_warning(agent: Agent, spent: Reading | None = None) -> str | None:
    """Says so if --max-cost can't hold this agent: from its kind, or from what a call has `spent`."""
    if spent is None:
        is_uncounted = bool(agent.cli and not agent.cli.reports_cost)
    else:
        # A CLI that doesn't know its model's price reports tokens that cost nothing.
        is_uncounted = spent.cost_usd is None or (spent.cost_usd == 0 and bool(spent.output_tokens))
    if not is_uncounted or agent.preset == BUILTIN:
        return None
    return (
        f"Agent {agent.name!r} reports no cost, so --max-cost does not limit it. "
        "Limit it with --max-attempts and --max-time."
    )


def _write_request(job: Job) -> None:
    redactor = job.workdir.redactor
    redactor.learn(job.environment)
    job.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    request = redactor.document(job.request.model_dump(mode="json", by_alias=True))
    job.write("request.json", json.dumps(request, indent=2))
    job.write("prompt.md", redactor.text(job.request.prompt))


def _run(launch: Launch, job: Job, watch: Watch | None = None) -> Outcome:
    command = Command(
        argv=launch.argv,
        cwd=job.cwd,
        env=launch.environment(job),
        timeout=job.timeout or DEFAULT_TIMEOUT,
        stdin=None if launch.stdin is None else launch.stdin.encode(errors="replace"),
        log=job.log,
        capture=_CAPTURE,
        split_stderr=True,
        on_output=watch.take if watch else job.workdir.on_output,
        stop_if=watch.should_stop if watch else None,
    )
    outcome = job.workdir.run(command)
    if cause := _why_not_started(job, outcome):
        raise not_installed(job.agent, job.workdir.redactor.text(cause))
    return outcome


def _why_not_started(job: Job, outcome: Outcome) -> str | None:
    if outcome.exit_code and (script := job.config.own_program):
        cause = failure_to_start(script, outcome.exit_code, plain_text(outcome.stderr[-4000:]))
        return cause or missing_program(script, job.cwd, job.environment)
    if job.agent.cli and outcome.exit_code in (126, 127) and not outcome.output and job.cwd.is_dir():
        return outcome.start_error or outcome.tail.strip()[-300:]
    return None


def _call_command(job: Job) -> tuple[Outcome, Reading]:
    outcome = _run(launch_builtin(job) if job.agent.preset == BUILTIN else launch_command(job), job)
    reading = Reading(outcome.output.decode(errors="replace"))
    is_too_long = len(outcome.output) > MAX_REPLY_BYTES
    if is_too_long and not has_reply(outcome.output[-MAX_REPLY_BYTES:].decode(errors="replace")):
        reading.cli_error = CliError("failed", "its reply is over the limit of 10 MB; send long output to stderr")
    elif outcome.timed_out and ends_with_reply(reading.text[-MAX_REPLY_BYTES:]):
        # Only now is it certain that this reply is its last.
        outcome = _as_exited(outcome, 0)
    return outcome, reading


def _call_cli(cli: Cli, job: Job) -> tuple[Outcome, Reading]:
    spent = Reading()
    try:
        return _call_until_answered(cli, job, spent)
    except Unusable as error:
        message = valid_unicode(f"agent {job.agent.name!r} {error}")
        raise AgentUnavailable(job.workdir.redactor.text(message), spent) from error


def _call_until_answered(cli: Cli, job: Job, spent: Reading) -> tuple[Outcome, Reading]:
    """Adds what each try costs to `spent`."""
    budget = job.max_cost_usd
    waiting = Waiting(job)
    while True:
        watch = Watch(cli, job.folder, waiting.left, job.workdir.on_output)
        outcome, reading = _try_once(cli, job, watch)
        cli_error = reading.cli_error
        spent.spend(reading.cost_usd, reading.input_tokens, reading.output_tokens)
        if budget is not None:
            job = replace(job, max_cost_usd=budget - (spent.cost_usd or 0))
        is_out_of_budget = job.max_cost_usd is not None and job.max_cost_usd <= 0
        if not cli_error or cli_error.kind == "failed" or (cli_error.kind == "rate_limit" and is_out_of_budget):
            return outcome, replace(spent, text=reading.text, cli_error=cli_error)
        if cli_error.kind != "rate_limit":
            raise unusable(job, cli, cli_error)
        if not cli_error.retry_after or cli_error.retry_after <= SHORT_WAIT:
            waiting.left -= watch.seconds_failing
        waiting.sleep(cli_error)


def _try_once(cli: Cli, job: Job, watch: Watch) -> tuple[Outcome, Reading]:
    launch = cli.launch(job)
    require_own_sandbox(job, cli, launch)
    outcome = _run(launch, job, watch)
    stdout, stderr = outcome.output.decode(errors="replace"), plain_text(outcome.stderr[-200_000:])
    reading = cli.read(Output(stdout, stderr, outcome.exit_code, job.folder))
    # Some CLIs answer being stopped with an error of their own, which says nothing of the cause.
    is_reply_to_stop = reading.cli_error and (outcome.timed_out or watch.cli_error)
    if outcome.exit_code is None and reading.is_complete and not is_reply_to_stop:
        outcome = _as_exited(outcome, 1 if reading.cli_error else 0)
    elif outcome.exit_code is None:
        reading.cli_error = watch.cli_error
    elif outcome.exit_code and not stdout.strip():
        reading.cli_error = refusal_to_start(stderr) or reading.cli_error
    is_prose = stdout.strip() and not any(events(stdout))
    if is_prose and cli.narrate and not job.config.acp and not reading.cli_error:
        # It should have printed events. Old versions overlook flags that they don't know, or misread them.
        require_flags(job, cli, launch)
    return outcome, reading


def _as_exited(outcome: Outcome, exit_code: int) -> Outcome:
    """For an agent that had finished, and only failed to exit."""
    return outcome._replace(exit_code=exit_code, timed_out=False, stopped=False)


def _how_it_failed(outcome: Outcome, cli_error: CliError | None, timeout: float) -> str | None:
    if outcome.timed_out:
        return f"the agent timed out after {format_duration(timeout)}; raise its `timeout` if it needs longer"
    if cli_error:
        return f"the agent failed: {cli_error.message}"
    if outcome.ok:
        return None
    last_words = outcome.start_error or plain_text(outcome.stderr[-4000:]).strip() or outcome.tail.strip()
    return f"the agent exited with {outcome.exit_code}" + (f": {last_words[-1000:]}" if last_words else "")
