"""What must hold across a plan's phases and steps."""

from collections.abc import Callable, Iterator
from itertools import starmap

from arios.loading.checkpoints import NOTHING_TO_CHECK
from arios.loading.command_warnings import checkpoint_warnings, command_warnings
from arios.loading.problems import KeyPath, Problem, shorten, suggestion, valid_unicode
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.errors import InvalidInput
from arios.schema.plan import MAX_STEPS, Plan, Step

Locate = Callable[[KeyPath, str], str]

_LONGEST_ID_BYTES = 200
_MOST_WARNINGS = 200


def with_warnings(plan: Plan) -> Plan:
    found = list(dict.fromkeys(_warnings(plan)))
    if len(found) > _MOST_WARNINGS:
        found[_MOST_WARNINGS:] = [f"{len(found) - _MOST_WARNINGS:,} more warnings about commands are not shown"]
    return plan.model_copy(update={"warnings": list(dict.fromkeys([*plan.warnings, *found]))})


def check_step_count(count: int, locate: Locate) -> None:
    if count > MAX_STEPS:
        raise InvalidInput(
            locate((), f"has {count:,} steps, past the limit of {MAX_STEPS:,}; split it into several plans")
        )


def consistency_problems(plan: Plan) -> Iterator[Problem]:
    return starmap(Problem, _problems(plan))


def _problems(plan: Plan) -> Iterator[tuple[KeyPath, str]]:
    if not any(phase.steps or phase.checkpoint for phase in plan.phases):
        yield (), "the plan is empty; add `steps`, or `phases` that have steps or a checkpoint"
    all_steps = {step.id for step in plan.iter_steps()}
    earlier: dict[str, Step] = {}
    phases: set[str] = set()
    for phase_number, phase in enumerate(plan.phases):
        here: KeyPath = ("phases", phase_number)
        if phase.id in phases:
            yield (*here, "id"), f"duplicate phase id `{shorten(phase.id)}`; give each phase its own"
        phases.add(phase.id)
        for number, reference in enumerate(phase.checkpoint):
            is_empty = reference.is_empty if isinstance(reference, CheckpointConfig) else not reference.strip()
            if is_empty:
                yield (*here, "checkpoint", number), f"the checkpoint {NOTHING_TO_CHECK}"
        for number, step in enumerate(phase.steps):
            if problem := _id_problem(step.id, earlier):
                yield (*here, "steps", number, "id"), problem
            if problem := _target_problem(step, earlier, all_steps):
                yield (*here, "steps", number, "on_failure", "to_step"), problem
            earlier[step.id] = step
    for number, part in enumerate(plan.parts):
        if not phases.issuperset([*part.phases, *filter(None, [part.wave_phase])]):
            yield ("parts", number), "names a phase that the plan lacks; remove `parts`, which arios sets itself"


def _id_problem(step_id: str, earlier: dict[str, Step]) -> str | None:
    if step_id in earlier:
        return f"duplicate step id `{shorten(step_id)}`; give each step its own"
    is_path = "/" in step_id or step_id in (".", "..")
    is_readable = step_id.strip() and step_id.isprintable()
    if is_path or not is_readable or len(valid_unicode(step_id).encode()) > _LONGEST_ID_BYTES:
        return (
            f"the step id {shorten(repr(step_id))} can't name a file in $ARIOS_OUTPUTS; "
            f"use up to {_LONGEST_ID_BYTES} bytes, without `/` or control characters"
        )
    return None


def _target_problem(step: Step, earlier: dict[str, Step], all_steps: set[str]) -> str | None:
    target = step.on_failure.to_step if step.on_failure else None
    if not target or target in earlier:
        return None
    if target == step.id:
        return f'step `{target}` can\'t loop back to itself; use action = "retry"'
    if target in all_steps:
        return f"`{target}` comes after step `{step.id}`, so the jump would skip work; name an earlier step"
    return f"unknown step `{shorten(target)}`; {suggestion(target, earlier, 'add it before this step')}"


def _warnings(plan: Plan) -> Iterator[str]:
    imported = {phase for part in plan.parts for phase in part.phases}
    for phase in plan.phases:
        for step in phase.steps:
            for command in filter(None, (step.command, step.undo)):
                yield from (f"step `{step.id}`: {warning}" for warning in command_warnings(command))
        for name, config in phase.checkpoints.items():
            if isinstance(config, CheckpointConfig) and phase.id not in imported:
                yield from (f"checkpoint `{name}`, {warning}" for warning in checkpoint_warnings(config))
