"""opencode."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from arios.agents.cli_errors import CliError, Unusable, classify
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
from arios.agents.presets.opencode_rules import project_settings, restricting_variables

_IGNORE_REPOSITORY = "OPENCODE_DISABLE_PROJECT_CONFIG"
_FAILED_REQUEST = re.compile(
    r'timestamp=\S+ level=ERROR \S+ message="stream error".* small=false .*?error\.error="(.*)'
)
_OWN_FOLDERS = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state"}


def _launch(job: Job) -> Launch:
    argv = [
        # Only its log tells of retries. A title saves the request that would make one up.
        *("opencode", "run", "--format", "json", "--print-logs", "--log-level", "ERROR", "--title", "arios"),
        # Versions without this flag also ignore the variables below, and so must refuse to start.
        *("--dir", str(job.cwd)),
        *option("--model", job.config.model),
        *job.config.args,
    ]
    if _IGNORE_REPOSITORY not in job.config.env:
        _refuse_plugins(job)
    # The repository's configuration can name plugins and servers, which would run unasked.
    environment = {_IGNORE_REPOSITORY: "1"}
    if "OPENCODE_CONFIG" not in job.environment:
        instructions = [str(folder / "AGENTS.md") for folder in dict.fromkeys([job.workdir.root, job.workdir.project])]
        environment["OPENCODE_CONFIG"] = job.write("opencode.json", json.dumps({"instructions": instructions}))
    return Launch(argv, job.message, environment, restricting_variables(job))


def _refuse_plugins(job: Job) -> None:
    """It imports a repository's plugins even when told to ignore its configuration, and with --pure."""
    plugins = [path for folder in job.project_folders for path in folder.glob(".opencode/plugin*/*.[jt]s")]
    for path, settings in project_settings(job, job.project_folders).items():
        if settings.get("plugin") or settings.get("plugins"):
            plugins.append(path)
    if plugins:
        raise Unusable(
            f"would run the repository's own plugins unasked ({plugins[0].relative_to(job.workdir.root)})",
            f'if you trust them, set env.{_IGNORE_REPOSITORY} = "0" under [agents.opencode] in arios.toml',
        )


def _read(output: Output) -> Reading:
    reading = Reading()
    for event in events(output.stdout):
        if event.get("type") == "text":
            reading.text, reading.cli_error = text_at(event, "part", "text"), None
        elif event.get("type") == "step_finish":
            tokens = dig(event, "part", "tokens")
            reading.spend(dig(event, "part", "cost"), dig(tokens, "input"), dig(tokens, "output"))
            reading.spend(None, dig(tokens, "cache", "read"), dig(tokens, "reasoning"))
            reading.spend(None, dig(tokens, "cache", "write"))
        elif event.get("type") == "error":
            reading.cli_error = _cli_error(event.get("error"))
        reading.is_complete = _finished(event)
    if output.exit_code and not output.stdout and "opencode run [message..]" in output.stderr:
        reading.cli_error = CliError("version", "it only printed its usage")
    return reading


def _cli_error(error: Any) -> CliError:
    message = f"{text_at(error, 'name')}: {text_at(error, 'data', 'message')}"
    cli_error = classify(message, dig(error, "data", "statusCode"))
    header = text_at(error, "data", "responseHeaders", "retry-after")
    return replace(cli_error, retry_after=float(header)) if re.fullmatch("[0-9]{1,7}", header) else cli_error


def _finished(event: dict[str, Any]) -> bool:
    """It prints no summary, but its last step is the one that calls no tool."""
    return event.get("type") == "step_finish" and dig(event, "part", "reason") == "stop"


def _narrate(event: dict[str, Any]) -> Iterator[str]:
    if event.get("type") == "text":
        yield f"{text_at(event, 'part', 'text')}\n"
    elif event.get("type") == "tool_use":
        yield tool_line(text_at(event, "part", "tool"), dig(event, "part", "state", "input"))


def _retrying(line: str) -> CliError | None:
    failed = _FAILED_REQUEST.match(line[:2000])
    return classify(failed[1].removesuffix('"')) if failed else None


CLI = Cli(
    install="npm install -g opencode-ai",
    login="run `opencode auth login`, or set a valid key for its provider",
    login_signs=("*_API_KEY", "OPENCODE_CONFIG*", "~/.local/share/opencode/auth.json"),
    ignored_keys={"CLAUDE_API_KEY": "ANTHROPIC_API_KEY", "CODEX_API_KEY": "OPENAI_API_KEY"},
    help=("run", "--help"),
    own_files=lambda job: [job.home(*folder) / "opencode" for folder in _OWN_FOLDERS.items()],
    over_acp=lambda job: OverAcp(env=restricting_variables(job), refuses_all=True),
    launch=_launch,
    read=_read,
    retrying=_retrying,
    progress=lambda line: line.startswith(('{"type":"step_', '{"type":"text"', '{"type":"tool_use"')),
    finished=_finished,
    narrate=_narrate,
)
