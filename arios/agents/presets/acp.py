"""Any agent that speaks the Agent Client Protocol. `acp_client` talks to it, and prints what is read here."""

import importlib.util
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from arios.agents.cli_errors import CliError, Kind, Unusable, classify, refusal_to_start
from arios.agents.presets.base import Cli, Job, Launch, Output, OverAcp, Reading, events, text_at, tool_line
from arios.agents.presets.command import module_argv, shell_argv
from arios.agents.presets.table import CLIS
from arios.agents.programs import working_pipelines
from arios.process.extras import how_to_add_extra
from arios.project.commands import Invocation

_KIND_BY_CODE: dict[object, Kind] = {-32000: "login", -32003: "rate_limit", -32004: "rate_limit"}
# As in gemini-cli@latest, opencode-ai and claude-agent-acp.
_AFTER_THE_NAME = re.compile(r"(?:-cli|-ai|(?:-agent|-code)?-acp)?(?:@.*)?$")
_STOPS = {
    "max_tokens": "it ran out of tokens",
    "max_turn_requests": "it reached its limit of requests",
    "refusal": "it refused the task",
    "cancelled": "its turn was cancelled",
}


def _launch(job: Job) -> Launch:
    if not importlib.util.find_spec("acp"):
        raise Unusable("needs the SDK of the Agent Client Protocol", how_to_add_extra("acp"))
    known = _known_cli(job)
    kept = known.over_acp(job) if known else OverAcp()
    order = {
        "argv": shell_argv(job, kept.args),
        "prompt": job.message,
        "model": job.config.model,
        "read_only": job.read_only,
        "refuses_all": kept.refuses_all,
        "session_meta": kept.session_meta,
        "max_cost_usd": job.max_cost_usd,
    }
    return Launch(module_argv("arios.agents.acp_client", job.workdir.root), json.dumps(order), fixed_env=kept.env)


def _known_cli(job: Job) -> Cli | None:
    """The preset's CLI that the command ends by starting, also through a launcher such as npx."""
    pipelines = working_pipelines(job.config.acp or "")
    if not pipelines or "|" in pipelines[-1]:
        return None
    program = Invocation(tuple(map(shlex.quote, pipelines[-1]))).program
    return CLIS.get(_AFTER_THE_NAME.sub("", program, count=1))


def _read(output: Output) -> Reading:
    reading = Reading()
    pieces: list[str] = []
    cost = None
    for event in events(output.stdout):
        match event.get("type"):
            case "text":
                pieces.append(text_at(event, "text"))
            case "tool":
                reading.text = "".join(pieces).strip() or reading.text
                pieces = []
            case "cost":
                cost = event.get("usd")
            case "result":
                reading.spend(None, event.get("input_tokens"), event.get("output_tokens"))
                if stop := _STOPS.get(text_at(event, "stop_reason")):
                    reading.cli_error = CliError("failed", text_at(event, "why") or stop)
            case "error":
                reading.cli_error = _cli_error(event, output.stderr)
        reading.is_complete |= _finished(event)
    reading.text = "".join(pieces).strip() or reading.text
    reading.spend(cost)
    return reading


def _cli_error(event: dict[str, Any], stderr: str) -> CliError:
    message = text_at(event, "message")
    kind = text_at(event, "kind")
    if kind == "settings" and event.get("quote") and (refusal := refusal_to_start(stderr)):
        return refusal
    if kind:
        last_words = " ".join(stderr.split())[-300:]
        return CliError(cast(Kind, kind), f"{message}: {last_words}" if event.get("quote") and last_words else message)
    code = event.get("code")
    # Some agents pass on their provider's HTTP status as the code.
    cli_error = classify(message, code if isinstance(code, int) and 400 <= code < 600 else None)
    if cli_error.kind != "failed":
        return cli_error
    return replace(cli_error, kind=_KIND_BY_CODE.get(code, "failed" if event.get("in_session") else "settings"))


def _finished(event: dict[str, Any]) -> bool:
    return event.get("type") in ("result", "error")


def _narrate(event: dict[str, Any]) -> Iterator[str]:
    match event.get("type"):
        case "text":
            yield text_at(event, "text")
        case "tool":
            yield "\n" + tool_line(text_at(event, "title"), None)
        case "permission" if not event.get("allowed"):
            yield tool_line(f"refused: {text_at(event, 'title')}", None)


CLI = Cli(
    install="",
    login="log in with the agent's own program, or set a valid key for it",
    login_signs=(),
    launch=_launch,
    read=_read,
    retrying=lambda line: None,
    progress=lambda line: False,
    finished=_finished,
    narrate=_narrate,
)
