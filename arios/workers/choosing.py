"""The ways into this package. They load Temporal's SDK only where it is asked for, since it is an extra."""

import os
import re
import socket
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from arios.agents.resolution import DEFAULT, resolve_agent
from arios.backlog.crew import Crew, Hire
from arios.backlog.starting import with_project_settings
from arios.loading.validation import validate_model
from arios.process.extras import how_to_add_extra
from arios.process.supervisor import Supervisor
from arios.schema.config import BUILTIN, WorkSettings
from arios.schema.definition import RunDefinition
from arios.schema.errors import Blocked, InvalidInput
from arios.workspace.location import Location

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):(\d{1,5})")


def work_settings(flags: Mapping[str, Any], location: Location) -> WorkSettings:
    """Return the settings that these flags set."""
    given = validate_model(WorkSettings, dict(flags), "options")
    unused = sorted(flags.keys() & {"queue", "remote"})
    if unused and not with_project_settings(given, location).temporal:
        raise InvalidInput(f"--{unused[0]} is only for workers. Add --temporal HOST:PORT, or leave it out.")
    return given


def choose_crew(definition: RunDefinition, location: Location) -> Hire:
    settings = definition.settings
    if not settings.work.temporal:
        return Crew
    _require_usable(settings.work, location)
    if resolve_agent(DEFAULT, settings).preset == BUILTIN:
        advice = "Add --agent NAME, for one that the workers have, or --agent-command CMD."
        raise Blocked("agent_unavailable", f"A task needs a coding agent, and the built-in debugger is none. {advice}")
    from arios.workers.crew import RemoteCrew
    from arios.workers.packing import require_no_secret_in_commands

    require_no_secret_in_commands(definition, location)
    return RemoteCrew


def run_worker(
    location: Location, flags: Mapping[str, str], jobs: int, name: str | None, say: Callable[[str], None]
) -> None:
    settings = with_project_settings(validate_model(WorkSettings, dict(flags), "options"), location)
    if not location.git_dir:
        raise InvalidInput("`arios worker` needs a clone of the project. Run `git clone`, and start it there.")
    if not settings.temporal:
        raise InvalidInput("Name the Temporal server with --temporal HOST:PORT.")
    _require_usable(settings, location)
    from arios.workers.turn import Workplace
    from arios.workers.worker import serve

    serve(Workplace(location, settings.remote, name or f"{socket.gethostname()}-{os.getpid()}", say), settings, jobs)


def _require_usable(settings: WorkSettings, location: Location) -> None:
    if not find_spec("temporalio"):
        raise InvalidInput(f"--temporal needs Temporal's SDK; {how_to_add_extra('temporal')}.")
    address = _ADDRESS.fullmatch(settings.temporal or "")
    if not address or not 0 < int(address[1]) < 65536:
        raise InvalidInput(f"--temporal: {settings.temporal!r:.200} is not HOST:PORT. Write it like localhost:7233.")
    from arios.workers.remote import Remote

    with Supervisor() as supervisor:
        names = Remote(location, supervisor, settings.remote).names()
    if settings.remote not in names:
        advice = f"Name one of {', '.join(names)} with --remote." if names else "Add one with `git remote add`."
        raise InvalidInput(f"This repository has no remote named {settings.remote!r:.200}. {advice}")
