"""Claude Code."""

from typing import Any

from arios.agents.presets.base import Cli, Job, Launch, Reading, dig, events, text_at
from arios.agents.trouble import Trouble, classify

_READ_ONLY = ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"]
_EDITING = [
    *("--permission-mode", "acceptEdits", "--tools", "Read,Grep,Glob,Edit,Write,Bash", "--allowedTools", "Bash"),
    *("--disallowedTools", "Bash(git commit:*),Bash(git push:*)"),
]
_INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def _launch(job: Job) -> Launch:
    budget = None if job.max_cost_usd is None else f"{max(job.max_cost_usd, 0.0001):.4f}"
    argv = [
        # Only the stream reports retries, and leaves something to read after a timeout.
        *("claude", "-p", "--output-format", "stream-json", "--verbose"),
        # The repository's settings can name hooks and servers, which would run unasked.
        *("--setting-sources", "user", "--strict-mcp-config"),
        *(_READ_ONLY if job.read_only else _EDITING),
        *("--add-dir", str(job.root)),
        *job.option("--model", job.config.model),
        *job.option("--max-budget-usd", budget),
        *job.config.args,
    ]
    # With a task in the background it would answer but never exit.
    return Launch(argv, {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"})


def _read(stdout: str, stderr: str) -> Reading:
    reading = Reading()
    for event in events(stdout):
        if event.get("type") == "result":
            reading = _result(event)
    return reading


def _result(event: dict[str, Any]) -> Reading:
    reading = Reading(text_at(event, "result"))
    reading.spend(event.get("total_cost_usd"), output_tokens=dig(event, "usage", "output_tokens"))
    for key in _INPUT_TOKENS:
        reading.spend(input_tokens=dig(event, "usage", key))
    if event.get("is_error"):
        if reading.text:
            reading.trouble = classify(reading.text, event.get("api_error_status"))
        else:
            reading.trouble = Trouble("failed", str(event.get("errors") or event.get("subtype"))[:500])
        reading.text = ""
    return reading


def _retrying(line: str) -> Trouble | None:
    for event in events(line if '"api_retry"' in line else ""):
        if event.get("subtype") == "api_retry":
            status = event.get("error_status")
            return classify(f"{text_at(event, 'error')} (HTTP {status})" if status else "connection error", status)
    return None


CLI = Cli(
    install="npm install -g @anthropic-ai/claude-code",
    login="run `claude auth login`, or set a valid ANTHROPIC_API_KEY",
    launch=_launch,
    read=_read,
    retrying=_retrying,
    progress=lambda line: line.startswith('{"type":"assistant"'),
)
