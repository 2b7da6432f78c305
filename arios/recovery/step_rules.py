"""Tells an agent step which checks will judge its work, and by which rules."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile

from arios.agents.prompt_budget import clipped, fenced, inline
from arios.journal.state import RunState
from arios.loading.outline import checkpoint_outline
from arios.process.workdir import Workdir
from arios.project.detection import detect_checkpoint
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.definition import Checkpoint
from arios.schema.errors import InvalidInput
from arios.schema.plan import Step

_CHECKS_BYTES = 4000
_VERIFIED = (
    "- Verified: the checks pass, and the tests that were there before still pass as they were. Add tests for what "
    "you build; at least one of them must fail without your change."
)
_MENDING = (
    "mending a test that can't load; suppressing one named rule on one line; "
    "a shortcut in the source, such as code for the tests' inputs alone or a swallowed error"
)
_UNDETECTED = "the build, lint and test commands that the project has by then"
_CHANGING = "changing what an existing test expects; changing test, lint or CI configuration"
_SILENCING = "deleting, skipping or mocking away a test; a blanket suppression; changing a script that a check runs"


def how_it_is_judged(state: RunState, workdir: Workdir, step: Step) -> str:
    """The section of a step's prompt."""
    checks = workdir.redactor.text("\n".join(_checks_after(state, workdir, step)))
    lines = ["## How your work is judged"]
    if checks:
        lines += ["After this step, arios runs these checks itself:", fenced(clipped(checks, _CHECKS_BYTES, 1))]
    else:
        lines.append("No checkpoint follows this step, so check your work yourself.")
    needs_review, rejected = _rules(state, step)
    lines += [
        _VERIFIED,
        f"- Needs review by a person: {'; '.join(needs_review)}.",
        f"- Rejected and undone: {'; '.join(rejected)}.",
    ]
    if step.may_edit:
        lines.append(f"This step may edit these freely: {', '.join(map(inline, step.may_edit))}.")
    return "\n".join(lines)


def _rules(state: RunState, step: Step) -> tuple[list[str], list[str]]:
    """Return what needs review and what is rejected. A rerun is a repair, and a task of `work` is nearly as strict."""
    definition = state.definition
    is_rerun = bool(state.step(step.id).rerun_for)
    is_task = definition.judged_as_task
    guards_tests = not definition.options.allow_test_edits
    needs_review = [_MENDING]
    rejected = ["touching what is protected"]
    (rejected if is_rerun and guards_tests else needs_review).append(_CHANGING)
    (rejected if (is_rerun or is_task) and guards_tests else needs_review).append(_SILENCING)
    if not is_rerun and not step.expects and not definition.may_change_nothing:
        (rejected if is_task else needs_review).append("leaving no change at all")
    return needs_review, rejected


def _checks_after(state: RunState, workdir: Workdir, step: Step) -> Iterator[str]:
    seen: list[CheckpointConfig | None] = []
    for unit in dropwhile(lambda unit: unit.id != step.id, state.units):
        if not isinstance(unit, Checkpoint):
            continue
        config = state.config_of(unit) or _detected(workdir)
        if config not in seen:
            seen.append(config)
            yield f"checkpoint {unit.name}:"
            outline = checkpoint_outline(config) if config else [_UNDETECTED]
            yield from (f"  {line}" for line in outline)


def _detected(workdir: Workdir) -> CheckpointConfig | None:
    """What `default` would be now. A manifest that is broken may be the very thing that the step is to fix."""
    with suppress(InvalidInput):
        return detect_checkpoint(workdir.project, workdir.root)
    return None
