"""The sections of a debug prompt that tell what failed and what was tried."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from arios.agents.excerpts import check_output, readable_patch, sources_block
from arios.agents.prompt_budget import Block, clipped, inline, quotation
from arios.agents.sources import relevant_sources
from arios.process.redaction import Redactor
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.protocol import AgentRequest, PreviousAttempt
from arios.schema.results import CheckResult, Failure, errors_first

_MOST_FAILURES = 20
_MOST_FOLLOWED = 3
_MOST_OUTPUTS = 3
_MOST_ATTEMPTS = 6
_OUTCOMES = {
    "fixed": "it passed then",
    "progress": "it helped, and its changes are still in place",
    "no_progress": "it did not help, and was undone",
    "rejected": "it broke a rule, and was undone",
    "plan_failed": "one of its steps failed, and it was undone",
    "agent_error": "the agent failed",
    "gave_up": "the agent gave up",
    "interrupted": "it was interrupted, and undone",
}


def failure_blocks(
    request: AgentRequest, project: Path, root: Path, redactor: Redactor, called: Mapping[str, Sequence[int]]
) -> Iterator[Block]:
    result = request.checkpoint
    if result is None:
        return
    failures = errors_first(result.failures)
    yield quotation(
        "## The first failure", _failure(failures[0], 4000) if failures else "\n".join(result.errors), 8, 0.8
    )
    others = [_failure(failure, 300) for failure in failures[1:_MOST_FAILURES]]
    if len(failures) > _MOST_FAILURES:
        others.append(f"and {len(failures) - _MOST_FAILURES} more")
    yield quotation("## Other failures", "\n".join(others), 2, 1)
    checks = (
        sorted(result.checks, key=lambda check: check.status != "failed") if len(result.checks) > 20 else result.checks
    )
    yield quotation(
        "## The checks, and how to run them", "\n".join(_check(c, request.checkpoint_config) for c in checks), 4, 1
    )

    outputs = {}
    for check in result.failed_checks[:_MOST_OUTPUTS]:
        first = next((failure for failure in failures if failure.check == check.name), None)
        outputs[f"## Output of {inline(check.name)}"] = redactor.text(check_output(check, first, request.log_dir))
    if not any(outputs.values()):
        outputs = {"## Output": result.output}
    # The output mostly repeats the failure of a test and its code, which are both shown anyway.
    is_explained = bool(failures and failures[0].test and failures[0].file)
    for number, (title, output) in enumerate(outputs.items()):
        yield quotation(title, output, 1.5 if number or is_explained else 4, 0.7)
    sources = relevant_sources(request, "\n".join(outputs.values())[:50_000], project, root, called)
    yield sources_block(sources, failures[:_MOST_FOLLOWED], project, redactor)


def _failure(failure: Failure, limit: int) -> str:
    where = [f"[{failure.category}]", failure.location, failure.test and f"in test {failure.test}"]
    message = clipped(failure.message.strip(), limit, 0.8).replace("\n", "\n    ")
    return f"{' '.join(filter(None, where))[:500]}\n    {message}"


def _check(check: CheckResult, config: CheckpointConfig | None) -> str:
    facts: list[str] = [check.status]
    if check.exit_code:
        facts.append(f"exit {check.exit_code}")
    if check.tests:
        facts.append(f"{check.tests.failed} of {check.tests.ran} tests failed")
    if check.known_failures:
        facts.append(f"{check.known_failures} of its failures were there before and don't count, so leave them alone")
    lines = [f"{check.name}: {', '.join(facts)}"]
    if check.error:
        lines.append(clipped(check.error, 400, 1))
    own = config.named_checks.get(check.name) if config else None
    command = check.command or (own.run if own else config and config.stage_commands.get(check.name))
    service = config.named_services.get(check.name) if config else None
    if command:
        defined = own or service
        folders = [config and config.cwd, defined and defined.cwd]
        variables = {"CI": "true"} | (config.env if config else {}) | (defined.env if defined else {})
        setup = [f"cd {shlex.quote(folder)};" for folder in folders if folder]
        setup += ["export", " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()) + ";"]
        lines.append(f"$ {clipped(' '.join(setup), 400, 1)} {clipped(command, 1500)}")
    if own and check.status == "failed":
        demands = own.model_dump_json(exclude_defaults=True, exclude={"name", "run", "cwd", "env"})
        lines += [f"defined with {demands}"] if demands != "{}" else []
    if config and config.env_file and check.status == "failed":
        lines.append(f"with the variables of {', '.join(config.env_file)}")
    if service and service.stop_command:
        lines.append(f"is stopped by: {clipped(service.stop_command, 400, 1)}")
    if service and check.status == "failed":
        signs = [service.ready_pattern, service.ready_url, service.ready_port, service.ready_command]
        lines += [f"is ready on: {sign}" for sign in signs if sign]
    return "\n    ".join(lines)


def history_blocks(request: AgentRequest) -> Iterator[Block]:
    attempts = sorted(request.previous_attempts, key=lambda attempt: not attempt.earlier_run)[-_MOST_ATTEMPTS:]
    for attempt in attempts:
        which = "An attempt in an earlier run" if attempt.earlier_run else f"Earlier attempt {attempt.attempt}"
        is_gone = attempt.earlier_run and attempt.outcome == "progress"
        outcome = "it helped, but not enough" if is_gone else _OUTCOMES[attempt.outcome]
        title = f"## {which}, by {inline(attempt.agent or 'an agent', 60)}: {outcome} ({attempt.outcome})"
        yield quotation(title, _attempt(attempt), 4 if attempt is attempts[-1] else 2, 1)
    learnings = [f"{item.knowledge_id} (trust {item.trust_score:.2f}): {item.text}" for item in request.learnings]
    yield quotation("## Learned in earlier runs", "\n".join(learnings), 2, 1)


def _attempt(attempt: PreviousAttempt) -> str:
    facts = {
        "Rules broken": "\n".join(attempt.violations),
        "Result": attempt.detail,
        "Its diagnosis": attempt.diagnosis,
        "It ran": "\n".join(attempt.commands),
        "It changed": "" if attempt.patch else ", ".join(attempt.changed_files),
    }
    lines = [f"{label}: {clipped(text, 800)}" for label, text in facts.items() if text]
    return "\n".join([*lines, readable_patch(attempt.patch)]).strip() or "It left no change and no diagnosis."
