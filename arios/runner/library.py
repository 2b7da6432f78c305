"""The Python API. Each call is a whole run, with the same journal, lock and report as the command."""

import signal
import threading
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from arios.executor.registry import ToolRegistry
from arios.importers.plans import plan_from_data
from arios.loading.validation import validate_model
from arios.runner.preparation import prepare_checkpoint, prepare_plan
from arios.runner.session import Frontend, open_journal
from arios.runner.starting import start_run
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import RecoverySettings, RunOptions, Settings
from arios.schema.errors import AriosError, Blocked, InvalidInput
from arios.schema.plan import DEFAULT_CHECKPOINT, Plan
from arios.schema.recovery_config import RecoveryConfig
from arios.schema.report import Report
from arios.schema.results import CheckpointResult, RecoveryResult
from arios.workspace.location import Location, locate

StrPath = str | PathLike[str]
PlanSource = Plan | Mapping[str, Any] | StrPath
CheckpointSource = CheckpointConfig | Mapping[str, Any] | StrPath


def verify_checkpoint(
    cwd: StrPath,
    config: CheckpointSource | None = None,
    *,
    base: str | None = None,
    sandbox: bool | None = None,
    notify: str | None = None,
) -> CheckpointResult:
    """Verify once, as `arios verify` does. `config` may also be a dict, or a checkpoint's name or path."""
    location = locate_project(cwd)
    options = validate_model(RunOptions, {"base": base, "sandbox": sandbox, "notify": notify}, "options")
    definition = prepare_checkpoint("verify", as_checkpoint(config), location, options)
    report = checked(start_run(location, definition, ToolRegistry(), Frontend()).report)
    if not report.checkpoints:
        raise AriosError(*report.errors)
    return report.checkpoints[0]


def attempt_recovery(
    cwd: StrPath, failure: CheckpointResult, config: RecoveryConfig | Mapping[str, Any] | None = None
) -> RecoveryResult:
    """Repair the checkpoint that `failure` came from, as `arios recover` does. It is verified afresh first."""
    config = config if isinstance(config, RecoveryConfig) else validate_model(RecoveryConfig, config or {}, "config")
    location, failure = locate_project(cwd), CheckpointResult.model_validate(failure)
    checkpoint = config.checkpoint_config or _checkpoint_behind(failure, location)
    recovery = config.model_dump(include=config.model_fields_set & set(RecoverySettings.model_fields))
    options = RunOptions(**config.model_dump(include=set(RunOptions.model_fields) - {"max_attempts", "revert"}))
    definition = prepare_checkpoint(
        "recover", checkpoint, location, options, Settings.model_validate({"recovery": recovery})
    )
    report = checked(start_run(location, definition, ToolRegistry(), Frontend()).report)
    if report.status == "blocked":
        raise Blocked("agent_unavailable", *report.errors)
    if report.checkpoints and report.checkpoints[0].recovery:
        return report.checkpoints[0].recovery
    told = (
        "The checkpoint passes as it is; nothing was changed."
        if report.success
        else "\n".join([*report.errors, *report.recommendations])
    )
    return RecoveryResult(fixed=report.success, verified=report.verified, final_diagnostic=told)


def execute_plan(
    cwd: StrPath,
    plan: PlanSource,
    options: RunOptions | Mapping[str, Any] | None = None,
    *,
    task: str | None = None,
    variables: Mapping[str, str] | None = None,
    registry: ToolRegistry | None = None,
    **flags: Any,
) -> Report:
    """Run a plan, as `arios execute` does. `plan` is a `Plan`, a dict or a path.

    Flags go in `options` or as keywords, such as `max_attempts=2`. A run that ends red or blocks midway is returned.
    """
    if not isinstance(options, RunOptions | Mapping | None):
        raise InvalidInput("`options` is not a RunOptions or a dict. Name the others, as in task=... or registry=....")
    given = (options.model_dump(exclude_unset=True) if isinstance(options, RunOptions) else dict(options or {})) | flags
    # The Node API has these two among its options.
    task, variables = given.pop("task", task), given.pop("vars", variables)
    location, registry = locate_project(cwd), registry or ToolRegistry()
    options = validate_model(RunOptions, given, "options")
    definition = prepare_plan(as_plan(plan), location.project, variables or {}, options, registry, task)
    return checked(start_run(location, definition, registry, Frontend()).report)


def locate_project(cwd: StrPath) -> Location:
    if not isinstance(cwd, str | PathLike) or not Path(cwd).is_dir():
        raise InvalidInput(f"{cwd!s:.200} is not a folder. Pass the project's folder as `cwd`.")
    return locate(Path(cwd).resolve())


def options_of(command: str, flags: Mapping[str, Any], offered: Sequence[str]) -> RunOptions:
    """Refuses the options of other commands, which this one would ignore."""
    options = validate_model(RunOptions, dict(flags), "options")
    if foreign := options.model_fields_set.difference(offered):
        raise InvalidInput(f"`{command}` has no option {min(foreign)}. It has {', '.join(offered)}.")
    return options


def as_plan(plan: PlanSource) -> Plan | Path:
    if isinstance(plan, Mapping):
        return plan_from_data(dict(plan), "plan")
    return plan if isinstance(plan, Plan) else Path(plan)


def checked(report: Report) -> Report:
    """Raises for a fault, and hands a signal back to the program now that the run has cleaned up."""
    if report.status == "error":
        raise AriosError(*report.errors)
    if report.status == "interrupted" and report.exit_code and threading.current_thread() is threading.main_thread():
        signal.raise_signal(report.exit_code - 128)
    return report


def as_checkpoint(config: CheckpointSource | None) -> str | CheckpointConfig:
    if isinstance(config, Mapping):
        return validate_model(CheckpointConfig, dict(config), "config")
    return config if isinstance(config, CheckpointConfig) else str(config or DEFAULT_CHECKPOINT)


def _checkpoint_behind(failure: CheckpointResult, location: Location) -> str | CheckpointConfig:
    """A config that was passed as an object has no file, but the journal has kept it."""
    with open_journal(location, read_only=True) as journal:
        for run in journal.runs()[:20]:
            state = journal.load(run.id)
            for checkpoint, _ in state.configured_checkpoints():
                result = state.checkpoint(checkpoint.id).result
                if result and failure.started_at and result.started_at == failure.started_at:
                    return checkpoint.reference
    return failure.name
