"""Claude Code."""

import json
import shutil
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from arios.agents.cli_errors import CliError, Kind, classify, refusal_to_start
from arios.agents.presets.base import (
    Cli,
    Job,
    Launch,
    Output,
    OverAcp,
    Reading,
    amount,
    dig,
    events,
    option,
    text_at,
    tool_line,
)
from arios.agents.presets.claude_rules import added_settings, denials, sandbox_in_force
from arios.agents.presets.own_settings import require_sandbox_program, strings
from arios.project.manifests import Document

_READ_ONLY = ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"]
_EDITING = ["--permission-mode", "acceptEdits", "--tools", "Read,Grep,Glob,Edit,Write,Bash", "--allowedTools", "Bash"]
_NO_COMMITS = ["Bash(git commit:*)", "Bash(git push:*)"]
# What its sandbox asks of bubblewrap.
_SANDBOX_PROBE = ["bwrap", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "true"]
_SWITCHES = {
    # With a task in the background it would answer but never exit.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Without the repository's settings, this is what still loads its CLAUDE.md.
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
}
# Its wording changes from version to version, and these codes don't.
_KIND_BY_CODE: dict[str, Kind] = {
    "authentication_failed": "login",
    "billing_error": "credit",
    "oauth_org_not_allowed": "plan",
    "model_not_found": "model",
}
_INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def _launch(job: Job) -> Launch:
    settings, args = added_settings(job)
    probe = _sandbox_probe(job, sandbox_in_force(job, settings))
    budget = None if job.max_cost_usd is None else f"{max(job.max_cost_usd, 0.0001):.4f}"
    argv = [
        # Only the stream reports retries, and leaves something to read after a timeout.
        *("claude", "-p", "--output-format", "stream-json"),
        # The repository's settings can name hooks and servers, which would run unasked.
        *("--setting-sources", "user", "--strict-mcp-config"),
        *(_READ_ONLY if job.read_only else _EDITING),
        *("--disallowedTools", *_NO_COMMITS, *denials(job)),
        *option("--settings", job.write("settings.json", json.dumps(settings)) if settings else None),
        *("--add-dir", *map(str, dict.fromkeys([job.workdir.root, job.workdir.project]))),
        *option("--model", job.config.model),
        *option("--max-budget-usd", budget),
        # Last, since it takes no value and so ends the lists above.
        "--verbose",
        *args,
    ]
    return Launch(argv, job.message, _SWITCHES, probe=probe)


def _over_acp(job: Job) -> OverAcp:
    """Its adapter takes the options of claude's SDK with each new session."""
    options: Document = {"disallowedTools": denials(job)}
    if settings := added_settings(job)[0]:
        options["settings"] = settings
    return OverAcp(session_meta={"claudeCode": {"options": options}})


def _sandbox_probe(job: Job, sandbox: Document) -> list[str]:
    """Without the programs for its sandbox, it goes on unconfined, unless its settings forbid that."""
    if not sandbox.get("enabled") or sys.platform != "linux":
        return []
    programs = ("bwrap", "socat")
    for program in programs if sandbox.get("failIfUnavailable") else ():
        require_sandbox_program(job, [program])
    is_used = not job.read_only and all(shutil.which(name, path=job.environment.get("PATH")) for name in programs)
    return _SANDBOX_PROBE if is_used else []


def _read(output: Output) -> Reading:
    """Read its final result or, if it was cut short, what it had said and spent until then."""
    partial = Reading()
    usage = {}
    results = []
    limit = None
    code = ""
    for event in events(output.stdout):
        if event.get("type") == "result":
            results.append(event)
        elif event.get("type") == "rate_limit_event":
            limit = _limit(event)
        elif event.get("type") == "assistant":
            code = text_at(event, "error")
            # Each block of a message comes as an event of its own, with the same usage.
            usage[text_at(event, "message", "id")] = dig(event, "message", "usage")
            for block in _blocks(event):
                partial.text = text_at(block, "text") or partial.text
    if results:
        reading = _result(results[-1])
        if limit and reading.cli_error:
            reading.cli_error = replace(limit, message=reading.cli_error.message)
        elif reading.cli_error and reading.cli_error.kind == "failed":
            reading.cli_error = replace(reading.cli_error, kind=_KIND_BY_CODE.get(code, "failed"))
        return reading
    if output.exit_code:
        partial.cli_error = limit
    for counts in usage.values():
        _count(partial, counts)
    return partial


def _limit(event: dict[str, Any]) -> CliError | None:
    """A subscription's limit that has been reached, and that lifts at a known time."""
    resets_at = amount(dig(event, "rate_limit_info", "resetsAt")) or 0
    if dig(event, "rate_limit_info", "status") != "rejected" or dig(event, "rate_limit_info", "isUsingOverage"):
        return None
    seconds = resets_at - time.time()
    return CliError("rate_limit", "usage limit reached", seconds) if seconds > 0 else None


def _blocks(event: dict[str, Any]) -> list[Any]:
    blocks = dig(event, "message", "content")
    return blocks if isinstance(blocks, list) else []


def _narrate(event: dict[str, Any]) -> Iterator[str]:
    for block in _blocks(event) if event.get("type") == "assistant" else []:
        if dig(block, "type") == "tool_use":
            yield tool_line(text_at(block, "name"), dig(block, "input"))
        elif text := text_at(block, "text"):
            yield f"{text}\n"


def _count(reading: Reading, usage: object) -> None:
    reading.spend(output_tokens=dig(usage, "output_tokens"))
    for key in _INPUT_TOKENS:
        reading.spend(input_tokens=dig(usage, key))


def _result(event: dict[str, Any]) -> Reading:
    reading = Reading(text_at(event, "result"), is_complete=True)
    reading.spend(event.get("total_cost_usd"))
    _count(reading, event.get("usage"))
    if event.get("is_error"):
        if reading.text:
            reading.cli_error = classify(reading.text, event.get("api_error_status"))
        else:
            errors = "\n".join(strings(event.get("errors"))) or text_at(event, "subtype")
            refusal = None if reading.output_tokens else refusal_to_start(errors)
            reading.cli_error = refusal or CliError("failed", errors[:500])
        reading.text = ""
    return reading


def _retrying(line: str) -> CliError | None:
    for event in events(line if '"api_retry"' in line[:200] else ""):
        if event.get("subtype") == "api_retry":
            status = event.get("error_status")
            cli_error = classify(f"{text_at(event, 'error')} (HTTP {status})" if status else "connection error", status)
            return replace(cli_error, retry_after=(amount(event.get("retry_delay_ms")) or 0) / 1000)
    return None


CLI = Cli(
    install="npm install -g @anthropic-ai/claude-code",
    login="run `claude auth login`, or set a valid ANTHROPIC_API_KEY",
    login_signs=(
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CLAUDE_CODE_USE_*",
        "~/.claude/.credentials.json",
    ),
    ignored_keys=dict.fromkeys(("CLAUDE_API_KEY", "CLAUDE_CODE_API_KEY"), "ANTHROPIC_API_KEY"),
    login_status=("auth", "status"),
    own_files=lambda job: [job.home("CLAUDE_CONFIG_DIR", ".claude"), job.home("HOME", "") / ".claude.json"],
    over_acp=_over_acp,
    launch=_launch,
    read=_read,
    retrying=_retrying,
    progress=lambda line: line.startswith('{"type":"assistant"'),
    finished=lambda event: event.get("type") == "result",
    narrate=_narrate,
)
