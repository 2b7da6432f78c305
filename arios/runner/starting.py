"""Starts a prepared run."""

from arios.executor.registry import ToolRegistry
from arios.runner.delivery import Delivered
from arios.runner.preparation import check_ready_to_run, require_step_agents
from arios.runner.run import Run
from arios.runner.session import Frontend, Session, is_inside_run
from arios.schema.definition import RunDefinition
from arios.workspace.location import Location


def start_run(
    location: Location, definition: RunDefinition, registry: ToolRegistry, frontend: Frontend, recorded: bool = True
) -> Delivered:
    check_ready_to_run(definition, location)
    require_step_agents(definition, location)
    # An agent that checks its own work must not overwrite the report of the run that called it.
    recorded = recorded and not (definition.command == "verify" and is_inside_run(location))
    with Session(location, registry, frontend) as session:
        return Run(session.start(definition, recorded), frontend).to_its_end()
