"""An agent's proposal as an ordinary plan: written as TOML, and run by the ordinary executor."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from arios.agents.reply import without_nulls
from arios.executor.filesystem import REPOSITORY
from arios.executor.sequencer import Hooks, Sequencer
from arios.journal.files import StepOutputs
from arios.journal.recorder import Recorder
from arios.journal.state import RunState
from arios.process.workdir import Workdir
from arios.recovery.context import RunContext
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import ExecutionPolicy
from arios.schema.errors import InvalidInput, RunFailed
from arios.schema.plan import Step

LARGEST_INLINE_PATCH = 1 << 20
_READ_ONLY_OPERATIONS = {"read_file", "list_directory", "get_status", "get_info"}


def patch_step(workdir: Workdir, patch: str) -> Step:
    scope = {} if workdir.project == workdir.root else {"relative_to": REPOSITORY}
    return Step(tool="filesystem", operation="apply_patch", arguments={"patch": patch, **scope})


def patch_file_step(workdir: Workdir, patch: Path) -> Step:
    """A step that applies a patch which is too large to stand in the plan."""
    return Step(run=shlex.join(["git", "-C", str(workdir.root), "apply", str(patch)]))


def numbered(steps: Sequence[Step]) -> list[Step]:
    return [step.model_copy(update={"id": f"fix-{number}"}) for number, step in enumerate(steps, 1)]


def may_have_acted(steps: Sequence[Step]) -> bool:
    """A command may mend what no snapshot sees, such as an ignored file or a service."""
    return any(step.tool != "filesystem" and step.operation not in _READ_ONLY_OPERATIONS for step in steps)


def as_toml(name: str, diagnosis: str, steps: Sequence[Step], checkpoint: CheckpointConfig) -> str:
    """An attempt without steps did nothing but verify again, and so does its plan."""
    plan: dict[str, Any] = {"name": name, "description": diagnosis}
    if steps:
        plan["steps"] = [{"id": step.id, **_written(step)} for step in steps]
    else:
        plan["checkpoint"] = _written(checkpoint)
    # Multi-line strings are the readable form, but TOML folds their CRLF into LF.
    return tomli_w.dumps(plan, multiline_strings="\\r" not in repr(plan))


def execute_steps(context: RunContext, steps: Sequence[Step], env: Mapping[str, str] = {}) -> str | None:
    """Runs the steps with `env` below their own, and says why they failed. They are not recorded as the plan's."""
    try:
        problems = [f"step {step.id}: {problem}" for step in steps for problem in context.registry.problems(step)]
    except InvalidInput as error:
        problems = error.messages
    if problems:
        return "; ".join(problems)
    # Only the user's own plan may leave the sandbox.
    steps = [step.model_copy(update={"outside_sandbox": False}) for step in steps]
    recorder = Recorder(RunState(context.state.started), context.redactor)
    scratch = context.files.folder / context.files.new("calls", "steps")
    hooks = Hooks(context.registry.performer)
    workdir = replace(context.workdir, env={**context.workdir.env, **env})
    try:
        Sequencer(steps, ExecutionPolicy(), workdir, context.files, StepOutputs(scratch), recorder, hooks).run()
    except RunFailed as failure:
        output = next(state.last.output for state in recorder.state.steps.values() if state.spent and state.last)
        return f"{failure}\n{output[-1500:]}".strip()
    return None


def _written(model: Step | CheckpointConfig) -> dict[str, Any]:
    table: dict[str, Any] = without_nulls(model.model_dump(mode="json", exclude_defaults=True, exclude={"source"}))
    return table
