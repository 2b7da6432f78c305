"""What a plan or checkpoint would do, as lines of text. They hold users' text as it is."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import groupby

from arios.schema.base import format_duration
from arios.schema.checkpoint import APP, Check, CheckpointConfig, Service
from arios.schema.config import Settings
from arios.schema.plan import Phase, Plan, Step


def plan_outline(
    plan: Plan, checkpoint: Callable[[str], CheckpointConfig | None], skipped: Collection[str]
) -> Iterator[str]:
    """`checkpoint` gives a named one, if it exists yet. `skipped` holds the ids of phases that are done."""
    steps = sum(len(phase.steps) for phase in plan.phases)
    yield f"Plan {plan.name}: {_count(steps, 'step')} in {_count(len(plan.phases), 'phase')}"
    if plan.parts:
        yield from ("", "Schedule:")
    for (wave, _), parts in groupby(plan.parts, lambda part: (part.wave, part.wave_phase)):
        names = (
            f"{part.id} (skipped: it has a SUMMARY.md)" if part.phases[0] in skipped else part.id for part in parts
        )
        yield f"  wave {wave}: {', '.join(names)}"
    shown: set[str] = set()
    for phase in plan.phases:
        if phase.id not in skipped:
            yield from ("", f"Phase {phase.id}" + ("" if phase.recover else " (never repaired)"))
            yield from _indented(_phase_lines(phase, checkpoint, shown))


def checkpoint_outline(config: CheckpointConfig) -> Iterator[str]:
    if config.cwd:
        yield f"in {config.cwd}"
    if config.env_file:
        yield f"with the variables of {', '.join(config.env_file)}"
    for name in config.check_names:
        if service := config.named_services.get(name):
            yield from _service_lines(service)
        elif command := config.stage_commands.get(name):
            yield from _labelled(name, command)
    for check in config.checks:
        yield from _check_lines(check)


def settings_outline(settings: Settings) -> Iterator[str]:
    values = settings.model_dump(mode="json", exclude_none=True, exclude={"agents": True, "recovery": {"agent"}})
    yield f"agent: {values.pop('agent')}"
    yield f"debug agents: {', '.join(settings.ladder)}"
    for name, agent in settings.agents.items():
        yield from _labelled(f"agents.{name}", agent.own_program or agent.use or "no `use` or `command` of its own")
    for key, value in values.items():
        if value:
            yield from _labelled(key, _pairs(value) if isinstance(value, dict) else _value(value))


def _phase_lines(phase: Phase, checkpoint: Callable[[str], CheckpointConfig | None], shown: set[str]) -> Iterator[str]:
    for step in phase.steps:
        yield from _step_lines(step)
    if phase.verify_if_exists:
        yield f"only if one of these exists: {', '.join(phase.verify_if_exists)}"
    for name, reference in phase.checkpoints.items():
        if isinstance(reference, CheckpointConfig):
            yield "checks:" if name == phase.id else f"checkpoint {name}:"
            yield from _indented(checkpoint_outline(reference))
        elif not (config := checkpoint(reference)):
            yield f"checkpoint {name}: nothing is detected yet; if that is still so then, it is listed as unverified"
        elif reference in shown:
            yield f"checkpoint {name}: as above"
        else:
            shown.add(reference)
            yield from (f"checkpoint {name}:", *_indented(checkpoint_outline(config)))
    yield from (f"unverified: {claim.removeprefix(f'{phase.id}: ')}" for claim in phase.unverified)


def _step_lines(step: Step) -> Iterator[str]:
    if step.run:
        yield from _labelled(f"step {step.id}", step.run)
    elif step.tool:
        subject = step.arguments.get("command") or step.arguments.get("path") or ""
        yield from _labelled(f"step {step.id}", f"{step.tool}.{step.operation} {subject}")
    else:
        summary = (step.description or step.approve or step.input or "").strip().partition("\n")[0]
        yield f"step {step.id}: {f'agent {step.agent}' if step.agent else 'a person approves'}: {summary}"
    if step.undo:
        yield from _indented(_labelled("undo", step.undo))
    options = step.model_dump(mode="json", exclude_defaults=True, include={"cwd", "retries", "always", "expects"})
    if options:
        yield f"  {_pairs(options)}"
    if failure := step.on_failure:
        target = failure.to_step or failure.escalate_to
        limit = "" if failure.action == "stop" else f", at most {_count(failure.max_loops, 'time')}"
        yield f"  on failure: {failure.action}{f' to {target}' if target else ''}{limit}"


def _check_lines(check: Check) -> Iterator[str]:
    kind = "run" if check.run else "file" if check.file else "url" if check.url else "page"
    subject = getattr(check, kind)
    is_named = check.name and check.name != " ".join(subject.split())
    yield from _labelled(f"{kind} ({check.name})" if is_named else kind, subject)
    if conditions := check.model_dump(mode="json", exclude_defaults=True, exclude={"name", kind, "env"}):
        yield f"  {_pairs(conditions)}"


def _service_lines(service: Service) -> Iterator[str]:
    yield from _labelled(APP if service.name == APP else f"service ({service.name})", service.command)
    yield f"  ready when {service.readiness}, within {format_duration(service.timeout)}"
    if service.stop_command:
        yield from _labelled("  stopped by", service.stop_command)


def _labelled(label: str, text: str) -> Iterator[str]:
    first, *rest = text.strip().split("\n")
    yield f"{label}: {first}"
    yield from (f"    {line}" for line in rest)


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _pairs(values: Mapping[str, object]) -> str:
    return "; ".join(f"{key} = {_value(value)}" for key, value in values.items())


def _value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
