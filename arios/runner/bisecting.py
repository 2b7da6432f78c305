"""`arios bisect` as a run, with a journal and a report like any other."""

from typing import Any

from arios.executor.registry import ToolRegistry
from arios.recovery.checkpoints import detect_default
from arios.recovery.culprit import search_for_culprit
from arios.runner.base_commit import find_base
from arios.runner.delivery import Delivered
from arios.runner.library import CheckpointSource, StrPath, as_checkpoint, checked, locate_project, options_of
from arios.runner.nesting import with_own_report_if_nested
from arios.runner.preparation import check_ready_to_run, prepare_checkpoint
from arios.runner.run import Run
from arios.runner.session import Frontend, Session
from arios.schema.checkpoint import CheckpointConfig
from arios.schema.config import RunOptions
from arios.schema.definition import Checkpoint, RunDefinition
from arios.schema.errors import InvalidInput
from arios.schema.events import GateVerified, RunFinished
from arios.schema.exit_codes import EXIT_CODES
from arios.schema.report import Report
from arios.workspace.location import Location

_FLAGS = ("sandbox", "max_time", "notify", "report_dir")


def prepare_bisect(
    checkpoint: str | CheckpointConfig, good: str | None, location: Location, options: RunOptions
) -> RunDefinition:
    if not location.git_dir:
        raise InvalidInput("`arios bisect` searches a git history, and this folder has none. Run it in a repository.")
    definition = prepare_checkpoint("bisect", checkpoint, location, options)
    configs = [checkpoint] if isinstance(checkpoint, CheckpointConfig) else definition.checkpoints.values()
    if not all(config.experiments for config in configs):
        raise InvalidInput(
            f"The checkpoint {definition.plan.name} has `experiments = false`, which says that its commands have "
            "effects, and `arios bisect` would run them many times, on older commits. Nothing was run. "
            "Name a checkpoint that has only the checks without effects, or remove that line if they have none."
        )
    limit = None if good is None else find_base(good, location.project, "--good")
    return definition.model_copy(update={"good": limit})


def bisect(
    cwd: StrPath, checkpoint: CheckpointSource | None = None, *, good: str | None = None, **flags: Any
) -> Report:
    """`arios bisect`. Its other flags are keywords too. It also returns if it finds no cause."""
    options = options_of("bisect", flags, _FLAGS)
    location = locate_project(cwd)
    definition = prepare_bisect(as_checkpoint(checkpoint), good, location, options)
    return checked(start_bisect(location, definition, Frontend()).report)


def start_bisect(location: Location, definition: RunDefinition, frontend: Frontend) -> Delivered:
    check_ready_to_run(definition, location)
    definition = with_own_report_if_nested(definition, location, "nested-bisect")
    with Session(location, ToolRegistry(), frontend) as session:
        return Bisect(session.start(definition), frontend).to_its_end()


class Bisect(Run):
    """Its status is that of the checkpoint, and its exit code says whether the cause was found."""

    def _carry_out(self) -> None:
        context = self._context
        with self._supervisor.preempting():
            (checkpoint,) = (unit for unit in self._state.units if isinstance(unit, Checkpoint))
            config = self._state.config_of(checkpoint) or detect_default(context)
            assert config
            verification = context.verify(checkpoint, config)
            self._recorder.record(GateVerified(gate=checkpoint.id, result=verification.result))
            if not verification.result.passed:
                search_for_culprit(context, checkpoint, config, verification, context.workspace.snapshot())

    def _end_green(self) -> RunFinished:
        (checkpoint,) = self._state.checkpoints.values()
        if not checkpoint.search:
            return RunFinished(status="passed", exit_code=EXIT_CODES["failed"])
        exit_code = 0 if checkpoint.search.culprit else EXIT_CODES["failed"]
        return RunFinished(status="failed", reason="check_failed", exit_code=exit_code)
