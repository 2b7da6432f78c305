"""From an agent's name to what plays it, and whether that is installed."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from arios.agents.presets.table import CLIS
from arios.agents.programs import is_found, missing_program
from arios.process.command import command_environment
from arios.schema.config import BUILTIN, COMMAND_AGENT, PRESETS, AgentConfig, Settings
from arios.schema.errors import Blocked, InvalidInput

DEFAULT = "default"


@dataclass(frozen=True)
class Agent:
    name: str
    preset: str | None
    """None for a command."""
    config: AgentConfig
    """Merged along `use`."""


def resolve_agent(name: str, settings: Settings) -> Agent:
    """Follows `use` to a preset or a command. "default" and roles are played by the run's agent."""
    config, current = AgentConfig(), name
    visited: list[str] = []
    while True:
        entry = None if current in visited else settings.agents.get(current)
        if entry is None and current in PRESETS:
            return Agent(settings.agent if name == DEFAULT else name, current, config)
        if current in visited:
            raise InvalidInput(
                f"agents refer to each other in a circle ({' -> '.join([*visited, current])}); "
                "give one of them a `command`, or a `use` that names a preset"
            )
        if entry is None and current != DEFAULT:
            known = ", ".join(dict.fromkeys([*PRESETS, *settings.agents]))
            raise InvalidInput(f"there is no agent named {current!r}; use one of {known}, or add [agents.{current}]")
        visited.append(current)
        config = _merged(config, entry or AgentConfig())
        if config.command:
            return Agent(settings.agent if name == DEFAULT else name, None, config)
        # [agents.claude] without `use` adjusts the preset of that name.
        current = (entry and entry.use) or (current if current in PRESETS else settings.agent)


def _merged(near: AgentConfig, far: AgentConfig) -> AgentConfig:
    """The nearer agent's keys win, but for those that add up."""
    chosen = far.model_dump(exclude_unset=True) | near.model_dump(exclude_unset=True)
    added = {
        "args": [*far.args, *near.args],
        "env": far.env | near.env,
        "prompt": "\n\n".join(filter(None, [far.prompt, near.prompt])) or None,
    }
    return AgentConfig.model_validate(chosen | added | {"use": None, "command": far.command})


def require_installed(agent: Agent, project: Path, root: Path) -> None:
    if agent.preset == BUILTIN:
        return
    environment = command_environment(project, root, agent.config.env)
    if agent.preset:
        if not is_found(agent.preset, project, environment):
            raise not_installed(agent, f"`{agent.preset}` is not on PATH")
    elif problem := missing_program(agent.config.command or "", project, environment):
        raise not_installed(agent, problem)


def not_installed(agent: Agent, cause: str) -> Blocked:
    if agent.preset in CLIS:
        remedy = f"install it with `{CLIS[agent.preset].install}`, or choose another with --agent"
    else:
        setting = "--agent-command" if agent.name == COMMAND_AGENT else "the agent's `command`"
        remedy = f"install it, or correct {setting}"
    return Blocked("agent_unavailable", f"agent {agent.name!r} is not installed: {cause}; {remedy}")


def installed_presets() -> list[str]:
    return [name for name in CLIS if shutil.which(name)]
