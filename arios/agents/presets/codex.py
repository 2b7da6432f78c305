"""OpenAI's Codex CLI."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from arios.agents.cli_errors import CliError, classify
from arios.agents.presets.base import (
    Cli,
    Job,
    Launch,
    Output,
    OverAcp,
    Reading,
    dig,
    events,
    option,
    text_at,
    tool_line,
)
from arios.agents.presets.codex_rules import override_flags, restrictions, user_settings
from arios.agents.presets.own_settings import take_option
from arios.process.command import Command

_NO_SANDBOX = ("--yolo", "--dangerously-bypass-approvals-and-sandbox")
_PROBE = ["codex", "sandbox", "--", "true"]
_PROBE_SECONDS = 60.0
_COUNTED_RETRY = re.compile(r"Reconnecting\.\.\. \d+/\d+")


def _launch(job: Job) -> Launch:
    chosen, args = _sandbox_in_args(job.config.args)
    rules = restrictions(job, chosen)
    sandbox = rules.sandbox
    # Our sandbox limits writing as well as its own does, but knows nothing of further rules that the user gave it.
    is_needless = not rules.has_own_rules and (job.read_only or sandbox == "workspace-write")
    if is_needless and job.workdir.sandbox() and not _can_nest(job):
        sandbox = "danger-full-access"
    argv = [
        *("codex", "exec", "--json", "--skip-git-repo-check", "-c", 'approval_policy="never"'),
        # A login shell would reset PATH, and with it lose the project's own tools.
        *("-c", "allow_login_shell=false"),
        *option("--sandbox", sandbox),
        *option("--add-dir", None if job.read_only or sandbox == "read-only" else job.workdir.root),
        *override_flags(rules.overrides),
        *option("--model", job.config.model),
        *args,
        *override_flags(rules.profile),
        "-",
    ]
    probe = [] if sandbox == "danger-full-access" else _PROBE
    return Launch(argv, job.message, probe=probe)


def _can_nest(job: Job) -> bool:
    """Whether its own sandbox starts inside ours. As root it doesn't, for want of capabilities."""
    return job.workdir.run(Command(_PROBE, job.cwd, job.environment, _PROBE_SECONDS)).ok


def _sandbox_in_args(args: Sequence[str]) -> tuple[str | None, list[str]]:
    """The sandbox that the agent's `args` choose, and the other arguments. codex refuses a second choice."""
    chosen, others = take_option(args, "--sandbox", "-s")
    if any(word in _NO_SANDBOX for word in others):
        chosen = "danger-full-access"
    return chosen, [word for word in others if word not in _NO_SANDBOX]


def _key_variables(job: Job) -> Sequence[str] | None:
    settings = user_settings(job)
    name = text_at(settings, "model_provider") or "openai"
    provider = dig(settings, "model_providers", name)
    if name == "openai" or dig(provider, "requires_openai_auth"):
        return None
    return [variable] if (variable := text_at(provider, "env_key")) else []


def _read(output: Output) -> Reading:
    reading = Reading()
    commands = []
    for event in events(output.stdout):
        item = event.get("item") if event.get("type") == "item.completed" else None
        if dig(item, "type") == "agent_message":
            reading.text = text_at(item, "text")
        elif dig(item, "type") in ("command_execution", "file_change"):
            commands.append(item)
        elif event.get("type") == "turn.completed":
            reading.spend(None, dig(event, "usage", "input_tokens"), dig(event, "usage", "output_tokens"))
        elif event.get("type") == "turn.failed":
            reading.cli_error = classify(text_at(event, "error", "message"))
        reading.is_complete |= _finished(event)
    if reading.is_complete and not reading.cli_error:
        reading.cli_error = _broken_sandbox(commands)
    return reading


def _broken_sandbox(commands: list[Any]) -> CliError | None:
    """Its turn completes even though bubblewrap refused every command."""
    outputs = [text_at(command, "aggregated_output") for command in commands]
    refusals = [output.strip() for output in outputs if output.startswith("bwrap: ")]
    if refusals and all(dig(command, "status") == "failed" for command in commands):
        return CliError("sandbox", refusals[0][:500])
    return None


def _finished(event: dict[str, Any]) -> bool:
    return event.get("type") in ("turn.completed", "turn.failed")


def _narrate(event: dict[str, Any]) -> Iterator[str]:
    item = event.get("item")
    match event.get("type"), dig(item, "type"):
        case "item.completed", "agent_message":
            yield f"{text_at(item, 'text')}\n"
        case "item.started", "command_execution":
            yield tool_line("run", item)
        case "item.completed", "file_change" if isinstance(changes := dig(item, "changes"), list):
            yield from (tool_line("edit", change) for change in changes)


def _retrying(line: str) -> CliError | None:
    """Its counted retries end within seconds, and may yet succeed: it tries WebSockets before plain HTTP."""
    for event in events(line if line.startswith('{"type":"error"') else ""):
        if not _COUNTED_RETRY.match(message := text_at(event, "message")):
            return classify(message)
    return None


CLI = Cli(
    install="npm install -g @openai/codex",
    login="run `codex login`, or set a valid CODEX_API_KEY",
    login_signs=("CODEX_API_KEY", "~/.codex/auth.json"),
    ignored_keys={"OPENAI_API_KEY": "CODEX_API_KEY"},
    key_variables=_key_variables,
    login_status=("login", "status"),
    help=("exec", "--help"),
    reports_cost=False,
    own_files=lambda job: [job.home("CODEX_HOME", ".codex")],
    over_acp=lambda job: OverAcp(refuses_all=True),
    launch=_launch,
    read=_read,
    retrying=_retrying,
    progress=lambda line: line.startswith('{"type":"item.') and '"type":"error"' not in line,
    finished=_finished,
    narrate=_narrate,
)
