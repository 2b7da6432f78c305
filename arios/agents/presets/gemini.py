"""Google's Gemini CLI."""

import json
import re
from collections.abc import Iterator
from typing import Any

from arios.agents.cli_errors import CliError, classify
from arios.agents.json_objects import objects_from_last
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
from arios.agents.presets.gemini_policy import forbids_yolo, policy_flags, project_settings, user_settings
from arios.agents.presets.own_settings import require_sandbox_program

_MENTION = re.compile(r"@\S")
# With either, it takes itself to be GitHub's own action, and hides nearly every variable from its commands.
_NOT_AN_ACTION = {"GITHUB_SHA": "", "SURFACE": ""}
_RETRY = re.compile(r"Attempt \d+ failed")
_NOT_LOGGED_IN = 41
# It exits with the HTTP status, of which one byte arrives.
_STATUS_BY_EXIT = {status % 256: status for status in (401, 403, 404, 429, 503)}


def _launch(job: Job) -> Launch:
    session, stdin = _delivery(job)
    argv = [
        *("gemini", *policy_flags(job), *_sandbox_flags(job)),
        *option("--include-directories", job.workdir.root if job.workdir.root != job.cwd else None),
        *("--allowed-mcp-server-names", "none", "--skip-trust", "--output-format", "stream-json"),
        *("--approval-mode", _approval_mode(job)),
        *option("--session-file", session),
        *option("--model", job.config.model),
        *job.config.args,
    ]
    return Launch(argv, stdin, {name: value for name, value in _NOT_AN_ACTION.items() if name in job.environment})


def _approval_mode(job: Job) -> str:
    if job.read_only:
        return "default"
    return "auto_edit" if forbids_yolo(job) else "yolo"


def _delivery(job: Job) -> tuple[str | None, str]:
    """A session file, if one is needed, and the text for stdin.

    On stdin, `@word` is replaced by the name and contents of a file, and an escape would reach the model.
    """
    if not _MENTION.search(job.message):
        return None, job.message
    message = {"id": "task", "type": "user", "content": [{"text": job.message}]}
    session = {"sessionId": "arios", "projectHash": "arios", "messages": [message]}
    return job.write("session.json", json.dumps(session)), "Do what the message above asks."


def _sandbox_flags(job: Job) -> list[str]:
    """Turns on the sandbox that only the repository asks for, and checks that a wanted one can start."""
    users = job.environment.get("GEMINI_SANDBOX") or dig(user_settings(job), "tools", "sandbox")
    is_projects = not users and any(dig(settings, "tools", "sandbox") for settings in project_settings(job))
    wanted = str(users or is_projects).lower()
    any_of_them = ["docker", "podman", "sandbox-exec"]
    programs = any_of_them if wanted in ("1", "true") else [name for name in any_of_them if name == wanted]
    if programs:
        require_sandbox_program(job, programs)
    return ["--sandbox"] if is_projects else []


def _narrate(event: dict[str, Any]) -> Iterator[str]:
    if event.get("type") == "message" and event.get("role") == "assistant":
        yield text_at(event, "content")
    elif event.get("type") == "tool_use":
        yield "\n" + tool_line(text_at(event, "tool_name"), event.get("parameters"))


def _read(output: Output) -> Reading:
    reading = Reading()
    pieces = []
    error = ""
    for event in events(output.stdout):
        if event.get("type") == "message" and event.get("role") == "assistant":
            pieces.append(text_at(event, "content"))
        elif event.get("type") == "tool_use":
            pieces = []
        elif event.get("type") == "result":
            reading.spend(None, dig(event, "stats", "input_tokens"), dig(event, "stats", "output_tokens"))
            error = text_at(event, "error", "message")
            reading.is_complete = True
        elif "response" in event:
            pieces = [text_at(event, "response")]
            _count_by_model(reading, dig(event, "stats", "models"))
    reading.text = "".join(pieces)
    if output.exit_code or error:
        reading.cli_error = _cli_error(output, error)
    return reading


def _count_by_model(reading: Reading, models: Any) -> None:
    """For `--output-format json`."""
    for model in models.values() if isinstance(models, dict) else []:
        reading.spend(None, dig(model, "tokens", "prompt"), dig(model, "tokens", "candidates"))


def _cli_error(output: Output, error: str) -> CliError | None:
    errors = (text_at(value, "error", "message") for value, _ in objects_from_last(output.stderr))
    message = error or next(filter(None, errors), "")
    status = 401 if output.exit_code == _NOT_LOGGED_IN else _STATUS_BY_EXIT.get(output.exit_code or 0)
    if not message and not status:
        return None
    return classify(message or " ".join(output.stderr.strip().split("\n")[-2:]), status)


CLI = Cli(
    install="npm install -g @google/gemini-cli",
    login="run `gemini` once to sign in, or set a valid GEMINI_API_KEY",
    login_signs=(
        "GEMINI_API_KEY",
        "GOOGLE_GENAI_USE_*",
        "~/.gemini/oauth_creds.json",
        "~/.gemini/.env",
    ),
    ignored_keys=dict.fromkeys(("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"), "GEMINI_API_KEY"),
    reports_cost=False,
    over_acp=lambda job: OverAcp(args=policy_flags(job)),
    own_files=lambda job: [job.home("GEMINI_CLI_HOME", "") / ".gemini"],
    launch=_launch,
    read=_read,
    retrying=lambda line: classify(line) if _RETRY.match(line) else None,
    progress=lambda line: line.startswith('{"type":"tool_use"') or '"role":"assistant"' in line[:100],
    finished=lambda event: event.get("type") == "result",
    narrate=_narrate,
)
